"""`leakbench score`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common


def command(
    suite: Annotated[Path, Argument(metavar="SUITE", help="Labelled cases.")],
    outputs: Annotated[Path, Argument(metavar="OUTPUTS", help="What a redactor made of them.")],
    name: Annotated[str, Option(metavar="TEXT", help="What to call the redactor.")] = "outputs",
    out: common.Out = None,
    force: common.Force = False,
    baseline: common.Baseline = None,
    min_recall: common.MinRecall = None,
    max_over_redaction: common.MaxOverRedaction = None,
    policy: common.PolicyName = None,
    conventions: common.Conventions = None,
    show_values: common.ShowValues = False,
    encoding: common.Encoding = "utf-8",
    offsets: common.Offsets = None,
    output_offsets: Annotated[
        list[str] | None, Option(metavar="HOW", help="As --offsets, for the spans in OUTPUTS.")
    ] = None,
    column: common.Column = None,
    config: common.ConfigFile = None,
) -> None:
    """Judge outputs that were made elsewhere."""
    from leakbench.studies.run import score

    common.run_and_gate(
        lambda progress: score.score(
            suite,
            outputs,
            name=name,
            out=out,
            force=force,
            policy=policy,
            conventions=conventions or (),
            encoding=encoding,
            offsets=offsets or (),
            output_offsets=output_offsets or (),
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
