"""`leakbench score`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags


def command(
    suite: Annotated[Path, Argument(metavar="SUITE", help="Labelled cases.")],
    outputs: Annotated[Path, Argument(metavar="OUTPUTS", help="What a redactor made of them.")],
    name: Annotated[str, Option(metavar="TEXT", help="What to call the redactor.")] = "outputs",
    out: flags.Out = None,
    force: flags.Force = False,
    *,
    gate: flags.GateFlags,
    policy: flags.PolicyName = None,
    conventions: flags.Conventions = None,
    by: flags.By = None,
    show_values: flags.ShowValues = False,
    offsets: flags.Offsets = None,
    output_offsets: Annotated[
        list[str] | None, Option(metavar="HOW", help="As --offsets, for the spans in OUTPUTS.")
    ] = None,
    files: flags.InputFlags,
) -> None:
    """Judge outputs that were made elsewhere."""
    from leakbench.api.gating import check_baseline
    from leakbench.studies.run.score import score

    defaults = files.settings.defaults
    limits, baseline = gate.limits(), gate.baseline or defaults.baseline
    if baseline:
        check_baseline(baseline, policy or defaults.policy, "run")
    with common.running_job() as progress:
        run = score(
            suite,
            outputs,
            name=name,
            out=out,
            force=force,
            policy=policy,
            conventions=conventions or (),
            by=by or (),
            encoding=files.encoding,
            offsets=offsets or (),
            output_offsets=output_offsets or (),
            column=files.column,
            fields=files.field_names(),
            config=files.config,
            progress=progress,
        )
    raise common.conclude(run, show_values, baseline, limits)
