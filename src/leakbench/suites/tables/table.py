"""Reads a user's documents as a table, in whatever format their content shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError
from leakbench.suites.archives import ZIP_MAGIC, File, list_files
from leakbench.suites.jsonl import bad_input
from leakbench.suites.tables.columns import (
    NAMES,
    WHOLE_RECORD,
    NoTextColumnError,
    Sheet,
    Wanted,
    column_key,
    distinct_names,
    find_column,
    find_text_column,
    listed_columns,
)
from leakbench.suites.tables.delimited import read_delimited
from leakbench.suites.tables.headers import NoHeaderError
from leakbench.suites.tables.parquet import read_parquet
from leakbench.suites.tables.typed import read_documents, read_json
from leakbench.suites.unread import check_format

_FORMATS = "CSV, TSV, xlsx, JSON Lines, Parquet or a folder of .txt files, or a gzip or zip of one"
_WORKBOOK_MAGIC = (*ZIP_MAGIC, b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{"\]])')
_START = 4096


class Row(NamedTuple):
    """Holds a row. `number` counts data rows from 0, and `where` names its place for errors."""

    number: int
    where: str
    cells: dict[str, str]


@dataclass(frozen=True)
class _Part:
    """Holds a sheet that has a text column, and how much doubt there is about which."""

    sheet: Sheet
    text: int
    doubt: int


class TextTable:
    """Reads its rows lazily, each time that it is iterated.

    Rows with nothing in them are passed over. `skipped` counts whatever else was left out.
    """

    def __init__(
        self, parts: Sequence[_Part], names: Sequence[str], skipped: Counter[str], limits: Limits
    ) -> None:
        first = parts[0]
        self.columns = distinct_names(first.sheet.columns)
        self.text_column = self.columns[first.text]
        self.skipped, self.is_json = skipped, first.sheet.is_json
        self._aliases = {name: self.columns[find_column(first.sheet, name)] for name in names}
        self._sheets, self._limits = [part.sheet for part in parts], limits

    def own_name(self, name: str) -> str:
        """Return a column's name as the table spells it."""
        return self.columns[find_column(self._sheets[0], name)]

    def listed(self) -> str:
        return listed_columns(self._sheets[0])

    def __iter__(self) -> Iterator[Row]:
        del self.skipped["repeated headers"], self.skipped["cells under no header"]
        number, size = 0, len(self.columns)
        for sheet in self._sheets:
            for where, whole in sheet.rows():
                values = whole[:size]
                if unnamed := sum(bool(cell.strip()) for cell in whole[size:]):
                    self.skipped["cells under no header"] += unnamed
                if values[-1].strip() == sheet.columns[-1] and _repeats_header(values, sheet):
                    self.skipped["repeated headers"] += 1
                    continue
                cells = dict(zip(self.columns, values, strict=True))
                if len(cells[self.text_column]) > self._limits.case_characters:
                    raise bad_input(where, over_limit("its text", "case_characters", self._limits))
                for name, column in self._aliases.items():
                    cells[name] = cells[column]
                yield Row(number, where, cells)
                number += 1


def _repeats_header(values: list[str], sheet: Sheet) -> bool:
    """Return whether a row repeats the header, as in files that were joined end to end."""
    return len(values) > 1 and [*map(column_key, values)] == [*map(column_key, sheet.columns)]


def read_table(
    path: Path,
    *,
    column: Wanted = None,
    also: Sequence[str] = (),
    nested: bool = False,
    encoding: str,
    limits: Limits,
) -> TextTable:
    """Open a file or a folder as a table.

    `column` names the text column, and `also` others that must exist, in any case or padding. A
    row's cells are keyed by the table's own names, and by these as they were given. For a table
    with no text, `column` is a set of keys, any of which marks its header. With `nested`, the
    text of a JSON record may be any path in it, or all of it.
    """
    files = list_files(path, limits)
    skipped: Counter[str] = Counter()
    read = partial(_sheets, column=column, nested=nested, encoding=encoding, limits=limits)
    if len(files) == 1 and not path.is_dir():
        sheets = read(files[0])
        if files[0].ending == ".txt" and column is None and not any(map(_is_table, sheets)):
            sheets = [_text_files(files, str(path), encoding, limits)]
    else:
        sheets = _folder(files, path, read, encoding, limits, skipped)
        tables = [each for each in sheets if isinstance(each, Sheet)]
        if whole := [each for each in tables if WHOLE_RECORD in each.columns]:
            if len(whole) < len(tables) and column is None:  # one file's need decides for all
                return read_table(
                    path,
                    column=WHOLE_RECORD,
                    also=also,
                    nested=True,
                    encoding=encoding,
                    limits=limits,
                )
            # Whole records need not have the same fields in every file.
            columns = [*dict.fromkeys(name for each in whole for name in each.columns)]
            sheets = [_with_columns(each, columns) for each in sheets]
    parts = _choose(sheets, column, path)
    if len(parts) < len(sheets):
        skipped["other sheets or tables"] = len(sheets) - len(parts)
    return TextTable(parts, [column, *also] if isinstance(column, str) else also, skipped, limits)


Sheets = list[Sheet | NoHeaderError]


def _is_table(sheet: Sheet | NoHeaderError) -> bool:
    """Return whether this is a table, and not a document with a heading such as "Summary"."""
    return isinstance(sheet, Sheet) and (
        len(sheet.columns) > 1 or [*map(column_key, sheet.columns)] == ["text"]
    )


