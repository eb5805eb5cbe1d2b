"""Finding the ids, types and surfaces that give away an identifier from anywhere in a suite."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, starmap

from leakbench.model import UNPLACED, Case
from leakbench.spelling.dates import Reading, find_dates
from leakbench.spelling.encodings import may_have_escapes, reveal, unescape
from leakbench.spelling.numbers import NUMBER_WORDS
from leakbench.spelling.search import spellings
from leakbench.spelling.words import (
    FUNCTION_WORDS,
    HONORIFICS,
    WORD_LISTS,
    find_words,
    fold,
    folded_set,
    is_distinctive,
    keys_in,
    squash_each,
)
from leakbench.taxonomy import bundled_table, canonical_type

# A part of a word: its digits, or its letters up to the next capital, as in `noteQuill2`.
PART = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")
LONG_NUMBER = 5  # digits; a shorter number is in some identifier of any large suite

_LETTERS, _LONG_DIGITS = re.compile(r"[a-z]{2,}"), re.compile(rf"[0-9]{{{LONG_NUMBER},}}")
_RANDOM_ID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}")
_NUMBERED = re.compile(r"([A-Za-z _.:/#-]*?)([0-9]{1,12})")
_DATES = ("DATE", "DOB")
_MOST_PARTS = 10  # of a name, that are joined to make a value
_LONGEST_WORD = 40
_GLUED = 5  # letters that a word needs, to be sought anywhere in a longer one
_SHORTEST_NAME = 3  # and to be sought beside only an initial or an ordinary word
_AS_NAME = "^"  # marks an ordinary word that is written as a name, as in `Ward-2` or `tward`
_BATCH = 5_000  # cases whose values are held as text


class IdentifierIndex:
    """The telling words and whole values of a suite's identifiers, at eight bytes each.

    `read` gives the cases, whose labels need not be placed yet. Synthetic ones are left out.
    `surfaces` are those that were seen on the way.
    """

    def __init__(self, read: Callable[[], Iterable[Case]]) -> None:
        self._read, self._size = read, 0
        self.surfaces: set[str] = set()
        self._hashes = _packed(starmap(_telling_keys, self._values()))
        self._is_telling_stem = lru_cache(maxsize=4096)(self._search)

    def is_revealed_by(self, name: str) -> bool:
        """Return whether an id, a type or a surface holds a telling part of an identifier."""
        # Nearly all ids are a stem and a counter, and a suite has few stems.
        if (match := _NUMBERED.fullmatch(name)) and self._is_counter(match[2]):
            stem, number = match.groups()
            parts = [part.lower() for part in PART.findall(stem)]
            joined = accumulate(reversed(parts), lambda rest, part: part + rest)
            return self._is_telling_stem(stem) or any(self._has(each + number) for each in joined)
        return self._search(name)

    def _search(self, name: str) -> bool:
        revealed = _RANDOM_ID.sub(" ", reveal(name, ""))
        words = [word[0] for word in find_words(revealed)]
        parts = [fold(part) for word in words for part in _parts(word)]
        pieces = {piece for part in parts for piece in _pieces(part)}
        capitalised = (fold(part) for word in words for part in _parts(word) if part.istitle())
        candidates = {*_joined(parts), *map(fold, words), *pieces}
        candidates.update(_AS_NAME + each for each in (*pieces, *capitalised))
        if not revealed.isascii() or not NUMBER_WORDS.isdisjoint(parts):
            for spelling in chain.from_iterable(map(spellings, [revealed, *words])):
                candidates.update(_joined(PART.findall(spelling)))
        if any(self._has(each) and not self._is_counter(each) for each in candidates):
            return True
        return any(not self._dates.isdisjoint(date.readings) for date in find_dates(parts))

    def _is_counter(self, key: str) -> bool:
        """Return whether a number is short, or small enough to be a case's place in the suite."""
        if not key.isdecimal() or len(key) > _LONGEST_WORD:
            return False
        return len(key) < LONG_NUMBER or int(key) <= self._size

    def _has(self, key: str) -> bool:
        at = bisect_left(self._hashes, wanted := hash(key))
        return at < len(self._hashes) and self._hashes[at] == wanted

    def _values(self) -> Iterator[tuple[str, set[str]]]:
        """Yield each type with its real values, and `known` ones, a batch of cases at a time."""
        by_type: dict[str, set[str]] = defaultdict(set)
        for number, case in enumerate(self._read(), 1):
            self._size = number
            if case.surface:
                self.surfaces.add(case.surface)
            if not case.synthetic:
                text = case.text
                for each in case.identifiers:
                    value = each.value if each.start == UNPLACED else text[each.start : each.end]
                    by_type[each.type].add(value or "")
                for name, value in case.known.items():
                    by_type[name].add(value)
            if number % _BATCH == 0:
                yield from by_type.items()
                by_type.clear()
        yield from by_type.items()

    @cached_property
    def _dates(self) -> set[Reading]:
        """Return each reading of each date. It takes a pass of its own, which few names need."""
        return {
            reading
            for _, values in self._values()
            for value in values
            for date in find_dates(keys_in(value))
            for reading in date.readings
        }


