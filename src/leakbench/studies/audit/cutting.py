"""Cutting a document into passages, and counting the words in each that may be leaks."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from leakbench.judging.ranges import replace_ranges
from leakbench.model import Range
from leakbench.spelling.words import has_unspaced

PASSAGE_WORDS, WORDS_BEFORE, WORDS_AFTER = 50, 8, 12

_TOKEN = re.compile(r"\S+")
_WORD_AND_SPACES = re.compile(r"(\S+)(\s*)")
_LONGEST_WORD = 30  # characters
# Where spaces do not part words, so many characters take about as long to read as a word.
_DENSE = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_WORD_SIZED = regex.compile(rf"(?:(?={_DENSE})\X){{1,2}}|(?:(?!{_DENSE})\X){{1,6}}")
_TELLING = re.compile(r"[\d@]|://")
_SENTENCE_ENDS = (".", "!", "?", "。")


class Cut(NamedTuple):
    """A passage's own range in its document, and the wider one that the reviewer is shown."""

    start: int
    end: int
    shown_start: int
    shown_end: int


def word_ranges(text: str) -> list[Range]:
    """Return the ranges between spaces, with those that are no single word cut to a word's size."""
    words, may_be_unspaced = [], has_unspaced(text)
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        if end - start > _LONGEST_WORD or (may_be_unspaced and has_unspaced(token[0])):
            words += [piece.span() for piece in _WORD_SIZED.finditer(text, start, end)]
        else:
            words.append((start, end))
    return words


def cut_passages(text: str) -> list[Cut]:
    """Cut a text into passages of equal size. Each of its words is in exactly one."""
    words = word_ranges(text)
    if not words:
        return []
    count = math.ceil(len(words) / PASSAGE_WORDS)
    return [
        Cut(
            words[first][0],
            words[after][0] if after < len(words) else words[-1][1],
            words[max(first - WORDS_BEFORE, 0)][0],
            words[min(after + WORDS_AFTER, len(words)) - 1][1],
        )
        for first, after in pairwise(len(words) * at // count for at in range(count + 1))
    ]


def count_suspects(text: str, taken: Sequence[Range], cuts: Sequence[Cut]) -> list[int]:
    """Count each passage's runs of surviving words that look like part of an identifier.

    Such a word has a digit, an @, a URL's scheme, or a capital that does not begin a sentence.
    """
    left = replace_ranges(text, taken, ("_" * (end - start) for start, end in taken))
    counts, begins_sentence = [], True
    for cut in cuts:
        count, in_run = 0, False
        for word, spaces in _WORD_AND_SPACES.findall(left, cut.start, cut.end):
            rest = word[1:] if begins_sentence else word
            has_capital = rest != rest.lower() and len(word) > 1
            is_suspect = has_capital or (not word.isalpha() and bool(_TELLING.search(word)))
            count += is_suspect and not in_run
            # Each item of a list counts, so that a roster is not taken for one long name.
            in_run = is_suspect and not word.endswith((",", ";")) and "\n" not in spaces
            begins_sentence = word.endswith(_SENTENCE_ENDS)
        counts.append(count)
    return counts
