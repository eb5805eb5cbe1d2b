"""Telling the user where a finished job's pages are."""

import shlex
from pathlib import Path

from leakbench.report.console import say
from leakbench.runs.store import PRIVATE, REPORT


def print_pages(folder: Path) -> None:
    for title, page in ("Report to share", REPORT), ("Private report", f"{PRIVATE}/{REPORT}"):
        if (folder / page).is_file():
            say(f"{title}: ", shlex.quote(str(folder / page)))
