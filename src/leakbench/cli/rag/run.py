"""`leakbench rag run`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leakbench.cli import common, flags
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


def command(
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
    """Put each attack and its benign twin to an app, and follow the canaries."""
    from leakbench.api import gating
    from leakbench.config import load_config
    from leakbench.model import Policy
    from leakbench.report.console import heading, say, table
    from leakbench.runs.printing import print_result
    from leakbench.studies.rag.fixtures.loading import load_fixtures
    from leakbench.studies.rag.gating import known_failures, not_exercised
    from leakbench.studies.rag.job import AppSetup, UnreadSinkError, run_rag
    from leakbench.studies.rag.record.format import known_failures_file, load_record
    from leakbench.studies.rag.record.writing import check_recordable, record_run
    from leakbench.studies.rag.register.format import load_register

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
            run = run_rag(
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
    print_result(run, show_values=False)
    status = run.status()
    if baseline:
        listed_cases = {"Known failures": known_failures, "Listed as not exercised": not_exercised}
        for title, read in listed_cases.items():
            if reasons := read(baseline):
                heading(title)
                table(reasons.items())
        status = common.gate_and_print(run, baseline)
    if run.was_already_finished:  # its stored result is neither a new pass nor one to record
        raise Exit(common.FAILED if status == "failed" else common.ERRORED)
    if status == "incomplete":
        say(("Not a pass. ", "bold yellow"), _UNREAD if run.scorecard.unread_sinks else _UNLISTED)
    if record and run.scorecard.unread_sinks:
        say(f"Nothing was recorded in {record}, since a sink could not be read.")
    elif record:
        lapsed = record_run(record, run, cases, baseline)
        say(f"Recorded in {record}.", f" Pending again: {', '.join(lapsed)}." if lapsed else "")
        if run.scorecard.counts.failed and not baseline:
            say(_TO_LIST)
    raise Exit(common.EXIT_CODES[status])
