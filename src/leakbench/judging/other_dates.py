"""The allowance `other-date`: a date that was replaced by a different date counts as removed."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import product
from typing import NamedTuple

from leakbench.judging.changes import Change, find_replacements
from leakbench.judging.labels import is_date_type, may_be_date
from leakbench.judging.masks import MASK_CHARACTERS
from leakbench.model import Case, Range
from leakbench.spelling.dates import UNKNOWN, Reading, find_dates, find_short_dates, parse_date
from leakbench.spelling.words import find_words, fold, has_digit, keys_in, words_in

_TIME = re.compile(r"(?:[ ,T]+(?:at )?\d\d?)?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_RUN = re.compile(r"(\d+)|[^\W\d_]+")
_SOME_YEARS = 2019, 2020, 2021  # before, in and after a leap year


class _Date(NamedTuple):
    span: Range
    text: str
    readings: frozenset[Reading]
    is_full: bool


def other_dates(case: Case, output: str, changes: Sequence[Change]) -> dict[Range, Range]:
    """Map each identifier that is a date to the different date that replaced it in the output."""
    pairs: dict[Range, tuple[_Date, _Date]] = {}
    originals: set[Reading] = set()
    replaced = zip(case.identifiers, find_replacements(case, output, changes), strict=True)
    done = 0
    for label, place in sorted(replaced, key=lambda pair: pair[0].start):
        span = label.start, label.end
        if not (old := may_be_date(label.type) and _first_date(case.text, span)):
            continue
        originals |= old.readings
        place = place or _next_like(old, output, changes, done)
        if not (place and (new := _first_date(output, place))):
            continue
        done = new.span[1]
        if _is_other(old, new) and not _is_cut(old, new, output[done : done + 1]):
            # A weekday belongs to a value that is one date. Other numbers do not.
            rest = f"{output[place[0] : new.span[0]]} {output[done : place[1]]}"
            is_whole = is_date_type(label.type) and not has_digit(rest)
            is_whole &= set(words_in(rest)).issubset(words_in(case.text[label.start : label.end]))
            pairs[span] = old, new._replace(span=place) if is_whole else new
    # A new date that is another of the case's own may have been moved there.
    is_shifted = _are_shifted_alike(list(pairs.values()))
    return {
        span: new.span
        for span, (_, new) in pairs.items()
        if is_shifted or originals.isdisjoint(new.readings)
    }


def _next_like(old: _Date, output: str, changes: Sequence[Change], start: int) -> Range | None:
    """Return the next date in the same format, where a date's neighbours have changed too."""
    if not (at := bisect_right(changes, old.span[0], key=lambda change: change[0])):
        return None
    _, _, new_start, new_end = changes[at - 1]
    shape = _RUN.sub(lambda run: r"\d+" if run[1] else r"[^\W\d_]+", re.escape(old.text))
    found = re.compile(rf"\b{shape}\b").finditer(output, max(start, new_start), new_end)
    return next((each.span() for each in found if _first_date(output, each.span())), None)


def _are_shifted_alike(pairs: Sequence[tuple[_Date, _Date]]) -> bool:
    """Return whether several dates moved by one number of days. Full dates decide if they can."""
    full = [pair for pair in pairs if pair[0].is_full]
    shifts = list(filter(None, map(_shifts, full if len(full) > 1 else pairs)))
    return len(shifts) > 1 and bool(set.intersection(*shifts))


def _shifts(pair: tuple[_Date, _Date]) -> set[timedelta]:
    return {after - before for before, after in product(*map(_days, pair))}


def _days(found: _Date) -> Iterable[date]:
    """Return the days that a date can mean. One without a year may be in any of a few."""
    days = parse_date(found.text)
    for (_, month, day), year in () if found.is_full else product(found.readings, _SOME_YEARS):
        with suppress(ValueError):  # 29 February, or a month with no day
            days.append(date(year, month, day))
    return days


def _is_other(old: _Date, new: _Date) -> bool:
    """Return whether two dates differ, and both have a day or both lack one."""
    with suppress(ValueError):  # one instant is on two dates in two time zones
        if datetime.fromisoformat(old.text) == datetime.fromisoformat(new.text):
            return False
    days = {day == UNKNOWN for _, _, day in old.readings | new.readings}
    return old.is_full == new.is_full and len(days) == 1 and old.readings.isdisjoint(new.readings)


def _is_cut(old: _Date, new: _Date, following: str) -> bool:
    """Return whether a date reads as another only since it lost its end, as 03/14/19** does."""
    before, after = keys_in(old.text), keys_in(new.text)
    if ":" in new.text and ":" not in old.text and len(after) < 5:
        return True  # an hour reads as the year
    may_be_cut = new.is_full or following in (*MASK_CHARACTERS, *"[<{_")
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
