"""`leakbench hunt`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from leakbench.cli import common, flags


def command(
    *,
    redactor: flags.TargetFlags,
    budget: Annotated[int, Option(metavar="CALLS", help="The most calls to make, in all.")] = 2000,
    seed: Annotated[int, Option(metavar="N", help="Chooses the values and the search.")] = 0,
    source: Annotated[
        Path | None, Option("--from", metavar="SUITE", help="Start from these labelled cases.")
    ] = None,
    locale: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="Sentences and values: de_DE, fr_FR, es_ES or en_GB."),
    ] = None,
    folder: flags.FolderFlags,
    policy: flags.PolicyName = None,
    dry_run: flags.DryRun = False,
    show_values: flags.ShowValues = False,
    show_all: Annotated[bool, Option("--all", help="Print every finding's example.")] = False,
    files: flags.InputFlags,
) -> None:
    """Search for the smallest inputs that make a redactor leak."""
    from leakbench.runs.printing import print_plan
    from leakbench.studies.hunt.job import hunt, plan

    given = redactor.target, redactor.calling(), files.reading(), files.settings
    if dry_run:
        print_plan(plan(*given, budget, source, locale))
        return
    with common.running_job() as progress:
        result = hunt(
            *given,
            folder.destination(),
            budget=budget,
            seed=seed,
            source=source,
            locale=locale,
            policy=policy,
            progress=progress,
        )
    result.lists_all = show_all
    raise common.conclude(result, show_values)
