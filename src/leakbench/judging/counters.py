"""Counters: the 1, 2, 3 that a redactor writes in place of values, bare or in tags of any shape."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from leakbench.judging.changes import Change, find_replacements
from leakbench.judging.ranges import merge
from leakbench.judging.residue import telling_words
from leakbench.model import Case, Range
from leakbench.spelling.numbers import in_digits
from leakbench.spelling.words import keys_in

_COUNTER = re.compile(r"([^\d\n]{0,40})([1-9][0-9]{0,2})([^\d\n]{0,40})")
_WORDS = re.compile(r"[^\W\d_]+(?:(?:\\?_| )[^\W\d_]+)*")
_PROSE = re.compile(r"(?=.*a)[a0 .,#°º'/-]+")  # the shape of `Flat 2` or `1-year-old` is no tag's
_ONE = re.compile(r"1(?<![^\W_].)(?<![/-].)(?![^\W_]|[/-])")


class _Numbered(NamedTuple):
    value: str
    type: str
    number: int


def find_counters(case: Case, output: str, changes: Sequence[Change]) -> list[Range]:
    """Return the ranges of the output's numbers that count the identifiers from one.

    Each is the only number in an identifier's place. Those that are set off alike must form a
    series, which runs through the case or through one type.
    """
    if not _ONE.search(" " + " ".join([output[start:end] for _, _, start, end in changes])):
        return []
    text = case.text
    by_shape: dict[str, dict[_Numbered, list[Range]]] = defaultdict(lambda: defaultdict(list))
    replaced = zip(case.identifiers, find_replacements(case, output, changes), strict=True)
    for label, place in sorted(replaced, key=lambda pair: pair[0].start):
        if place and (match := _COUNTER.fullmatch(output, *place)):
            number, shape = match[2], _WORDS.sub("a", f"{match[1]}0{match[3]}")
            if _PROSE.fullmatch(shape):
                continue
            value = " ".join(in_digits(keys_in(text[label.start : label.end])))
            own = by_shape[shape][_Numbered(value, label.type, int(number))]
            words = telling_words(text, label.start, label.end, label.type)
            if [text[start:end].lstrip("0") for start, end in words] != [number]:
                own.append(match.span(2))  # a number that is the whole value stays text
    return merge(
        place for places in by_shape.values() for each in _counted(places) for place in places[each]
    )


def _counted(numbered: Collection[_Numbered]) -> list[_Numbered]:
    """Return the counters. A series in which each number is a part of its own value is residue."""
    by_type = sorted(numbered, key=lambda each: each.type)
    numbers = {
        each.number
        for series in (*_series(numbered), *_series(by_type))
        if len(series) > 1 and any(str(each.number) not in each.value for each in series)
        for each in series
    }
    if not numbers or all(each.number != 1 for each in numbered):
        return []
    return [each for each in numbered if each.number == 1 or each.number in numbers]


def _series(numbered: Iterable[_Numbered]) -> list[list[_Numbered]]:
    """Group neighbours whose numbers differ by one. Some redactors count from the end."""
    groups: list[list[_Numbered]] = []
    for each in numbered:
        if not groups or abs(groups[-1][-1].number - each.number) != 1:
            groups.append([])
        groups[-1].append(each)
    return groups
