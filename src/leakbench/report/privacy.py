"""When a folder's text may be printed, and finding it."""

from collections.abc import Iterator
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import Case
from leakbench.report.console import say
from leakbench.runs.store import Folder, VerdictT, has_private, stored_cases


def may_show(run: Folder[Any, Any], show_values: bool) -> bool:
    return (show_values or run.scorecard.stamp.synthetic) and has_private(run)


def with_cases(
    run: Folder[Any, VerdictT], with_text: bool
) -> Iterator[tuple[VerdictT, Case | None]]:
    cases = stored_cases(run) if with_text else iter(())
    return ((verdict, next(cases, None)) for verdict in run.verdicts())


def find_case(run: Folder[Any, Any], case_id: str, show_values: bool) -> tuple[Any, Case | None]:
    """A verdict, and its case if that may be shown. The suite's own id finds a replaced one."""
    for verdict, stored in with_cases(run, has_private(run)):
        if case_id == verdict.id or (stored and case_id == stored.id):
            return verdict, stored if may_show(run, show_values) else None
    raise LeakbenchError(f"The run has no such case. `leakbench show {run.path}` lists its leaks.")


def say_why_hidden(run: Folder[Any, Any]) -> None:
    say()
    if has_private(run):
        say(("The text is private. Add --show-values to see it.", "dim"))
    else:
        say(("The run has no private/ folder, so its text is not here.", "dim"))
