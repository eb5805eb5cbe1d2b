"""What the words in a date's place keep of it, in whatever format."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from leakbench.judging.labels import Label, ranges_spelling
from leakbench.judging.tokens import Token, keys_of
from leakbench.model import Range
from leakbench.spelling.dates import (
    FULL_YEAR,
    UNKNOWN,
    Reading,
    date_parts,
    day_or_month,
    find_dates,
    find_short_dates,
)


class _Part(NamedTuple):
    """A run of a word of a date, from `start` in the word's key."""

    key: str
    word: Token
    start: int


def match_date_words(strays: list[Token], labels: Sequence[Label]) -> None:
    """Match "July" with 07, "3rd" with 03 and 1924 with 24.

    In another whole date, an equal day or month is chance.
    """
    for stray, following in pairwise([*strays, None]) if labels else ():
        assert stray
        is_century = following is not None and following.key in ("century", "centuries")
        number = None if stray.in_date or is_century else day_or_month(stray.key)
        for label in labels:
            years = {f"{year:02}" for date in label.dates for year, _, _ in date.readings}
            for word in label.words:
                is_year = word.key in years and stray.key in (f"19{word.key}", f"20{word.key}")
                if not word.matched and (is_year or (number and day_or_month(word.key) == number)):
                    word.matched = stray.matched = True
                    break


def kept_date_parts(new: list[Token], labels: Sequence[Label]) -> list[Range]:
    """Return the ranges of the year, month and day that another date keeps of these."""
    if not labels:
        return []
    keys = [part for word in new for part in date_parts(word.key)]
    if dates := find_dates(keys_of(new)):
        dates = [e for e in dates if not all(word.matched for word in new[e.start : e.end])]
    elif len(keys) > len(new):  # 197907, 202003XX
        dates = list(find_short_dates(keys))
    readings = {reading for date in dates for reading in date.readings}
    years = (word.key for word in new if not (word.matched or word.in_date))
    readings |= {(int(key[2:]), UNKNOWN, UNKNOWN) for key in filter(FULL_YEAR.fullmatch, years)}
    found = []
    for label, date in ((e, date) for e in labels for date in e.dates if readings):
        parts = list(_parts(label.words[date.start : date.end]))
        for old, other in product(date.readings, readings):
            for key, word, start in _kept(parts, old, other, keys):
                found += ranges_spelling([word], start, start + len(key))
    return found


def _parts(words: list[Token]) -> Iterator[_Part]:
    for word in words:
        start = 0
        for key in date_parts(word.key):
            yield _Part(key, word, start)
            start += len(key)


def _kept(parts: list[_Part], old: Reading, new: Reading, new_keys: list[str]) -> list[_Part]:
    """Return a year that is kept, and a month that is kept with its year or its day."""
    year, month, day = old
    years = [part for part in parts if len(part.key) in (2, 4) and part.key[-2:] == f"{year:02}"]
    written = max(reversed(years), key=lambda part: len(part.key), default=None)
    if written is None:  # a Unix time, or a date in words
        return []
    ending = written.key[-2:]
    centuries = {key for key in [written.key, *new_keys] if len(key) == 4 and key[2:] == ending}
    has_year = year == new[0] and len(centuries) < 2
    kept = [written] * has_year
    for number in [month, day] if old[1:] == new[1:] else [month] * (has_year and month == new[1]):
        fitting = [
            e for e in parts if e not in (written, *kept) and day_or_month(e.key, True) == number
        ]
        kept += sorted(fitting, key=lambda part: not part.word.matched)[:1]
    return kept
