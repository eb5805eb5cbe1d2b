"""Finding masks: runs of stars and bracketed type names, which are no text themselves."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from leakbench.model import Range
from leakbench.taxonomy import canonical_type, mask_names, type_key

MASK_CHARACTERS = "*#█•"

_PATTERN = r"""[\[<{(【«⟨⟦*#█•Xx]
    (?: (?<=[*#█•]) [*#█•]*
      | (?<=[Xx]) [Xx]+
      | (?<![*#█•Xx]) [\[<{]?[/*]{0,2} ([^\W\d_][\w ./-]{0,50}%s) (?:[ _:#-]{0,2}([0-9]+))?
        (?:\*\*|\ ?/)? [\]>})】»⟩⟧][\]>}]?
    )"""
# It opens with one character class, which lets the regex engine skip ahead. Both forms match the
# same text. The greedy one is faster, and the lazy one tells a name from its counter.
MASK_SHAPE, _PARTS = (re.compile(_PATTERN % lazy, re.VERBOSE) for lazy in ("", "?"))
_AFFIX = re.compile(r"^(?:REDACTED|MASKED|REMOVED)|(?:REDACTED|MASKED|REMOVED)$")


class _Tag(NamedTuple):
    """A bracketed type name.

    Its `number` is surely a counter in an output with `sure` tags, and may be one with `fewest`.
    If it is none, the mask is only the first `width` characters.
    """

    opener: str
    number: str
    sure: float
    fewest: float
    width: int


def find_masks(
    output: str,
    original: str,
    types: frozenset[str],
    is_value: Callable[[str], bool] = lambda number: False,
) -> list[Range]:
    """Return the masks in an output, left to right.

    `types` holds the keys of the suite's type names. `is_value` says whether a tag's number is an
    identifier, as in `[AGE: 93]`.
    A bracketed name that the original has too is text. A run of X is left to the caller to doubt.
    """
    candidates = list(MASK_SHAPE.finditer(output))
    masks, openers, count = [], set(), len(candidates)
    for match in candidates:
        if match.lastindex is None:
            masks.append(match.span())
        elif tag := _as_tag(match[0], types):
            opener, number, sure, fewest, width = tag
            openers.add(opener)
            start, _ = span = match.span()
            is_counter = count >= sure or (count >= fewest and not is_value(number))
            masks.append(span if is_counter else (start, start + width))
    if not any(map(original.__contains__, openers)):
        return masks
    literal = {match[0].lower() for match in MASK_SHAPE.finditer(original) if match[1]}
    texts = {match.start() for match in candidates if match[0].lower() in literal}
    return [mask for mask in masks if mask[0] not in texts]


@lru_cache(maxsize=4096)
def _as_tag(bracketed: str, types: frozenset[str]) -> _Tag | None:
    match = _PARTS.match(bracketed)
    assert match
    key, counter = type_key(match[1]), match[2] or ""
    keys = key, key + counter, _AFFIX.sub("", key)
    if not any(each in types or each in mask_names() for each in keys):
        return None
    number = int(counter or 0) if len(counter) < 9 else math.inf
    # A colon and a space lead a value more often than a counter.
    if counter and bracketed[: match.start(2)].endswith(": "):
        return _Tag(bracketed[0], counter, math.inf, number, match.start(2))
    # A number too large to be a counter may be the value: [MRN_7731902].
    fewest = 0 if len(counter) <= 3 else number / 10
    # A child's age is as small as a counter: [AGE_3].
    sure = math.inf if number > 1 and canonical_type(match[1]) == "AGE" else number
    return _Tag(bracketed[0], counter, sure, fewest, match.start(2))
