"""A quick diff of the input and the output, and the text that replaced each identifier."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, count, pairwise
from operator import add
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from leakbench.judging.ranges import merge
from leakbench.judging.subsequence import common_blocks
from leakbench.model import Case, Range

_LABELLED = " "  # no piece of the output has a space, so this equals none
_NO_CHANCE = 32  # characters; a shorter stretch may be found in the wrong place
_REACH = 500  # characters by which replacements may have pushed a stretch on
_FARTHEST = 20_000  # characters without an unchanged stretch, after which the rest is diffed
_NEARBY = 3  # pieces
_ADDED_TEXT = re.compile(r"\n\n|[:!]\s|[{}]\"|\"[{}]")  # a preamble, a remark or a JSON wrapper


class Change(NamedTuple):
    """A range of the input, and the range of the output that stands for it."""

    start: int
    end: int
    new_start: int
    new_end: int


def find_changes(text: str, output: str, labelled: Sequence[Range]) -> list[Change]:
    """Return the stretches between the space-separated pieces that both texts have.

    A piece with any of the `labelled` ranges is always in a change, even if it is unchanged, so
    that a surrogate is never paired with another identifier that it happens to equal.
    """
    changes: list[Change] = []
    old_at = new_at = first = 0

    def add_region(old_end: int, new_end: int, own: Sequence[Range]) -> None:
        if len(own) == 1 and _is_one_run(text, old_at, old_end, own[0]):
            changes.append(Change(old_at, old_end, new_at, new_end))
        elif own or text[old_at:old_end] != output[new_at:new_end]:
            old, new = text[old_at:old_end], output[new_at:new_end]
            first, last = (own[0][0], own[-1][1]) if own else (old_end, old_at)
            head, tail = _equal_ends(old, new, first - old_at, old_end - last)
            low, new_low = old_at + head, new_at + head
            shifted = [(start - low, end - low) for start, end in own]
            old, new = old[head : len(old) - tail], new[head : len(new) - tail]
            for a, b, c, d in _diff(old, new, shifted):
                changes.append(Change(a + low, b + low, c + new_low, d + new_low))

    # Most stretches between labels are unchanged, and a search finds them faster than a diff.
    edges = [0, *(edge for span in labelled for edge in span), len(text)]
    for at, (start, end) in enumerate(zip(edges[::2], edges[1::2], strict=True)):
        low, high = text.find(" ", start, end), text.rfind(" ", start, end) + 1
        if high - low >= _NO_CHANCE and low >= 0:
            stretch, reach = text[low:high], 2 * (high - old_at) + _REACH
            found = output.find(stretch, new_at, new_at + reach) if low - old_at < _FARTHEST else -1
            # If a repeated stretch was changed, the search runs on to its twin.
            is_far = found - new_at >= low - old_at + _NO_CHANCE
            if found >= 0 and not (is_far and text.find(stretch, low + 1, high + reach) >= 0):
                add_region(low, found, labelled[first:at])
                old_at, new_at, first = high, found + high - low, at
    add_region(len(text), len(output), labelled[first:])
    return changes


def _equal_ends(old: str, new: str, most_head: int, most_tail: int) -> tuple[int, int]:
    """Return how much two texts need no diff at each end. An equal piece is left on each side."""
    head = min(Prefix.similarity(old, new), most_head)
    tail = min(Postfix.similarity(old, new), most_tail, len(old) - head, len(new) - head)
    last_space = old.find(" ", len(old) - tail)
    if last_space >= 0:
        last_space = old.find(" ", last_space + 2)
    head = old.rfind(" ", 0, max(old.rfind(" ", 0, head) - 1, 0)) + 1
    return head, len(old) - last_space if last_space >= 0 else 0


def _is_one_run(text: str, start: int, end: int, label: Range) -> bool:
    """Return whether every piece in a range has some of one label."""
    around = text[start : label[0]] + text[label[1] : end]
    return " " not in around and "\n" not in around


def _diff(text: str, output: str, labelled: Sequence[Range]) -> list[Change]:
    old, old_starts = _pieces(text)
    new, new_starts = _pieces(output)
    for start, end in labelled:
        first, last = bisect_right(old_starts, start) - 1, bisect_left(old_starts, end)
        old[first:last] = [_LABELLED] * (last - first)
    gaps: list[tuple[int, int, int, int]] = []
    a = b = 0
    for next_a, next_b, size in [*common_blocks(old, new), (len(old), len(new), 0)]:
        if a < next_a or b < next_b:
            if gaps and a - gaps[-1][1] <= _NEARBY:
                # A gap with one empty side may come of pairing a word with its equal neighbour.
                last_a, last_a_end, last_b, last_b_end = gaps[-1]
                if a == next_a or b == next_b or last_a == last_a_end or last_b == last_b_end:
                    gaps.pop()
                    a, b = last_a, last_b
            gaps.append((a, next_a, b, next_b))
        a, b = next_a + size, next_b + size
    return [
        Change(*_span(old_starts, a, next_a), *_span(new_starts, b, next_b))
        for a, next_a, b, next_b in gaps
    ]


def _pieces(text: str) -> tuple[list[str], list[int]]:
    """Return a text's pieces, and where each starts. The last start is past the end."""
    pieces = text.replace("\n", " ").split(" ")
    return pieces, list(map(add, accumulate(map(len, pieces), initial=0), count()))


