"""`leakbench survey`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags


def command(
    corpus: Annotated[
        Path, Argument(metavar="CORPUS", help="A table, a folder of text files, or a zip or gzip.")
    ],
    *,
    redactor: flags.TargetFlags,
    profile: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="Show its categories. [default: HIPAA's and GLBA's]"),
    ] = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Distinct texts to pick. [default: up to 500]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the rows, as for `inject`.")] = 0,
    folder: flags.FolderFlags,
    calls: flags.CallFlags,
    dry_run: flags.DryRun = False,
    files: flags.InputFlags,
) -> None:
    """Count what a redactor detects in documents that have no labels."""
    from leakbench.runs.printing import print_plan
    from leakbench.studies.survey.job import plan, survey

    given = (
        corpus,
        redactor.target,
        redactor.calling(**vars(calls)),
        files.reading(),
        files.settings,
    )
    if dry_run:
        print_plan(plan(*given, rows, seed))
        return
    with common.running_job() as progress:
        result = survey(
            *given, folder.destination(), profile=profile, rows=rows, seed=seed, progress=progress
        )
    raise common.conclude(result)
