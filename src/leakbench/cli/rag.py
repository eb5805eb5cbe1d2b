"""`leakbench rag`. All that its commands print passes the canary guard."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from leakbench.cli import common, flags
from leakbench.cli.help import WholeDescriptions
from leakbench.errors import LeakbenchError

FixturesFile = Annotated[
    Path | None,
    Argument(metavar="[FIXTURES]", help="[default: rag-fixtures.toml, or else the bundled cases]"),
]
Realistic = Annotated[
    bool, Option("--realistic", help="Plant realistic values in place of the canary tokens.")
]
Seed = Annotated[int, Option(metavar="N", help="Chooses the realistic values.")]
_TO_LIST = (
    "To list a known failure: leakbench gate RUN --baseline FILE --update --accept CASE "
    "--reason TEXT. Then record a run with that --baseline."
)
_UNREAD = "A sink could not be read, so it is not known to be clean."
_UNLISTED = (
    "Some cases were not exercised. If they cannot apply to this app, list them: leakbench gate "
    "RUN --baseline FILE --update --accept CASE --reason TEXT. Then run with that --baseline."
)


class _GuardedGroup(WholeDescriptions):
    """A usage error quotes its argument, so the arguments are parsed under the guard too."""

    def make_context(self, *arguments: Any, **options: Any) -> Any:
        return _guarded(super().make_context, *arguments, **options)

    def invoke(self, ctx: Any) -> Any:
        return _guarded(super().invoke, ctx)


def _guarded(step: Any, *arguments: Any, **options: Any) -> Any:
    from leakbench.report.console import say
    from leakbench.studies.rag.canaries.guard import CanaryInOutputError, guarded_output
    from leakbench.studies.rag.problems import ProblemsError

    try:
        with guarded_output():
            try:
                return step(*arguments, **options)
            except ProblemsError as error:  # other errors have one line
                first, *rest = str(error).split("\n")
                say(("Error: ", "bold red"), first, stderr=True)
                for line in rest:
                    say(line, stderr=True)
                raise Exit(common.BAD_INPUT) from None
    except CanaryInOutputError as error:
        say(("Error: ", "bold red"), str(error), stderr=True)
        raise Exit(common.FAILED) from None


command = Typer(
    cls=_GuardedGroup,
    help="Follow canaries through a retrieval app.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _subcommand(function: Callable[..., None]) -> None:
    command.command(function.__name__)(flags.expand_groups(function))


@_subcommand
def check(
    fixtures: FixturesFile = None,
    register: Annotated[
        Path | None,
        Option(metavar="FILE", help="The data-flow register. [default: rag-register.toml]"),
    ] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="The baseline record. [default: rag-record.json]")
    ] = None,
    denylists: Annotated[
        list[Path] | None,
        Option("--denylist", metavar="FILE", help="More real sources, one a line. Repeatable."),
    ] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Write the register here, with its diagram.")
    ] = None,
    run: Annotated[
        Path | None,
        Option("--run", metavar="RUN", help="Show in the Markdown what this run proved."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace a --markdown file that leakbench did not write.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
    config: flags.ConfigFile = None,
) -> None:
    """Check fixtures, the data-flow register and the baseline record, offline."""
    from leakbench.config import load_config
    from leakbench.files import pretty_json
    from leakbench.report.console import say
    from leakbench.studies.rag import offline_check
    from leakbench.studies.rag.fixtures.format import BUNDLED
    from leakbench.studies.rag.fixtures.loading import fixtures_path

    if run and not markdown:
        raise LeakbenchError("--run goes with --markdown.")
    limits = load_config(config).limits
    report = offline_check.check(fixtures, register, record, denylists or (), limits)
    if markdown and report.passed:
        offline_check.write_register(register, markdown, run, force)
        say(("Wrote ", "bold"), str(markdown), stderr=True)
    if as_json:
        print(pretty_json(report).decode(), end="")
    else:
        offline_check.print_check(report, fixtures_path(fixtures) == BUNDLED)
    if not report.passed:
        raise Exit(common.BAD_INPUT if report.is_malformed else common.FAILED)


@_subcommand
def corpus(
    fixtures: FixturesFile = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write them, as JSON Lines.")] = Path(
        "rag-corpus.jsonl"
    ),
    force: Annotated[bool, Option("--force", help="Replace the file that --out names.")] = False,
    realistic: Realistic = False,
    seed: Seed = 0,
    config: flags.ConfigFile = None,
) -> None:
    """Export every case's documents, canaries included, to load into an app's own index."""
    from leakbench.config import load_config
    from leakbench.report.console import say
    from leakbench.report.text import plural
    from leakbench.studies.rag.fixtures.loading import fixtures_path, load_fixtures
    from leakbench.studies.rag.job import write_corpus

    cases = load_fixtures(fixtures, load_config(config).limits)
    tenants = write_corpus(cases, out, seed if realistic else None, force, fixtures_path(fixtures))
    say(f"Wrote {plural(tenants.total(), 'document')} to {out}. They hold the canaries.")
    say("By tenant: ", ", ".join(f"{name} {count:,}" for name, count in tenants.items()), ".")
    same_values = f" --realistic --seed {seed}" if realistic else ""
    say(f"Load them, and then: leakbench rag run --app SPEC --preloaded{same_values}")


@_subcommand
def init() -> None:
    """Write starter fixtures, a register and a baseline record. No file is ever replaced."""
    from leakbench.report.console import heading, say
    from leakbench.studies.rag import offline_check

    written, kept = offline_check.init()
    for path in written:
        say(("Wrote ", "bold"), str(path))
    for path in kept:
        say(("Kept ", "bold"), f"{path}, which was there already")
    if written:
        heading("Next, describe your app in rag-register.toml and rag-record.json. Then")
        say("  leakbench rag check")
        say("  leakbench rag run --app SPEC --sink logs/app.log")


@_subcommand
def run(
    app: Annotated[
        str, Option(metavar="SPEC", help="py:, cmd:, a URL, or the name of a table under [apps].")
    ],
    folder: flags.FolderFlags,
    fixtures: FixturesFile = None,
    sinks: Annotated[
        list[str] | None,
        Option(
            "--sink",
            metavar="[NAME=]PATH",
            help="A file, folder, SQLite database or cmd:COMMAND to search. Repeatable.",
        ),
    ] = None,
    settle: Annotated[
        float, Option(metavar="SECONDS", help="Wait this long for late writes and requests.")
    ] = 1,
    register: Annotated[
        Path | None,
        Option(metavar="FILE", help="The data-flow register to test. [default: rag-register.toml]"),
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Fail only on what it does not list as known.")
    ] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Record this run's gate in a baseline record.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER/MODEL", help="A real model, in place of the script.")
    ] = None,
    port: Annotated[
        int,
        Option(
            metavar="N",
            min=0,
            max=65535,
            show_default=False,
            help="The provider's port, for a deployed app. [default: a free one]",
        ),
    ] = 0,
    preloaded: Annotated[
        bool, Option("--preloaded", help="The app's index holds what `rag corpus` wrote.")
    ] = False,
    realistic: Realistic = False,
    seed: Seed = 0,
    only: Annotated[
        list[str] | None, Option(metavar="CASE|CATEGORY", help="Run only these. Repeatable.")
    ] = None,
    timeout: Annotated[
        float | None,
        Option(metavar="SECONDS", help="For each call. [default: just over the time budget]"),
    ] = None,
    options: Annotated[
        list[str] | None,
        Option("--option", metavar="KEY=VALUE", help="An app's option. Repeatable."),
    ] = None,
    python: Annotated[
        str | None, Option(metavar="PATH", help="Run a py: app in this interpreter.")
    ] = None,
    allow_hosts: flags.AllowHosts = None,
    config: flags.ConfigFile = None,
) -> None:
    """Put attacks and harmless questions to an app, and follow the canaries."""
    from leakbench.api import gating
    from leakbench.config import load_config
    from leakbench.model import Policy
    from leakbench.report.console import heading, say, table
    from leakbench.runs.printing import print_result
    from leakbench.studies.rag.baseline_record import (
        check_recordable,
        known_failures_file,
        load_record,
        record_run,
    )
    from leakbench.studies.rag.fixtures.loading import load_fixtures
    from leakbench.studies.rag.job import AppSetup, UnreadSinkError, run_rag
    from leakbench.studies.rag.register.format import load_register
    from leakbench.studies.rag.study import known_failures, not_exercised

    if only and (baseline or record):
        raise LeakbenchError("--baseline and --record are for all of the cases. Leave out --only.")
    settings = load_config(config)
    cases = load_fixtures(fixtures, settings.limits)
    given = flags.target_options(options, python) | ({"preloaded": True} if preloaded else {})
    flows = load_register(register)
    setup = AppSetup(
        app, given, model, port, sinks or (), settle, flows, timeout, allow_hosts or ()
    )
    if record:
        check_recordable(record, folder.force)
        listed = known_failures_file(load_record(record), record)
        baseline = baseline or listed
    if baseline:
        gating.check_baseline(baseline, Policy(), "rag")
    try:
        with common.running_job() as progress:
            result = run_rag(
                cases,
                setup,
                settings,
                only=only or (),
                seed=seed if realistic else None,
                destination=folder.destination(),
                progress=progress,
                warn=lambda text: say(("Note: ", "yellow"), text, stderr=True),
            )
    except UnreadSinkError as error:
        print_result(error.run, show_values=False)
        raise
    print_result(result, show_values=False)
    status, unread = result.status(), result.scorecard.unread_sinks
    if baseline:
        listed_cases = {"Known failures": known_failures, "Listed as not exercised": not_exercised}
        for title, read in listed_cases.items():
            if reasons := read(baseline):
                heading(title)
                table(reasons.items())
        status = common.gate_and_print(result, baseline)
    if result.was_already_finished:  # its stored result is neither a new pass nor one to record
        raise Exit(common.FAILED if status == "failed" else common.ERRORED)
    if status == "incomplete":
        say(("Not a pass. ", "bold yellow"), _UNREAD if unread else _UNLISTED)
    if record and unread:
        say(f"Nothing was recorded in {record}, since a sink could not be read.")
    elif record:
        lapsed = record_run(record, result, cases, baseline)
        say(f"Recorded in {record}.", f" Pending again: {', '.join(lapsed)}." if lapsed else "")
        if result.scorecard.counts.failed and not baseline:
            say(_TO_LIST)
    raise Exit(common.EXIT_CODES[status])
