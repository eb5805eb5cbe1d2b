"""The fast path for an output that is its input with stretches replaced by hashes in hex.

A hash that shares nothing with the text that went is as good as a mask.
"""

import re

from leakbench.judging.masked_text import masked_ranges, may_be_masked
from leakbench.judging.ranges import bridge, merge, subtract
from leakbench.judging.screening.clues import runs_in
from leakbench.judging.screening.doubts import may_be_rewrite
from leakbench.judging.screening.own_place import shares_digits
from leakbench.model import Range
from leakbench.spelling.encodings import reveal
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.search import Substrings
from leakbench.spelling.words import has_unspaced, keys_in, keys_in_each, squash_each

HEX_HASH = re.compile(r"(?<!\w)[0-9a-f]{16,}+(?!\w)")
# With each hex digit as a zero, a run is a literal, which is sought ten times as fast as a class.
_AS_ZEROS, _ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15), re.compile(b"0" * 16 + b"+")
_NOT_HEX = re.compile(r"[g-z]+")
_LETTERS = re.compile(r"[a-z]+")


def hashed_ranges(
    text: str, output: str, labelled: list[Range]
) -> tuple[list[Range], list[Range], dict[Range, str]] | None:
    """Return the ranges of `text` under hashes, the hashes' ranges, and what replaced each.

    It is None unless only one reading fits and no hash may show anything of the input.
    """
    if not may_be_masked(text, output, HEX_HASH):
        return None
    runs = _ZEROS.finditer(output.encode("ascii", "replace").translate(_AS_ZEROS))
    matches = filter(None, [HEX_HASH.match(output, run.start()) for run in runs])
    places = [match.span() for match in matches if looks_random(match[0])]
    if not places or has_unspaced(text) or (taken := masked_ranges(text, output, places)) is None:
        return None
    hashes = [output[start:end] for start, end in places]
    joined = " ".join(hashes)
    values = "|".join(squash_each([text[start:end] for start, end in merge(labelled + taken)]))
    shown = _NOT_HEX.sub("|", values) + "|" + _LETTERS.sub("", values)
    if Substrings(hashes).among(set(runs_in(shown))) or reveal(joined, text) != joined:
        return None
    old, new = bridge(text, taken), bridge(output, places)
    lost = sum(len(keys_in(text[start:end])) for start, end in subtract(taken, labelled))
    if len(old) != len(new) or may_be_rewrite(text, labelled, lost):
        return None
    written = {span: output[start:end] for span, (start, end) in zip(old, new, strict=True)}
    keys = keys_in_each([*[text[start:end] for start, end in old], *written.values()])
    return None if any(map(shares_digits, keys, keys[len(old) :])) else (taken, places, written)
