"""`leakbench run`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common


def command(
    suite: Annotated[
        Path | None,
        Argument(metavar="[SUITE]", help="Labelled cases. [default: the bundled suite]"),
    ] = None,
    target: common.Target = None,
    then: common.Then = None,
    out: common.Out = None,
    force: common.Force = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run in --out, from the outputs it has.")
    ] = False,
    retry_errors: Annotated[
        bool, Option("--retry-errors", help="As --resume, and redo the calls that errored.")
    ] = False,
    baseline: common.Baseline = None,
    min_recall: common.MinRecall = None,
    max_over_redaction: common.MaxOverRedaction = None,
    policy: common.PolicyName = None,
    conventions: common.Conventions = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Run a sample of this many cases.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the sample.")] = 0,
    repeat: Annotated[int, Option(metavar="N", help="Calls for each case.")] = 1,
    workers: common.Workers = None,
    rate_limit: common.RateLimit = None,
    batch: Annotated[
        int | None, Option(metavar="N", help="Cases at a time for an engine or a cluster's task.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    timeout: common.Timeout = None,
    options: common.TargetOptions = None,
    python: common.Python = None,
    safelist: common.SafelistFile = None,
    max_calls: common.MaxCalls = None,
    dry_run: common.DryRun = False,
    allow_hosts: common.AllowHosts = None,
    show_values: common.ShowValues = False,
    encoding: common.Encoding = "utf-8",
    offsets: common.Offsets = None,
    column: common.Column = None,
    config: common.ConfigFile = None,
) -> None:
    """Run a redactor on a suite and judge what it left behind."""
    from leakbench.studies.run import job

    if dry_run:
        from leakbench.config import load_config
        from leakbench.runs.calling import Calling
        from leakbench.runs.plan import print_plan
        from leakbench.suites import Reading

        settings = load_config(config)
        calling = Calling(then or (), common.target_options(options, python), safelist, timeout)
        reading = Reading(encoding, settings.limits, offsets or (), column)
        print_plan(job.plan(suite, target, calling, reading, settings, rows, seed, repeat, cluster))
        return
    common.run_and_gate(
        lambda progress: job.run(
            suite,
            target,
            then=then or (),
            out=out,
            force=force,
            resume=resume,
            retry_errors=retry_errors,
            policy=policy,
            conventions=conventions or (),
            rows=rows,
            seed=seed,
            repeat=repeat,
            timeout=timeout,
            options=common.target_options(options, python),
            safelist=safelist,
            max_calls=max_calls,
            allow_hosts=allow_hosts or (),
            workers=workers,
            rate_limit=rate_limit,
            batch=batch,
            cluster=cluster,
            encoding=encoding,
            offsets=offsets or (),
            column=column,
            config=config,
            progress=progress,
        ),
        baseline,
        min_recall,
        max_over_redaction,
        policy,
        config,
        show_values,
    )
