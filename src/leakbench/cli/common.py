"""The steps that the commands of all studies share: progress, the gate and the exit code."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from leakbench.report.document import Status
    from leakbench.runs.gate_limits import GateLimits
    from leakbench.runs.study import AnyStudy

FAILED, BAD_INPUT, ERRORED = 1, 2, 3
EXIT_CODES = {"passed": 0, "failed": FAILED, "incomplete": ERRORED}
_QUIET_SECONDS = 1  # a shorter job shows no progress bar


def conclude(
    study: "AnyStudy",
    show_values: bool = False,
    baseline: Path | str | None = None,
    limits: "GateLimits | None" = None,
) -> typer.Exit:
    """Print a job's result, gate it if that was asked for, and return the exit to raise."""
    from leakbench.runs.printing import print_result

    print_result(study, show_values)
    status = gate_and_print(study, baseline, limits) if baseline or limits else study.status()
    return typer.Exit(EXIT_CODES[status])


def gate_and_print(
    study: "AnyStudy", baseline: Path | str | None, limits: "GateLimits | None" = None
) -> "Status":
    """Gate a job's result. If nothing was run, since it was finished already, it cannot pass."""
    from leakbench.api.gating import gate_new
    from leakbench.runs.changes import WHOLE_RUN, Change
    from leakbench.runs.gate_printing import print_gate

    result = gate_new(study, baseline, limits)
    if study.was_already_finished:
        why = "nothing was run. To gate the stored result, use `leakbench gate`"
        result = result.with_changes([*result.changes, Change("errored", WHOLE_RUN, why)])
    print_gate(result, study.gate_advice)
    return result.status


@contextmanager
def running_job() -> Iterator[Callable[[int, int], None] | None]:
    """Show a job's progress and, if it is stopped, how to resume it."""
    from leakbench.report.console import say

    try:
        with progress_bar() as progress:
            yield progress
    except (KeyboardInterrupt, SystemExit) as stop:
        for advice in getattr(stop, "__notes__", ()):
            say("Stopped. ", advice, stderr=True)
        raise


@contextmanager
def progress_bar(of_bytes: bool = False) -> Iterator[Callable[[int, int], None] | None]:
    """Show a bar on standard error, if that is a terminal, once the job has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, MofNCompleteColumn, Progress

    columns = (
        *Progress.get_default_columns(),
        DownloadColumn() if of_bytes else MofNCompleteColumn(),
    )
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("Downloading" if of_bytes else "Cases")
    started = time.monotonic()
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total or None)
            is_due = of_bytes or time.monotonic() - started > _QUIET_SECONDS
            if is_due and not bar.live.is_started:
                stack.enter_context(bar)

        yield advance
