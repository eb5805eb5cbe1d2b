"""`leakbench report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Finished folders of any kind.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. [default: the first RUN]")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Also replace files that leakbench did not write.")
    ] = False,
) -> None:
    """Write the report, SVG figures, Markdown, JUnit XML and CSV."""
    from leakbench.api.reporting import report
    from leakbench.report.console import say

    written = report(runs, out, force=force)
    for path in written.files:
        say(str(path))
    for note in written.notes:
        say(("Note: ", "yellow"), note, stderr=True)
