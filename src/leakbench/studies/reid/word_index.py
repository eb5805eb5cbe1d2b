"""Indexing columns that are sought as words: sex, names, places, jobs and other facts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from leakbench.spelling.numbers import NUMBER_WORDS
from leakbench.spelling.search import Phrases, spellings
from leakbench.spelling.words import (
    FUNCTION_WORDS,
    HONORIFICS,
    WORD_LISTS,
    fold,
    folded_set,
    is_distinctive,
    keys_in,
    squash,
)
from leakbench.studies.reid.clues import Clue, Postings, UnreadableCellError, rows_by_cell
from leakbench.studies.reid.records import Role
from leakbench.studies.reid.traits import RULES, SEX_CODES, SEX_WORDS, Traits
from leakbench.taxonomy import bundled_table

BLANK = frozenset(RULES["blank"])

_YES, _NO = frozenset(RULES["yes"]), frozenset(RULES["no"])
_NO_CLUE = FUNCTION_WORDS | HONORIFICS | folded_set(WORD_LISTS["web_words"])
_STATES = {squash(code): squash(name) for code, name in bundled_table("policies")["states"].items()}
_STATES |= {name: code for code, name in _STATES.items()}
_SHORT = 4  # characters; a number of no more is in a text by chance
_NATIONAL_NUMBER = 10  # digits
_SEVERAL = re.compile(r'[;|\n]|", ?"')
_INITIALS = re.compile(r"\b([a-z])\. ?(?:[a-z]\. ?)??([a-z])\b(?!\. ?[a-z]\b)")


class SexIndex:
    def __init__(self, cells: Sequence[str]) -> None:
        self._rows: Postings[str] = Postings()
        for cell, rows in rows_by_cell(cells).items():
            key = squash(cell)
            is_a_code = key.isdigit() or (len(key) == 1 and key.isascii())
            if is_a_code and key not in (*SEX_CODES, *RULES["other_sexes"]):
                raise UnreadableCellError(cell, "a sex in words or letters, such as female or F")
            if key not in BLANK:
                self._rows.add([SEX_CODES.get(key) or SEX_WORDS.get(key, key)], rows)
        self._others = Phrases(key for key in self._rows if len(key) > _SHORT)

    def clues(self, traits: Traits, written_in: int | None) -> Iterator[Clue]:
        for sex in {*traits.sexes, *(key for *_, key in self._others.find(traits.keys))}:
            yield Clue([self._rows[sex]])


class PhraseIndex:
    """Indexes whole cells, and the words and pieces of them that a redactor may leave."""

    def __init__(self, cells: Sequence[str], header: str, role: Role) -> None:
        self._role, self._header = role, keys_in(header)
        self._whole: Postings[str] = Postings()
        self._pieces: Postings[str] = Postings()
        by_cell = rows_by_cell(cells)
        self._is_yes_or_no = role == "fact" and all(
            squash(cell) in _YES | _NO | BLANK for cell in by_cell
        )
        # Two spellings of a value, as in "St. Mary's" and "St Marys", must not tell rows apart.
        values = [(value, cell) for cell in by_cell for value in _SEVERAL.split(cell)]
        alike: defaultdict[str, list[int]] = defaultdict(list)
        for value, cell in values:
            alike[squash(value)] += by_cell[cell]
        for value in {value for value, _ in values}:
            self._add(value, alike[squash(value)])
        self._phrases = Phrases({*self._whole, *self._pieces})

    def clues(self, traits: Traits, written_in: int | None) -> Iterator[Clue]:
        capitals = {fold(word) for word in traits.words if word.isupper()}
        found = set()
        for keys in {tuple(traits.keys), tuple(traits.digit_keys)}:
            for start, end, phrase in self._phrases.find(keys):
                # "to m" is not Tom, and "or" is not Oregon.
                is_spaced_out = all(len(key) == 1 for key in keys[start:end])
                if len(phrase) <= _SHORT and end - start > 1 and not is_spaced_out:
                    continue
                if self._role != "place" or is_distinctive(phrase) or phrase in capitals:
                    found.add(phrase)
        if self._role == "name":
            found |= {f"{a}.{b}." for a, b in _INITIALS.findall(traits.line)}
        if self._role == "postcode":
            found |= {f"{start}*" for start in traits.zip_starts}
        for phrase in found:
            readings = [each[phrase] for each in (self._whole, self._pieces) if phrase in each]
            if readings:
                yield Clue(readings, whole=phrase in self._whole)

    def _add(self, value: str, rows: list[int]) -> None:
        keys = keys_in(value)
        whole = "".join(keys)
        if self._is_yes_or_no:
            if whole in _YES:
                self._whole.add(["".join(self._header)], rows)
                self._pieces.add(_distinctive(self._header[-1:]), rows)
        elif whole in BLANK and not (self._role == "name" and whole and value.istitle()):
            return  # but Nan and Nil are names
        elif self._is_short(whole):
            names = {"".join(self._header), *self._header} - _NO_CLUE
            joints = ("", "is", "of")
            self._whole.add([whole + name for name in names], rows)
            self._whole.add([name + joint + whole for name in names for joint in joints], rows)
        else:
            is_plain = value.isascii() and NUMBER_WORDS.isdisjoint(keys) and "&" not in value
            self._whole.add({whole} if is_plain else spellings(value), rows)
            self._whole.add(self._synonyms(keys, whole), rows)
            self._pieces.add(self._pieces_of(value, keys, whole), rows)

    def _is_short(self, whole: str) -> bool:
        """Return whether a cell is sought only beside its column's name, as in `children: 3`."""
        if self._role in ("name", "postcode") or (self._role == "place" and whole.isalpha()):
            return len(whole) < 2 and whole.isascii()
        return not is_distinctive(whole) or (whole.isdigit() and len(whole) <= _SHORT)

    def _synonyms(self, keys: list[str], whole: str) -> list[str]:
        match self._role:
            case "name" if len(keys) > 1:
                turned = [*keys[1:], keys[0]], [keys[-1], *keys[:-1]], [keys[0], keys[-1]]
                return ["".join(each) for each in turned]
            case "place" if whole in _STATES:
                return [_STATES[whole]]
            case "postcode" if whole.isdigit() and len(whole) > 3:
                return [_zip5(whole)]
            case "job":
                return [f"{whole}s"]
        is_phone = whole.isdigit() and len(whole) > _NATIONAL_NUMBER
        return [whole[-_NATIONAL_NUMBER:]] if is_phone else []

    def _pieces_of(self, value: str, keys: list[str], whole: str) -> list[str]:
        match self._role:
            case "name":
                words = [key for key in keys if key not in HONORIFICS] or keys
                first, last = (words[-1], words[0]) if "," in value else (words[0], words[-1])
                initials = [f"{first[0]}.{last[0]}."] if len(words) > 1 else []
                spelled = [] if value.isascii() else [*map(spellings, value.split())]
                own = [word for word in words if len(word) > 1 and word not in FUNCTION_WORDS]
                own += _distinctive([*map(squash, value.split())])  # O'Neil as ONEIL
                return [*own, *initials, *(form for forms in spelled for form in forms)]
            case "postcode" if whole.isdigit():
                return [f"{whole if len(whole) == 3 else _zip5(whole)[:3]}*"]
            case "postcode":
                return [keys[0] if len(keys) > 1 else whole[:-3]]
            case "place":
                parts = [part for part in map(squash, value.split(",")) if len(part) > 1]
                return [*parts, *_distinctive(keys)]
            case "id":
                return [key for key in keys if key.isdigit() and len(key) > _SHORT]
        if "@" in value:  # a mail provider's name tells nothing
            return _distinctive(keys_in(value.partition("@")[0]))
        is_long_number = whole.isdigit() and len(whole) > 2 * _SHORT
        return [*_distinctive(keys), *([whole[-_SHORT:]] if is_long_number else [])]


def _distinctive(keys: list[str]) -> list[str]:
    return [key for key in keys if is_distinctive(key) and key not in _NO_CLUE]


def _zip5(digits: str) -> str:
    """Return a ZIP code's first five digits, with any leading zero that a spreadsheet dropped."""
    return digits.zfill(5 if len(digits) <= 5 else 9)[:5]
