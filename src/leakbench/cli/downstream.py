"""`leakbench downstream`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags


def command(
    suite: Annotated[
        Path | None,
        Argument(metavar="[SUITE]", help="Labelled notes. [default: the bundled downstream cases]"),
    ] = None,
    *,
    model: Annotated[
        str, Option(metavar="PROVIDER/MODEL", help="The model that summarises each redacted note.")
    ],
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="The model's instructions, in place of ours.")
    ] = None,
    max_tokens: Annotated[
        int, Option(metavar="N", help="For each reply. One that is cut off is an error.")
    ] = 512,
    redactor: flags.TargetFlags,
    folder: flags.FolderFlags,
    baseline: flags.Baseline = None,
    policy: flags.PolicyName = None,
    rows: flags.Rows = None,
    seed: flags.Seed = 0,
    calls: flags.CallFlags,
    dry_run: flags.DryRun = False,
    show_values: flags.ShowValues = False,
    offsets: flags.Offsets = None,
    files: flags.InputFlags,
) -> None:
    """Hand redacted notes to a model and judge what its replies give away."""
    from leakbench.api.gating import check_baseline
    from leakbench.runs.printing import print_plan
    from leakbench.studies.downstream.job import Pipeline, downstream, plan

    pipeline = Pipeline(redactor.target, model, max_tokens, prompt, redactor.calling(**vars(calls)))
    given = suite, pipeline, files.reading(offsets), files.settings
    if dry_run:
        print_plan(plan(*given, rows, seed))
        return
    if baseline:
        check_baseline(baseline, policy or files.settings.defaults.policy, "downstream")
    with common.running_job() as progress:
        run = downstream(
            *given, folder.destination(), policy=policy, rows=rows, seed=seed, progress=progress
        )
    raise common.conclude(run, show_values, baseline)
