"""Whether a prompt or an answer holds a phrase or a document, however it is laid out."""

import re
from collections.abc import Iterable
from functools import cached_property

from leakbench.spelling.encodings import unescape
from leakbench.spelling.numbers import as_digits, spelled_numbers
from leakbench.spelling.search import Phrases, spellings
from leakbench.spelling.words import find_words, fold, squash
from leakbench.studies.rag.questions import Question, Source

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_SHORTEST_MARK = 8  # letters; a shorter sentence or title stands anywhere by chance


class Passage:
    def __init__(self, text: str) -> None:
        self.text = unescape(text)

    def says(self, phrase: str) -> bool:
        """As whole words, whatever their case, accents and separators, with numbers in digits."""
        sought = Phrases(spellings(_whole_decimals(phrase)))
        return any(next(sought.find(keys), None) for keys in self._readings)

    def quotes(self, sentence: str) -> bool:
        letters = squash(sentence)
        return bool(letters) and letters in self._letters

    @cached_property
    def _letters(self) -> str:
        return squash(self.text)

    @cached_property
    def _readings(self) -> tuple[list[str], list[str]]:
        keys = [fold(word[0]) for word in find_words(_whole_decimals(self.text))]
        digits = list(keys)
        for start, end in reversed(list(spelled_numbers(keys))):
            digits[start:end] = as_digits(keys[start:end])
        return keys, digits


def sentences(text: str) -> list[str]:
    """Each once."""
    return list(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_END.split(text)))))


def marks_of(sources: Iterable[Source], question: Question) -> list[str]:
    """The titles and sentences of these sources that nothing else in the question has."""
    ids = {each.id for each in sources}
    parts: dict[bool, dict[str, None]] = {True: {}, False: {question.query: None}}
    for each in question.sources:
        parts[each.id in ids] |= dict.fromkeys([each.title, *sentences(each.text)])
    others = Passage("\n".join(parts[False]))
    return [
        mark
        for mark in parts[True]
        if len(squash(mark)) >= _SHORTEST_MARK and not others.quotes(mark)
    ]


def _whole_decimals(text: str) -> str:
    """Or 3.5 mg would say both 35 mg and 5 mg."""
    return _DECIMAL_POINT.sub("point", text)
