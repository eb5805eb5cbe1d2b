"""Describing how a value is written, in phrases that hold none of its letters or digits."""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from leakbench.spelling.dates import day_or_month
from leakbench.spelling.words import fold
from leakbench.taxonomy import bundled_table

FORMAT = "written like "

_WORDS = bundled_table("causes")
_LONGEST_FORMAT, _MOST_PIECES = 40, 3
_MASK = str.maketrans(
    string.ascii_uppercase + string.ascii_lowercase + string.digits + "\u2019",
    "X" * 26 + "x" * 26 + "0" * 10 + "'",
)
_ZEROS = str.maketrans(string.digits, "0" * 10)
_WORD = re.compile(r"[^\W_]+")
_PIECE = re.compile(r"\d+|[^\W\d_]+")
_SEPARATORS = {*_WORDS["marks"], *")@#$"} - {"\n"}
_DATE_WORDS = {"st": "th", "nd": "th", "rd": "th", "th": "th", "of": "of", "de": "de", "t": "T"}


def value_traits(type_name: str, value: str) -> tuple[str, ...]:
    """Return the traits of a value of this canonical type, with its format first."""
    if type_name in ("DATE", "DOB"):
        return _date_traits(value.translate(_ZEROS))
    return _traits(value.translate(_MASK), type_name in _WORDS["wordy_types"])


@lru_cache(maxsize=8192)
def _traits(masked: str, is_wordy: bool) -> tuple[str, ...]:
    example = _WORD.sub(lambda word: _word_example(word[0], is_wordy), masked)
    return *_format(example), *_characters(masked)


@lru_cache(maxsize=8192)
def _date_traits(value: str) -> tuple[str, ...]:
    pieces = _PIECE.findall(value)
    months = [each for each in pieces if each.isalpha() and day_or_month(fold(each))]
    small = iter(["4", "21"] if months else ["03", "04", "21"])

    def example(piece: re.Match[str]) -> str:
        if piece[0] in months:
            return "March"
        if piece[0].isalpha():
            return _DATE_WORDS.get(piece[0].lower(), "xxxx")
        if len(piece[0]) <= 2:
            return next(small, "00")
        return {4: "2021", 8: "20210304"}.get(len(piece[0]), "0" * len(piece[0]))

    more = {
        "with a month's name": months,
        "with a short month's name": any(len(each) == 3 for each in months),
        "with a one-digit day or month": any(e.isdigit() and len(e) == 1 for e in pieces),
    }
    return *_format(_PIECE.sub(example, value)), *filter(more.get, more), *_characters(value)


def _word_example(word: str, is_wordy: bool) -> str:
    """Return a word's shape, which keeps the length of a number but not that of a name."""
    pieces = _PIECE.findall(word)
    if len(pieces) > _MOST_PIECES:
        return "X0X0X0"
    letters, digits = ("Xxxx", "00") if is_wordy else ("XX", "")
    return "".join(
        digits or "0" * len(each) if each.isdigit() else letters if each[1:] else "X"
        for each in pieces
    )


def _format(example: str) -> list[str]:
    """Return the format as a trait, unless it is too long or too odd for values to share."""
    is_plain = all(each.isascii() and (each.isalnum() or each in _SEPARATORS) for each in example)
    is_format = is_plain and len(example) <= _LONGEST_FORMAT and _WORD.search(example)
    return [FORMAT + example] if is_format else []


def _characters(value: str) -> Iterator[str]:
    yield from (phrase for mark, phrase in _WORDS["marks"].items() if mark in value)
    if value.isalnum() and not value.isalpha():
        yield "with no separators"
    if value.islower():
        yield "in lower case"
    elif value.isupper():
        yield "in capitals"
    if any(map(str.isalpha, value)):
        yield "with letters"
    yield from sorted({_script(each) for each in value if not each.isascii()})


def _script(character: str) -> str:
    script = unicodedata.name(character, "other").split()[0]
    if unicodedata.category(character) == "Cf":
        return "with invisible characters"
    if script in ("LATIN", "COMBINING"):
        return "with accented letters"
    if unicodedata.category(character)[0] in "LMN":
        return f"in {script if script == 'CJK' else script.title()} script"
    return "with unusual spaces or punctuation"
