"""Whether dates that were replaced by dates are as many days apart as before."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise

from leakbench.judging.labels import may_be_date
from leakbench.metrics.mentions import Mention
from leakbench.spelling.dates import UNKNOWN, find_short_dates, parse_date
from leakbench.spelling.words import has_digit, keys_in

Readings = dict[str, date]  # by the order of day, month and year
Move = tuple[date, date]  # a date and its replacement

_ORDERS = "DMY", "MDY", "YMD"
_NO_YEAR = 4  # a leap year that no document means
_SOME_YEARS = 2019, 2020, 2021  # before, in and after a leap year
_HASH = re.compile(r"(?:[0-9]*+[a-f]++){3}[0-9a-f]*+")  # a date has fewer runs of letters
_YEAR_FIRST = re.compile(r"\D*\d{4}\D")
_NUMBERS = re.compile(r"(?<![\d:])(\d\d?)[-/. ]+(\d\d?)(?![\d:])|^(\d\d)(\d\d)\d{4}$")


def is_other_date(mention: Mention) -> bool:
    """Return whether a date was replaced by a different one. Both have a year, or neither."""
    new = _read(mention.new) if mention.new and may_be_date(mention.type) else {}
    old = _read(mention.old) if new else {}
    if not old or _has_year(old) != _has_year(new):
        return False
    if len(set(old.values())) > 1 and len(set(new.values())) > 1:
        return any(old[order] != new[order] for order in old.keys() & new.keys())
    return set(old.values()).isdisjoint(new.values())


def compare_intervals(
    mentions: Sequence[Mention],
) -> Iterator[tuple[Mention, Mention, bool | None]]:
    """Yield each pair of successive dates, and whether its interval was kept, if that is known."""
    dates = [e for e in mentions if is_other_date(e) or (e.new is None and _original(e))]
    if len(dates) < 2:
        return
    originals = list(map(_original, mentions))
    fits = {order: sum(order in each for each in originals) for order in _ORDERS}
    # Where the case's own dates allow several orders, the target was free to take any one of them.
    results = [_compare(dates, order) for order in _ORDERS if fits[order] == max(fits.values())]
    best = max(results, key=lambda each: each.count(True))
    for (first, second), is_kept in zip(pairwise(dates), best, strict=True):
        yield first, second, is_kept


def _compare(dates: Sequence[Mention], order: str) -> list[bool | None]:
    def day(readings: Readings) -> date:
        return readings.get(order) or next(iter(readings.values()))

    moves = [(day(_read(e.old)), day(_read(e.new))) if e.new else None for e in dates]
    return [_moved_alike(a, b) if a and b else None for a, b in pairwise(moves)]


def _moved_alike(first: Move, second: Move) -> bool:
    """Return whether two dates moved by the same days. One with no year may be in any near year."""
    (old, new), (other_old, other_new) = sorted((first, second), reverse=True)
    if other_old.year != _NO_YEAR:
        return new - old == other_new - other_old
    if old.year != _NO_YEAR:
        shifts, years = [new - old], [old.year - 1, old.year, old.year + 1]
    else:
        years = list(_SOME_YEARS)
        shifts = [_shortest_shift(start, new) for start in _in_years(old, years)]
    moved = (start + shift for start in _in_years(other_old, years) for shift in shifts)
    return any((each.month, each.day) == (other_new.month, other_new.day) for each in moved)


def _shortest_shift(start: date, day: date) -> timedelta:
    ends = _in_years(day, range(start.year - 1, start.year + 2))
    return min((end - start for end in ends), key=abs)


def _in_years(day: date, years: Sequence[int]) -> Iterator[date]:
    for year in years:
        with suppress(ValueError):  # 29 February
            yield day.replace(year=year)


def _original(mention: Mention) -> Readings:
    return _read(mention.old) if may_be_date(mention.type) else {}


def _has_year(readings: Readings) -> bool:
    return next(iter(readings.values())).year != _NO_YEAR


@lru_cache(maxsize=4096)
def _read(text: str) -> Readings:
    """Return the day that a text means in each order that it fits. A spelled month fits all."""
    is_hash = _HASH.fullmatch(text)
    days = has_digit(text) and not is_hash and (parse_date(text) or _days_without_year(text))
    if not days:
        return {}
    readings: Readings = {}
    if (match := _NUMBERS.search(text)) and not _YEAR_FIRST.match(text):
        numbers = tuple(int(each) for each in match.groups() if each)
        for day in days:
            leads = (day.day, day.month), (day.month, day.day), (day.year % 100, day.month)
            fitting = [order for order, lead in zip(_ORDERS, leads, strict=True) if lead == numbers]
            readings |= dict.fromkeys(fitting, day)
    if readings:
        return {order: readings[order] for order in _ORDERS if order in readings}
    if len(days) > 1:  # 12 Mar 21 is the twelfth
        first_number = int(re.findall(r"\d{1,4}", text)[0])
        days.sort(key=lambda day: day.day != first_number)
    return dict.fromkeys(_ORDERS, days[0])


def _days_without_year(text: str) -> list[date]:
    days = []
    first = next(find_short_dates(keys_in(text)), None)
    for year, month, day in sorted(first.readings) if first else ():
        if year == UNKNOWN:
            with suppress(ValueError):
                days.append(date(_NO_YEAR, month, day))
    return days
