"""Output that has more of an identifier than chance explains, but is no spelling of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from leakbench.judging.labels import Label, ranges_spelling
from leakbench.judging.matches import runs_of
from leakbench.judging.placeholders import PLACEHOLDER_NAMES
from leakbench.judging.tokens import Token, joined, keys_of, words_of
from leakbench.model import Range
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.numbers import LONGEST_SPELLED, foreign_numbers
from leakbench.spelling.similarity import SHARED_RUN, WordIndex, shared_characters
from leakbench.spelling.words import fold, has_digit, has_unspaced, squash
from leakbench.taxonomy import mask_names

LOGIN_STEM = re.compile(r"[^\W\d_]{5,}")  # the okafor of okafor84
_NUMBER_WITH_UNIT = re.compile(r"([0-9]+)([^\W\d_]{1,8})")
_NO_UNIT = re.compile(r"[0-9]+s|[0-3]?[0-9](?:st|nd|rd|th)")  # a decade, a day or a century
_LONGEST_CODE = 200  # characters
_LONG_HASH = 32  # characters; in a long text, some share six digits with a value by chance
_MOST_PAIRS = 400  # of codes and replacements in one gap
_SHORTEST_PHONE = 7  # digits


def similar_words(labels: Sequence[Label], strays: Sequence[Token], in_place: bool) -> list[Range]:
    """Return the ranges of the identifiers' words from which unexplained words were made."""
    places: dict[str, list[Range]] = defaultdict(list)
    numbers: dict[str, list[Range]] = defaultdict(list)
    may_be_spelled = in_place and not any(has_digit(stray.text) for stray in strays)
    for label in labels:
        if label.age:
            numbers[label.age] += label.telling
        may_be_spelled |= bool(label.age) or len(label.telling) == 1
        for start, end in _reader_words(label):
            word = label.text[start:end]
            if label.is_date and not in_place:
                continue
            if not has_digit(word):
                places[word].append((start, end))
                continue
            if len(label.telling) == 1 or (in_place and not label.is_date):
                numbers[fold(word)].append((start, end))
            for stem in () if in_place else LOGIN_STEM.finditer(label.text, start, end):
                places[stem[0]].append(stem.span())
    spellings = [stray.text for stray in strays if not (stray.before_mask or stray.in_date)]
    found: list[Range] = []
    if places:
        index = WordIndex(places)
        # Min-jun and Jian Guo are one word in their own scripts.
        pairs = (a + b for a, b in pairwise(spellings) if a.istitle() and len(a + b) <= 12)
        for other in {*spellings, *pairs} if index.has_other_scripts else set(spellings):
            # A type's name is a placeholder: Person is not made from Persson.
            is_type = other.upper() in mask_names() or fold(other) in PLACEHOLDER_NAMES
            for word in () if is_type and not index.has_other_scripts else index.sources(other):
                found += places.pop(word, ())
    if numbers:
        with_units = filter(None, map(_NUMBER_WITH_UNIT.fullmatch, spellings))
        shown = {match[1] for match in with_units if not _NO_UNIT.fullmatch(match[0])}
        if may_be_spelled and min(map(len, numbers)) <= LONGEST_SPELLED:
            shown |= foreign_numbers(spellings)
        for number in shown:
            found += numbers.get(number, ())
    if in_place and numbers:
        # A whole value stays itself with zeros before it or letters around it: 094Y, age94.
        for label in labels:
            key = label.words[0].key
            if len(label.words) == 1 and len(key) > 1 and key.isdigit() and key in numbers:
                padded = re.compile(rf"[^\W\d]*0*{key}[^\W\d]*")
                found += numbers[key] * any(map(padded.fullmatch, spellings))
    return found


def _reader_words(label: Label) -> Iterator[Range]:
    """Yield the telling words. A run of an unspaced script is one, and a name's two parts too."""
    runs: list[Range] = []
    for start, end in label.telling:
        if runs and runs[-1][1] == start and has_unspaced(label.text[start]):
            runs[-1] = runs[-1][0], end
        else:
            runs.append((start, end))
    for start, end in runs:
        yield start, end
        if label.is_name and 1 < end - start <= 4 and has_unspaced(label.text[start]):
            yield from [(start, start + 1), (start + 1, end)]


def digits_in_place(labels: Sequence[Label], new: Sequence[Token]) -> list[Range]:
    """Return the ranges of numbers and codes that their replacements keep too much of."""
    strays = [word for word in words_of(new) if not word.matched and has_digit(word.key)]
    others = {*keys_of(strays), joined(strays)}
    codes = [(words, _dialling_code(label)) for label in labels for words in _codes(label)]
    found = []
    for words, prefix in codes if strays and len(codes) * len(others) <= _MOST_PAIRS else ():
        code = joined(words)
        for other in others:
            is_phone = len(other) >= _SHORTEST_PHONE + len(prefix) and other.startswith(prefix)
            skipped = len(prefix) if is_phone and code.startswith(prefix) else 0
            for start, end in shared_characters(code[skipped:], other[skipped:]):
                found += ranges_spelling(words, skipped + start, skipped + end)
    return found


def _dialling_code(label: Label) -> str:
    is_phone = label.kind in ("PHONE", "FAX") and label.telling
    return squash(label.text[label.start : label.telling[0][0]]) if is_phone else ""


def _codes(label: Label) -> list[list[Token]]:
    """Return each of a label's missing words that has a digit, and all of them as one code."""
    if label.is_date:
        return []
    words = [word for word in label.words if not word.matched and has_digit(word.key)]
    return [[word] for word in words] + [words] * (len(words) > 1)


def shared_digit_runs(labels: Sequence[Label], new: Sequence[Token]) -> list[Range]:
    """Return the ranges of numbers that the output has a long run of, however it is grouped."""
    owners: dict[str, list[tuple[Label, list[Token], int]]] = defaultdict(list)
    for label in labels:
        words = [] if label.is_date else [word for word in label.words if has_digit(word.key)]
        code = joined(words)[:_LONGEST_CODE]
        for at in range(len(code) - SHARED_RUN + 1):
            # A run of one or two digits, such as 000000, is in many numbers.
            if len(set(run := code[at : at + SHARED_RUN])) > 2:
                owners[run].append((label, words, at))
    found = []
    for words in runs_of(new, _is_no_number) if owners else ():
        number = joined(words)
        for start in range(len(number) - SHARED_RUN + 1):
            for label, own, at in owners.pop(number[start : start + SHARED_RUN], ()):
                if _is_same_phone(label, number):
                    found.append((label.start, label.end))
                else:
                    found += ranges_spelling(own, at, at + SHARED_RUN)
    return found


def _is_no_number(token: Token) -> bool:
    is_hash = len(token.key) >= _LONG_HASH and looks_random(token.text)
    return token.matched or is_hash or not has_digit(token.key)


def _is_same_phone(label: Label, number: str) -> bool:
    """Return whether a number is a phone's, whatever dialling code or trunk prefix each has."""
    national = "".join([squash(label.text[start:end]) for start, end in label.telling]).lstrip("0")
    return (
        label.kind in ("PHONE", "FAX") and len(national) >= _SHORTEST_PHONE and national in number
    )
