"""A quick diff of the input and the output, and the text that replaced each identifier."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, count, pairwise
from operator import add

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
# A preamble, a remark or a JSON wrapper. A colon in a tag is none of those.
_ADDED_TEXT = re.compile(r"\n\n|[:!]\s(?![^\[\]]{0,80}\])|[{}]\"|\"[{}]")


Change = tuple[int, int, int, int]  # a range of the input, and the range of the output in its place


def find_changes(text: str, output: str, labelled: Sequence[Range]) -> list[Change]:
    """Return the stretches between the text that both have. None cuts a word.

    Each of the `labelled` ranges is in a change, even if it is unchanged, so that a surrogate is
    never paired with another identifier that it happens to equal.
    """
    changes: list[Change] = []
    old_at = new_at = first = 0
    for start, end, found, at in _unchanged_stretches(text, output, labelled):
        if at == first + 1 and labelled[first] == (old_at, start):
            changes.append((old_at, start, new_at, found))
        elif at > first or text[old_at:start] != output[new_at:found]:
            changes += _divide(text, output, (old_at, start, new_at, found), labelled[first:at])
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
    edges = [0, *chain.from_iterable(labelled), size := len(text)]
    for at, (start, end) in enumerate(zip(edges[::2], edges[1::2], strict=True)):
        if end - start < _NO_CHANCE:
            continue
        if start - old_at > _FARTHEST:
            break
        if start and text[start].isalnum():
            start = text.find(" ", start, end)
        if end < size and text[end - 1].isalnum():
            end = text.rfind(" ", start, end) + 1
        if start < 0 or end - start < _NO_CHANCE:
            continue
        if (found := _find_stretch(text, output, start, end, old_at, new_at)) >= 0:
            yield start, end, found, at
            old_at, new_at = end, found + end - start
            continue
        for low, high in _ends(text, start, end):  # some word between them has changed
            if (found := _find_stretch(text, output, low, high, old_at, new_at)) >= 0:
                yield low, high, found, at
                old_at, new_at = high, found + high - low
    yield size, size, len(output), len(labelled)


def _find_stretch(text: str, output: str, start: int, end: int, old_at: int, new_at: int) -> int:
    """Return where a range of the input stands in the output, not far past `new_at`, or -1."""
    stretch, reach = text[start:end], 2 * (end - old_at) + _REACH
    found = output.find(stretch, new_at, new_at + reach)
    # If a repeated stretch was changed, the search runs on to its twin.
    is_far = found - new_at >= start - old_at + _NO_CHANCE
    return -1 if is_far and text.find(stretch, start + 1, end + reach) >= 0 else found


def _ends(text: str, start: int, end: int) -> Sequence[Range]:
    """Return the first and the last few words of a range, if it has more."""
    head_end = text.find(" ", start + _NO_CHANCE, end) + 1
    tail_start = text.rfind(" ", start, end - _NO_CHANCE)
    return ((start, head_end), (tail_start, end)) if 0 < head_end <= tail_start else ()


def _divide(text: str, output: str, region: Change, own: Sequence[Range]) -> list[Change]:
    """Return the changes in a region that has these labels."""
    if own and _stand_apart(text, own):
        changes = _split_change(text, output, region, own)
        if changes and all(low < high for _, _, low, high in changes):
            return changes
    start, end, new_start, new_end = region
    old, new = text[start:end], output[new_start:new_end]
    first, last = (own[0][0], own[-1][1]) if own else (end, start)
    head = min(Prefix.similarity(old, new), first - start)
    tail = min(Postfix.similarity(old, new), end - last, len(old) - head, len(new) - head)
    # Most often one piece has given way to others.
    low, high = old.rfind(" ", 0, head) + 1, f"{old} ".find(" ", len(old) - tail)
    gone, put = old[low:high], new[low : len(new) - len(old) + high]
    if gone.split() == [gone] and put.strip() and gone not in put:
        return [(start + low, start + high, new_start + low, new_start + low + len(put))]
    # An equal piece is left on each side, since it may be one of two that are equal.
    low, high = old.rfind(" ", 0, max(low - 2, 0)) + 1, f"{old}   ".find(" ", high + 2)
    old, new = old[low:high], new[low : len(new) - len(old) + high]
    start, new_start = start + low, new_start + low
    changes = _diff(old, new, [(a - start, b - start) for a, b in own])
    return [(a + start, b + start, c + new_start, d + new_start) for a, b, c, d in changes]


def _stand_apart(text: str, labels: Sequence[Range]) -> bool:
    """Return whether no label touches a word, and more than a space parts each from the next."""
    done = -2
    for start, end in labels:
        before = text[start - 1 : start]
        if before.isalnum() or text[end : end + 1].isalnum() or (before, start) == (" ", done + 1):
            return False
        done = end
    return True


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
        (*_span(old_starts, a, a_end), *_span(new_starts, b, b_end)) for a, a_end, b, b_end in gaps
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
    text, spans = case.text, [(each.start, each.end) for each in case.identifiers]
    labelled = merge(spans)
    exact = set(labelled)
    found: dict[Range, Range] = {}
    for change in without_wrapping(text, output, changes):
        if (span := change[:2]) in exact and span[0] and span[1] < len(text):
            found[span] = change[2:]
        elif own := _labelled_in(change, labelled):
            for each in _split_change(text, output, change, own):
                found[each[:2]] = each[2:]
    return list(map(found.get, spans))


def without_wrapping(text: str, output: str, changes: Sequence[Change]) -> list[Change]:
    """Return the changes without the preamble, remark, code fence or JSON around an output."""
    if not changes:
        return []
    found, closer = list(changes), _CLOSING
    start, end, new_start, new_end = found[0]
    is_at_start = start == 0 and "\n" not in text[:end] and not text.startswith("{")
    if is_at_start and (opening := _OPENING.match(output, new_start, new_end)):
        found[0] = start, end, opening.end(), new_end
        closer = _END_OF_STRING if opening[1] else _CLOSING
    start, end, new_start, new_end = found[-1]
    is_at_end = not text[end:].strip() and "\n" not in text[start:end]
    if is_at_end and (closing := closer.search(output, new_start, new_end)):
        found[-1] = start, end, new_start, closing.start()
    return found


def replacement_texts(case: Case, output: str, changes: Sequence[Change]) -> list[str | None]:
    """Return the text of each range that `find_replacements` gives."""
    places = find_replacements(case, output, changes)
    return [place and output[place[0] : place[1]] for place in places]


def _labelled_in(change: Change, labelled: list[Range]) -> list[Range]:
    first = bisect_left(labelled, change[:1])
    return labelled[first : bisect_left(labelled, change[1:2], first)]


def _split_change(text: str, output: str, change: Change, own: Sequence[Range]) -> list[Change]:
    """Divide a change among its identifiers by the text between them, if only one way fits."""
    start, end, new_start, new_end = change
    if text[start:end] == output[new_start:new_end]:
        shift = new_start - start
        return [(low, high, low + shift, high + shift) for low, high in own]
    head, tail = text[start : own[0][0]], text[own[-1][1] : end]
    first, last = new_start + len(head), new_end - len(tail)
    if first > last or not output.startswith(head, new_start) or not output.startswith(tail, last):
        return []
    if (start == 0 or end == len(text)) and _ADDED_TEXT.search(output, first, last):
        return []
    changes, separators, at = [], [], first
    for (low, high), (following, _) in pairwise(own):
        separator = text[high:following]
        if (cut := output.find(separator, at, last)) < 0:
            return []
        changes.append((low, high, at, cut))
        separators.append((separator, cut))
        at = cut + len(separator)
    changes.append((*own[-1], at, last))
    for separator, earliest in reversed(separators):
        if (last := output.rfind(separator, first, last)) != earliest:
            return []
    return changes