def _sheets(file: File, column: Wanted, nested: bool, encoding: str, limits: Limits) -> Sheets:
    start = file.start(_START)
    if start.startswith(_WORKBOOK_MAGIC):
        from leakbench.suites.tables.workbook import read_workbook  # it brings transport/ with it

        return list(read_workbook(file, column))
    if start.startswith(b"PAR1") and b"\0" in start:
        return [read_parquet(file)]
    check_format(file, encoding)
    with file.text(encoding) as text:
        opening = text.read(_START)
    if not opening.strip() and len(opening) < _START:
        return []
    if _JSON.match(opening):
        if nested and not isinstance(column, frozenset):
            return [read_documents(file, encoding, limits, column)]
        return [read_json(file, encoding, limits)]
    try:
        return [read_delimited(file, column, encoding, limits)]
    except NoHeaderError as error:
        _check_is_text(opening, file, encoding)
        # JSON Lines under a line of something else, which that reader will name.
        is_json = '\n{"' in opening and file.ending != ".txt"
        return [read_json(file, encoding, limits) if is_json else error]


def _check_is_text(text: str, file: File, encoding: str) -> None:
    if "\0" in text:
        raise LeakbenchError(
            f"{file} is not {encoding} text: it holds NUL characters. If it is text, name its "
            "encoding with --encoding, such as utf-16-le."
        )


def _folder(
    files: list[File],
    path: Path,
    read: Callable[[File], Sheets],
    encoding: str,
    limits: Limits,
    skipped: Counter[str],
) -> Sheets:
    """Return a folder's text files as one sheet, or its tables, whichever are more."""
    own = [f for f in files if f.name.name.lower().split(".")[0] not in NAMES["not_documents"]]
    texts = [file for file in own if file.ending in NAMES["text_endings"]]
    tables = [file for file in own if file.ending in NAMES["table_endings"]]
    if not texts and not tables:
        raise LeakbenchError(f"{path} holds no text files and no tables. Give {_FORMATS}.")
    # Text files often come with a table each, or with one that lists them.
    are_texts = len(texts) > len(tables) or len(texts) == len(tables) > 1
    if others := len(files) - len(texts if are_texts else tables):
        skipped["other files"] = others
    if are_texts:
        return [_text_files(texts, str(path), encoding, limits)]
    return [sheet for file in tables for sheet in read(file)]


def _text_files(files: list[File], where: str, encoding: str, limits: Limits) -> Sheet:
    def rows() -> Iterator[tuple[str, list[str]]]:
        for file in files:
            with file.text(encoding) as text:
                content = text.read(limits.case_characters + 1)
            _check_is_text(content, file, encoding)
            yield file.where, [str(file.name), content]

    return Sheet(where, ["file", "text"], [], rows)


def _find(sheet: Sheet, column: Wanted) -> tuple[int, int]:
    if isinstance(column, frozenset):
        return 0, -len(column.intersection(map(column_key, sheet.columns)))
    return find_text_column(sheet) if column is None else (find_column(sheet, column), 0)


def _choose(sheets: Sheets, column: Wanted, path: Path) -> list[_Part]:
    """Return the sheets that most surely hold the text, which must have the same columns."""
    parts: list[_Part] = []
    refusals: list[LeakbenchError] = []
    for sheet in sheets:
        if isinstance(sheet, NoHeaderError):
            refusals.append(sheet)
        elif sheet.columns:
            try:
                parts.append(_Part(sheet, *_find(sheet, column)))
            except NoTextColumnError as error:
                refusals.insert(0, error)
    if not parts:
        raise refusals[0] if refusals else LeakbenchError(f"{path} is empty: it has 0 rows.")
    best = min(parts, key=lambda part: part.doubt)
    keys = [*map(column_key, best.sheet.columns)]
    chosen = []
    for part in parts:
        own = [*map(column_key, part.sheet.columns)]
        if own == keys:
            chosen.append(_Part(part.sheet, best.text, best.doubt))
        elif sorted(own) == sorted(set(keys)) == sorted(keys):
            chosen.append(_Part(_reordered(part.sheet, keys), best.text, best.doubt))
        elif part.doubt == best.doubt:
            raise LeakbenchError(
                f"{best.sheet.where} and {part.sheet.where} both hold text, under different "
                "columns. Give them the same columns, give one of them alone, or name with "
                "--column one that the other lacks."
            )
    return chosen


def _with_columns(sheet: Sheet | NoHeaderError, columns: list[str]) -> Sheet | NoHeaderError:
    """Return a sheet of whole records with these columns. Those that it lacks are empty."""
    if not (isinstance(sheet, Sheet) and WHOLE_RECORD in sheet.columns):
        return sheet

    def rows() -> Iterator[tuple[str, list[str]]]:
        for where, cells in sheet.rows():
            own = dict(zip(sheet.columns, cells, strict=True))
            yield where, [own.get(name, "") for name in columns]

    return Sheet(sheet.where, columns, [], rows)


def _reordered(sheet: Sheet, keys: list[str]) -> Sheet:
    order = [[*map(column_key, sheet.columns)].index(key) for key in keys]

    def rows() -> Iterator[tuple[str, list[str]]]:
        for where, cells in sheet.rows():
            yield where, [cells[at] for at in order] + cells[len(order) :]

    return Sheet(sheet.where, [sheet.columns[at] for at in order], [], rows)
