"""Counting an identifier as leaked when the output has an unsalted hash of it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from leakbench.judging.alignment import Alignment
from leakbench.judging.ranges import bridge, merge, overlap, subtract, uncovered
from leakbench.model import Case, Range, Reason
from leakbench.spelling.hashes import find_hashed, may_have_hash
from leakbench.spelling.words import find_words

_SURE_HASH = re.compile(
    r"[0-9][a-fA-F](?=[0-9a-fA-F]{6})|[0-9a-fA-F]{7}(?<=[0-9])[a-fA-F]|[\w+/-]{22}"
)
_LONE_HASH = re.compile(r"[\w+/=-]+|[\[<][\w+/=:-]+[\]>]")
_CLAUSE = re.compile(r"[^\s,][^,\n]*")


def without_hashed_values(
    case: Case, alignment: Alignment, written: Sequence[tuple[Range, str]]
) -> Alignment:
    """Return the alignment with hashed values counted as still there.

    `written` has stretches of the input, each with the output's text in its place.
    """
    if not (written := [(span, new) for span, new in written if may_have_hash(new)]):
        return alignment
    text, new_text = case.text, " ".join([new for _, new in written])
    spans = [(each.start, each.end) for each in case.identifiers]
    labelled = merge(spans)
    gone = overlap(alignment.taken, labelled)
    # What may as well be a surrogate is a hash only of the text that it replaces.
    sought = gone if _SURE_HASH.search(new_text) else overlap([span for span, _ in written], gone)
    # A redactor hashes what it found, which may be more or less than the label.
    spans += set(bridge(text, alignment.taken)).difference(spans)
    for start, end in overlap([e for e, new in written if not _LONE_HASH.fullmatch(new)], gone):
        spans += [word.span() for word in find_words(text, start, end)]
    for start, end in overlap([e for e, new in written if "," in new], labelled):
        spans += [clause.span() for clause in _CLAUSE.finditer(text, start, end)]
    places: dict[str, list[Range]] = defaultdict(list)
    exact, cover = set(sought), merge(sought)
    for span in spans:
        if span in exact or uncovered(*span, cover) != [span]:  # no other changes a verdict
            places[text[span[0] : span[1]]].append(span)
    hashed = [each for value in find_hashed(places, new_text, text) for each in places[value]]
    if not (found := overlap(merge(hashed), labelled)):
        return alignment
    reasons: list[tuple[Range, Reason]] = [
        (each, "plain-hash") for each in overlap(found, alignment.taken)
    ]
    taken = subtract(alignment.taken, found)
    return Alignment(taken, alignment.is_rewrite, (*alignment.reasons, *reasons))
