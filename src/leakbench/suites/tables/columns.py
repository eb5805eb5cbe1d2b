"""Finds the column that holds a table's text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from leakbench.errors import LeakbenchError
from leakbench.taxonomy import bundled_table, is_known_type

WHOLE_RECORD = "."  # the column that holds a JSON record as it is
HEAD_ROWS = 200  # the header is sought in these, and they show which columns hold prose

# The text column's name, or None to find it. For a table with no text, keys that mark its header.
Wanted = str | frozenset[str] | None

_PROSE_CHARACTERS, _PROSE_WORDS = 25, 5
_NAME = re.compile(r"(?=.*[^\W\d]|#$)(?!.*(?:\d{3}|@\w|[.!?,] |[.!]$))\S+(?: \S+){0,5}")
_NAME_LENGTH = 48


def column_key(name: str) -> str:
    return " ".join(re.sub(r"[_\ufeff-]", " ", name).casefold().split())


NAMES = bundled_table("columns")
_SURE = [frozenset(group) for group in NAMES["sure"]]
_LIKELY = frozenset(NAMES["likely"])
TEXT_NAMES = _LIKELY.union(*_SURE)
_HEADING_WORDS = TEXT_NAMES.union(NAMES["heading_words"])


class NoTextColumnError(LeakbenchError):
    """Raised when a sheet or a file does not show where its text is."""


@dataclass(frozen=True)
class Sheet:
    """Holds one grid of cells. `rows` gives each row with its place, and `sample` the first few.

    A row may go on past the last named column.
    """

    where: str
    columns: list[str]
    sample: list[list[str]]
    rows: Callable[[], Iterator[tuple[str, list[str]]]]
    is_json: bool = False


def are_names(cells: Sequence[str]) -> bool:
    """Return whether these could head columns: a few words, with no sentence or long number."""
    names = [" ".join(cell.split()) for cell in cells if cell.strip()]
    return all(len(name) <= _NAME_LENGTH and _NAME.fullmatch(name) for name in names)


def is_prose(cell: str) -> bool:
    return len(cell) >= _PROSE_CHARACTERS and (
        len(cell.split(None, _PROSE_WORDS)) >= _PROSE_WORDS or not re.search("[A-Za-z0-9]", cell)
    )


def find_column(sheet: Sheet, name: str) -> int:
    exact = [at for at, each in enumerate(sheet.columns) if each == name.strip()]
    alike = [at for at, each in enumerate(sheet.columns) if column_key(each) == column_key(name)]
    found = exact or alike
    if not found:
        raise NoTextColumnError(f"{sheet.where} has no column `{name}`. {listed_columns(sheet)}")
    if len(found) > 1:
        raise LeakbenchError(
            f"{sheet.where} has {len(found)} columns named `{name}`. Rename all but one."
        )
    return found[0]


def find_text_column(sheet: Sheet) -> tuple[int, int]:
    """Return the text column's index, and a rank of doubt in which lower is surer."""
    if WHOLE_RECORD in sheet.columns:
        return sheet.columns.index(WHOLE_RECORD), -1
    keys = [column_key(name).rpartition(".")[2] for name in sheet.columns]
    for doubt, group in enumerate(_SURE):
        found = [at for at, key in enumerate(keys) if key in group]
        if len(found) == 1:
            return found[0], doubt
        if found:
            find_column(sheet, sheet.columns[found[0]])
            raise _unclear(sheet)
    if len(keys) == 1:
        return 0, len(_SURE) + 2
    lengths = {}
    for at in range(len(keys)):
        cells = _sample_cells(sheet, at)
        if cells and 2 * sum(map(is_prose, cells)) >= len(cells):
            lengths[at] = fmean(map(len, cells))
    named = [at for at, key in enumerate(keys) if key in _LIKELY]
    if len(named) > 1:
        named = [at for at in named if at in lengths] or named
    if len(named) == 1 and lengths.get(named[0], 0) == max(lengths.values(), default=0):
        return named[0], len(_SURE)
    if not named and len(lengths) == 1 and _sure_names(sheet).issuperset(lengths):
        return next(iter(lengths)), len(_SURE) + 1
    raise _unclear(sheet)


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Return the names with a number on each repeat, so that no cell hides another."""
    seen: Counter[str] = Counter()
    names = []
    for name in columns:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _unclear(sheet: Sheet) -> NoTextColumnError:
    return NoTextColumnError(
        f"{sheet.where}: it is not plain which column holds the text. Name it with --column. "
        f"{listed_columns(sheet)}"
    )


def listed_columns(sheet: Sheet) -> str:
    sure = _sure_names(sheet)
    names = [
        f"`{name}`" if at in sure else f"(column {at + 1})" for at, name in enumerate(sheet.columns)
    ]
    listed = f"Its columns are {', '.join(names)}."
    if len(sure) < sum(map(bool, sheet.columns)):
        listed += " A name that could be data is not shown. If there is no header, add one."
    return listed


def _sure_names(sheet: Sheet) -> set[int]:
    """Return the columns whose names cannot be data, as they would be without a header."""
    names = {at: name for at, name in enumerate(sheet.columns) if name and are_names([name])}
    words = {at: column_key(name).split() or [""] for at, name in names.items()}
    unlike = [at for at in names if not _holds_names(sheet, at)]
    if (
        all(name.isidentifier() and name.islower() for name in names.values())
        or any(each[-1] in ("id", "name") for each in words.values())
        or any(column_key(names[at]) in _HEADING_WORDS or is_known_type(names[at]) for at in unlike)
    ):
        return set(names)
    return {at for at in unlike if len(words[at]) == 1 or _HEADING_WORDS.intersection(words[at])}


def _holds_names(sheet: Sheet, at: int) -> bool:
    """Return whether a column's cells look like names, so that its heading may be data too."""
    cells = _sample_cells(sheet, at)
    return 2 * sum(are_names([cell]) for cell in cells) >= len(cells)


def _sample_cells(sheet: Sheet, at: int) -> list[str]:
    return [row[at] for row in sheet.sample if at < len(row) and row[at].strip()]
