"""`leakbench show`"""

from typing import Annotated

from typer import Argument

from leakbench.cli import flags


def command(
    run: flags.RunFolder,
    case: Annotated[
        str | None,
        Argument(metavar="[CASE]", help="A case's id. Without it, every finding is listed."),
    ] = None,
    show_values: flags.ShowValues = False,
) -> None:
    """Explain a run's verdicts."""
    from leakbench.runs.printing import show
    from leakbench.studies import open_study

    show(open_study(run), case, show_values)
