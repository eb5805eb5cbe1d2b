"""The fast path for an output that is its input with short stretches replaced.

A replacement that shares nothing with the text that went is settled at once. Only the others are
aligned, as excerpts. If text has moved or been added, the whole case needs full alignment.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from operator import add
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from leakbench.judging.alignment import Alignment, align_plain, with_respelled
from leakbench.judging.changes import Change, split_at_punctuation
from leakbench.judging.hashed_text import HEX_HASH
from leakbench.judging.placeholders import MASK, Placeholders
from leakbench.judging.ranges import merge, uncovered
from leakbench.judging.screening import Edit, doubtful_edits, may_be_rewrite
from leakbench.model import Case, Identifier, Keep, Range
from leakbench.spelling.encodings import reveal
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.words import (
    find_words,
    folded_words,
    has_letters,
    has_unspaced,
    keys_in,
    squash_each,
    words_in,
)
from leakbench.taxonomy import canonical_type

_BETWEEN = " \n "  # parts the replacements while they are read as one text
_MOST_ADDED, _MOST_LOST, _MOST_DELETED = 12, 6, 2  # words in one change, beside identifiers
_MOST_DECODED = 0.1  # of the replacements; about one short hash in 2,000 decodes
_SEARCHED = 100_000  # characters; in a longer text, a search for each word would be too slow
_CONTEXT = 2  # words on each side of an excerpt
# What a mask left of a word may belong to any identifier, and a run of X may be a mask or text.
_CUT_WORD = re.compile(r"[\]>}⟧】█]\w|\w[\[<{⟦【█]|(?<![A-Za-z])[Xx]{2}|XX|xxx")
_TO_LAST_BREAK = re.compile(r"(?s).*[\x00-/:-@\[-`{-\x7f]")
_FIRST_BREAK = re.compile(r"[\x00-/:-@\[-`{-\x7f]")


def align_replacements(
    case: Case, output: str, changes: Sequence[Change], types: frozenset[str]
) -> tuple[Alignment, str] | None:
    """Return the alignment and the output's new text, or None if full alignment is needed."""
    text = case.text
    labelled = merge([(label.start, label.end) for label in case.identifiers])
    changes = [
        part
        for change in changes
        for part in split_at_punctuation(text, output, change, labelled)
        if text[part.start : part.end] != output[part.new_start : part.new_end]
    ]
    written = [output[start:end] for _, _, start, end in changes]
    new_text = _BETWEEN.join(written)
    if has_unspaced(text) or has_unspaced(new_text):
        return None
    placeholders = Placeholders(case, types)
    plain = placeholders.blank(new_text)
    has_cuts = _CUT_WORD.search(plain) is not None
    if (decoded := _decoded_by_chance(text, written)) is None:
        return None
    labels = sorted(case.identifiers, key=lambda label: label.start)
    starts = [label.start for label in labels]
    edits, at = [], 0
    for (start, end, _, _), new in zip(changes, written, strict=True):
        own = labels[bisect_left(starts, start) : bisect_left(starts, end)]
        edit = _edit(text, start, end, plain[at : at + len(new)], own, labelled)
        if edit is None or (has_cuts and _cuts_a_word(text[start:end], new, edit)):
            return None
        edits.append(edit)
        at += len(new) + len(_BETWEEN)
    for at, revealed in decoded.items():
        edit = edits[at]
        edit.written = edit.put = revealed = placeholders.blank(revealed)
        edit.new, edit.words = keys_in(revealed), words_in(revealed)
        edit.kept, edit.is_all_new = [], True
    lost = sum([len(edit.lost) for edit in edits])
    if may_be_rewrite(text, labelled, lost) or (doubtful := doubtful_edits(text, edits)) is None:
        return None
    doubtful = _with_neighbours(text, labelled, edits, doubtful.union(decoded))
    settled = [
        each for at, edit in enumerate(edits) if at not in doubtful for each in _taken(text, edit)
    ]
    if not doubtful:
        return Alignment(merge(settled)), new_text
    rest = _align_excerpts(case, [edits[at] for at in sorted(doubtful)], labelled, edits)
    if rest.has_moved:
        return None
    alignment = rest._replace(taken=merge(settled + rest.taken))
    if not decoded:
        return alignment, new_text
    return with_respelled(alignment, case, output), _BETWEEN.join([new_text, *decoded.values()])


