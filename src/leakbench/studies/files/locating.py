"""Finds whole values in a file's passages, through any separators, escapes or errors of OCR."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz import fuzz

from leakbench.spelling.encodings import reveal
from leakbench.spelling.search import spellings
from leakbench.spelling.words import folded_words, squash
from leakbench.studies.files.content import Passage
from leakbench.suites.labels import find_values

_UNMISTAKABLE = 8  # letters and digits; a shorter value must stand as whole words
_UNMISTAKABLE_IN_OCR = 6  # which loses spaces
_LIKENESS = 86  # of 100: about one letter in eight may be misread
_OCR_SCRIPTS = "LATIN", "CJK", "HIRAGANA", "KATAKANA"
_LOOK_ALIKES = str.maketrans("oilsbzg", "0115829")


class Occurrence(NamedTuple):
    """A range of a passage's text, and the index of the value that it spells."""

    start: int
    end: int
    value: int


class Located(NamedTuple):
    """A passage, its text with escapes undone, and the values in that."""

    passage: Passage
    text: str
    occurrences: list[Occurrence]


def locate(passage: Passage, values: Sequence[str]) -> Located:
    text = reveal(passage.text, "")
    if text != passage.text and squash(passage.text) not in squash(text):
        text = f"{passage.text}\n{text}"
    letters = _Letters(text, by_line=passage.is_raw)
    shortest = _UNMISTAKABLE_IN_OCR if passage.is_ocr else _UNMISTAKABLE
    short = [value for value in values if len(squash(value)) < shortest]
    short = [value for value in short if not passage.is_raw or _stands_out(value, text)]
    as_words = find_values(text, short) if short else {}
    found = []
    for at, value in enumerate(values):
        found += [Occurrence(start, end, at) for start, end in as_words.get(value, ())]
        for form in spellings(value) if len(squash(value)) >= shortest else ():
            found += [Occurrence(*letters.range_of(*each), at) for each in letters.find(form)]
    if passage.is_ocr:
        found += _misread(letters, values, found)
    return Located(passage, text, sorted(set(found)))


def is_legible(value: str) -> bool:
    """Return whether OCR reads the script that a value is written in."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", value))
    return all(unicodedata.name(each, "").startswith(_OCR_SCRIPTS) for each in letters)


def _stands_out(value: str, raw_text: str) -> bool:
    """Return whether a short value can be told from the numbers and codes that fill raw text."""
    if re.search(r"[^\W\d]{4}|\d{6}|[^\0-~]", value):
        return True
    return bool(re.search(r"[A-Z][a-z]|\d{5}", value)) and f"\n{value}\n" in f"\n{raw_text}\n"


def _misread(
    letters: "_Letters", values: Sequence[str], exact: list[Occurrence]
) -> list[Occurrence]:
    """Find the values that OCR read nearly right. Of two that fit one spot, the closer has it."""
    seen, near = letters.joined.translate(_LOOK_ALIKES), []
    for at, value in enumerate(values):
        form, rest = squash(value).translate(_LOOK_ALIKES), seen
        while len(form) >= _UNMISTAKABLE_IN_OCR and (
            hit := fuzz.partial_ratio_alignment(
                form, rest.center(len(rest) + 2 * len(form)), score_cutoff=_LIKENESS
            )
        ):
            start, end = (
                max(hit.dest_start - len(form), 0),
                min(hit.dest_end - len(form), len(rest)),
            )
            near.append((-hit.score, Occurrence(*letters.range_of(start, end), at)))
            rest = rest[:start] + " " * (end - start) + rest[end:]
    taken = list(exact)
    for _, each in sorted(near):
        half = (each.end - each.start) / 2
        if all(min(each.end, old.end) - max(each.start, old.start) < half for old in taken):
            taken.append(each)
    return taken[len(exact) :]


class _Letters:
    """A text's folded letters and digits, joined. With `by_line`, no match crosses a line's end."""

    def __init__(self, text: str, by_line: bool) -> None:
        keys, self._starts, self._end_of = folded_words(text)
        if by_line:
            keys = [
                "\n" + key if at and "\n" in text[self._starts[at - 1] : self._starts[at]] else key
                for at, key in enumerate(keys)
            ]
        self.joined = "".join(keys)
        self._offsets = [0, *accumulate(map(len, keys))]

    def find(self, form: str) -> Iterator[tuple[int, int]]:
        return (match.span() for match in re.finditer(re.escape(form), self.joined))

    def range_of(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of the text's words that hold a range of the joined letters."""
        first, last = (bisect_right(self._offsets, at) - 1 for at in (start, end - 1))
        return self._starts[first], self._end_of(last)
