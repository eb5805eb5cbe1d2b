"""Dates in any format and language. An ambiguous one stands for each of its readings."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache
from itertools import chain, compress, count, pairwise
from typing import NamedTuple

from leakbench.spelling.words import WORD_LISTS, folded_set, keys_in
from leakbench.taxonomy import bundled_table

Reading = tuple[int, int, int]  # year within its century, month, day
ORDERS = "DMY", "MDY", "YMD"
SOME_YEARS = 2019, 2020, 2021  # before, in and after a leap year
UNKNOWN = -1  # the year or the day that a short date lacks

_JOINERS = folded_set(WORD_LISTS["date_joiners"])
_RUN = re.compile(r"[0-9]+|[^0-9]+")
_MIXED = re.compile(r"[0-9](?:[^0-9 ]|(?<=[^0-9 ].))")  # a digit that touches a letter
_DAYS = {spelled: day for day in range(1, 32) for spelled in (str(day), f"{day:02}")}
_FULL_YEARS = {str(year): year for year in range(1700, 2200)}
_FULL_YEARS |= {str(year)[2:]: year for year in range(1969, 2069)}  # as POSIX reads two digits
_YEARS = {key: year % 100 for key, year in _FULL_YEARS.items()}
_STAMP = re.compile(r"\d{8}(?:(?:[01]\d|2[0-3])(?:[0-5]\d){1,2}(?:\d{3})?)")  # as HL7 writes it
FULL_YEAR = re.compile(r"(?:1[789]|2[01])\d\d")
# 20200314, with or without a time; 202003 and 20200300; 14032020
_COMPACT = re.compile(
    r"(#)(0[1-9]|1[0-2])(?:([0-3]\d)(\d{4,9})?)?|(\d\d)(\d\d)(#)".replace("#", FULL_YEAR.pattern)
)
_EPOCH, _SPREADSHEET_EPOCH = date(1970, 1, 1), date(1899, 12, 30)
SERIAL_DIGITS = 5  # of the number that a spreadsheet has for a date
_SERIALS = range(10_000, 55_000)  # the days from 1927 to 2050
_DAY, _QUARTER_HOUR, _WIDEST_ZONE = 86_400, 900, 14 * 3600  # seconds
_FEW_WORDS = 8


class DateMatch(NamedTuple):
    start: int
    end: int
    readings: frozenset[Reading]


def parse_date(text: str) -> list[date]:
    """Return each day that the first full date in a text can mean: two for 03/04/2021.

    The list is empty if the text has no full date.
    """
    return sorted(set(days_by_order(text).values()))


def days_by_order(text: str) -> dict[str, date]:
    """Return the day that a text's first full date means in each of the ORDERS that it fits.

    A two-digit year is from 1969 to 2068.
    """
    parts: Sequence[str] = keys_in(text)
    if len(parts) == 3 and (days := _days(*parts)):
        return days
    for start, end, _ in find_dates(parts)[:1]:
        split = [part for key in _parts(parts[start:end])[0] for part in date_parts(key)]
        return next(filter(None, map(_days, split, split[1:], split[2:])), {})
    return {}


def _days(first: str, second: str, third: str) -> dict[str, date]:
    days, months = {}, _month_numbers()
    for order, year, month, day in (
        ("DMY", third, second, first),
        ("MDY", third, first, second),
        ("YMD", first, second, third),
    ):
        if month in months and day in _DAYS and year in _FULL_YEARS:
            try:
                days[order] = date(_FULL_YEARS[year], months[month], _DAYS[day])
            except ValueError:  # 30 February
                continue
    return days


def in_years(month: int, day: int, years: Iterable[int]) -> Iterator[date]:
    """Yield a day of the year in each of the years that have it."""
    for year in years:
        with suppress(ValueError):  # 29 February, or an UNKNOWN day
            yield date(year, month, day)


def find_dates(keys: Sequence[str]) -> Sequence[DateMatch]:
    """Return every full date among folded words, with the index range of its words."""
    return _recent_dates(tuple(keys)) if len(keys) <= _FEW_WORDS else _find_dates(keys)


def _find_dates(keys: Sequence[str]) -> Sequence[DateMatch]:
    parts, places = _parts(keys)
    dates = []
    for at in compress(count(), map(str.isdigit, parts)):  # each date ends in a number
        last = parts[at]
        if len(last) == 8 or (len(last) > 8 and _STAMP.fullmatch(last)):
            first, readings = at, _read(last[:4], last[4:6], last[6:8])
            if len(last) == 8:
                readings |= _read(last[:2], last[2:4], last[4:])
        elif (first := at - 2) >= 0:
            readings = _read(parts[first], parts[at - 1], last)
        else:
            continue
        if readings:
            dates.append(DateMatch(places[first], places[at] + 1, frozenset(readings)))
    return dates


_recent_dates = lru_cache(maxsize=256)(_find_dates)  # a case asks for each date several times


def find_short_dates(keys: Sequence[str]) -> Iterator[DateMatch]:
    """Yield each month that stands with only its year or its day: "May 2020", "4 March"."""
    parts, places = _parts(keys)
    for at, (left, right) in enumerate(pairwise(parts)):
        if readings := _read_short(left, right):
            yield DateMatch(places[at], places[at + 1] + 1, frozenset(readings))


def date_parts(key: str) -> list[str]:
    """Cut a folded word such as 20200314 or 09mar1962 into the parts that a date has."""
    compact = _COMPACT.fullmatch(key)
    return list(filter(None, compact.groups())) if compact else _RUN.findall(key)


def as_one_date(keys: Sequence[str]) -> Set[Reading]:
    """Return the readings of two or three plain folded words that are one date, full or short."""
    return _read(*keys) if len(keys) == 3 else _read_short(*keys) if len(keys) == 2 else set()


def find_epochs(keys: Sequence[str]) -> Iterator[DateMatch]:
    """Yield the date of each Unix time among folded words."""
    for at, key in enumerate(keys):
        if len(key) > 8 and (readings := number_as_dates(key)):
            yield DateMatch(at, at + 1, frozenset(readings))


def number_as_dates(key: str) -> set[Reading]:
    """Return the dates that a bare number can encode: a spreadsheet's, YYMMDD or a Unix time."""
    if not (key.isascii() and key.isdigit() and SERIAL_DIGITS <= len(key) <= 19):
        return set()
    if len(key) == SERIAL_DIGITS:
        day = _SPREADSHEET_EPOCH + timedelta(int(key))
        return {(day.year % 100, day.month, day.day)} if int(key) in _SERIALS else set()
    if len(key) == 6:
        return _read(key[:2], key[2:4], key[4:])
    seconds = int(key)
    while seconds >= 10**10:  # milliseconds and smaller units
        seconds //= 1000
    times = [seconds] if len(key) >= 9 else []
    if seconds % _QUARTER_HOUR == 0:
        # A round number is local midnight in some time zone, perhaps before 1970.
        times = [sign * seconds + shift for sign in (1, -1) for shift in (0, _WIDEST_ZONE)]
    days = [_EPOCH + timedelta(time // _DAY) for time in times]
    return {(day.year % 100, day.month, day.day) for day in days}


@lru_cache(maxsize=4096)
def day_or_month(key: str, in_date: bool = False) -> int | None:
    """Return the number behind "07", "7th" or "July"."""
    runs = [run for run in _RUN.findall(key) if run not in _JOINERS]
    if len(runs) == 1 and runs[0].isdecimal():
        return int(runs[0]) if len(runs[0]) <= 2 else None
    return _months(in_date).get(key)


@cache
def _months(in_date: bool) -> dict[str, int]:
    """Map month names to numbers. Outside a full date, "set", "out" and "ago" are plain words."""
    table = bundled_table("months")
    short = table["abbreviated"] if in_date else WORD_LISTS["short_months"]
    return {
        name: number
        for months in (short, table["wide"])
        for number, names in enumerate(months, 1)
        for name in folded_set(names)
    }


@cache
def _month_numbers() -> dict[str, int]:
    """Map each way to write a month in a full date to its number."""
    return _months(True) | {key: number for key, number in _DAYS.items() if number <= 12}


def _parts(keys: Sequence[str]) -> tuple[Sequence[str], Sequence[int]]:
    """Return the runs of letters and of digits that may be parts of dates, and each one's word."""
    if _JOINERS.isdisjoint(keys) and not _MIXED.search(" ".join(keys)):
        return keys, range(len(keys))
    split = list(map(_split, keys))
    return list(chain.from_iterable(split)), [at for at, parts in enumerate(split) for _ in parts]


@lru_cache(maxsize=4096)
def _split(key: str) -> list[str]:
    """Cut "09mar1962" into its three parts. A word of many more is a hash, and stays whole."""
    runs = [key] if key.isalpha() or (key.isdigit() and key.isascii()) else _RUN.findall(key)
    return [run for run in runs if run not in _JOINERS] if len(runs) <= 4 else [key]


def _read(first: str, second: str, third: str) -> set[Reading]:
    readings, months = set(), _month_numbers()
    if second in months:
        if first in _YEARS and third in _DAYS:
            readings.add((_YEARS[first], months[second], _DAYS[third]))
        if third in _YEARS and first in _DAYS:
            readings.add((_YEARS[third], months[second], _DAYS[first]))
    if first in months and third in _YEARS and second in _DAYS:
        readings.add((_YEARS[third], months[first], _DAYS[second]))
    return readings


def _read_short(left: str, right: str) -> set[Reading]:
    readings = set()
    for first, other in (left, right), (right, left):
        if (other in _DAYS or other in _YEARS) and 1 <= (month := day_or_month(first) or 0) <= 12:
            if len(other) == 4:
                readings.add((_YEARS[other], month, UNKNOWN))
            elif other in _DAYS:
                readings.add((UNKNOWN, month, _DAYS[other]))
    return readings
