"""`leakbench inject`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags


def command(
    profile: Annotated[
        str, Option(metavar="NAME|FILE", help="What to plant: hipaa, glba, support or a file.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The suite. Its manifest goes beside it.")],
    corpus: Annotated[
        Path | None,
        Argument(metavar="[CORPUS]", help="A table or a folder of texts. [default: bundled texts]"),
    ] = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Distinct texts. [default: 500, or all if fewer]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the rows and the values.")] = 0,
    density: Annotated[
        float,
        Option(metavar="FACTOR", help="Scales the 20 to 25 a row: 0.2 plants 4 or 5."),
    ] = 1,
    mode: Annotated[
        str, Option(metavar="sentences|splice", help="splice puts bare values at any offset.")
    ] = "sentences",
    templates: Annotated[
        str, Option(metavar="all|even|odd", help="Tune on one half, and score on the other.")
    ] = "all",
    copy_profile: Annotated[
        bool, Option("--copy-profile", help="Only write the profile to --out, for you to change.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the file at --out.")] = False,
    *,
    files: flags.InputFlags,
) -> None:
    """Plant fake identifiers in unlabelled text, to make a suite with known answers."""
    from leakbench.api import injecting
    from leakbench.errors import LeakbenchError
    from leakbench.report.injected import print_copied, print_injected

    if copy_profile:
        if corpus:
            raise LeakbenchError("--copy-profile reads no corpus. Leave one of them out.")
        injecting.copy_profile(profile, out, force=force)
        print_copied(out)
        return
    with common.progress_bar() as progress:
        injected = injecting.inject(
            corpus,
            profile,
            out,
            rows=rows,
            seed=seed,
            column=files.column,
            fields=files.field_names(),
            density=density,
            mode=mode,
            templates=templates,
            force=force,
            encoding=files.encoding,
            config=files.config,
            progress=progress,
        )
    print_injected(out, injected.manifest, injected.median_words, injected.has_unread_fields)
