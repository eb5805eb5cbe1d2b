"""Finding known text after each character was swapped for another, or the text was reversed.

A one-for-one substitution, such as ROT13 or XOR with a constant, keeps the places at which
characters repeat. So each character is replaced by the distance back to its last occurrence, and
those distances are searched. This is known as parameterized matching.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Key = TypeVar("Key")

# With fewer repeats or fewer different characters, ordinary text and numbers match by chance.
_MIN_REPEATS, _MIN_DISTINCT = 8, 12
_FAR = 255  # the distance of a character that has not occurred nearby
# JSON and Python's repr write these as they are.
_UNESCAPED_RUN = re.compile(r"""[^"'\\\x00-\x1f\x7f-\U0010ffff]+""")


class SubstitutionSearch(Generic[Key]):
    """Finds the keys whose texts occur under any one-for-one substitution, in either direction."""

    def __init__(self, texts: Iterable[tuple[Key, str]]) -> None:
        self._patterns = [
            (key, _Pattern(text, is_reversed))
            for key, text in dict.fromkeys(texts)
            for is_reversed in (False, True)
        ]

    def find(self, text: str) -> set[Key]:
        distances = _distances(text)
        return {key for key, pattern in self._patterns if pattern.occurs_in(text, distances)}


def distinctive_texts(value: str, contexts: Iterable[str]) -> Iterator[str]:
    """Yield the value if its repeats identify it, or else each passage around it that they do."""
    if _is_distinctive(value):
        yield value
        return
    for run in (run for each in contexts if value in each for run in _UNESCAPED_RUN.findall(each)):
        for match in re.finditer(re.escape(value), run):
            wider = (run[max(match.start() - n, 0) : match.end() + n] for n in range(1, _FAR))
            if passage := next(filter(_is_distinctive, wider), None):
                yield passage


class _Pattern:
    def __init__(self, text: str, is_reversed: bool) -> None:
        self._text, self._is_reversed = text[::-1] if is_reversed else text, is_reversed
        self._distances = _distances(self._text)
        # A regular expression that starts with a literal is searched much faster.
        self._lead = len(text) - len(self._distances.lstrip(bytes([_FAR])))
        parts = (b"." if each == _FAR else b"\\x%02x" % each for each in self._distances)
        self._repeats = re.compile(b"".join(parts)[self._lead :], re.DOTALL)

    def occurs_in(self, text: str, distances: bytes) -> bool:
        position = self._lead
        while match := self._repeats.search(distances, position):
            found = text[match.start() - self._lead : match.end()]
            if _distances(found) == self._distances and self._is_scrambled(found):
                return True
            position = match.start() + 1
        return False

    def _is_scrambled(self, found: str) -> bool:
        """Return false for the plain text with a few changes, as when a value was replaced."""
        letters = [old != new for old, new in zip(self._text, found, strict=True) if old.isalpha()]
        return self._is_reversed or sum(letters) > len(letters) / 2


def _is_distinctive(text: str) -> bool:
    distinct = len(set(text))
    return distinct >= _MIN_DISTINCT and len(text) - distinct >= _MIN_REPEATS


def _distances(text: str) -> bytes:
    """Return each character's distance from its last occurrence."""
    last: dict[str, int] = {}
    distances = bytearray([_FAR]) * len(text)
    for at, character in enumerate(text):
        if (distance := at - last.get(character, -_FAR)) < _FAR:
            distances[at] = distance
        last[character] = at
    return bytes(distances)
