"""`leakbench compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leakbench.cli import common


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Two or more runs' folders.")],
    as_json: Annotated[bool, Option("--json", help="Print the comparison as JSON.")] = False,
    exact: Annotated[
        bool, Option("--exact", help="Fail unless the outputs are identical.")
    ] = False,
) -> None:
    """Say whether one run really beats another."""
    import json

    import msgspec

    from leakbench.report.terminal import print_overview
    from leakbench.studies.run.compare_job import compare
    from leakbench.studies.run.comparison_view import overview
    from leakbench.studies.run.study import Run

    comparison = compare(*runs, exact=exact)
    if as_json:
        print(json.dumps(msgspec.to_builtins(comparison), indent=2))
    else:
        cards = {str(each): Run(each).scorecard for each in runs}
        print_overview(overview(comparison, cards))
    if comparison.different:
        raise Exit(common.FAILED)
    raise Exit(common.ERRORED if any(run.errored_cases for run in comparison.runs) else 0)