def _decoded_by_chance(text: str, written: list[str]) -> dict[int, str] | None:
    """Return the few replacements that read as base64 or hex, by index, each with what it says.

    It is None if any is encoded in another way, or if too many are for chance.
    """
    joined = _BETWEEN.join(written)
    if (revealed := reveal(joined, text)) == joined:
        return {}
    if len(parts := revealed.split(_BETWEEN)) != len(written):
        return None
    decoded = {at: part for at, part in enumerate(parts) if part != written[at]}
    for at, part in decoded.items():
        if not set(words_in(part)).issuperset(words_in(written[at])):
            return None
    return decoded if len(decoded) <= _MOST_DECODED * len(written) else None


def _unchanged_ends(old: str, new: str) -> tuple[int, int]:
    """Return how many characters two texts share at each end, in whole words."""
    head = Prefix.similarity(old, new)
    head = match.end() if head and (match := _TO_LAST_BREAK.match(old, 0, head)) else 0
    tail = min(Postfix.similarity(old, new), len(old) - head, len(new) - head)
    match = _FIRST_BREAK.search(old, len(old) - tail) if tail else None
    return head, len(old) - match.start() if match else 0


def _cuts_a_word(old: str, new: str, edit: Edit) -> bool:
    """Return whether a mask cuts a word in the changed part of `new`. A hash is no cut word."""
    if HEX_HASH.fullmatch(edit.put) and looks_random(edit.put):
        return False
    (head, tail), plain = _unchanged_ends(old, new), edit.written
    return _CUT_WORD.search(plain, max(head - 1, 0), len(plain) - tail + 1) is not None


def _edit(
    text: str, start: int, end: int, new: str, labels: list[Identifier], labelled: list[Range]
) -> Edit | None:
    """Read a change without the words at its ends that stayed. None means it is no replacement."""
    old = text[start:end]
    head, tail = _unchanged_ends(old, new)
    low, high = gone = start + head, end - tail
    put = new[head : len(new) - tail]
    old_keys, new_keys = keys_in(text[low:high]), keys_in(put)
    is_inside = len(labels) == 1 and labels[0].start <= low and high <= labels[0].end
    outside = () if is_inside else uncovered(low, high, labelled)
    lost = [key for a, b in outside for key in keys_in(text[a:b])] if outside else []
    if len(new_keys) > len(old_keys) and (
        not old_keys or len(new_keys) > len(old_keys) + _MOST_ADDED or _gains_a_phrase(old, new)
    ):
        return None
    is_deletion = not new_keys and MASK not in new
    if len(lost) > (_MOST_LOST if not is_deletion else 0 if labels else _MOST_DELETED):
        return None
    kept = list(filter(new_keys.__contains__, old_keys))
    # Alignment pairs the words that both sides have, if they come once and in the same order.
    if kept and (
        not is_inside
        or len(set(kept)) < len(kept)
        or kept != [key for key in new_keys if key in kept]
        or MASK in new
        or _gains_a_phrase(old, new)
    ):
        kept = []
    is_date = len(labels) == 1 and not lost and canonical_type(labels[0].type) in ("DATE", "DOB")
    words, is_all_new = words_in(put), head + tail <= 1
    return Edit(
        (start, end),
        new,
        put,
        gone,
        old_keys,
        new_keys,
        words,
        lost,
        kept,
        labels,
        is_date,
        is_all_new,
    )


def _taken(text: str, edit: Edit) -> list[Range]:
    """Return what a settled edit took: all but the words that it kept."""
    if not edit.kept:
        return [edit.gone] if edit.old else []
    words = zip(find_words(text, *edit.gone), edit.old, strict=True)
    return [word.span() for word, key in words if key not in edit.kept]


def _gains_a_phrase(old: str, new: str) -> bool:
    return new.count(":") > old.count(":") or new.count("\n\n") > old.count("\n\n")


def _with_neighbours(
    text: str, labelled: list[Range], edits: list[Edit], doubtful: set[int]
) -> set[int]:
    """Add the edits that share a gap with a doubtful one, or a gap in which a word may have moved.

    Edits share a gap when no unlabelled word parts them.
    """
    firsts = [0]
    for at, (left, right) in enumerate(pairwise(edits), 1):
        for start, end in uncovered(left.span[1], right.span[0], labelled):
            if has_letters(text, start, end):
                firsts.append(at)
                break
    found = set(doubtful)
    for first, last in pairwise([*firsts, len(edits)]):
        if last - first > 1:
            old = {key for edit in edits[first:last] for key in keys_in(text[slice(*edit.span)])}
            if any(at in doubtful or old.intersection(edits[at].new) for at in range(first, last)):
                found.update(range(first, last))
    return found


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
    case: Case, doubtful: list[Edit], labelled: list[Range], edits: list[Edit]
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
        new += [anchor, text[low:start], edit.written, text[end:high]]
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
