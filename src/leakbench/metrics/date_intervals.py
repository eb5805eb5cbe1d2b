"""Whether dates that were replaced by dates are as many days apart as before."""

import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise
from operator import methodcaller

from msgspec import Struct

from leakbench.judging.labels import may_be_date
from leakbench.metrics.mentions import Mention
from leakbench.spelling.dates import (
    ORDERS,
    SOME_YEARS,
    UNKNOWN,
    day_or_month,
    days_by_order,
    find_short_dates,
    in_years,
)
from leakbench.spelling.words import has_digit, keys_in

Readings = dict[str, date]  # by the order of day, month and year
Move = tuple[date, date]  # a date and its replacement

_NO_YEAR = 4  # a leap year that no document means
_HASH = re.compile(r"(?:[0-9]*+[a-f]++){3}[0-9a-f]*+")  # a date has fewer runs of letters
# A day and a month in digits, either of which may come first.
_NUMBERS = re.compile(r"\D*(?:\d\d?:[\d:]+\D+)?(?:\d\d?[-/. ]+\d\d?(?![\d:])|\d{4}(?:19|20)\d\d$)")
_UNIX_TIME = re.compile(r"[0-9]{10}(?:[0-9]{3})?")
_FULL_YEAR = re.compile(r"\d{4}")


class _Date(Struct, gc=False):
    """A date's text, the day that it means in each order that it fits, and the first of those."""

    text: str
    days: Readings
    first: date


def is_other_date(mention: Mention) -> bool:
    """Return whether a date was replaced by a different one. Both have a year, or neither."""
    if not (mention.new and may_be_date(mention.type)):
        return False
    return bool((new := _read(mention.new)) and (old := _read(mention.old)) and _differ(old, new))


def compare_intervals(mentions: Sequence[Mention]) -> list[tuple[Mention, Mention, bool | None]]:
    """Return each pair of successive dates, and whether its interval was kept, if that is known."""
    changed: list[Mention] = []
    dates: list[tuple[_Date, _Date | None]] = []
    candidates = [each for each in mentions if may_be_date(each.type)]
    for each in candidates:
        new = _read(each.new) if each.new else None
        old = _read(each.old) if new or each.new is None else None
        if old and (not new or _differ(old, new)):
            changed.append(each)
            dates.append((old, new))
    if len(dates) < 2:
        return []
    orders = [order for each in candidates if (old := _read(each.old)) for order in old.days]
    most = max(map(orders.count, ORDERS))
    # Where the case's own dates allow several orders, the target was free to take any one of them.
    results = [_compare(dates, order) for order in ORDERS if orders.count(order) == most]
    best = max(results, key=methodcaller("count", True))
    return list(zip(changed, changed[1:], best, strict=False))


def _differ(old: _Date, new: _Date) -> bool:
    if (old.first.year == _NO_YEAR) != (new.first.year == _NO_YEAR):
        return False
    old_days, new_days = set(old.days.values()), set(new.days.values())
    if len(old_days) > 1 and len(new_days) > 1:
        return any(old.days[e] != new.days[e] for e in old.days.keys() & new.days.keys())
    return old_days.isdisjoint(new_days)


def _compare(dates: Sequence[tuple[_Date, _Date | None]], order: str) -> list[bool | None]:
    moves = [_move(old, new, order) if new else None for old, new in dates]
    return [_moved_alike(a, b) if a and b else None for a, b in pairwise(moves)]


def _move(before: _Date, after: _Date, order: str) -> Move:
    """Return a date and its replacement. A two-digit year is in the century nearest the other."""
    old, new = before.days.get(order, before.first), after.days.get(order, after.first)
    if abs(old.year - new.year) > 50:
        years = round((old.year - new.year) / 100) * 100
        try:
            if not _FULL_YEAR.search(after.text):
                new = new.replace(year=new.year + years)
            elif not _FULL_YEAR.search(before.text):
                old = old.replace(year=old.year - years)
        except ValueError:  # 29 February
            pass
    return old, new


def _moved_alike(first: Move, second: Move) -> bool:
    """Return whether two dates moved by the same days. One with no year may be in any near year."""
    (other_old, other_new), (old, new) = (first, second) if first < second else (second, first)
    if other_old.year != _NO_YEAR:
        return new - old == other_new - other_old
    if old.year != _NO_YEAR:
        shifts, years = [new - old], [old.year - 1, old.year, old.year + 1]
    else:
        years = list(SOME_YEARS)
        shifts = [_shortest_shift(start, new) for start in in_years(old.month, old.day, years)]
    starts = in_years(other_old.month, other_old.day, years)
    moved = (start + shift for start in starts for shift in shifts)
    return any((each.month, each.day) == (other_new.month, other_new.day) for each in moved)


def _shortest_shift(start: date, day: date) -> timedelta:
    ends = in_years(day.month, day.day, range(start.year - 1, start.year + 2))
    return min((end - start for end in ends), key=abs)


@lru_cache(maxsize=4096)
def _read(text: str) -> _Date | None:
    """Return the date in a text, if it has one. A spelled month fits every order."""
    if not has_digit(text) or (text.isalnum() and _HASH.fullmatch(text)):
        return None
    if not (days := days_by_order(text) or _unix_time(text) or _days_without_year(text)):
        return None
    first = next(iter(days.values()))  # 12 Mar 21 is the twelfth
    return _Date(text, days if _NUMBERS.match(text) else dict.fromkeys(ORDERS, first), first)


def _unix_time(text: str) -> Readings:
    return (
        {"YMD": datetime.fromtimestamp(int(text[:10]), UTC).date()}
        if _UNIX_TIME.fullmatch(text)
        else {}
    )


def _days_without_year(text: str) -> Readings:
    days: Readings = {}
    keys = keys_in(text)
    for start, _, readings in islice(find_short_dates(keys), 1):
        for year, month, day in readings:
            if year == UNKNOWN and day <= monthrange(_NO_YEAR, month)[1]:
                leads = {"DMY": day, "MDY": month}
                for order in (e for e in leads if leads[e] == day_or_month(keys[start])):
                    days[order] = date(_NO_YEAR, month, day)
    return days
