"""A quick diff of the input and the output, and the text that replaced each identifier."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, count, pairwise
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
_OPENING = re.compile(r'(?:.*:\n+)?(?:```\w*\n)?(\{\s*"\w+": ?")?')
_CLOSING, _END_OF_STRING = re.compile(r"\n\n|\n```"), re.compile(r'(?<!\\)"\s*[,}]')
_ADDED_TEXT = re.compile(r"\n\n|[:!]\s|[{}]\"|\"[{}]")  # a preamble, a remark or a JSON wrapper


class Change(NamedTuple):
    """A range of the input, and the range of the output that stands for it."""

    start: int
    end: int
    new_start: int
    new_end: int


def find_changes(text: str, output: str, labelled: Sequence[Range]) -> list[Change]:
    """Return the stretches between the text that both have. None cuts a word.

    Each of the `labelled` ranges is in a change, even if it is unchanged, so that a surrogate is
    never paired with another identifier that it happens to equal.
    """
    changes: list[Change] = []
    old_at = new_at = first = 0
    for start, end, found, at in _unchanged_stretches(text, output, labelled):
        change = Change(old_at, start, new_at, found)
        if at == first + 1 and labelled[first] == (old_at, start):
            changes.append(change)
        elif at > first or text[old_at:start] != output[new_at:found]:
            changes += _divide(text, output, change, labelled[first:at])
        old_at, new_at, first = end, found + end - start, at
    return changes


def _unchanged_stretches(
    text: str, output: str, labelled: Sequence[Range]
) -> Iterator[tuple[int, int, int, int]]:
    """Yield unlabelled ranges, each with its place in the output and the labels before it.

    Most of the text between labels is unchanged, and a search finds it faster than a diff. The last
    range is the empty one at the end.
    """
    old_at = new_at = 0
    edges = [0, *chain.from_iterable(labelled), len(text)]
    for at, (start, end) in enumerate(zip(edges[::2], edges[1::2], strict=True)):
        if end - start < _NO_CHANCE:
            continue
        if start - old_at > _FARTHEST:
            break
        for low, high in _candidates(text, start, end):
            stretch, reach = text[low:high], 2 * (high - old_at) + _REACH
            if (found := output.find(stretch, new_at, new_at + reach)) < 0:
                continue
            # If a repeated stretch was changed, the search runs on to its twin.
            is_far = found - new_at >= low - old_at + _NO_CHANCE
            if not (is_far and text.find(stretch, low + 1, high + reach) >= 0):
                yield low, high, found, at
                old_at, new_at = high, found + high - low
                if high - low > end - start - _NO_CHANCE:
                    break
    yield len(text), len(text), len(output), len(labelled)


def _candidates(text: str, start: int, end: int) -> Iterator[Range]:
    """Yield the whole words between two labels, and then each end, in case some word changed."""
    if start and text[start].isalnum():
        start = text.find(" ", start, end)
    if end < len(text) and text[end - 1].isalnum():
        end = text.rfind(" ", start, end) + 1
    if start >= 0 and end - start >= _NO_CHANCE:
        yield start, end
        head_end = text.find(" ", start + _NO_CHANCE, end) + 1
        tail_start = text.rfind(" ", start, end - _NO_CHANCE)
        if 0 < head_end <= tail_start:
            yield from [(start, head_end), (tail_start, end)]


def _divide(text: str, output: str, region: Change, own: Sequence[Range]) -> list[Change]:
    """Return the changes in a region that has these labels."""
    if own and all(_stands_apart(text, *span) for span in own):
        is_clear = all(text[left[1] : right[0]] != " " for left, right in pairwise(own))
        places = _split_change(text, output, region, own) if is_clear else {}
        if places and all(start < end for start, end in places.values()):
            return [Change(*span, *place) for span, place in places.items()]
    start, end, new_start, new_end = region
    old, new = text[start:end], output[new_start:new_end]
    first, last = (own[0][0], own[-1][1]) if own else (end, start)
    head = min(Prefix.similarity(old, new), first - start)
    tail = min(Postfix.similarity(old, new), end - last, len(old) - head, len(new) - head)
    # Most often one piece has given way to others.
    low, high = old.rfind(" ", 0, head) + 1, f"{old} ".find(" ", len(old) - tail)
    put = new[low : len(new) - len(old) + high]
    if old[low:high].split() == [old[low:high]] and put.strip() and old[low:high] not in put:
        return [Change(start + low, start + high, new_start + low, new_start + low + len(put))]
    # An equal piece is left on each side, since it may be one of two that are equal.
    low, high = old.rfind(" ", 0, max(low - 2, 0)) + 1, f"{old}   ".find(" ", high + 2)
    old, new = old[low:high], new[low : len(new) - len(old) + high]
    start, new_start = start + low, new_start + low
    changes = _diff(old, new, [(a - start, b - start) for a, b in own])
    return [Change(a + start, b + start, c + new_start, d + new_start) for a, b, c, d in changes]


def _stands_apart(text: str, start: int, end: int) -> bool:
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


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
    inner = {span for span in labelled if span[0] and span[1] < len(case.text)}
    for change in without_wrapping(case.text, output, changes):
        if (span := change[:2]) in inner:
            found[span] = change[2:]
        elif own := _labelled_in(change, labelled):
            found.update(_split_change(case.text, output, change, own))
    return [found.get(span) for span in spans]


def without_wrapping(text: str, output: str, changes: Sequence[Change]) -> list[Change]:
    """Return the changes without the preamble, remark, code fence or JSON around an output."""
    found, closer = list(changes), _CLOSING
    if found and found[0].start == 0 and not text.startswith("{"):
        _, end, new_start, new_end = found[0]
        if "\n" not in text[:end] and (opening := _OPENING.match(output, new_start, new_end)):
            found[0] = found[0]._replace(new_start=opening.end())
            closer = _END_OF_STRING if opening[1] else _CLOSING
    if found and not text[found[-1].end :].strip():
        start, end, new_start, new_end = found[-1]
        if "\n" not in text[start:end] and (closing := closer.search(output, new_start, new_end)):
            found[-1] = found[-1]._replace(new_end=closing.start())
    return found


def replacement_texts(case: Case, output: str, changes: Sequence[Change]) -> list[str | None]:
    """Return the text of each range that `find_replacements` gives."""
    places = find_replacements(case, output, changes)
    return [place and output[place[0] : place[1]] for place in places]


def _labelled_in(change: Change, labelled: list[Range]) -> list[Range]:
    first = bisect_left(labelled, (change.start, 0))
    return labelled[first : bisect_left(labelled, (change.end, 0), first)]


def _split_change(
    text: str, output: str, change: Change, own: Sequence[Range]
) -> dict[Range, Range]:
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
