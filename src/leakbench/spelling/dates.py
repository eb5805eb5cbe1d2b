"""Dates in any format and language. An ambiguous one stands for each of its readings."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from leakbench.spelling.words import WORD_LISTS, find_words, fold, folded_set
from leakbench.taxonomy import bundled_table

Reading = tuple[int, int, int]  # year within its century, month, day
UNKNOWN = -1  # the year or the day that a short date lacks

_JOINERS = folded_set(WORD_LISTS["date_joiners"])
_RUN = re.compile(r"[0-9]+|[^0-9]+")
_ORDERS = ((0, 1, 2), (2, 1, 0), (2, 0, 1))  # where the year, month and day stand
_STAMP = re.compile(r"\d{8}(?:(?:[01]\d|2[0-3])(?:[0-5]\d){1,2}(?:\d{3})?)")  # as HL7 writes it
_EPOCH = date(1970, 1, 1)
_DAY, _QUARTER_HOUR, _WIDEST_ZONE = 86_400, 900, 14 * 3600  # seconds
_CENTURY_PIVOT = 69  # as POSIX reads a two-digit year


class DateMatch(NamedTuple):
    start: int
    end: int
    readings: set[Reading]


def parse_date(text: str) -> list[date]:
    """Return each day that the first full date in a text can mean: two for 03/04/2021.

    The list is empty if the text has no full date. A two-digit year is from 1969 to 2068.
    """
    keys = [fold(word[0]) for word in find_words(text)]
    first = next(find_dates(keys), DateMatch(0, 0, set()))
    spelled = " ".join(keys[first.start : first.end])
    days = []
    for year, month, day in first.readings:
        written = re.search(rf"(?<!\d)(1[789]|2[01]){year:02}|(1[789]|2[01]){year:02}\b", spelled)
        century = int(written[0][:2]) if written else 19 if year >= _CENTURY_PIVOT else 20
        with suppress(ValueError):
            days.append(date(100 * century + year, month, day))
    return sorted(days)


def find_dates(keys: Sequence[str]) -> Iterator[DateMatch]:
    """Yield every full date among folded words, with the index range of its words."""
    parts = _parts(keys)
    for at, (index, part) in enumerate(parts):
        if (len(part) == 8 and part.isdigit()) or (len(part) > 8 and _STAMP.fullmatch(part)):
            readings = _read(part[:4], part[4:6], part[6:8])
            if len(part) == 8:
                readings |= _read(part[:2], part[2:4], part[4:])
            last = index
        elif at + 2 < len(parts) and parts[at + 2][1].isdigit():
            last, third = parts[at + 2]
            readings = _read(part, parts[at + 1][1], third)
        else:
            continue
        if readings:
            yield DateMatch(index, last + 1, set(readings))


def find_short_dates(keys: Sequence[str]) -> Iterator[DateMatch]:
    """Yield each month that stands with only its year or its day: "May 2020", "4 March"."""
    parts = _parts(keys)
    for (index, left), (last, right) in pairwise(parts):
        readings = set()
        for first, other in ((left, right), (right, left)) if left[0] < "a" or right < "a" else ():
            month = day_or_month(first) or 0
            is_plain = not first.isdigit() or len(first) == len(other) == 2
            if 1 <= month <= 12 and len(other) == 4 and _is_year(other):
                readings.add((int(other) % 100, month, UNKNOWN))
            elif 1 <= month <= 12 and is_plain and 1 <= (day := _small_number(other) or 0) <= 31:
                readings.add((UNKNOWN, month, day))
        if readings:
            yield DateMatch(index, last + 1, readings)


def number_as_dates(key: str) -> set[Reading]:
    """Return the dates that a bare number can encode: as YYMMDD, or as a Unix time."""
    if not (key.isascii() and key.isdigit() and 6 <= len(key) <= 19):
        return set()
    if len(key) == 6:
        return set(_read(key[:2], key[2:4], key[4:]))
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
def day_or_month(key: str) -> int | None:
    """Return the number behind "07", "7th" or "July"."""
    runs = [run for run in _RUN.findall(key) if run not in _JOINERS]
    if len(runs) == 1 and runs[0].isdecimal():
        return _small_number(runs[0])
    return _months(in_date=False).get(key)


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


def _parts(keys: Sequence[str]) -> list[tuple[int, str]]:
    return [(at, part) for at, key in enumerate(keys) for part in _split(key)]


@lru_cache(maxsize=4096)
def _split(key: str) -> list[str]:
    """Cut "09mar1962" into its three parts. A word of many more is a hash, and stays whole."""
    runs = [key] if key.isalpha() or (key.isdigit() and key.isascii()) else _RUN.findall(key)
    return [run for run in runs if run not in _JOINERS] if len(runs) <= 4 else [key]


def _small_number(part: str) -> int | None:
    return int(part) if len(part) <= 2 and part.isdecimal() else None


def _is_year(part: str) -> bool:
    return part.isdecimal() and (len(part) == 2 or (len(part) == 4 and "17" < part < "22"))


@lru_cache(maxsize=4096)
def _read(*parts: str) -> frozenset[Reading]:
    readings = set()
    for year_at, month_at, day_at in _ORDERS:
        if _is_year(parts[year_at]) and 1 <= (day := _small_number(parts[day_at]) or 0) <= 31:
            spelled = parts[month_at]
            month = _small_number(spelled) if spelled.isdigit() else _months(True).get(spelled)
            if month and month <= 12:
                readings.add((int(parts[year_at]) % 100, month, day))
    return frozenset(readings)
