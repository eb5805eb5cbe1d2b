"""`leakbench export`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from leakbench.cli import flags


def command(
    run: flags.RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The zip to write.")],
    force: Annotated[bool, Option("--force", help="Replace the file that --out names.")] = False,
) -> None:
    """Write a run's shareable files, and no others, as a zip."""
    from leakbench.api.exporting import export
    from leakbench.evidence.terminal import print_exported

    names, left_out, signed = export(run, out, force=force)
    print_exported(out, len(names), signed, left_out)
