"""The fast path for an output that is its input with short stretches replaced.

A replacement that shares nothing with the text that went is settled at once. Only the others are
aligned, as excerpts. If text has moved or been added, the whole case needs full alignment.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from operator import add
from typing import NamedTuple

from leakbench.judging.alignment import Alignment, align_plain, with_respelled
from leakbench.judging.edits import Edit
from leakbench.judging.ranges import merge, uncovered
from leakbench.judging.screening.doubts import doubtful_edits, may_be_rewrite
from leakbench.judging.screening.own_place import may_keep_neighbour
from leakbench.model import Case, Identifier, Keep, Range
from leakbench.spelling.words import folded_words, has_letters, squash_each

_SEARCHED = 100_000  # characters; in a longer text, a search for each word would be too slow
_FAR = 80  # characters, among which is nearly always an unlabelled word
_CONTEXT = 2  # words on each side of an excerpt


def align_edits(
    case: Case, output: str, edits: Sequence[Edit], labelled: list[Range]
) -> Alignment | None:
    """Return the alignment, or None if full alignment is needed."""
    text = case.text
    lost = sum([len(edit.lost) for edit in edits])
    if may_be_rewrite(text, labelled, lost) or (doubtful := doubtful_edits(text, edits)) is None:
        return None
    doubtful = _with_neighbours(text, labelled, edits, doubtful)
    settled = [each for at, edit in enumerate(edits) if at not in doubtful for each in edit.taken]
    if not doubtful:
        return Alignment(merge(settled))
    rest = _align_excerpts(case, [edits[at] for at in sorted(doubtful)], labelled, edits)
    if rest.has_moved:
        return None
    alignment = rest._replace(taken=merge(settled + rest.taken))
    is_decoded = any(edits[at].is_decoded for at in doubtful)
    return with_respelled(alignment, case, output) if is_decoded else alignment


def _with_neighbours(
    text: str, labelled: list[Range], edits: Sequence[Edit], doubtful: set[int]
) -> set[int]:
    """Add the edits that share a gap with a doubtful one, or a gap in which a word may have moved.

    Edits share a gap when no unlabelled word parts them.
    """
    groups: list[list[int]] = []
    for at, (left, right) in enumerate(pairwise(edits)):
        start, end = left.span[1], right.span[0]
        if end - start < _FAR and not _has_unlabelled_word(text, start, end, labelled):
            if not groups or groups[-1][-1] != at:
                groups.append([at])
            groups[-1].append(at + 1)
    found = set(doubtful)
    for group in groups:
        own = [edits[at] for at in group]
        old = {key for edit in own for key in edit.old}
        pairs = *pairwise(own), *pairwise(reversed(own))
        if (
            not doubtful.isdisjoint(group)
            or any(old.intersection(edit.came) for edit in own)
            or any(may_keep_neighbour(text, *pair) for pair in pairs)
        ):
            found.update(group)
    return found


def _has_unlabelled_word(text: str, start: int, end: int, labelled: list[Range]) -> bool:
    return any(has_letters(text, low, high) for low, high in uncovered(start, end, labelled))


class _OutsideWords:
    """The input's unlabelled words and their pairs, which are listed only if one is asked for."""

    def __init__(self, text: str, labelled: list[Range]) -> None:
        self._text, self._labelled = text, labelled

    def __contains__(self, key: object) -> bool:
        may_be_there = len(self._text) > _SEARCHED or str(key) in self._squashed
        return may_be_there and key in self._words

    @cached_property
    def _parts(self) -> list[str]:
        return [self._text[a:b] for a, b in uncovered(0, len(self._text), self._labelled)]

    @cached_property
    def _squashed(self) -> str:
        return "|".join(squash_each(self._parts))

    @cached_property
    def _words(self) -> set[str]:
        words: set[str] = set()
        for part in self._parts:
            keys = folded_words(part)[0]
            words.update(keys, map(add, keys, keys[1:]))
        return words


class _Excerpt(NamedTuple):
    """A range of the input, and where it starts among the excerpts."""

    start: int
    end: int
    at: int


def _align_excerpts(
    case: Case, doubtful: list[Edit], labelled: list[Range], edits: Sequence[Edit]
) -> Alignment:
    """Align the doubtful edits, each with a few unchanged words around it, as one short case."""
    text = case.text
    # Context must hold no identifier and no other edit.
    barriers = merge([*labelled, *(edit.span for edit in edits)])
    old, new, excerpts, size, done = [], [], [], 0, 0
    identifiers: list[Identifier] = []
    for number, edit in enumerate(doubtful):
        start, end = edit.span
        low, high = _context(text, start, end, barriers)
        low = max(low, done)
        # A word that both sides have keeps the excerpts apart.
        anchor = f" zq{number}qz " if low > done else ""
        size += len(anchor)
        old += [anchor, text[low:high]]
        new += [anchor, text[low:start], edit.blanked, text[end:high]]
        excerpts.append(_Excerpt(low, high, size))
        identifiers += [
            Identifier(
                start=each.start - low + size, end=min(each.end, high) - low + size, type=each.type
            )
            for each in edit.labels
        ]
        size, done = size + high - low, high
    ending = " zqqz" if done < len(text) else ""
    keep = [
        Keep(start=max(each.start, low) - low + at, end=min(each.end, high) - low + at)
        for each in case.keep
        for low, high, at in excerpts[
            max(bisect_left(excerpts, (each.start,)) - 1, 0) : bisect_left(excerpts, (each.end,))
        ]
        if each.start < high and low < each.end
    ]
    short = Case(id=case.id, text="".join([*old, ending]), identifiers=identifiers, keep=keep)
    alignment = align_plain(short, "".join([*new, ending]), _OutsideWords(text, labelled))
    places = [excerpt.at for excerpt in excerpts]

    def in_text(span: Range) -> Range:
        low, high, at = excerpts[max(bisect_left(places, span[0] + 1) - 1, 0)]
        return min(max(span[0] - at, 0) + low, high), min(max(span[1] - at, 0) + low, high)

    reasons = tuple((in_text(span), reason) for span, reason in alignment.reasons)
    return alignment._replace(taken=list(map(in_text, alignment.taken)), reasons=reasons)


def _context(text: str, start: int, end: int, barriers: list[Range]) -> Range:
    """Widen a range by a few words on each side, short of the barriers beside it."""
    at = bisect_left(barriers, (start + 1, 0))
    floor = barriers[at - 2][1] if at > 1 else 0
    ceiling = barriers[at][0] if at < len(barriers) else len(text)
    low, high = start, end
    for _ in range(_CONTEXT):
        low = max(text.rfind(" ", floor, max(low - 1, floor)), floor)
        found = text.find(" ", high + 1, ceiling)
        high = ceiling if found < 0 else found
    return min(low, start), max(high, end)
