"""The kinds of folder that `show` and `gate` take. Each is a module here with a `KIND`."""

import shlex
from importlib import import_module
from pathlib import Path
from typing import Any

from leakbench.api.kinds.kind import Kind
from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD
from leakbench.runs.arguments import StrPath
from leakbench.runs.store import Folder, kind_of

__all__ = ["Kind", "open_folder"]

_KINDS = ("run", "downstream", "rag", "gateway")
_INSTEAD = {
    "survey": "For verdicts, make a suite with `leakbench inject`, and run that.",
    "reid": "To gate it, give `leakbench reid` --min-k or --max-singled-out. For verdicts, name "
    "the run that it was made from.",
    "hunt": "Its findings are a suite: leakbench run {findings} --target SPEC",
}


def open_folder(run: Folder[Any, Any] | StrPath) -> tuple[Kind[Any], Folder[Any, Any]]:
    name = run.kind if isinstance(run, Folder) else kind_of(run)
    if name in _KINDS:
        kind: Kind[Any] = import_module(f"{__name__}.{name}").KIND
        return kind, run if isinstance(run, Folder) else kind.folder(run)
    path = run.path if isinstance(run, Folder) else Path(run)
    instead = _INSTEAD.get(name, "").format(findings=shlex.quote(str(path / "findings.jsonl")))
    raise LeakbenchError(
        f"{path} holds a {name}, which `show` and `gate` do not take. Its results are in "
        f"{path / SCORECARD}. {instead}"
    )
