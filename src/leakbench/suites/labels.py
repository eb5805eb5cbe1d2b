"""Checks labels, and finds the offsets of those that are given by value."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

from msgspec.structs import replace

from leakbench.model import UNPLACED, Case, Identifier, Keep, Range
from leakbench.spelling.json_text import PlainJson, is_json
from leakbench.spelling.search import Phrases
from leakbench.spelling.words import find_words, folded_words, squash, squash_each, trim_to_words
from leakbench.suites.jsonl import bad_input
from leakbench.suites.offsets import advice

Label = TypeVar("Label", Identifier, Keep)

_SHORT = 4  # letters; "9.3" is no spelling of 93


def place_labels(case: Case, where: str) -> Case:
    """Return the case with offsets on every label. `where` names it in errors."""
    values = _values_to_place(case.text, case.identifiers, "identifiers", where)
    if case.keep:
        values += _values_to_place(case.text, case.keep, "keep", where)
    if not values:
        return case
    found = _find_in_case(case.text, values)
    identifiers = _at_occurrences(case.identifiers, found, "identifiers", where)
    keep = _at_occurrences(case.keep, found, "keep", where)

    spans = sorted({(each.start, each.end) for each, _ in identifiers}, key=lambda s: (s[0], -s[1]))
    starts, reach = [start for start, _ in spans], [*accumulate((end for _, end in spans), max)]
    outermost = {span for at, span in enumerate(spans) if not at or reach[at - 1] < span[1]}
    taken = {(each.start, each.end) for each, by_value in identifiers if not by_value}

    def is_new(span: Range) -> bool:
        is_first = span not in taken
        taken.add(span)
        return is_first

    def is_in_identifier(label: Keep) -> bool:
        at = bisect_right(starts, label.start)
        return at > 0 and reach[at - 1] >= label.end

    return replace(
        case,
        identifiers=[
            each
            for each, by_value in identifiers
            if not by_value or ((span := (each.start, each.end)) in outermost and is_new(span))
        ],
        keep=[
            each
            for each, by_value in keep
            if not by_value or (not is_in_identifier(each) and is_new((each.start, each.end)))
        ],
    )


def identifier_keys(case: Case) -> list[str]:
    """Return each identifier's letters and digits, folded for comparison."""
    text = case.text
    return squash_each([text[label.start : label.end] for label in case.identifiers])


def find_values(text: str, values: Iterable[str]) -> dict[str, list[Range]]:
    """Return each value's whole-word occurrences in order, whatever their case and separators."""
    found: dict[str, list[Range]] = {value: [] for value in values}
    by_phrase = defaultdict(list)
    for value, phrase in zip(found, squash_each(list(found)), strict=True):
        by_phrase[phrase].append(value)
    keys, starts, end_of = folded_words(text)
    for first, last, phrase in Phrases(by_phrase).find(keys):
        for value in by_phrase[phrase]:
            if len(phrase) <= _SHORT and last - first > len(find_words(value)):
                continue
            start, end = starts[first], end_of(last - 1)
            if found[value] and start < found[value][-1][1]:
                continue
            # The value's own brackets and stops belong to it, where the text has them too.
            low, high = trim_to_words(value, 0, len(value)) or (0, 0)
            lead, trail = value[:low].lstrip(), value[high:].rstrip()
            start -= len(lead) * text.endswith(lead, 0, start)
            end += len(trail) * text.startswith(trail, end)
            found[value].append((start, end))
    return found


def _find_in_case(text: str, values: Sequence[str]) -> dict[str, list[Range]]:
    """Find values as `find_values` does, and in JSON also under or just after an escape."""
    found = find_values(text, values)
    if "\\" in text and is_json(text):
        plain = PlainJson(text)
        for value, spans in find_values(plain.text, values).items():
            more = [each for each in map(plain.to_source, spans) if not _meets(each, found[value])]
            found[value] = sorted(found[value] + more)
    return found


def _meets(span: Range, others: Sequence[Range]) -> bool:
    at = bisect_right(others, span[0], key=lambda each: each[1])
    return at < len(others) and others[at][0] < span[1]


def _values_to_place(
    text: str, labels: Sequence[Identifier | Keep], field: str, where: str
) -> list[str]:
    values, length = [], len(text)
    for at, label in enumerate(labels):
        start, end, value = label.start, label.end, label.value
        if 0 <= start < end <= length:
            if value is None or value == text[start:end] or _agree(value, text[start:end]):
                if text[start].isspace() and text[start:end].isspace():
                    raise bad_input(where, f"{field}[{at}] is only white space. Check its offsets.")
                continue
            cause = f"has a `value` that is not the text from {start} to {end}. "
            cause += _advice(text, labels)
        elif start == end == UNPLACED and value is not None:
            values.append(value)
            continue
        elif UNPLACED in (start, end):
            cause = "needs both `start` and `end`, or a `value`."
        elif start >= end:
            cause = f"starts at {start} and ends at {end}. The end must come after the start."
        else:
            cause = f"runs from {start} to {end}, outside the text's {length} characters. "
            cause += _advice(text, labels)
        raise bad_input(where, f"{field}[{at}] {cause}")
    return values


def _advice(text: str, labels: Sequence[Identifier | Keep]) -> str:
    return advice(text, [each for each in labels if each.start != UNPLACED], "--offsets")


def _agree(value: str, quoted: str) -> bool:
    return squash(value) == squash(quoted) != ""


def _at_occurrences(
    labels: Sequence[Label], found: dict[str, list[Range]], field: str, where: str
) -> list[tuple[Label, bool]]:
    """Return each label at its offsets, and whether those were found from its value."""
    placed = []
    for at, label in enumerate(labels):
        if label.start != UNPLACED or label.value is None:
            placed.append((label, False))
        elif spans := found[label.value]:
            placed += [(replace(label, start=start, end=end), True) for start, end in spans]
        else:
            raise bad_input(
                where,
                f"the `value` of {field}[{at}] is nowhere in the text as whole words. "
                "Correct it, or give `start` and `end`.",
            )
    return placed
