"""`leakbench show`"""

from typing import Annotated

from typer import Argument, Option

from leakbench.cli import flags


def command(
    run: flags.RunFolder,
    case: Annotated[
        str | None, Argument(metavar="[CASE]", help="A case's id, to see all of that case.")
    ] = None,
    cause: Annotated[
        int | None, Option(metavar="N", help="List the misses of the cause with this number.")
    ] = None,
    type: Annotated[
        str | None, Option(metavar="NAME", help="List the findings of this type, such as DATE.")
    ] = None,
    verdict: Annotated[
        str | None,
        Option(metavar="WORD", help="List the findings with this verdict, such as partial."),
    ] = None,
    in_full: Annotated[bool, Option("--all", help="Print every table and finding.")] = False,
    show_values: flags.ShowValues = False,
) -> None:
    """Explain a result, or list its misses."""
    from leakbench.report.findings import FindingFilter
    from leakbench.runs.printing import show
    from leakbench.studies import open_study

    show(open_study(run), case, FindingFilter(cause, type, verdict), in_full, show_values)
