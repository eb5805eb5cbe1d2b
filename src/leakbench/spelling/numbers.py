"""Numbers written as words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from math import prod

from leakbench.spelling.words import WORD_LISTS, folded_set

_DIGIT_NAMES = [names.split()[0] for names in WORD_LISTS["digits"]]
_IN_ENGLISH = {
    key: _DIGIT_NAMES[digit]
    for digit, names in enumerate(WORD_LISTS["digits"])
    for key in folded_set(names)
}
_ENGLISH = folded_set(WORD_LISTS["english_numbers"])
_TIMES = {"double": 2, "triple": 3, "treble": 3}
_OTHER_LANGUAGES = ("es", "fr", "de", "it", "pt", "nl")
_SPOKEN_YEAR = re.compile(r"\b(19|20) (\d\d)$")  # nineteen eighty-seven
_HAN_NUMBER = re.compile("[一二三四五六七八九]?[十百][零一二三四五六七八九十百]{0,3}")
_HAN_TERM = re.compile("[^零十百]?[十百]|.")  # 九十四 is 九十 and 四
LONGEST_SPELLED = 4  # digits; longer numbers are read out one by one
NUMBER_WORDS = frozenset([*_IN_ENGLISH, *_ENGLISH, *_TIMES])


def spelled_numbers(keys: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the index range of each run of number words among folded words."""
    end = 0
    for start in [at for at, key in enumerate(keys) if key in NUMBER_WORDS]:
        if start < end:
            continue
        end = start
        while end < len(keys) and (
            keys[end] in NUMBER_WORDS
            or (keys[end] == "and" and keys[end - 1] in ("hundred", "thousand"))
        ):
            end += 1
        # Alone, "oh", "due" or "Otto" is more likely a word than a digit.
        if end - start > 1 or keys[start] in _ENGLISH:
            yield start, end


def as_digits(keys: Sequence[str]) -> list[str]:
    """Turn a run of number words into number groups: "double oh seven" gives "007"."""
    from text_to_num import alpha2digit

    words: list[str] = []
    times = 1
    for key in keys:
        if key in _TIMES:
            times = _TIMES[key]
        else:
            words += [_IN_ENGLISH.get(key, key)] * times
            times = 1
    spelled = _SPOKEN_YEAR.sub(r"\1\2", alpha2digit(" ".join(words), "en", threshold=0))
    return [group for group in spelled.split() if group[0].isdigit()]


def in_digits(keys: Sequence[str]) -> list[str]:
    """Return folded words with each run of number words turned into its digits."""
    converted = list(keys)
    if NUMBER_WORDS.isdisjoint(keys):
        return converted
    for start, end in reversed(list(spelled_numbers(keys))):
        converted[start:end] = as_digits(keys[start:end])
    return converted


def foreign_numbers(words: Sequence[str]) -> set[str]:
    """Return the numbers from 10 up that words spell in a language other than English."""
    from text_to_num import alpha2digit

    if not any(map(str.isalpha, words)):
        return set()
    text = " ".join([word if word.isalpha() else "," for word in words])
    in_han = {
        str(int(sum(prod(map(unicodedata.numeric, term)) for term in _HAN_TERM.findall(number))))
        for number in _HAN_NUMBER.findall(text.replace(" ", ""))
    }
    return in_han | {
        number
        for language in _OTHER_LANGUAGES
        if (converted := alpha2digit(text, language, threshold=10)) != text
        for number in converted.split()
        if len(number) > 1 and number.isdigit()
    }
