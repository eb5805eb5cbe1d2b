"""Find out what a redactor really leaves behind."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leakbench.api.gating import gate
    from leakbench.api.injecting import inject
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
    from leakbench.studies.run.compare_job import compare
    from leakbench.studies.run.job import run
    from leakbench.studies.run.score import judge, load_suite, score
    from leakbench.studies.run.study import Run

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
    "inject",
    "judge",
    "load_suite",
    "run",
    "score",
]


_MODULES = {
    "GateResult": "leakbench.runs.gate",
    "LeakbenchError": "leakbench.errors",
    "Run": "leakbench.studies.run.study",
    "compare": "leakbench.studies.run.compare_job",
    "gate": "leakbench.api.gating",
    "inject": "leakbench.api.injecting",
    "judge": "leakbench.studies.run.score",
    "load_suite": "leakbench.studies.run.score",
    "run": "leakbench.studies.run.job",
    "score": "leakbench.studies.run.score",
}


def __getattr__(name: str) -> Any:
    """Import a public name on use, so that `leakbench --help` and workers start quickly."""
    if name in __all__:
        return getattr(resolve_name(_MODULES.get(name, "leakbench.model")), name)
    raise AttributeError(f"module 'leakbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
