"""`leakbench init`"""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Option

from leakbench.cli import flags


def command(
    target: flags.Target = None,
    suite: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled cases. [default: the bundled suite]")
    ] = None,
    action: Annotated[
        str | None,
        Option(
            metavar="OWNER/REPOSITORY@COMMIT|./FOLDER",
            help="Where the workflow finds leakbench. [default: a copy under .github/actions/]",
        ),
    ] = None,
) -> None:
    """Write leakbench.toml and a GitHub workflow, and have git ignore a private suite.

    No file is ever replaced.
    """
    from leakbench.api.init import init
    from leakbench.report.console import heading, say
    from leakbench.secret import how_to_share_own_secret

    written, kept, baseline, private = init(target, suite.as_posix() if suite else None, action)
    for path in written:
        say(("Wrote ", "bold"), str(path))
    for path in kept:
        say(("Kept ", "bold"), f"{path}, which was there already")
    if private:
        for path in private.edited:
            say(("Added ", "bold"), f"the suite to {path}")
        say("The suite is not synthetic, so it must never be committed.")
        if private.tracked:
            say(
                ("Git already tracks it. ", "bold red"),
                "Stop that with the command below. Any commit that holds it still will.",
            )
            say(f"  git rm -r --cached -- {' '.join(quote(str(each)) for each in private.tracked)}")
    if not written:
        return
    heading("Next" if target else "Next, name your redactor as `target` in leakbench.toml. Then")
    say("  leakbench run --out leakbench-runs/first")
    say(f"  leakbench gate leakbench-runs/first --baseline {quote(baseline)} --update")
    say("Commit the baseline with these files. From then on, a new leak fails its pull request.")
    if private:
        heading("For CI")
        say("Fetch the suite from private storage, in the step that the workflow marks.")
        say(f"The first run keys its hashes with your secret. {how_to_share_own_secret()}")
