"""Reads CSV, TSV and similar files. No row is dropped or merged in silence."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from leakbench.config import Limits, over_limit
from leakbench.suites.archives import File, bounded_lines
from leakbench.suites.jsonl import bad_input
from leakbench.suites.tables.columns import HEAD_ROWS, Sheet, Wanted
from leakbench.suites.tables.headers import NO_SEPARATOR, HeaderRow, Line, extent, find_header

# A header of one cell reads the same under all of them, and then the first is taken.
_SEPARATORS = (NO_SEPARATOR, ",", ";", "\t", "|")
_HEAD_LINES = 1000
_HEAD_CHARACTERS = 2_000_000
_QUOTING = 'Put quotes around a cell that holds a separator or a line end, and write " in it as "".'


def read_delimited(file: File, column: Wanted, encoding: str, limits: Limits) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), min(limits.case_characters, 2**31 - 1)))
    head: list[str] = []
    with file.text(encoding) as text:
        room = _HEAD_CHARACTERS
        for line in islice(bounded_lines(text, file, limits), _HEAD_LINES):
            head.append(line)
            if (room := room - len(line)) < 0:
                break
    heads = {separator: _head_rows(head, separator) for separator in _SEPARATORS}
    header = find_header(heads, column, file.where)
    # As typed by hand: `id, text` above `1, "a, b"`.
    is_spaced = f"{header.separator} " in head[header.line - 1]

    def rows() -> Iterator[tuple[str, list[str]]]:
        with file.text(encoding) as text:
            lines = islice(bounded_lines(text, file, limits), header.line - 1, None)
            yield from _checked_rows(lines, header, is_spaced, file, limits)

    return Sheet(file.where, header.names, header.below, rows)


def _head_rows(lines: list[str], separator: str) -> list[Line]:
    """Parse the first rows leniently, since a title need not be valid CSV."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Line] = []
    start = 1
    with suppress(csv.Error):
        for cells in islice(reader, HEAD_ROWS):
            rows.append((start, cells))
            start = reader.line_num + 1
    return rows


def _checked_rows(
    lines: Iterable[str], header: HeaderRow, is_spaced: bool, file: File, limits: Limits
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=is_spaced, strict=True)
    size, width, start = len(header.names), None, header.line
    try:
        next(reader)
        start = header.line + reader.line_num
        for cells in reader:
            where, start = f"{file}, line {start}", header.line + reader.line_num
            filled = extent(cells)
            if not filled:
                continue
            # Blank cells may end every row, but in one row alone they show that cells have shifted.
            width = width or max(len(cells), size)
            if len(cells) != width or filled > len(header.cells):
                expected = width if len(cells) != width else len(header.cells)
                raise bad_input(
                    where,
                    f"the table has {expected} columns, and this row has {len(cells)}. "
                    f"{_QUOTING} Remove a line that is no row, such as a footer.",
                )
            yield where, cells
    except csv.Error as error:
        cause = f"a quote in this row is not closed, or has text right after it. {_QUOTING}"
        if "field limit" in str(error):
            cause = "a quote is not closed, or " + over_limit("a cell", "case_characters", limits)
        raise bad_input(f"{file}, line {start}", cause) from None
