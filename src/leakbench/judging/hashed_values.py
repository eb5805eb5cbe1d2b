"""Counting an identifier as leaked when the output has an unsalted hash of it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from string import ascii_letters

from leakbench.judging.alignment import Alignment
from leakbench.judging.ranges import bridge, merge, overlap, subtract
from leakbench.judging.residue import telling_words
from leakbench.model import Case, Range, Reason
from leakbench.spelling.hashes import HASH_SIGN, digits_of, find_hashed, has_clear_hash
from leakbench.spelling.words import find_words
from leakbench.taxonomy import canonical_type

_LONE_HASH = re.compile(r"[\w+/=-]+|[\[<][\w+/=:-]+[\]>]")
_FORMAT = str.maketrans(ascii_letters + "123456789", "a" * len(ascii_letters) + "0" * 9)
_PART_OF_NAME = re.compile(r"\w+(?:[-'’]\w+)+")
_CLAUSE = re.compile(r"[^\s,][^,\n]*")


def without_hashed_values(
    case: Case, labelled: list[Range], alignment: Alignment, written: Mapping[Range, str]
) -> Alignment:
    """Return the alignment with hashed values counted as still there.

    `written` has stretches of the input in order, each with the output's text in its place.
    """
    if not (stretches := list(compress(written, map(HASH_SIGN.search, written.values())))):
        return alignment
    text, new_text = case.text, " ".join(map(written.__getitem__, stretches))
    is_clear = has_clear_hash(new_text) and any(
        _is_hash(text[start:end], written[start, end]) for start, end in stretches
    )
    # What may as well be a surrogate is first tried only as a hash of the text that it replaces.
    replaced = [] if is_clear else overlap(stretches, labelled)
    if not (is_clear or _hashed(text, labelled, replaced, new_text)):
        return alignment
    piecemeal = [each for each in stretches if _is_piecemeal(written[each])]
    sought = _candidates(case, labelled, alignment.taken, piecemeal) + replaced
    if not (found := _hashed(text, labelled, sought, new_text)):
        return alignment
    reasons: list[tuple[Range, Reason]] = [
        (each, "plain-hash") for each in overlap(found, alignment.taken)
    ]
    taken = subtract(alignment.taken, found)
    return Alignment(taken, alignment.is_rewrite, (*alignment.reasons, *reasons))


def _candidates(
    case: Case, labelled: list[Range], taken: list[Range], piecemeal: list[Range]
) -> list[Range]:
    """Return the ranges that a redactor may have hashed, which may be more or less than a label."""
    text, gone = case.text, overlap(taken, labelled)
    spans = {*[(each.start, each.end) for each in case.identifiers], *bridge(text, taken)}
    for start, end in overlap(piecemeal, labelled):
        spans.update(word.span() for word in find_words(text, start, end))
        spans.update(clause.span() for clause in _CLAUSE.finditer(text, start, end))
    for each in case.identifiers:
        if canonical_type(each.type) == "NAME" and not text[each.start : each.end].isalnum():
            spans.update(_parts_of_name(text, each.start, each.end))
    exact = set(gone)
    return [span for span in spans if span in exact or overlap([span], gone)]


def _hashed(text: str, labelled: list[Range], sought: list[Range], new_text: str) -> list[Range]:
    """Return the labelled parts of the ranges of which some new text has a hash."""
    places: dict[str, list[Range]] = defaultdict(list)
    for span in sought:
        places[value := text[span[0] : span[1]]].append(span)
        # Digits among words stand for one identifier, and not for its neighbours too.
        is_wordy = 0 < 2 * len(digits := digits_of(value)) < len(value)
        if is_wordy and overlap([span], labelled) == [span]:
            places[digits].append(span)
    hashed = [each for value in find_hashed(places, new_text, text) for each in places[value]]
    return overlap(merge(hashed), labelled)


def _parts_of_name(text: str, start: int, end: int) -> list[Range]:
    """Return a name's words, its parts such as Smith-Jones, and all of it but a title."""
    words = telling_words(text, start, end, "NAME")
    parts = [part.span() for part in _PART_OF_NAME.finditer(text, start, end)]
    return [*words, *parts, (words[0][0], words[-1][1])] if words else []


def _is_hash(old: str, new: str) -> bool:
    """Return whether a replacement has a hash, and is no code in the format of the old text."""
    return old.translate(_FORMAT) != new.translate(_FORMAT) and has_clear_hash(new)


def _is_piecemeal(new: str) -> bool:
    """Return whether a replacement has a hash and more, and so may be of the value's parts."""
    return not _LONE_HASH.fullmatch(new) and has_clear_hash(new)
