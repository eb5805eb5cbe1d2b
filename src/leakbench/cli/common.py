"""The flags and steps that several commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from leakbench.errors import LeakbenchError

if TYPE_CHECKING:
    from leakbench.runs.store import Run

FAILED, BAD_INPUT, ERRORED = 1, 2, 3
GATE_EXIT_CODES = {"passed": 0, "failed": FAILED, "incomplete": ERRORED}
_QUIET_SECONDS = 1  # a shorter job shows no progress bar

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Target = Annotated[
    str | None, Option(metavar="SPEC", help="The redactor; `leakbench targets` lists them.")
]
Then = Annotated[
    list[str] | None, Option(metavar="SPEC", help="A further layer, fed the last one's output.")
]
SafelistFile = Annotated[
    Path | None, Option("--safelist", metavar="FILE", help="Terms that no layer may remove.")
]
MaxCalls = Annotated[int | None, Option(metavar="N", help="Refuse to make more calls than this.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Calls at once; each loads the target. [default: 1]")
]
RateLimit = Annotated[
    str | None, Option(metavar="CALLS/UNIT", help="Over all workers, such as 5/s or 300/min.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the calls and hosts, and send nothing.")]
TargetOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="A target's option. Repeatable.")
]
Python = Annotated[
    str | None, Option(metavar="PATH", help="Run a py: target or an engine in this interpreter.")
]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="For each call. [default: 60]")]
AllowHosts = Annotated[
    list[str] | None,
    Option("--allow-host", metavar="HOST", help="Let text that is not synthetic go to this host."),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run's folder. [default: under leakbench-runs/]")
]
Force = Annotated[bool, Option("--force", help="Replace the run that --out holds.")]
PolicyName = Annotated[
    str | None,
    Option(
        "--policy", metavar="NAME|FILE", help="strict, safe-harbor, pci, pseudonymised or a file."
    ),
]
Conventions = Annotated[
    list[str] | None,
    Option(
        "--convention", metavar="NAME", help="Also score as gauntlet, tab, exact or containment."
    ),
]
Baseline = Annotated[Path | None, Option(metavar="FILE", help="Fail on any loss against it.")]
MinRecall = Annotated[
    list[str] | None, Option(metavar="[TYPE=]SHARE", help="Fail under this recall. Repeatable.")
]
MaxOverRedaction = Annotated[
    float | None,
    Option(metavar="SHARE", help="Fail if more than this share of keep labels is damaged."),
]
ShowValues = Annotated[bool, Option("--show-values", help="Print text that is not synthetic.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of the files that are read.")]
Offsets = Annotated[
    list[str] | None,
    Option(
        metavar="HOW",
        help="How the labels' offsets count: utf-16, bytes, inclusive, one-based, lf, crlf, "
        "no-bom or trust. Repeatable. [default: code-points]",
    ),
]
Column = Annotated[str | None, Option(metavar="NAME", help="The column that holds the text.")]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Settings. [default: leakbench.toml]")
]


def target_options(pairs: list[str] | None, python: str | None) -> dict[str, Any]:
    """A value is read as TOML where it is valid TOML, and as a string otherwise."""
    import tomllib

    options: dict[str, Any] = {"python": python} if python else {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise LeakbenchError("Write --option as KEY=VALUE, such as --option threshold=0.4.")
        try:
            options[key] = tomllib.loads(f"value = {value}")["value"]
        except (ValueError, RecursionError):
            options[key] = value
    return options


def parse_floors(floors: list[str] | None) -> dict[str | None, float]:
    from leakbench.runs.gate_limits import check_floors

    parsed: dict[str | None, float] = {}
    for floor in floors or ():
        type_name, _, share = floor.rpartition("=")
        try:
            parsed[type_name or None] = float(share)
        except ValueError:
            parsed[type_name or None] = -1
    check_floors(parsed)
    return parsed


def run_and_gate(
    job: Callable[[Callable[[int, int], None] | None], "Run"],
    baseline: Path | None,
    min_recall: list[str] | None,
    max_over_redaction: float | None,
    policy: str | None,
    config: Path | None,
    show_values: bool,
) -> None:
    """Do a job that writes a run, print its scorecard and its gate, and exit."""
    from leakbench.api import gating
    from leakbench.config import load_config
    from leakbench.report.console import say
    from leakbench.report.scorecard import print_scorecard
    from leakbench.runs.changes import WHOLE_RUN, Change
    from leakbench.runs.gate_limits import GateLimits
    from leakbench.runs.gate_terminal import print_gate

    defaults = load_config(config).defaults
    limits = GateLimits(parse_floors(min_recall), max_over_redaction)
    held_to = baseline or defaults.baseline
    if held_to:
        gating.check_baseline(held_to, policy or defaults.policy)
    try:
        with progress_bar() as progress:
            run = job(progress)
    except (KeyboardInterrupt, SystemExit) as stop:
        for advice in getattr(stop, "__notes__", ()):
            say("Stopped. ", advice, stderr=True)
        raise
    print_scorecard(run, show_values)
    if held_to or limits:
        result = gating.gate_new(run, held_to, limits)
        if run.was_already_finished:
            why = "nothing was run. To gate the stored result, use `leakbench gate`"
            result = result.with_changes([*result.changes, Change("errored", WHOLE_RUN, why)])
        print_gate(result)
        raise typer.Exit(GATE_EXIT_CODES[result.status])
    raise typer.Exit(ERRORED if run.scorecard.counts.errored_cases else 0)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A bar on standard error, if that is a terminal, once the job has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("Cases")
    started = time.monotonic()
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not bar.live.is_started and time.monotonic() - started > _QUIET_SECONDS:
                stack.enter_context(bar)

        yield advance
