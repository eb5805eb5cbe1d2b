"""Finds a table's header, which is the first row that names its text column."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from leakbench.errors import LeakbenchError
from leakbench.suites.tables.columns import (
    TEXT_NAMES,
    NoTextColumnError,
    Wanted,
    are_names,
    column_key,
    is_prose,
)

NO_SEPARATOR = "\uffff"  # a noncharacter: the lines of a one-column file are never split
_NEXT_ROWS = 5

Line = tuple[int, list[str]]  # the number of the line on which a row starts, and its cells


class NoHeaderError(NoTextColumnError):
    """Raised when a sheet or a file does not look like a table."""


@dataclass(frozen=True)
class HeaderRow:
    """Holds a row that may be the header, with the nearest rows around it that are not blank."""

    separator: str
    line: int
    cells: list[str]
    above: list[list[str]]
    below: list[list[str]]

    @cached_property
    def names(self) -> list[str]:
        return [cell.removeprefix("\ufeff").strip() for cell in self.cells[: extent(self.cells)]]

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.names]


def extent(cells: Sequence[str]) -> int:
    """Return how many cells a row has without the blank ones at its end."""
    size = len(cells)
    while size and not cells[size - 1].strip():
        size -= 1
    return size


def find_header(heads: Mapping[str, list[Line]], column: Wanted, where: str) -> HeaderRow:
    """Return the header row, which also settles the separator.

    `heads` has the first rows as each separator splits them.
    """
    rows = []
    for separator, lines in heads.items():
        filled = [(line, cells) for line, cells in lines if extent(cells)]
        grid = [cells for _, cells in filled]
        for at, (line, cells) in enumerate(filled):
            rows.append(HeaderRow(separator, line, cells, grid[:at], grid[at + 1 :]))
    rows.sort(key=lambda row: (row.line, -len(row.cells)))
    keys = {column_key(column)} if isinstance(column, str) else column or TEXT_NAMES
    named = _first_to_name(rows, keys, where)
    # Where no name is known, a row of names still gives columns to list or to find prose in.
    shaped = next(filter(_has_a_headers_shape, rows), None)
    if named and shaped and not isinstance(column, str):
        is_data = shaped.line < named.line and not are_names(named.names)
        if is_data or _is_title(named, shaped):
            return shaped
    if header := named or shaped or next(filter(_heads_one_column, rows), None):
        return header
    wanted = f"`{column}`" if isinstance(column, str) else "a text column"
    raise NoHeaderError(
        f"{where} has no header row that names {wanted}. "
        "Add one, or name the text column with --column."
    )


def _first_to_name(rows: list[HeaderRow], wanted: Set[str], where: str) -> HeaderRow | None:
    named = [row for row in rows if not wanted.isdisjoint(row.keys)]
    named = [
        row
        for row in named
        if not (_holds_data(row) and _name_recurs(row, wanted, row.above + row.below))
    ]
    if not named:
        return None
    first = named[0]
    for later in named[1:]:
        if later.line == first.line or later.keys == first.keys or not are_names(later.names):
            continue
        if _is_title(first, later) or (
            _fits(later) and not _fits(first) and not _is_among_data(later)
        ):
            first = later
        elif later.separator == first.separator and _could_also_be_header(later, wanted):
            raise LeakbenchError(
                f"{where}: lines {first.line} and {later.line} both name a text column, so either "
                "could be the header. Remove the one that is not."
            )
    return first


def _holds_data(row: HeaderRow) -> bool:
    return any(name.isdigit() or is_prose(name) for name in row.names)


def _name_recurs(row: HeaderRow, wanted: Set[str], rows: list[list[str]]) -> bool:
    """Return whether a wanted name recurs in its column, and so is a value and no heading."""
    places = [at for at, key in enumerate(row.keys) if key in wanted]
    return any(
        column_key(cells[at]) == row.keys[at] and cells != row.cells
        for cells in rows
        for at in places
        if at < len(cells) and _count(cells) > 1
    )


def _could_also_be_header(row: HeaderRow, wanted: Set[str]) -> bool:
    if _count(row.cells) == 1 or any(map(str.isdigit, "".join(row.names))):
        return False
    return not _is_among_data(row) and not _name_recurs(row, wanted, row.below)


def _is_title(row: HeaderRow, later: HeaderRow) -> bool:
    """Return whether a row is one cell, such as "Notes", above a wider row of names."""
    return _count(row.cells) == 1 and row.line < later.line and len(row.names) < len(later.names)


def _count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _fits(row: HeaderRow) -> bool:
    return all(extent(cells) <= len(row.names) for cells in row.below[:_NEXT_ROWS])


def _is_among_data(row: HeaderRow) -> bool:
    return any(
        len(cells) == len(row.cells) and _count(cells) > 1 and any(map(is_prose, cells))
        for cells in row.above
    )


def _has_a_headers_shape(row: HeaderRow) -> bool:
    """Return whether a row is several names, above rows as wide that are not all names."""
    below = row.below[:_NEXT_ROWS]
    return (
        _count(row.cells) > 1
        and are_names(row.names)
        and all(len(cells) >= len(row.names) for cells in below)
        and _fits(row)
        and not all(map(are_names, below))
        # The upper row of a header of two has gaps.
        and not (are_names(below[0]) and _count(below[0]) > _count(row.cells))
        and not _is_among_data(row)
    )


def _heads_one_column(row: HeaderRow) -> bool:
    """Return whether a row is one word at the very top, above prose."""
    return (
        row.separator == NO_SEPARATOR
        and not row.above
        and len(row.names) == 1
        and row.names[0].isidentifier()
        and are_names(row.names)
        and _fits(row)
        and 2 * sum(is_prose(cells[0]) for cells in row.below) > len(row.below)
    )
