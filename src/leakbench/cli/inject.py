"""`leakbench inject`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags


def command(
    out: Annotated[Path, Option(metavar="FILE", help="The suite. Its manifest goes beside it.")],
    corpus: Annotated[
        Path | None,
        Argument(metavar="[CORPUS]", help="A table or a folder of texts. [default: bundled texts]"),
    ] = None,
    profile: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="What to plant: hipaa, glba, support, secrets, gdpr or a file.",
        ),
    ] = None,
    locale: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="de_DE, fr_FR, es_ES, en_GB or a file. Without --profile, it plants gdpr.",
        ),
    ] = None,
    any_language: Annotated[
        bool, Option("--any-language", help="Plant even in text of another language.")
    ] = False,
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
    copy_locale: Annotated[
        bool, Option("--copy-locale", help="Only write the locale to --out, for you to change.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the file at --out.")] = False,
    *,
    files: flags.InputFlags,
) -> None:
    """Plant fake identifiers in unlabelled text, to make a suite with known answers."""
    from leakbench.api import injecting
    from leakbench.errors import LeakbenchError
    from leakbench.report.injected import print_copied, print_injected

    if profile is None and locale is None and not copy_locale:
        raise LeakbenchError("Say what to plant, as in --profile support or --locale de_DE.")
    profile = "gdpr" if profile is None else profile
    if copy_profile or copy_locale:
        if corpus or (copy_profile and copy_locale):
            flag = "--copy-profile" if copy_profile else "--copy-locale"
            raise LeakbenchError(f"{flag} reads no corpus and writes one file. Give it alone.")
        if copy_locale:
            injecting.copy_locale(locale, out, force=force)
        else:
            injecting.copy_profile(profile, out, force=force)
        print_copied(out, "--locale" if copy_locale else "--profile")
        return
    with common.progress_bar() as progress:
        injected = injecting.inject(
            corpus,
            profile,
            out,
            locale=locale,
            any_language=any_language,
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
    print_injected(out, injected)
