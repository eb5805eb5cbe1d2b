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
    if has_clear_hash(new_text) and any(_is_hash(text[a:b], written[a, b]) for a, b in stretches):
        gone = overlap(alignment.taken, labelled)
        # A redactor hashes what it found, which may be more or less than the label.
        spans = {*[(e.start, e.end) for e in case.identifiers], *bridge(text, alignment.taken)}
        for start, end in overlap([e for e in stretches if _is_piecemeal(written[e])], labelled):
            spans.update(word.span() for word in find_words(text, start, end))
            spans.update(clause.span() for clause in _CLAUSE.finditer(text, start, end))
        for each in case.identifiers:
            if canonical_type(each.type) == "NAME" and not text[each.start : each.end].isalnum():
                spans.update(_parts_of_name(text, each.start, each.end))
        exact = set(gone)
        sought = [span for span in spans if span in exact or overlap([span], gone)]
    else:  # what may as well be a surrogate is a hash only of the text that it replaces
        sought = overlap(stretches, labelled)
    places: dict[str, list[Range]] = defaultdict(list)
    for span in sought:
        places[value := text[span[0] : span[1]]].append(span)
        # Digits among words stand for one identifier, and not for its neighbours too.
        is_wordy = 0 < 2 * len(digits := digits_of(value)) < len(value)
        if is_wordy and overlap([span], labelled) == [span]:
            places[digits].append(span)
    hashed = [each for value in find_hashed(places, new_text, text) for each in places[value]]
    if not (found := overlap(merge(hashed), labelled)):
        return alignment
    reasons: list[tuple[Range, Reason]] = [
        (each, "plain-hash") for each in overlap(found, alignment.taken)
    ]
    taken = subtract(alignment.taken, found)
    return Alignment(taken, alignment.is_rewrite, (*alignment.reasons, *reasons))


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
