"""`leakbench survey`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leakbench.cli import common


def command(
    corpus: Annotated[
        Path, Argument(metavar="CORPUS", help="A table, a folder of text files, or a zip or gzip.")
    ],
    target: common.Target = None,
    then: common.Then = None,
    profile: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="Show its categories. [default: HIPAA's and GLBA's]"),
    ] = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Distinct texts to pick. [default: up to 500]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the rows, as for `inject`.")] = 0,
    column: common.Column = None,
    out: common.Out = None,
    force: common.Force = False,
    workers: common.Workers = None,
    rate_limit: common.RateLimit = None,
    timeout: common.Timeout = None,
    options: common.TargetOptions = None,
    python: common.Python = None,
    safelist: common.SafelistFile = None,
    max_calls: common.MaxCalls = None,
    dry_run: common.DryRun = False,
    allow_hosts: common.AllowHosts = None,
    encoding: common.Encoding = "utf-8",
    config: common.ConfigFile = None,
) -> None:
    """Count what a redactor detects in documents that have no labels."""
    from leakbench.config import load_config
    from leakbench.report.survey import print_survey
    from leakbench.runs.calling import Calling
    from leakbench.runs.plan import print_plan
    from leakbench.studies.survey.job import plan, survey
    from leakbench.suites import Reading

    given = common.target_options(options, python)
    calling = Calling(
        then or (), given, safelist, timeout, max_calls, allow_hosts or (), workers, rate_limit
    )
    if dry_run:
        settings = load_config(config)
        reading = Reading(encoding, settings.limits, column=column)
        print_plan(plan(corpus, target, calling, reading, settings, rows, seed))
        return
    with common.progress_bar() as progress:
        path, scorecard = survey(
            corpus,
            target,
            calling,
            profile=profile,
            rows=rows,
            seed=seed,
            column=column,
            out=out,
            force=force,
            encoding=encoding,
            config=config,
            progress=progress,
        )
    print_survey(path, scorecard)
    raise Exit(common.ERRORED if scorecard.counts.errored_cases else 0)
