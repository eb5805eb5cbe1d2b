"""Marking where verdicts lie in an input, and where they show in its output.

This only guides the eye. Verdicts are the judge's, and what cannot be placed stays unmarked.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from leakbench.judging.ranges import merge, uncovered
from leakbench.model import Range, Verdict
from leakbench.report.document import Mark, MarkKind
from leakbench.spelling.words import trim_to_words

_KINDS: dict[Verdict, MarkKind] = {
    "removed": "removed",
    "partial": "label",
    "leaked": "leak",
    "errored": "errored",
}
TROUBLES = ("leak", "remnant", "canary", "needless")
_LEFT = ("leak", "remnant")
_SEPARATORS = " \t\r\n.,;:|^/-()\"'"
_REACH = 2000  # how much longer than its text a replacement may be
_MOST_SOUGHT, _MOST_COPIES, _SHORTEST_COPY = 30, 30, 3


class Judged(Protocol):
    start: int
    end: int
    type: str
    verdict: Verdict
    remains: list[Range] | None


def input_marks(identifiers: Iterable[Judged], lost: Iterable[Range] = ()) -> list[Mark]:
    marks = [Mark(start, end, "needless") for start, end in lost]
    for each in identifiers:
        marks.append(Mark(each.start, each.end, _KINDS[each.verdict], each.type))
        marks += (Mark(start, end, "remnant", each.type) for start, end in each.remains or ())
    return marks


def output_marks(text: str, marks: Sequence[Mark], output: str) -> list[Mark]:
    """Place an input's marks in its output.

    The unmarked text is found in order, and each hole between is what became of the marks.
    """
    placed: list[Mark] = []
    unplaced = {mark for mark in marks if mark.kind in _LEFT}
    for inside, low, high in _holes(text, sorted(marks), output):
        at, rest, present = low, [], []
        for mark in inside:
            value = text[mark.start : mark.end]
            sought = mark.kind in _LEFT or mark.kind == "needless"
            found = _find(output, value, at, min(high, at + len(value) + _REACH)) if sought else -1
            if found < 0:
                rest.append(mark)
                continue
            at = found + len(value)
            present.append((found, at))
            if mark.kind in _LEFT:
                placed.append(Mark(found, at, mark.kind, mark.name))
                unplaced.discard(mark)
        # A leak that was not found may be here in another spelling, and is no mask.
        kinds = {mark.kind for mark in rest}
        if kinds and kinds.isdisjoint(_LEFT) and (present or "label" not in kinds):
            kind: MarkKind = "needless" if "needless" in kinds else "mask"
            for start, end in uncovered(low, high, present):
                placed += _trimmed(output, start, end, kind)
    return placed + copies(text, sorted(unplaced), output)


def copies(text: str, marks: Iterable[Mark], output: str) -> list[Mark]:
    """Mark each place where the output has a leak or a remnant, letter for letter."""
    values = {text[mark.start : mark.end]: mark for mark in marks if mark.kind in _LEFT}
    found = []
    for value, mark in islice(values.items(), _MOST_SOUGHT):
        at = 0
        for _ in range(_MOST_COPIES if mark.kind == "leak" or len(value) >= _SHORTEST_COPY else 0):
            if (start := _find(output, value, at, len(output))) < 0:
                break
            at = start + len(value)
            found.append(Mark(start, at, mark.kind, mark.name))
    return found


def _holes(text: str, marks: list[Mark], output: str) -> Iterator[tuple[list[Mark], int, int]]:
    """Yield runs of marks, each with the range of the output between the text on its two sides."""
    cover = merge((mark.start, mark.end) for mark in marks)
    plain = [each for each in uncovered(0, len(text), cover) if trim_to_words(text, *each)]
    read = written = taken = 0
    is_anchored = True
    for start, end in [*plain, (len(text), len(text))]:
        first = taken
        while taken < len(marks) and marks[taken].start < start:
            taken += 1
        anchor = text[start:end].strip()
        reach = min(start - read, 10 * _REACH) + len(anchor) + _REACH
        found = _find(output, anchor, written, written + reach) if anchor else len(output)
        if found >= 0:
            if is_anchored and taken > first and found - written <= reach:
                yield marks[first:taken], written, found
            read, written = end, found + len(anchor)
        is_anchored = found >= 0


def _find(output: str, value: str, start: int, end: int) -> int:
    """Find a value as `str.find` does, but prefer a place that does not cut a word."""
    at = first = output.find(value, start, end)
    for _ in range(_MOST_COPIES):
        if at < 0 or not (_cuts(output, at) or _cuts(output, at + len(value))):
            break
        at = output.find(value, at + 1, end)
    return at if at >= 0 or len(value) < _SHORTEST_COPY else first


def _cuts(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())


def _trimmed(output: str, low: int, high: int, kind: MarkKind) -> list[Mark]:
    hole = output[low:high]
    start, end = high - len(hole.lstrip(_SEPARATORS)), low + len(hole.rstrip(_SEPARATORS))
    return [Mark(start, end, kind)] if start < end else []
