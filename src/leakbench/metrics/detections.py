"""Names the types of what a target found in a text, in a way that is safe to share."""

import re

from leakbench.judging import Judgement
from leakbench.judging.masks import MASK_CHARACTERS, find_masks
from leakbench.metrics.conventions.findings import found_spans, typed_spans
from leakbench.model import Case, Output
from leakbench.spelling.words import keys_in, squash
from leakbench.taxonomy import canonical_type, is_known_type, mask_names, type_key

UNTYPED = "UNTYPED"

_OWN_MASK = re.compile(r"[\[<{]([A-Z]{2,20}(?:_[A-Z]{2,20}){0,3})(?:_\d{1,3})?[\]>}]")
_AFFIXES = re.compile(r"^(?:REDACTED|MASKED|REMOVED)_|_(?:REDACTED|MASKED|REMOVED)$")
_PLAIN_NAME = re.compile(r"[A-Z]{1,20}(?:_[A-Z]{1,20}){0,3}")
_TELLING_LENGTH = 4


def detected_types(case: Case, output: Output, judgement: Judgement) -> list[str]:
    """Return a type for each mention that the target found. Check them with `is_shareable`."""
    if judgement.verdict.errored:
        return []
    if output.spans is None and output.found is None:
        names = _mask_types(case.text, output.text or "")
        # What went without a bracketed mask, such as under stars or for a surrogate, has no type.
        names += [""] * (len(found_spans(case, output, judgement)) - len(names))
        return [*map(_type_name, names)]
    spans = typed_spans(case, output, judgement)
    mentions = {(span.start, span.end, _type_name(span.type)) for span in spans}
    names = [name for _, _, name in sorted(mentions)]
    if output.spans is None:
        # A value that is no whole word of the text is still something that the target found.
        placed = {squash(case.text[span.start : span.end]) for span in spans}
        claims = {(squash(each.value), _type_name(each.type)) for each in output.found or ()}
        names += [name for value, name in sorted(claims) if value not in placed]
    return names


def is_shareable(name: str, text: str) -> bool:
    """Return whether a type's name is the taxonomy's, or a few plain words that the text lacks."""
    if name == UNTYPED or is_known_type(name):
        return True
    if not _PLAIN_NAME.fullmatch(name):
        return False
    words, whole = set(keys_in(text)), squash(text)
    long_words = [word for word in words if len(word) >= _TELLING_LENGTH]
    return squash(name) not in whole and not any(
        part in words
        or (len(part) >= _TELLING_LENGTH and part in whole)
        or any(word in part for word in long_words)
        for part in name.lower().split("_")
        if part.upper() not in mask_names()
    )


def _type_name(name: str) -> str:
    plain = _AFFIXES.sub("", re.sub(r"[\W_]+", "_", name.upper()).strip("_"))
    for each in plain, plain.rstrip("0123456789_"):
        if is_known_type(each):
            return canonical_type(each)
        if not each or type_key(each) in mask_names():
            return UNTYPED
    return plain


def _mask_types(text: str, output: str) -> list[str]:
    own = frozenset(map(type_key, _OWN_MASK.findall(output)))
    masks = [output[start:end] for start, end in find_masks(output, text, own)]
    return [
        re.sub(r"[\W_]\d+\W*$", "", mask) for mask in masks if mask[0] not in MASK_CHARACTERS + "Xx"
    ]
