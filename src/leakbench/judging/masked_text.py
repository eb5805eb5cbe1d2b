"""The fast path for an output that is its input with stretches masked."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise
from operator import itemgetter

from rapidfuzz.distance import Prefix

from leakbench.judging.changes import find_changes, replacement_texts
from leakbench.judging.ranges import merge
from leakbench.judging.tokens import word_around
from leakbench.model import Case, Range
from leakbench.spelling.words import has_letters

_CROSSES = re.compile("xxx*")  # a literal opening is sought far faster than a class
_END = itemgetter(1)
_LONGEST_MASK = 80  # characters that tell a mask
_OPENING = 12  # characters


def may_be_masked(text: str, output: str, mask: re.Pattern[str]) -> bool:
    """Return whether an output is unchanged, is blank, or has a mask by its first difference."""
    if output == text or not output.strip():
        return True
    at = Prefix.similarity(text, output)
    return mask.search(output, max(at - _LONGEST_MASK, 0), at + _LONGEST_MASK) is not None


def masked_ranges(text: str, output: str, masks: list[Range]) -> list[Range] | None:
    """Return the merged ranges of `text` under the masks, or None unless exactly one reading fits.

    The text between the masks is placed twice, as early and as late as it can go. Where the two
    agree, nothing else is possible.
    """
    if output == text:
        return []
    if not output.strip():
        return merge([(0, len(text))])
    crosses = [mask for mask in masks if output[mask[0]] in "Xx"]
    runs = _CROSSES.finditer(text.replace("X", "x")) if crosses else ()
    own_crosses = [run.span() for run in runs]
    if own_crosses:
        # A run of X is text if it is in a word that the input has too, such as a blank's XXX.
        words = {word_around(text, *each) for each in own_crosses}
        if not words.issuperset(word_around(output, *each) for each in crosses):
            return None
        masks = [mask for mask in masks if output[mask[0]] not in "Xx"]
    if not masks:
        return None
    head, tail = output[: masks[0][0]], output[masks[-1][1] :]
    first, last = len(head), len(text) - len(tail)
    if first > last or not text.startswith(head) or not text.endswith(tail):
        return None

    # To search for a long chunk costs more than to search for its opening and then compare.
    placed = []
    at = first
    for (_, chunk_start), (chunk_end, _) in pairwise(masks):
        chunk = output[chunk_start:chunk_end]
        opening = chunk[:_OPENING]
        start = text.find(opening, at, last)
        if start >= 0 and not text.startswith(chunk, start, last):
            start = text.find(chunk, start, last)
        if start < 0:
            return None
        at = start + len(chunk)
        placed.append((chunk, opening, start, at))

    taken = []
    latest = taken_end = last
    for chunk, opening, start, end in reversed(placed):
        if text.find(opening, start + 1, latest - len(chunk) + len(opening)) < 0:
            latest = start
        else:
            latest = text.rfind(chunk, start, latest)
        if latest == start:
            taken.append((end, taken_end))
            taken_end = start
        elif has_letters(chunk):
            return None
    taken.append((first, taken_end))
    taken = merge(taken)
    # Alignment may put a piece of a word down to another label, which is the worse verdict.
    return None if own_crosses and _cut_a_word(text, taken) else taken


def _cut_a_word(text: str, ranges: list[Range]) -> bool:
    edges = [at for each in ranges for at in each if 0 < at < len(text)]
    return any(map(str.isalnum, [text[at - 1 : at + 1] for at in edges]))


def masked_replacements(
    case: Case, output: str, taken: list[Range], masks: list[Range]
) -> list[str | None]:
    """Return the text that stands in each identifier's place, given the ranges under the masks."""
    text = case.text
    if len(taken) != len(masks):
        labelled = merge([(each.start, each.end) for each in case.identifiers])
        return replacement_texts(case, output, find_changes(text, output, labelled))
    mask_of = dict(zip(taken, masks, strict=True))
    replacements: list[str | None] = []
    for each in case.identifiers:
        start, end = span = each.start, each.end
        if mask := mask_of.get(span):
            replacements.append(output[mask[0] : mask[1]])
            continue
        first, last = bisect_right(taken, start, key=_END), bisect_left(taken, (end, 0))
        if first >= last:
            replacements.append(text[start:end])
        else:
            between = output[masks[first][0] : masks[last - 1][1]]
            replacements.append(
                text[start : taken[first][0]] + between + text[taken[last - 1][1] : end]
            )
    return replacements
