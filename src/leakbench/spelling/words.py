"""Words, and the one form that all spellings of a word share."""

import re
import sys
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, compress, count
from operator import add

import regex
from anyascii import anyascii

from leakbench.taxonomy import bundled_table

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
# Scripts without spaces are read a character at a time. In the first group a character can be a
# word, such as a family name; in the second it is only a letter.
_IDEOGRAPHS = r"\p{Han}\p{Hangul}"
_UNSPACED_LETTERS = r"\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\p{{Alphabetic}}\p{{N}}]--[\p{{M}}{_INVISIBLE}]]"
_UNSPACED = rf"[[{_IDEOGRAPHS}{_UNSPACED_LETTERS}]&&{_LETTER}--\p{{Nd}}]"
_SPACED = rf"[{_LETTER}--{_UNSPACED}]"

WORD_PATTERN = rf"{_SPACED}(?:[{_INVISIBLE}]*[{_SPACED}\p{{M}}])*|(?={_UNSPACED})\X"
_WORD = regex.compile(WORD_PATTERN, regex.V1)
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
# Most European text has no mark, invisible character or unspaced script, and `re` reads it faster.
_NOT_LATIN, _LATIN_WORD = re.compile(r"[^\0-\xac\xae-\u024f\u2010-\u2027]"), re.compile(r"[^\W_]+")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_DIGIT = re.compile(r"\d")
_UNSPACED_CHARACTER = regex.compile(_UNSPACED, regex.V1)
_IDEOGRAPH = regex.compile(rf"[{_IDEOGRAPHS}]")
_UNSPACED_LETTER = regex.compile(rf"[[{_UNSPACED_LETTERS}]--\p{{Nd}}]", regex.V1)
# Vowel signs of Indic scripts and the voicing marks of kana are letters, not accents.
_ACCENT = regex.compile(
    rf"[[\p{{M}}&&[\p{{Inherited}}\p{{Arabic}}\p{{Hebrew}}\p{{Cyrillic}}]--[\u3099\u309a]]"
    rf"{_INVISIBLE}\u0640]",
    regex.V1,
)
# anyascii would merge different names in any other script.
_ROMANISABLE = regex.compile(r"[[\p{Latin}\p{Greek}\p{Cyrillic}\p{Common}\p{Nd}]--ー]+", regex.V1)
_MIXED_SCRIPT = regex.compile(r"(?=.*\p{Latin}).*[\p{Greek}\p{Cyrillic}]")
_KATAKANA_TO_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}
_TAIL = 100  # characters in which a last word nearly always ends
_ASCII = bytes(range(128))
_ASCII_SEPARATORS = bytes(code for code in _ASCII if not chr(code).isalnum())
_SEPARATORS = _ASCII_SEPARATORS.decode()
_SEPARATORS_BUT_NUL = _ASCII_SEPARATORS[1:]
_LOWER_CASE = bytes(range(256)).lower()
_LOWER_CASE_OR_SPACE = re.sub(rb"[^a-z0-9]", b" ", _LOWER_CASE)
_LOWER_CASE_SPACE_OR_NUL = b"\0" + _LOWER_CASE_OR_SPACE[1:]

Word = re.Match[str] | regex.Match[str]


def find_words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    end = len(text) if end is None else end
    pattern = _ASCII_WORD if text.isascii() else _word_pattern(text[start:end])
    return list(pattern.finditer(text, start, end))


def _word_pattern(text: str) -> re.Pattern[str] | regex.Pattern[str]:
    return _ASCII_WORD if text.isascii() else _WORD if _NOT_LATIN.search(text) else _LATIN_WORD


def words_in(text: str) -> list[str]:
    """Return a text's words as they are written."""
    return _word_pattern(text).findall(text)


def keys_in(text: str) -> list[str]:
    """Return a text's folded words."""
    if text.isascii():
        return text.encode().translate(_LOWER_CASE_OR_SPACE).decode().split()
    return list(map(fold, words_in(text)))


def keys_in_each(texts: Sequence[str]) -> list[list[str]]:
    """Return the folded words of many short texts."""
    return list(map(str.split, spaced_each(texts)))


def spaced_each(texts: Sequence[str]) -> list[str]:
    """Return many short texts as folded words between spaces, in one pass over those in ASCII."""
    joined = "\0".join(texts)
    folded = joined.encode("ascii", "ignore").translate(_LOWER_CASE_SPACE_OR_NUL).decode()
    if len(spaced := folded.split("\0")) != len(texts):
        return [" ".join(keys_in(text)) for text in texts]
    for at, text in () if joined.isascii() else enumerate(texts):
        if not text.isascii():
            spaced[at] = " ".join(keys_in(text))
    return spaced


