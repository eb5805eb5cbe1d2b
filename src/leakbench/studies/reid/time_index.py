"""Indexing columns of ages, birth dates and other dates."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from leakbench.spelling.dates import day_or_month, find_dates
from leakbench.spelling.words import keys_in, squash
from leakbench.studies.reid.clues import Clue, Postings, Rows, UnreadableCellError, rows_by_cell
from leakbench.studies.reid.traits import OLDEST, YEAR, Band, DateKey, Traits, find_bands, full_year
from leakbench.studies.reid.word_index import BLANK

TOLERANCE = 1  # years

_AGE = re.compile(r"(\d{1,3})(?:[.,]\d+)? ?(?:y|yo|y/o|yrs?|years?(?: old)?)?")
_YEAR_LAST = re.compile(r"(\d\d?)\W(\d\d?)\W(\d\d|\d{4})\b")
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?!\d)")
_MONTHS = 12


class _Bands:
    """A band of whole years for each row, which may be one year or none."""

    def __init__(self, size: int) -> None:
        self._low, self._high = np.full(size, np.inf), np.full(size, -np.inf)
        self._found: dict[Band, Rows] = {}

    def set(self, rows: list[int], band: Band) -> None:
        self._low[rows], self._high[rows] = band

    def clue(self, bands: Iterable[Band], whole: bool = True) -> Clue:
        """Return a clue that reads each band both as it stands and within the tolerance."""
        wide = [(low - by, high + by) for low, high in bands for by in (0, TOLERANCE)]
        return Clue([self._overlapping(band) for band in wide], whole)

    def _overlapping(self, band: Band) -> Rows:
        if band not in self._found:
            self._found[band] = np.flatnonzero((self._low <= band[1]) & (self._high >= band[0]))
        return self._found[band]


class AgeIndex:
    """Indexes a column of ages. With `from_births`, a birth date in a text gives an age."""

    def __init__(self, cells: Sequence[str], as_of: int, from_births: bool) -> None:
        self._as_of, self._from_births, self._ages = as_of, from_births, _Bands(len(cells))
        for cell, rows in rows_by_cell(cells).items():
            if squash(cell) not in BLANK:
                self._ages.set(rows, _read_age(cell))

    def clues(self, traits: Traits, written_in: int | None) -> Iterator[Clue]:
        for band in _stated_ages(traits):
            yield self._ages.clue([band])
        for seen in [*traits.dates, *traits.years] if self._from_births else ():
            born = {full_year(reading, seen.years, self._as_of) for reading in seen.readings}
            if seen.is_birth or seen.years:
                bands = [
                    (then - year - 1, then - year)
                    for year in filter(None, born)
                    for then in {self._as_of, written_in or self._as_of}
                ]
                yield self._ages.clue(bands, seen.is_birth)


class DateIndex:
    """Indexes a column of dates. With `from_ages`, an age in a text gives a year of birth.

    `is_ambiguous` says that nothing in the column shows whether 01/02 is in January.
    """

    def __init__(self, cells: Sequence[str], as_of: int, is_birth: bool, from_ages: bool) -> None:
        self._as_of, self._is_birth, self._from_ages = as_of, is_birth, from_ages
        self._rows: Postings[DateKey] = Postings()
        self._years = _Bands(len(cells))
        by_cell = rows_by_cell(cells)
        values = {cell: [each.strip() for each in re.split("[;|]", cell)] for cell in by_cell}
        day_first = _day_first([value for each in values.values() for value in each])
        self.is_ambiguous = False
        self._coarse: Postings[DateKey] = Postings()  # cells that are only a month or a year
        for cell, rows in by_cell.items():
            for value in values[cell]:
                if squash(value) in BLANK:
                    continue
                if not (readings := _read_date(value, day_first)):
                    raise UnreadableCellError(cell, "a date, such as 1951-08-19, or a year")
                self.is_ambiguous |= len(readings) > 1
                self._rows.add({key for each in readings for key in _parts(each)}, rows)
                self._coarse.add([each for each in readings if each[2] is None], rows)
                born = full_year(readings[0], [*map(int, YEAR.findall(value))], as_of)
                if from_ages and born:
                    self._years.set(rows, (born, born))

    def clues(self, traits: Traits, written_in: int | None) -> Iterator[Clue]:
        for seen in [*traits.dates, *traits.years]:
            is_full = seen.readings[0][2] is not None
            # A date that words do not call a birth date is no wrong value in a column of them.
            readings = [self._rows[key] for key in seen.readings]
            coarser = {key for each in seen.readings for key in _parts(each)}
            readings += [self._coarse[key] for key in coarser if key in self._coarse]
            is_of_this_kind = seen.is_birth == self._is_birth
            yield Clue(readings, is_full and (is_of_this_kind or any(map(len, readings))))
            if is_full:
                yield Clue(
                    [self._rows[year, month, None] for year, month, _ in seen.readings], False
                )
        for keys in traits.short_dates:
            yield Clue([self._rows[key] for key in keys], whole=False)
        for low, high in _stated_ages(traits) if self._from_ages else ():
            years = {self._as_of, written_in or self._as_of}
            yield self._years.clue([(then - high - 1, then - low) for then in years])


def are_dates(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if squash(cell) not in BLANK]
    return bool(filled) and all(
        (_YEAR_FIRST.match(cell) or _YEAR_LAST.fullmatch(cell)) and _read_date(cell, None)
        for cell in filled
    )


def _stated_ages(traits: Traits) -> list[Band]:
    return [*((age, age) for age in traits.ages), *traits.bands]


def _parts(key: DateKey) -> list[DateKey]:
    year, month, day = key
    return [key, (year, None, None), (year, month, None), *([(None, month, day)] if day else [])]


def _read_age(cell: str) -> Band:
    line = cell.lower() if cell.isdigit() else Traits(cell).line
    if (age := _AGE.fullmatch(line)) and int(age[1]) <= OLDEST:
        return int(age[1]), int(age[1])
    for band in find_bands(line, is_an_age=True):
        return band
    raise UnreadableCellError(cell, "an age, such as 72, 70-79 or 90+")


def _day_first(values: list[str]) -> bool | None:
    pairs = [(int(date[1]), int(date[2])) for date in map(_YEAR_LAST.match, values) if date]
    first, second = (any(pair[at] > _MONTHS for pair in pairs) for at in (0, 1))
    return None if first == second else first


def _read_date(value: str, day_first: bool | None) -> list[DateKey]:
    if date := _YEAR_FIRST.match(value):
        return _valid(int(date[1]), [(int(date[2]), int(date[3]))])
    if date := _YEAR_LAST.match(value):
        first, second = int(date[1]), int(date[2])
        orders = {False: (first, second), True: (second, first)}
        return _valid(int(date[3]), orders.values() if day_first is None else [orders[day_first]])
    keys = keys_in(value.removesuffix(".0"))
    for match in find_dates(keys):
        # In 19-Aug-15 the day is first, as spreadsheets write it.
        last = [each for each in match.readings if keys[match.end - 1] == f"{each[0]:02}"]
        return [*sorted(last if len(last) == 1 else match.readings)]
    years = [int(key) % 100 for key in keys if YEAR.fullmatch(key)]
    months = [day_or_month(key) for key in keys if not YEAR.fullmatch(key)]
    if len(years) != 1 or len(months) > 1 or None in months:
        return []
    return [(years[0], months[0] if months else None, None)]


def _valid(year: int, days: Iterable[tuple[int, int]]) -> list[DateKey]:
    return [(year % 100, m, d) for m, d in sorted(set(days)) if 0 < m <= _MONTHS and 0 < d <= 31]
