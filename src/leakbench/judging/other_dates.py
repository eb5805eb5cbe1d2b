"""The allowance `other-date`: a date that was replaced by a different date counts as removed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from leakbench.judging.changes import Change, find_replacements
from leakbench.judging.labels import is_date_type, may_be_date
from leakbench.model import Case, Range
from leakbench.spelling.dates import UNKNOWN, Reading, find_dates, find_short_dates, parse_date
from leakbench.spelling.words import find_words, fold, has_digit, keys_in, words_in

_TIME = re.compile(r"(?:[ ,T]+(?:at )?\d\d?)?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")


class _Date(NamedTuple):
    span: Range
    readings: frozenset[Reading]
    is_full: bool


def other_dates(case: Case, output: str, changes: Sequence[Change]) -> dict[Range, Range]:
    """Map each identifier that is a date to the different date that replaced it in the output."""
    pairs: dict[Range, tuple[_Date, _Date]] = {}
    originals: set[Reading] = set()
    replacements = find_replacements(case, output, changes)
    for label, place in zip(case.identifiers, replacements, strict=True):
        span = label.start, label.end
        if old := may_be_date(label.type) and _first_date(case.text, span):
            originals |= old.readings
            if not (place and (new := _first_date(output, place))):
                continue
            value = case.text[slice(*span)]
            if _is_other(old, new) and not _is_cut(value, output[slice(*new.span)]):
                # A weekday belongs to a value that is one date. Other numbers do not.
                rest = f"{output[place[0] : new.span[0]]} {output[new.span[1] : place[1]]}"
                is_whole = is_date_type(label.type) and not has_digit(rest)
                is_whole &= set(words_in(rest)).issubset(words_in(value))
                pairs[span] = old, new._replace(span=place) if is_whole else new
    # A new date that is another of the case's own may have been moved there. It was not if all the
    # dates were shifted by one number of days.
    shifts = [
        {
            after - before
            for before in parse_date(case.text[slice(*old.span)])
            for after in parse_date(output[slice(*new.span)])
        }
        for old, new in pairs.values()
        if old.is_full
    ]
    is_shifted = len(shifts) > 1 and bool(set.intersection(*shifts))
    return {
        span: new.span
        for span, (_, new) in pairs.items()
        if is_shifted or originals.isdisjoint(new.readings)
    }


def _is_other(old: _Date, new: _Date) -> bool:
    """Return whether two dates differ, and both have a day or both lack one."""
    days = {day == UNKNOWN for _, _, day in old.readings | new.readings}
    return old.is_full == new.is_full and len(days) == 1 and old.readings.isdisjoint(new.readings)


def _is_cut(value: str, written: str) -> bool:
    """Return whether a date reads as another only since it lost its end, as 03/14/19** does."""
    old, new = keys_in(value), keys_in(written)
    is_hour_as_year = ":" in written and ":" not in value and len(new) < 5
    return is_hour_as_year or " ".join(old).startswith(" ".join(new).rstrip("x"))


def _first_date(text: str, span: Range) -> _Date | None:
    """Return the first date in a range of a text, with the time of day that follows it."""
    words = find_words(text, *span)
    keys = [fold(word[0]) for word in words]
    full = next(iter(find_dates(keys)), None)
    date = full or next(find_short_dates(keys), None)
    if date is None:
        return None
    end = words[date.end - 1].end()
    time = _TIME.match(text, end, span[1])
    return _Date(
        (words[date.start].start(), time.end() if time else end), date.readings, bool(full)
    )
