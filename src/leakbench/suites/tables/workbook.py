"""Reads xlsx, xlsb, xls and ods workbooks.

The library makes room for every cell up to a sheet's last, and ends its process if there is none.
So it runs in a process of its own, under a cap on memory.
"""

import pickle
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError, LeakbenchError
from leakbench.suites.archives import File
from leakbench.suites.tables.columns import HEAD_ROWS, Sheet, Wanted
from leakbench.suites.tables.headers import NO_SEPARATOR, Line, NoHeaderError, extent, find_header
from leakbench.suites.tables.typed import cell_text
from leakbench.transport.process import run_command

_MAIN = Path(__file__).with_name("workbook_main.py")
_OWN_MEMORY, _MEMORY_A_BYTE = 100_000_000, 4
_A_DAY = 86_400  # the cap bounds the work


def read_workbook(file: File, column: Wanted) -> Iterator[Sheet | NoHeaderError]:
    """Yield each sheet that is visible and not empty."""
    for name, grid in _grids(file).items():
        where = f"{file}, sheet {name}"
        lines = [(at, list(map(cell_text, row))) for at, row in grid]
        if not (lines := [line for line in lines if extent(line[1])]):
            continue
        width = max(len(cells) for _, cells in lines[:HEAD_ROWS])
        head = [(at, _padded(cells, width)) for at, cells in lines[:HEAD_ROWS]]
        try:
            header = find_header({NO_SEPARATOR: head}, column, where)
        except NoHeaderError as error:
            yield error
            continue
        below = [line for line in lines if line[0] > header.line]
        yield Sheet(where, header.names, header.below, partial(_rows, below, width, where))


def _rows(lines: list[Line], width: int, where: str) -> Iterator[tuple[str, list[str]]]:
    return ((f"{where}, row {at}", _padded(cells, width)) for at, cells in lines)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _grids(file: File) -> dict[str, list[tuple[int, list[Any]]]]:
    most = file.limits.file_bytes
    argv = [sys.executable, "-P", str(_MAIN), str(_OWN_MEMORY + _MEMORY_A_BYTE * most)]
    try:
        reply = run_command(argv, file.whole_bytes(), None, Limits(reply_bytes=most), _A_DAY)
    except CallError:
        raise LeakbenchError(
            over_limit(f"{file}: the size of its sheets in bytes", "file_bytes", file.limits)
            + " Or save it as CSV, or delete any stray cell far from the table."
        ) from None
    grids: dict[str, list[tuple[int, list[Any]]]] | str = pickle.loads(reply)
    if isinstance(grids, str) and grids.startswith("Cell limit"):
        raise LeakbenchError(
            f"{file} has a sheet that is over the limit of 100,000,000 cells, counting empty ones. "
            "Save it as CSV, or delete any stray cell far from the table."
        )
    if isinstance(grids, str):
        raise LeakbenchError(
            f"{file} cannot be read as a workbook: it is damaged, has a password, or is another "
            "kind of file. Save it again as xlsx or CSV."
        )
    return grids
