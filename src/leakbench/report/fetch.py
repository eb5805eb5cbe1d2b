"""A download in the terminal."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from leakbench.report.console import say
from leakbench.suites.fetch import ByteProgress, Fetched


@contextmanager
def download_bar() -> Iterator[ByteProgress | None]:
    """Show a bar on standard error, if that is a terminal, from the first byte on."""
    if not sys.stderr.isatty():
        yield None
        return
    columns = *Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("Downloading", total=None)
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total or None)
            if not bar.live.is_started:
                stack.enter_context(bar)

        yield advance


def print_fetched(fetched: Fetched) -> None:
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
