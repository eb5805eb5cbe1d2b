"""The population: a table with a row for each person, indexed by what each column holds."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast, get_args

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.spelling.words import squash
from leakbench.studies.reid.clues import Clue, ColumnIndex, UnreadableCellError
from leakbench.studies.reid.records import Role
from leakbench.studies.reid.time_index import AgeIndex, DateIndex, are_dates
from leakbench.studies.reid.traits import RULES, Traits
from leakbench.studies.reid.word_index import BLANK, PhraseIndex, SexIndex
from leakbench.suites.jsonl import bad_input
from leakbench.suites.reading import as_notes
from leakbench.suites.tables import read_table
from leakbench.suites.tables.columns import are_names, column_key
from leakbench.suites.tables.headers import NoHeaderError

ROLES: tuple[Role, ...] = get_args(Role)
Columns = dict[str, list[str]]
Evidence = dict[str, list[Clue]]  # by column


class Population:
    """A table of people, with an index of each column that can link.

    `where` names a row for errors. `roles` overrides what the columns' names suggest.
    """

    def __init__(
        self,
        columns: Columns,
        as_of: int,
        roles: Mapping[str, Role] | None = None,
        where: Callable[[int], str] = "row {}".format,
    ) -> None:
        self.columns, self.as_of, self._where = columns, as_of, where
        self.size = len(next(iter(columns.values())))
        self.roles = {
            name: (roles or {}).get(name) or _guess_role(name, cells)
            for name, cells in columns.items()
        }
        marks = [cells for name, cells in columns.items() if column_key(name) == "synthetic"]
        self.synthetic = bool(marks) and all(squash(cell) in RULES["yes"] for cell in marks[0])
        self.notes: list[str] = []
        self._indexes = {
            name: self._index(name, role)
            for name, role in self.roles.items()
            if role not in ("case", "ignore")
        }
        self.linkable = list(self._indexes)
        if not self._indexes:
            raise LeakbenchError("The population has no column to link on, such as age or town.")
        self._by_id: dict[str, int] = {}
        for name in self.named("id") + self.named("case"):
            self._by_id |= self._read_ids(name)
        self._note_repeated_people()

    def named(self, role: Role) -> list[str]:
        return [name for name, own in self.roles.items() if own == role]

    def row_of(self, case_id: str) -> int | None:
        return self._by_id.get(case_id.strip())

    def record(self, row: int) -> dict[str, str]:
        """Return the cells of a row that an attacker would know."""
        return {name: self.columns[name][row] for name in self._indexes if self.columns[name][row]}

    def evidence(self, traits: Traits, written_in: int | None) -> Evidence:
        return {name: [*index.clues(traits, written_in)] for name, index in self._indexes.items()}

    def _index(self, name: str, role: Role) -> ColumnIndex:
        cells = self.columns[name]
        try:
            if role == "age":
                return AgeIndex(cells, self.as_of, from_births=not self.named("birth"))
            if role == "sex":
                return SexIndex(cells)
            if role not in ("birth", "date"):
                return PhraseIndex(cells, _spaced(name), role)
            is_birth = role == "birth"
            dates = DateIndex(cells, self.as_of, is_birth, is_birth and not self.named("age"))
        except UnreadableCellError as error:
            raise bad_input(
                self._where(cells.index(error.cell)),
                f"its `{name}` is not {error.wanted}. Mend it or leave it blank, or give the "
                f'column another role, as in --as "{name}=fact".',
            ) from None
        if dates.is_ambiguous:
            self.notes.append(
                f"Some dates in `{name}` could have the day or the month first, so each stands for "
                "both, which can raise k. Write them as YYYY-MM-DD."
            )
        return dates

    def _read_ids(self, name: str) -> dict[str, int]:
        """Map each id to its row, and refuse a repeat, since a person on two rows raises k."""
        rows: dict[str, int] = {}
        for row, cell in enumerate(self.columns[name]):
            for each in {cell, *map(str.strip, cell.split(";"))} - {""}:
                if rows.setdefault(each, row) != row and squash(each) not in BLANK:
                    raise bad_input(
                        self._where(row),
                        f"its `{name}` repeats that of {self._where(rows[each])}. Give each person "
                        f'one row or, if the column is no id, add --as "{name}=fact".',
                    )
        return rows

    def _note_repeated_people(self) -> None:
        names = [name for name in self._indexes if self.roles[name] != "id"]
        if self.named("name") and len(names) > len(self.named("name")):
            counts = Counter(zip(*(self.columns[name] for name in names), strict=True))
            at = names.index(self.named("name")[0])
            if repeats := sum(count - 1 for cells, count in counts.items() if cells[at]):
                self.notes.append(
                    f"Rows that repeat another's name and every other cell: {repeats:,}. If they "
                    "are the same people, k is too high: give each person one row."
                )


def read_population(
    path: Path, roles: Mapping[str, str], as_of: int, encoding: str, limits: Limits
) -> Population:
    for role in roles.values():
        if role not in ROLES:
            raise LeakbenchError(f"--as has no role `{role}`. Use one of {', '.join(ROLES)}.")
    keys = frozenset([*RULES["header_names"], *map(column_key, roles)])
    try:
        table = read_table(path, column=keys, also=[*roles], encoding=encoding, limits=limits)
    except NoHeaderError:
        raise _no_header(path) from None
    # Names of columns are shared, so a row of data must not pass for them.
    if keys.isdisjoint(map(column_key, table.columns)) and not are_names(table.columns):
        raise _no_header(path)
    columns: Columns = {name: [] for name in table.columns}
    places = []
    for row in table:
        places.append(row.where)
        for name, cells in columns.items():
            cells.append(row.cells[name].strip())
    if len(places) < 2:
        raise LeakbenchError(f"{path} has fewer than two people. Give a row for each person.")
    wanted = {column_key(name): cast(Role, role) for name, role in roles.items()}
    chosen = {name: wanted[column_key(name)] for name in columns if column_key(name) in wanted}
    population = Population(columns, as_of, chosen, places.__getitem__)
    population.notes += as_notes(table.skipped, "population, these were skipped")
    return population


def _no_header(path: Path) -> LeakbenchError:
    return LeakbenchError(
        f"{path} has no header row that names a column such as age, sex or town. Add one, or name "
        "one of its columns with --as COLUMN=ROLE."
    )


def _spaced(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _guess_role(name: str, cells: Sequence[str]) -> Role:
    for role, pattern in RULES["roles"].items():
        if re.search(pattern, _spaced(name)):
            return cast(Role, role)
    return "date" if are_dates(set(cells)) else "fact"
