"""The changes to a text, read as replacements of a few words by a few others."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import filterfalse
from operator import attrgetter

from msgspec import Struct
from rapidfuzz.distance import Postfix, Prefix

from leakbench.judging.changes import Change
from leakbench.judging.labels import LONGEST_VALUE
from leakbench.judging.ordinary import ORDINARY
from leakbench.judging.placeholders import MASK, Placeholders
from leakbench.judging.ranges import subtract
from leakbench.model import Case, Identifier, Range
from leakbench.spelling.encodings import reveal
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.words import find_words, has_unspaced, keys_in, keys_in_each, words_in
from leakbench.taxonomy import canonical_type

_BETWEEN = " \n "  # parts the replacements while they are read as one text
_MOST_ADDED, _MOST_LOST, _MOST_DELETED = 12, 6, 2  # words in one change, beside identifiers
_START, _TYPE = attrgetter("start"), attrgetter("type")
_MOST_DECODED = 0.1  # of the identifiers; about one short hash in 2,000 decodes
# What a mask left of a word may belong to any identifier, and a run of X may be a mask or text.
_CUT_WORD = re.compile(r"[\]>}⟧】█]\w|\w[\[<{⟦【█]|[Xx]{3}|(?<![A-Za-z])[Xx]{2}(?![A-Za-z])")
_CUT_SIGN = re.compile(r"[\[\]<>{}⟦⟧【】█]|[Xx][Xx]")


class Edit(Struct, gc=False):
    """A `span` of the input, what is `written` there, and that `blanked` of its placeholders.

    `old` and `new` are the folded words of each side. Without the words that both have, they are
    `went` and `came`, the texts are `gone` and `put`, and the span is `taken`. `lost` has the
    words that went and are in none of the `labels`, whose canonical types are `kinds`.
    """

    span: Range
    written: str
    blanked: str
    labels: list[Identifier]
    kinds: list[str]
    gone: str
    put: str
    taken: Sequence[Range]
    old: list[str] = []
    new: list[str] = []
    went: list[str] = []
    came: list[str] = []
    lost: Sequence[str] = ()
    is_ordinary: bool = False  # it is a plain name, date or number, as in ordinary.py
    is_unclear: bool = False  # its words can be paired or read in several ways
    is_decoded: bool = False  # `written` has what it says as base64 or hex

    @property
    def has_age(self) -> bool:
        return "AGE" in self.kinds


def read_edits(
    case: Case, output: str, changes: Sequence[Change], labelled: list[Range], types: frozenset[str]
) -> list[Edit] | None:
    """Return the edits, or None if some change is more than a replacement."""
    text = case.text
    edits = _unread_edits(case, output, changes)
    unusual = [edit for edit in edits if not edit.is_ordinary]
    written = [edit.written for edit in unusual]
    if has_unspaced(text) or has_unspaced("".join(written)):
        return None
    decoded = decoded_by_chance(text, written)
    if decoded is None or len(decoded) > _MOST_DECODED * len(case.identifiers):
        return None
    _blank(Placeholders(case, types), unusual, decoded)
    keys = keys_in_each([edit.gone for edit in edits] + [edit.put for edit in edits])
    exact = set(labelled)
    for edit, old, new in zip(edits, keys, keys[len(edits) :], strict=False):
        edit.old = edit.went = old
        edit.new = edit.came = new
        put = edit.put
        gains_phrase = (":" in put or "\n\n" in put) and _gains_a_phrase(edit.gone, put)
        if len(old) > LONGEST_VALUE or len(new) - len(old) > (0 if gains_phrase else _MOST_ADDED):
            return None
        if not old:
            edit.taken = ()
        elif not set(old).isdisjoint(new):
            edit.is_unclear = gains_phrase or not _pair_words(text, edit)
        if edit.span not in exact and not _read_lost_words(text, edit, labelled):
            return None
    for edit in unusual:
        if _CUT_SIGN.search(edit.put):
            if _CUT_WORD.search(edit.put) and not looks_random(edit.put.strip(MASK)):
                return None
            edit.is_unclear |= "xx" in edit.put.lower()
    return edits


def _unread_edits(case: Case, output: str, changes: Sequence[Change]) -> list[Edit]:
    """Return an edit, as yet without its words, for each change whose two sides differ."""
    text, labels = case.text, sorted(case.identifiers, key=_START)
    starts, kinds = list(map(_START, labels)), list(map(canonical_type, map(_TYPE, labels)))
    edits = []
    for start, end, new_start, new_end in changes:
        if (gone := text[start:end]) != (put := output[new_start:new_end]):
            span, own = (start, end), slice(bisect_left(starts, start), bisect_left(starts, end))
            edit = Edit(span, put, put, labels[own], kinds[own], gone, put, taken=[span])
            edit.is_ordinary = ORDINARY.fullmatch(put) is not None
            edits.append(edit)
    return edits


def _blank(placeholders: Placeholders, edits: list[Edit], decoded: dict[int, str]) -> None:
    """Blank the placeholders in some edits, and add what those in `decoded` say."""
    joined = _BETWEEN.join([edit.written for edit in edits])
    if (plain := placeholders.blank(joined)) != joined:
        start = 0
        for edit in edits:
            edit.blanked = edit.put = plain[start : start + len(edit.written)]
            start += len(edit.written) + len(_BETWEEN)
    for at, revealed in decoded.items():  # its punctuation is most often chance
        edit = edits[at]
        edit.written, edit.is_decoded = revealed, True
        edit.blanked = edit.put = " ".join(words_in(placeholders.blank(revealed)))


def decoded_by_chance(text: str, written: Sequence[str]) -> dict[int, str] | None:
    """Return the replacements that read as base64 or hex, by index, each with what it says.

    It is None if any is encoded in another way.
    """
    if (revealed := reveal(joined := _BETWEEN.join(written), text)) == joined:
        return {}
    if len(parts := revealed.split(_BETWEEN)) != len(written):
        return None
    decoded = {at: part for at, part in enumerate(parts) if part != written[at]}
    for at, part in decoded.items():
        if not set(words_in(part)).issuperset(words_in(written[at])):
            return None
    return decoded


def _pair_words(text: str, edit: Edit) -> bool:
    """Set aside the words that both sides have, or return False if they pair in several ways."""
    old, new = edit.old, edit.new
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    old_rest, new_rest = old[head : len(old) - tail], new[head : len(new) - tail]
    shared = list(filter(new_rest.__contains__, old_rest))
    if (
        not set(old_rest).isdisjoint(old[:head] + old[len(old) - tail :])
        or len(set(shared)) < len(shared)
        or shared != list(filter(shared.__contains__, new_rest))
        or (MASK in edit.put and (bool(shared) or not old_rest))
    ):
        return False
    edit.went = list(filterfalse(shared.__contains__, old_rest))
    edit.came = list(filterfalse(shared.__contains__, new_rest))
    words = zip(find_words(text, *edit.span)[head:], old_rest, strict=False)
    edit.taken = [word.span() for word, key in words if key not in shared]
    edit.gone = " ".join([text[start:end] for start, end in edit.taken])
    new_words = find_words(edit.put)
    start = new_words[head - 1].end() if head else 0
    end = new_words[-tail].start() if tail else len(edit.put)
    edit.put = edit.put[start:end].strip(" .,")
    return True


def _read_lost_words(text: str, edit: Edit, labelled: list[Range]) -> bool:
    """Set the unlabelled words that an edit loses. False means that it is no replacement."""
    if edit.came and not (edit.went or edit.labels):
        return False
    outside = subtract(edit.taken, labelled)
    edit.lost = [key for start, end in outside for key in keys_in(text[start:end])]
    low, high = edit.span
    edges = [edge for label in edit.labels for edge in (label.start, label.end)]
    if edit.went and any(low < at < high and text[at - 1 : at + 1].isalnum() for at in edges):
        edit.is_unclear = True  # a label cuts a word
    if edit.came or MASK in edit.put:
        return len(edit.lost) <= _MOST_LOST
    return len(edit.lost) <= (0 if edit.labels else _MOST_DELETED)


def _gains_a_phrase(gone: str, put: str) -> bool:
    return put.count(":") > gone.count(":") or put.count("\n\n") > gone.count("\n\n")
