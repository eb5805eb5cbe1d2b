"""Counting an identifier as leaked when the output has an unsalted hash of it."""

import re
from collections import defaultdict

from leakbench.judging.alignment import Alignment
from leakbench.judging.ranges import bridge, merge, overlap, subtract
from leakbench.model import Case, Range, Reason
from leakbench.spelling.hashes import find_hashed
from leakbench.spelling.words import find_words

_HASH_OR_MASK = re.compile(r"[0-9a-fA-F]{8,}|=+(?!\w)|[\[<█*]+(?![0-9a-fA-F]{8})")


def without_hashed_values(case: Case, alignment: Alignment, new_text: str) -> Alignment:
    """Return the alignment with hashed values counted as still there.

    `new_text` is the output, or the parts of it that differ from the input.
    """
    text = case.text
    spans = [(each.start, each.end) for each in case.identifiers]
    labelled = merge(spans)
    if not (gone := overlap(alignment.taken, labelled)):
        return alignment
    # A redactor hashes what it found, which may be more or less than the label.
    joined = bridge(text, alignment.taken)
    spans += set(joined).difference(spans)
    # With more hashes and masks than stretches that went, it may have gone word by word.
    spare = len(_HASH_OR_MASK.findall(new_text)) - len(joined)
    if spare > 0 and spare > len(labelled) - len(bridge(text, labelled)):
        spans += [word.span() for each in gone for word in find_words(text, *each)]
    places: dict[str, list[Range]] = defaultdict(list)
    exact = set(gone)
    for span in spans:
        if span in exact or overlap([span], gone):  # no other hash can change a verdict
            places[text[slice(*span)]].append(span)
    hashed = [each for value in find_hashed(places, new_text, text) for each in places[value]]
    if not (found := overlap(merge(hashed), labelled)):
        return alignment
    reasons: list[tuple[Range, Reason]] = [
        (each, "plain-hash") for each in overlap(found, alignment.taken)
    ]
    taken = subtract(alignment.taken, found)
    return Alignment(taken, alignment.is_rewrite, (*alignment.reasons, *reasons))
