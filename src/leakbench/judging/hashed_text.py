"""The fast path for an output that is its input with stretches replaced by hashes in hex.

A hash that shares nothing with the text that went is as good as a mask. The others are doubtful,
and are judged like any replacement.
"""

import re
from collections.abc import Iterable
from itertools import compress, count

from msgspec import Struct

from leakbench.judging.changes import Change
from leakbench.judging.edits import decoded_by_chance
from leakbench.judging.masked_text import masked_ranges, may_be_masked
from leakbench.judging.ranges import bridge, subtract
from leakbench.judging.screening.clues import runs_in
from leakbench.judging.screening.doubts import may_be_rewrite
from leakbench.judging.screening.own_place import shares_digits
from leakbench.model import Range
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.search import Substrings
from leakbench.spelling.words import has_unspaced, keys_in, keys_in_each

HEX_HASH = re.compile(r"(?<!\w)[0-9a-f]{16,}+(?!\w)")
# With each hex digit as a zero, a run is a literal, which is sought ten times as fast as a class.
_AS_ZEROS, _ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15), re.compile(b"0" * 16 + b"+")
_NOT_HEX = re.compile(r"[g-z]+")
_LETTERS = re.compile(r"[a-z]+")
_PADDING = "000000"  # of a number, a time stamp or an IPv6 address
_PIECE = 3  # characters
_MOST_NOT_RANDOM = 0.1  # of the runs; about one short hash in 2,000 has only digits


class HashedText(Struct):
    """The ranges of the input under hashes, the hashes' `places`, and what is `written` for each.

    Neighbours that no word parts are one stretch in `written` and in `doubtful`.
    """

    taken: list[Range]
    places: list[Range]
    written: dict[Range, str]
    doubtful: list[Change]


def read_hashed(text: str, output: str, labelled: list[Range]) -> HashedText | None:
    """Return what the hashes in an output replace, or None unless exactly one reading fits."""
    if not may_be_masked(text, output, HEX_HASH):
        return None
    places, not_random = _find_hashes(text, output)
    if not places or has_unspaced(text) or (taken := masked_ranges(text, output, places)) is None:
        return None
    old, new = bridge(text, taken), bridge(output, places)
    lost = sum(len(keys_in(text[start:end])) for start, end in subtract(taken, labelled))
    if len(old) != len(new) or may_be_rewrite(text, labelled, lost):
        return None
    written = [output[start:end] for start, end in new]
    if (decoded := decoded_by_chance(text, written)) is None:
        return None
    keys = keys_in_each([text[start:end] for start, end in old] + written)
    went, came = keys[: len(old)], keys[len(old) :]
    doubts = {*_doubts(went, came, not_random), *decoded, *_owners(went, decoded.values())}
    doubtful = [(*old[at], *new[at]) for at in sorted(doubts)]
    for at, with_meaning in decoded.items():  # it may be a hash, written in hex again
        written[at] = with_meaning
    return HashedText(taken, places, dict(zip(old, written, strict=True)), doubtful)


def _find_hashes(text: str, output: str) -> tuple[list[Range], set[str]]:
    """Return the ranges of the hashes, and the few among them that do not look random.

    There are none if the output has other long numbers, which may be anything.
    """
    runs = _ZEROS.finditer(output.encode("ascii", "replace").translate(_AS_ZEROS))
    found = list(filter(None, [HEX_HASH.match(output, run.start()) for run in runs]))
    numbers = {match[0] for match in found if _PADDING in match[0] or not looks_random(match[0])}
    unchanged = numbers.intersection(HEX_HASH.findall(text)) if numbers else set()
    new = numbers - unchanged
    if len(new) > _MOST_NOT_RANDOM * len(found) or any(_PADDING in number for number in new):
        return [], set()
    return [match.span() for match in found if match[0] not in unchanged], new


def _doubts(old: list[list[str]], new: list[list[str]], not_random: set[str]) -> set[int]:
    """Return the indexes of the hashes that may show a value, and of the values that they show."""
    doubts = set(compress(count(), map(shares_digits, old, new)))
    values, hashes = list(map("".join, old)), list(map("".join, new))
    shared = Substrings(hashes).among(set(_hex_runs("|".join(values))))
    for at in range(len(old)) if shared or not_random else ():
        runs = _hex_runs(values[at]) + runs_in(hashes[at])
        if not (shared.isdisjoint(runs) and not_random.isdisjoint(new[at])):
            doubts.add(at)
    return doubts


def _owners(old: list[list[str]], decoded: Iterable[str]) -> list[int]:
    """Return the indexes of the values that may be in what some hashes say as text."""
    meanings = [key for each in decoded for key in keys_in(HEX_HASH.sub("", each, count=1))]
    pieces = {
        key[at : at + _PIECE] for key in meanings for at in range(max(len(key) - _PIECE, 0) + 1)
    }
    return [
        at
        for at, keys in enumerate(old if pieces else ())
        if any(key[:_PIECE] in pieces or key[-_PIECE:] in pieces for key in keys)
    ]


def _hex_runs(squashed: str) -> list[str]:
    """Return the runs of a value that a hash could have: as they are, and without its letters."""
    return runs_in(_NOT_HEX.sub("|", squashed) + "|" + _LETTERS.sub("", squashed))
