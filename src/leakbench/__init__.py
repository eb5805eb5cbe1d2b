"""Find out what a redactor really leaves behind."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakbench.api.comparing import compare
    from leakbench.api.gating import gate
    from leakbench.errors import LeakbenchError
    from leakbench.model import (
        Case,
        CaseVerdict,
        Found,
        Identifier,
        Keep,
        Output,
        Policy,
        Rate,
        Scorecard,
        Span,
    )
    from leakbench.runs.gate import GateResult
    from leakbench.runs.store import Run
    from leakbench.studies.run.job import run
    from leakbench.studies.run.score import judge, load_suite, score

__all__ = [
    "Case",
    "CaseVerdict",
    "Found",
    "GateResult",
    "Identifier",
    "Keep",
    "LeakbenchError",
    "Output",
    "Policy",
    "Rate",
    "Run",
    "Scorecard",
    "Span",
    "compare",
    "gate",
    "judge",
    "load_suite",
    "run",
    "score",
]


def __getattr__(name: str) -> Any:
    """Import on use, so that `leakbench --help` and worker processes start quickly."""
    if name in __all__:
        for module in (
            "errors",
            "model",
            "studies.run.score",
            "studies.run.job",
            "api.gating",
            "api.comparing",
        ):
            if value := getattr(import_module(f"leakbench.{module}"), name, None):
                return value
    raise AttributeError(f"module 'leakbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
