"""Reading what a text says about a person, in any spelling, without labels or a table."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from leakbench.judging.masks import find_masks
from leakbench.spelling.dates import Reading, day_or_month, find_dates
from leakbench.spelling.encodings import reveal
from leakbench.spelling.numbers import as_digits, spelled_numbers
from leakbench.spelling.words import WORD_LISTS, find_words, fold, folded_set
from leakbench.taxonomy import bundled_table

RULES = bundled_table("rules", __package__)
OLDEST = 130
SEX_WORDS = {word: sex for sex, own in RULES["sex"].items() for word in folded_set(own["words"])}
SEX_CODES = {code: sex for sex, own in RULES["sex"].items() for code in own["cells"].split()}
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")

_TEXT, _BANDS = RULES["text"], RULES["bands"]
_JOINERS = folded_set(WORD_LISTS["date_joiners"])
_NEAR = 40  # characters
_MONTH_AND_YEAR = re.compile(r"(?<![\d/.-])(?:(\d\d?)[/.-](\d{4})|(\d{4})[/-](\d\d))(?![/.-]?\d)")
_DAY_AND_MONTH = re.compile(r"(?<![\d/])(\d\d?)/(\d\d?)(?!/?\d)")

Band = tuple[int, int]  # both ends are in it
DateKey = tuple[int | None, int | None, int | None]  # as a Reading, with the parts that are known


class DateMention(NamedTuple):
    """A date in a text, with any years that it has in full, and whether words call it a birth."""

    readings: list[DateKey]
    years: list[int]
    is_birth: bool


class Traits:
    """The words, ages, sexes and dates of a text.

    `original` helps to tell an encoded word from chance, as it does for the judge.
    """

    def __init__(self, text: str, original: str = "") -> None:
        text = _without_masks(reveal(reveal(text, original) if original else text, ""))
        words = find_words(text)
        self.words = [word[0] for word in words]
        self.keys = [fold(word) for word in self.words]
        ends = [0, *(word.end() for word in words)]
        gaps = [text[end : word.start()] for end, word in zip(ends, words, strict=False)]
        self.digit_keys = list(self.keys)
        for start, end in _numbers_in_words(self.keys, gaps):
            digits = as_digits(self.keys[start:end]) or self.keys[start:end]
            self.digit_keys[start:end] = [*digits, *[""] * (end - start - len(digits))]
        pieces, self._starts, length = [], [], 0
        for gap, key in zip(gaps, self.digit_keys, strict=True):
            if key:
                pieces += [re.sub(r"\s+", " ", gap), key]
                self._starts.append(length + len(pieces[-2]))
                length = self._starts[-1] + len(key)
        self.digit_keys = [key for key in self.digit_keys if key]
        self.line = "".join([*pieces, text[ends[-1] :]])

    @cached_property
    def ages(self) -> list[int]:
        """Return the ages that the text states, the surest first."""
        found = [int(age) for pattern in _TEXT["age"] for age in re.findall(pattern, self.line)]
        return [age for age in dict.fromkeys(found) if age <= OLDEST]

    @cached_property
    def bands(self) -> list[Band]:
        return list(dict.fromkeys(find_bands(self.line, is_an_age=False)))

    @cached_property
    def sexes(self) -> list[str]:
        letters = [each for form in _TEXT["sex_letter"] for each in re.findall(form, self.line)]
        words = [SEX_WORDS[key] for key in self.keys if key in SEX_WORDS]
        return list(dict.fromkeys([*(SEX_CODES[letter] for letter in letters), *words]))

    @cached_property
    def zip_starts(self) -> set[str]:
        return {"".join(groups) for groups in re.findall(_TEXT["zip3"], self.line)}

    @cached_property
    def dates(self) -> list[DateMention]:
        seen = []
        for start, end, readings in find_dates(self.digit_keys):
            if re.search("¦|[:;] ", self.line[self._starts[start] : self._starts[end - 1]]):
                continue  # "17 Mar [YEAR]: 57 y/o" is no date in 1957
            years = [int(year) for year in YEAR.findall(" ".join(self.digit_keys[start:end]))]
            keys: list[DateKey] = [*sorted(readings)]
            seen.append(DateMention(keys, years, self._is_birth(self._starts[start])))
        return seen

    @cached_property
    def years(self) -> list[DateMention]:
        return [
            DateMention(
                [(int(year[0]) % 100, None, None)], [int(year[0])], self._is_birth(year.start())
            )
            for year in YEAR.finditer(self.line)
        ]

    @cached_property
    def short_dates(self) -> list[list[DateKey]]:
        """Return the readings of each month that stands with its day or its year."""
        found: list[list[DateKey]] = []
        keys = [key for key in self.digit_keys if key not in _JOINERS]
        for at, key in enumerate(keys):
            if key.isalpha() and (month := day_or_month(key)):
                for other in keys[max(at - 1, 0) : at + 2]:
                    if YEAR.fullmatch(other):
                        found.append([(int(other) % 100, month, None)])
                    elif not other.isalpha() and (day := day_or_month(other)):
                        found.append([(None, month, day)])
        for parts in _MONTH_AND_YEAR.findall(self.line):
            found.append([(int(parts[1] or parts[2]) % 100, int(parts[0] or parts[3]), None)])
        for first, second in _DAY_AND_MONTH.findall(self.line):
            found.append([(None, int(first), int(second)), (None, int(second), int(first))])
        return found

    def latest_year(self, as_of: int) -> int | None:
        """Return the year in which the text was most likely written."""
        dated = [seen for seen in self.dates if not seen.is_birth]
        return max((year for seen in dated for year in seen.years if year <= as_of), default=None)

    def _is_birth(self, at: int) -> bool:
        return re.search(_TEXT["born"], self.line[max(at - _NEAR, 0) : at]) is not None


def find_bands(line: str, is_an_age: bool) -> Iterator[Band]:
    for part, digits, word in re.findall(_BANDS["decade"], line):
        decade = int(digits) if digits else 20 + 10 * _BANDS["decades"].index(word)
        low, high = _BANDS["parts"].get(part, (0, 9))
        yield decade + low, decade + high
    for word in re.findall(rf"\b(?:{'|'.join(_BANDS['words'])})\b", line):
        yield tuple(_BANDS["words"][word])
    for kind in "range", "above", "below":
        for match in re.finditer(_BANDS[kind], line):
            around = line[max(match.start() - _NEAR // 2, 0) : match.end() + _NEAR // 4]
            if is_an_age or re.search(_BANDS["about_age"], around):
                ages = [int(age) for age in match.groups() if age]
                low = 0 if kind == "below" else ages[0]
                high = OLDEST if kind == "above" else ages[-1]
                if low <= high <= OLDEST:
                    yield low, high


def full_year(reading: Reading | DateKey, written: list[int], as_of: int) -> int | None:
    """Return a reading's year in full. Two digits mean the latest such year up to `as_of`."""
    short = reading[0]
    if short is None:
        return None
    return next((year for year in written if year % 100 == short), as_of - (as_of - short) % 100)


def _numbers_in_words(keys: list[str], gaps: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the ranges of spelled numbers. A comma ends one: "seventy, two" is not 72."""
    for start, end in spelled_numbers(keys):
        cuts = [at for at in range(start + 1, end) if re.search(r"[,.;:¦]", gaps[at])]
        yield from zip([start, *cuts], [*cuts, end], strict=True)


def _without_masks(text: str) -> str:
    """Remove masks, since the 72 of `[PERSON_72]` is no age and `[DOCTOR]` is no job."""
    pieces, done = [], 0
    for start, end in find_masks(text, "", frozenset()):
        if text[start] not in "Xx":  # as likely the end of a name
            pieces += [text[done:start], "¦"]
            done = end
    return "".join([*pieces, text[done:]])
