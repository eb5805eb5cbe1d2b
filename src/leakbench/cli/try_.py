"""`leakbench try`"""

import sys
from typing import Annotated

from typer import Argument, Exit

from leakbench.cli import common, flags


def command(
    text: Annotated[str, Argument(metavar="TEXT", help="The input, or - for standard input.")],
    target: flags.Target = None,
    then: flags.Then = None,
    safelist: flags.SafelistFile = None,
    timeout: flags.Timeout = None,
    options: flags.TargetOptions = None,
    python: flags.Python = None,
    allow_hosts: flags.AllowHosts = None,
    config: flags.ConfigFile = None,
) -> None:
    """Show one input, its output and what changed."""
    from leakbench.judging.spans import output_text
    from leakbench.report.console import block, heading, say, table
    from leakbench.report.text import quoted
    from leakbench.runs.calling import Calling
    from leakbench.studies.run import job

    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    options_given = flags.target_options(options, python)
    calling = Calling(then or (), options_given, safelist, timeout, allow_hosts=allow_hosts or ())
    output, judgement = job.try_text(target, text, calling, config)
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
