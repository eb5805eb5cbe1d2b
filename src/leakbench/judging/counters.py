"""Bare counters: the 1, 2, 3 that a redactor writes in place of values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leakbench.judging.changes import Change, find_replacements
from leakbench.judging.ranges import merge
from leakbench.judging.residue import telling_words
from leakbench.model import Case, Range

_COUNTER = re.compile(r"[^\w\s*█•]{0,2}([1-9][0-9]{0,2})[^\w\s*█•]{0,2}")
_ONE = re.compile(r"1(?<![\w/-].)(?![\w/-])")


class _Numbered(NamedTuple):
    value: str
    type: str
    number: int


def find_counters(case: Case, output: str, changes: Sequence[Change]) -> list[Range]:
    """Return the ranges of the output's numbers that count the identifiers from one.

    Each stands alone in an identifier's place, in a series that runs through the case or through
    one type. A series may be what is left of the values, unless some number is no part of its own.
    """
    if not _ONE.search(" " + " ".join([output[start:end] for _, _, start, end in changes])):
        return []
    text = case.text
    places: dict[_Numbered, list[Range]] = defaultdict(list)
    replaced = zip(case.identifiers, find_replacements(case, output, changes), strict=True)
    for label, place in sorted(replaced, key=lambda pair: pair[0].start):
        if place and (match := _COUNTER.fullmatch(output, *place)):
            own = places[_Numbered(text[label.start : label.end], label.type, int(match[1]))]
            words = telling_words(text, label.start, label.end, label.type)
            if [text[start:end].lstrip("0") for start, end in words] != [match[1]]:
                own.append(place)  # a number that is the whole value stays text
    if all(each.number != 1 for each in places):
        return []
    by_type = sorted(places, key=lambda each: each.type)
    counted = [
        each
        for series in (*_series(places), *_series(by_type))
        if len(series) > 1 and any(str(each.number) not in each.value for each in series)
        for each in series
    ]
    firsts = [each for each in places if each.number == 1] if counted else []
    return merge(place for each in counted + firsts for place in places[each])


def _series(numbered: Iterable[_Numbered]) -> list[list[_Numbered]]:
    """Group neighbours whose numbers differ by one. Some redactors count from the end."""
    groups: list[list[_Numbered]] = []
    for each in numbered:
        if not groups or abs(groups[-1][-1].number - each.number) != 1:
            groups.append([])
        groups[-1].append(each)
    return groups
