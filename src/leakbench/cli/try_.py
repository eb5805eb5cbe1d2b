"""`leakbench try`"""

import sys
from typing import Annotated

from typer import Argument, Exit

from leakbench.cli import common, flags


def command(
    text: Annotated[str, Argument(metavar="TEXT", help="The input, or - for standard input.")],
    *,
    redactor: flags.TargetFlags,
    config: flags.ConfigFile = None,
) -> None:
    """Show one input, its output and what changed."""
    from leakbench.judging.spans import output_text
    from leakbench.report.console import block, heading, say, table
    from leakbench.report.text import quoted
    from leakbench.studies.run import job

    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    output, judgement = job.try_text(redactor.target, text, redactor.calling(), config)
    say(("Input", "bold"))
    block(text)
    if output.error is not None:
        heading("Error")
        block(output.error)
        raise Exit(common.ERRORED)
    heading("Output")
    block(output_text(text, output))
    gone = judgement.stretches(text)
    heading("No longer there" if gone else "Every letter and digit is still there.")
    table([f"{start}-{end}", quoted(text[start:end])] for start, end in gone)