def _telling_keys(type_name: str, values: set[str]) -> set[str]:
    """Return one type's squashed values, their long numbers and their uncommon words."""
    kind = canonical_type(type_name)
    plain = [each for each in values if each.isascii() and not may_have_escapes(each)]
    whole, text = set(squash_each(plain)), " ".join(plain)
    words = {*_LETTERS.findall(text.lower()), *_LONG_DIGITS.findall(text)}
    for value in values.difference(plain):
        whole |= spellings(value)
        for word in find_words(unescape(value)):
            words.update(*map(spellings, [word[0], *_parts(word[0])]))
    if kind in (*_DATES, "AGE"):  # a month or a year alone singles nobody out
        words.clear()
    # Two letters can be a family name. In any other type they are a prefix or a state.
    shortest = 2 if kind == "NAME" else 4
    keys = {key for key in whole | words if len(key) >= shortest or is_distinctive(key)}
    surnames = (keys & _ordinary_words()) - HONORIFICS - FUNCTION_WORDS if kind == "NAME" else ()
    return (keys - _ordinary_words()).union(_AS_NAME + each for each in surnames)


def _parts(word: str) -> list[str]:
    return PART.findall(word if word.isascii() else _without_marks(word))


def _without_marks(word: str) -> str:
    """Drop the accents at which `PART` would cut a word, and keep its capitals."""
    return "".join(filter(str.isalnum, word))


def _joined(parts: list[str]) -> Iterator[str]:
    """Yield each run of neighbouring parts, as one word."""
    for start in range(len(parts)):
        yield from accumulate(parts[start : start + _MOST_PARTS])


def _pieces(part: str) -> Iterator[str]:
    """Yield what may be a word inside several that are written as one, as in `quillnotes`."""
    if not part.isalpha() or part in _ordinary_words():
        return
    shortest, anywhere = (_SHORTEST_NAME, _GLUED) if part.isascii() else (2, 2)
    for start in range(len(part)):
        for end in range(start + shortest, min(start + _LONGEST_WORD, len(part)) + 1):
            if end - start >= anywhere or (_is_filler(part[:start]) and _is_filler(part[end:])):
                yield part[start:end]


def _is_filler(letters: str) -> bool:
    return len(letters) <= 1 or letters in _ordinary_words()


@cache
def _ordinary_words() -> frozenset[str]:
    types = bundled_table("taxonomy")["types"]
    names = chain(types, *types.values())
    lists = [*bundled_table("ordinary_words").values(), WORD_LISTS["web_words"], *names]
    return folded_set(" ".join(lists).replace("_", " ")) | FUNCTION_WORDS | HONORIFICS


def _packed(batches: Iterable[set[str]]) -> "array[int]":
    """Return the keys' hashes in order. A set of the keys would take ten times the room."""
    import numpy as np

    hashes = array("q")
    for keys in batches:
        hashes.extend(map(hash, keys))
    np.frombuffer(hashes, dtype=np.int64).sort()
    return hashes