def folded_words(text: str) -> tuple[list[str], list[int], Callable[[int], int]]:
    """Return a text's folded words, where they start, and a function that gives where one ends."""
    if not text.isascii():
        words = find_words(text)
        keys = [fold(word[0]) for word in words]
        return keys, [word.start() for word in words], lambda at: words[at].end()
    pieces = text.encode().translate(_LOWER_CASE_OR_SPACE).decode().split(" ")
    offsets = map(add, accumulate(map(len, pieces), initial=0), count())
    keys, starts = list(filter(None, pieces)), list(compress(offsets, pieces))
    return keys, starts, lambda at: starts[at] + len(keys[at])


def trim_to_words(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Trim a range to its first and last words, without reading all of a long one."""
    if end - start < _TAIL and (piece := text[start:end]).isascii():
        if piece[:1].isalnum() and piece[-1].isalnum():
            return start, end
        rest = piece.lstrip(_SEPARATORS)
        first = start + len(piece) - len(rest)
        return (first, first + len(rest.rstrip(_SEPARATORS))) if rest else None
    word = (_ASCII_WORD if text.isascii() else _WORD).search(text, start, end)
    if word is None:
        return None
    last = find_words(text, max(word.start(), end - _TAIL), end) or find_words(text, start, end)
    return word.start(), last[-1].end()


def fold(word: str) -> str:
    """Return a word without case, accents, Unicode form, digit script or invisible characters."""
    return word.lower() if word.isascii() else _fold_unicode(word)


@lru_cache(maxsize=65536)
def _fold_unicode(word: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", word))
    if _MIXED_SCRIPT.match(bare):
        import disarm

        bare = disarm.normalize_confusables(bare)
    bare = unicodedata.normalize("NFC", bare.casefold()).translate(_KATAKANA_TO_HIRAGANA)
    folded = _ROMANISABLE.sub(lambda run: _ascii_letters(anyascii(run[0])).lower(), bare)
    return folded or bare


def _ascii_letters(text: str) -> str:
    return text.encode().translate(None, _ASCII_SEPARATORS).decode()


def squash(text: str) -> str:
    """Return the folded letters and digits of a text, without anything between them."""
    if text.isascii():
        return text.encode().translate(_LOWER_CASE, _ASCII_SEPARATORS).decode()
    return "".join(keys_in(text))


def squash_each(texts: Sequence[str]) -> list[str]:
    """Squash many short texts, in one pass over those that are ASCII."""
    joined = "\0".join(texts)
    keys = joined.encode("ascii", "ignore").translate(_LOWER_CASE, _SEPARATORS_BUT_NUL).decode()
    if len(squashed := keys.split("\0")) != len(texts):
        return list(map(squash, texts))
    if joined.isascii():
        return squashed
    return [
        key if text.isascii() else squash(text) for key, text in zip(squashed, texts, strict=True)
    ]


def has_letters(text: str, start: int = 0, end: int = sys.maxsize) -> bool:
    """Return whether a range has a letter or a digit."""
    return _LETTER_OR_DIGIT.search(text, start, end) is not None


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def count_letters(text: str) -> int:
    """Return how many letters and digits a text has."""
    in_ascii = len(text.encode("ascii", "ignore").translate(None, _ASCII_SEPARATORS))
    return in_ascii if text.isascii() else in_ascii + sum(map(str.isalnum, _without_ascii(text)))


def is_unspaced_letter(word: str) -> bool:
    """Return whether this is one letter of a script such as Thai, which has no spaces."""
    return not word.isascii() and _UNSPACED_LETTER.match(word) is not None


def has_unspaced(text: str) -> bool:
    """Return whether a text has a script that is read one character at a time."""
    return not text.isascii() and _UNSPACED_CHARACTER.search(_without_ascii(text)) is not None


def _without_ascii(text: str) -> str:
    others = text.encode("utf-8", "surrogatepass").translate(None, _ASCII)
    return others.decode("utf-8", "surrogatepass")


def is_distinctive(key: str) -> bool:
    """Return whether a folded word is too long for chance: three letters or four digits."""
    if len(key) >= 4 or (len(key) < 3 and key.isascii()):
        return len(key) >= 4
    return len(key) - sum(map(str.isdigit, key)) + len(_IDEOGRAPH.findall(key)) >= 3


def folded_set(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


WORD_LISTS = bundled_table("words")
HONORIFICS = folded_set(WORD_LISTS["honorifics"])
FUNCTION_WORDS = folded_set(WORD_LISTS["function_words"])
