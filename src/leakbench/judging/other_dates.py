"""The allowance `other-date`: a date that was replaced by a different date counts as removed."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache, partial
from itertools import product
from typing import NamedTuple

from leakbench.judging.changes import Change, find_replacements
from leakbench.judging.labels import is_date_type, may_be_date
from leakbench.model import Case, Range
from leakbench.spelling.dates import (
    SOME_YEARS,
    UNKNOWN,
    Reading,
    find_dates,
    find_short_dates,
    in_years,
    parse_date,
)
from leakbench.spelling.words import find_words, fold, has_digit, keys_in, words_in

_TIME = re.compile(r"(?:[ ,T]+(?:at )?\d\d?)?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_CLOCK = re.compile(r"\d\d?:\d\d")
_RUN = re.compile(r"(\d+)|[^\W\d_]+")
_HALF_A_YEAR = timedelta(180)


class _Date(NamedTuple):
    span: Range
    text: str
    readings: frozenset[Reading]
    is_full: bool


def other_dates(case: Case, output: str, changes: Sequence[Change]) -> dict[Range, Range]:
    """Map each identifier that is a date to the different date that replaced it in the output."""
    pairs: dict[Range, tuple[_Date, _Date]] = {}
    originals: set[Reading] = set()
    in_same_format = cache(partial(_pair_by_format, case.text, output))
    replacements = find_replacements(case, output, changes)
    for label, place in zip(case.identifiers, replacements, strict=True):
        span = label.start, label.end
        if not (old := _first_date(case.text, span)):
            continue
        originals |= old.readings
        if not place and (at := bisect_left(changes, (label.start + 1,))):
            place = in_same_format(changes[at - 1], _format_of(old.text)).get(old.span)
        if not (may_be_date(label.type) and place and (new := _first_date(output, place))):
            continue
        end = new.span[1]
        if _is_other(old, new) and not _is_cut(old, new, output[end : end + 1]):
            # A weekday belongs to a value that is one date. Other numbers do not.
            rest = f"{output[place[0] : new.span[0]]} {output[end : place[1]]}"
            is_whole = is_date_type(label.type) and not has_digit(rest)
            is_whole &= set(words_in(rest)).issubset(words_in(case.text[label.start : label.end]))
            pairs[span] = old, new._replace(span=place) if is_whole else new
    # A new date that is another of the case's own may have been moved there.
    shared = _shared_shifts(list(pairs.values()))
    return {
        span: new.span
        for span, (old, new) in pairs.items()
        if originals.isdisjoint(new.readings) or shared & _shifts(old, new)
    }


def _format_of(text: str) -> str:
    """Return a pattern for a text's runs of digits and of letters, and what parts them."""
    return _RUN.sub(lambda run: r"\d+" if run[1] else r"[^\W\d_]+", re.escape(text))


def _pair_by_format(text: str, output: str, change: Change, pattern: str) -> dict[Range, Range]:
    """Pair the dates of one format in a change of several values, if both sides have as many."""
    find = re.compile(rf"\b{pattern}\b").finditer
    old, new = (
        [each.span() for each in find(side, *span) if _first_date(side, each.span())]
        for side, span in ((text, change[:2]), (output, change[2:]))
    )
    return dict(zip(old, new, strict=True)) if len(old) == len(new) else {}


def _shared_shifts(pairs: Sequence[tuple[_Date, _Date]]) -> set[timedelta]:
    """Return the shifts that explain all of several dates. Full dates decide if they can."""
    full = [_shifts(old, new) for old, new in pairs if old.is_full]
    shifts = full if len(full) > 1 else [_shifts(old, new) for old, new in pairs if _days(old)]
    return set.intersection(*shifts) if len(shifts) > 1 else set()


def _shifts(old: _Date, new: _Date) -> set[timedelta]:
    shifts = {after - before for before, after in product(_days(old), _days(new))}
    # Without a year, two dates that are half a year apart and swapped would look shifted.
    return shifts if old.is_full else {each for each in shifts if abs(each) < _HALF_A_YEAR}


def _days(found: _Date) -> list[date]:
    """Return the days that a date can mean. One without a year may be in any of a few."""
    if found.is_full:
        return parse_date(found.text)
    return [each for _, month, day in found.readings for each in in_years(month, day, SOME_YEARS)]


def _is_other(old: _Date, new: _Date) -> bool:
    """Return whether two dates differ, and both have a day or both lack one."""
    times = {time[0] for each in (old, new) if (time := _CLOCK.search(each.text))}
    if len(times) > 1 and timedelta(1) in map(abs, _shifts(old, new)):
        return False  # it may be the same instant in another time zone
    days = {day == UNKNOWN for _, _, day in old.readings | new.readings}
    return old.is_full == new.is_full and len(days) == 1 and old.readings.isdisjoint(new.readings)


def _is_cut(old: _Date, new: _Date, following: str) -> bool:
    """Return whether a date reads as another only since it lost its end, as 03/14/19** does."""
    before, after = keys_in(old.text), keys_in(new.text)
    if ":" in new.text and ":" not in old.text and len(after) < 5:
        return True  # an hour reads as the year
    may_be_cut = new.is_full or new.text[-1] in "Xx" or following not in ' \n.,;:)"'
    return may_be_cut and " ".join(before).startswith(" ".join(after).rstrip("x"))


def _first_date(text: str, span: Range) -> _Date | None:
    """Return the first date in a range of a text, with the time of day that follows it."""
    words = find_words(text, *span)
    keys = [fold(word[0]) for word in words]
    full = next(iter(find_dates(keys)), None)
    found = full or next(find_short_dates(keys), None)
    if found is None:
        return None
    start, end = words[found.start].start(), words[found.end - 1].end()
    if time := _TIME.match(text, end, span[1]):
        end = time.end()
    return _Date((start, end), text[start:end], found.readings, bool(full))
