"""Whether a new date may keep a part of the one in its place, or be another."""

from collections.abc import Set
from itertools import chain

from leakbench.judging.edits import Edit
from leakbench.judging.labels import is_date_type
from leakbench.spelling.dates import (
    FULL_YEAR,
    SERIAL_DIGITS,
    UNKNOWN,
    Reading,
    as_one_date,
    date_parts,
    day_or_month,
    find_dates,
    find_epochs,
    find_short_dates,
    number_as_dates,
)
from leakbench.spelling.numbers import in_digits

Dates = dict[int, Set[Reading]]  # by the index of an edit


def full_date(edit: Edit) -> Set[Reading]:
    """Return the new dates' readings, if the words that came are nothing but a full date."""
    if len(edit.new) == 3:
        return as_one_date(edit.new)
    return dates_in(edit.new) if len(edit.came) == 3 and as_one_date(edit.came) else set()


def may_keep_date(edit: Edit, old: Set[Reading], new: Set[Reading]) -> bool:
    """Return whether a new date keeps a part of an old one that went as a word."""
    kept: list[int] = []
    for year, month, day in old:
        for new_year, new_month, new_day in new:
            if year == new_year != UNKNOWN:
                kept += [year, month] if month == new_month else [year]
            if (month == new_month and day == new_day) or (month == new_day and day == new_month):
                kept += month, day
    return bool(kept) and not _numbers(edit.went).isdisjoint(kept)


def read_dates(at: int, edit: Edit, old_dates: Dates, new_dates: Dates) -> bool:
    """Record the dates in an edit that is more than one date for another.

    Returns whether its new words may keep a part of a date.
    """
    old_dates[at] = before = dates_in(in_digits(edit.old))
    new_dates[at] = after = dates_in(in_digits(edit.new))
    after |= full_dates_in(edit.came)
    if not (before or any(map(is_date_type, edit.kinds))):
        return False
    is_apart = _numbers(in_digits(edit.went)).isdisjoint(_numbers(in_digits(edit.came)))
    return not (is_apart and before.isdisjoint(after))


def copied_dates(old_dates: Dates, new_dates: Dates) -> set[int]:
    """Return the edits whose date another writes, and those others."""
    shared = set().union(*old_dates.values()) & set().union(*new_dates.values())
    sides = (*old_dates.items(), *new_dates.items()) if shared else ()
    return {at for at, readings in sides if not shared.isdisjoint(readings)}


def full_dates_in(keys: list[str], may_have_year: bool = True) -> set[Reading]:
    """Return the readings of the full dates among some words, and of numbers that encode one."""
    readings: set[Reading] = set()
    for key in keys:
        if len(key) >= SERIAL_DIGITS:
            readings |= number_as_dates(key)
    for date in find_dates(in_digits(keys)) if may_have_year else ():
        readings |= date.readings
    return readings


def dates_in(keys: list[str]) -> set[Reading]:
    """Return the readings of the full dates in some words, or else of Unix and short dates."""
    dates = find_dates(keys) or [*find_epochs(keys), *find_short_dates(keys)]
    return {reading for date in dates for reading in date.readings}


def _numbers(keys: list[str]) -> set[int]:
    """Return the days, months and years within their centuries that some words may be."""
    parts = chain.from_iterable(map(date_parts, keys))
    numbers = (int(e[2:]) if FULL_YEAR.fullmatch(e) else day_or_month(e, True) for e in parts)
    return {number for number in numbers if number is not None}
