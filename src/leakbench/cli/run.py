"""`leakbench run`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags


def command(
    suite: Annotated[
        Path | None,
        Argument(metavar="[SUITE]", help="Labelled cases. [default: the bundled suite]"),
    ] = None,
    *,
    redactor: flags.TargetFlags,
    folder: flags.FolderFlags,
    retry_errors: Annotated[
        bool, Option("--retry-errors", help="As --resume, and redo the calls that errored.")
    ] = False,
    gate: flags.GateFlags,
    policy: flags.PolicyName = None,
    conventions: flags.Conventions = None,
    by: flags.By = None,
    rows: flags.Rows = None,
    seed: flags.Seed = 0,
    repeat: Annotated[int, Option(metavar="N", help="Calls for each case.")] = 1,
    calls: flags.CallFlags,
    batch: Annotated[
        int | None, Option(metavar="N", help="Cases at a time for an engine or a cluster's task.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    dry_run: flags.DryRun = False,
    show_values: flags.ShowValues = False,
    offsets: flags.Offsets = None,
    files: flags.InputFlags,
) -> None:
    """Run a redactor on a suite and judge what it left behind."""
    from leakbench.api.gating import check_baseline
    from leakbench.runs.printing import print_plan
    from leakbench.studies.run import job

    target, settings = redactor.target, files.settings
    if dry_run:
        calling, reading = redactor.calling(), files.reading(offsets)
        print_plan(job.plan(suite, target, calling, reading, settings, rows, seed, repeat, cluster))
        return
    limits, baseline = gate.limits(), gate.baseline or settings.defaults.baseline
    if baseline:
        check_baseline(baseline, policy or settings.defaults.policy, "run")
    with common.running_job() as progress:
        run = job.run(
            suite,
            target,
            **vars(redactor.calling(**vars(calls), batch=batch)),
            **vars(folder),
            retry_errors=retry_errors,
            policy=policy,
            conventions=conventions or (),
            by=by or (),
            rows=rows,
            seed=seed,
            repeat=repeat,
            cluster=cluster,
            encoding=files.encoding,
            offsets=offsets or (),
            column=files.column,
            fields=files.field_names(),
            config=files.config,
            progress=progress,
        )
    raise common.conclude(run, show_values, baseline, limits)
