"""`leakbench fetch`"""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common


def command(
    corpus: Annotated[str, Argument(metavar="mtsamples|cfpb", help="Which corpus.")],
    folder: Annotated[Path, Option("--dir", metavar="DIR", help="Where it is kept.")] = Path(
        "leakbench-corpora"
    ),
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Download the zip from this mirror.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Download it even if it is there.")] = False,
) -> None:
    """Download a public corpus, and record its SHA-256."""
    from rich.filesize import decimal

    from leakbench.report.console import say
    from leakbench.suites.fetch import fetch

    with common.progress_bar(of_bytes=True) as progress:
        warn = partial(say, stderr=True)
        fetched = fetch(corpus, folder, url=url, force=force, progress=progress, warn=warn)
    path = fetched.path
    say(
        "Downloaded " if fetched.downloaded else "Already there: ",
        (str(path), "bold"),
        f" ({decimal(path.stat().st_size)}). There is no need to unpack it.",
    )
    say(f"SHA-256 {fetched.sha256}, recorded in {path.name}.sha256")
    say(
        f"Next: leakbench inject {shlex.quote(str(path))} "
        f"--profile {fetched.corpus.profile} --out suite.jsonl"
    )