def _span(starts: list[int], first: int, last: int) -> Range:
    end = max(starts[last] - 1, 0)
    return min(starts[first], end), end


def find_replacements(case: Case, output: str, changes: Sequence[Change]) -> list[Range | None]:
    """Return, for each identifier, the range of the output that stands in its place.

    It is None unless the text on both sides is unchanged and only one reading fits.
    """
    spans = [(each.start, each.end) for each in case.identifiers]
    labelled = merge(spans)
    found: dict[Range, Range] = {}
    for change in changes:
        if own := _labelled_in(change, labelled):
            found.update(_split_change(case.text, output, change, own))
    return [found.get(span) for span in spans]


def replacement_texts(case: Case, output: str, changes: Sequence[Change]) -> list[str | None]:
    """Return the text of each range that `find_replacements` gives."""
    places = find_replacements(case, output, changes)
    return [place and output[place[0] : place[1]] for place in places]


def split_at_punctuation(
    text: str, output: str, change: Change, labelled: list[Range]
) -> list[Change]:
    """Cut a change into one for each identifier, if punctuation shows what replaced each."""
    own = _labelled_in(change, labelled)
    if len(own) < 2 or any(text[left[1] : right[0]] == " " for left, right in pairwise(own)):
        return [change]
    places = _split_change(text, output, change, own)
    if not places or any(start == end for start, end in places.values()):
        return [change]
    return [Change(*span, *place) for span, place in places.items()]


def _labelled_in(change: Change, labelled: list[Range]) -> list[Range]:
    first = bisect_left(labelled, (change.start, 0))
    return labelled[first : bisect_left(labelled, (change.end, 0), first)]


def _split_change(text: str, output: str, change: Change, own: list[Range]) -> dict[Range, Range]:
    """Divide a change's output among its identifiers, by the text around and between them."""
    start, end, new_start, new_end = change
    if text[start:end] == output[new_start:new_end]:
        shift = new_start - start
        return {(low, high): (low + shift, high + shift) for low, high in own}
    head, tail = text[start : own[0][0]], text[own[-1][1] : end]
    first, last = new_start + len(head), new_end - len(tail)
    if first > last or not output.startswith(head, new_start) or not output.startswith(tail, last):
        return {}
    if (start == 0 or end == len(text)) and _ADDED_TEXT.search(output, first, last):
        return {}
    if len(own) == 1:
        return {own[0]: (first, last)}
    separators = [text[left[1] : right[0]] for left, right in pairwise(own)]
    starts, ends = [first], []
    for separator in separators:
        ends.append(output.find(separator, starts[-1], last))
        if ends[-1] < 0:
            return {}
        starts.append(ends[-1] + len(separator))
    latest = last
    for separator, earliest in zip(separators[::-1], ends[::-1], strict=True):
        latest = output.rfind(separator, first, latest)
        if latest != earliest:
            return {}
    return dict(zip(own, zip(starts, [*ends, last], strict=True), strict=True))
