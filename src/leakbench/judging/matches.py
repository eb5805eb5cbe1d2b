"""Finding the words of an output that spell a label, or some of its words."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from leakbench.judging.labels import LONGEST_VALUE, Label
from leakbench.judging.tokens import Token, joined, keys_of
from leakbench.spelling.dates import (
    UNKNOWN,
    Reading,
    day_or_month,
    find_dates,
    find_short_dates,
    number_as_dates,
)
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.search import Phrases
from leakbench.spelling.words import fold

SUBWORD = re.compile(r"[A-Z]?[^\W\dA-Z]+|[A-Z]+(?![a-z])|\d+")
_MIN_SUBWORD = 4  # shorter ones turn up in hashes; one that stands out may have one less
_MIN_EMBEDDED = 6
_SHORT_DATE = 4  # words: "the 4th of March"


class Excerpt(Struct, gc=False):
    """Some or all of a label's words."""

    label: Label
    words: list[Token]
    is_whole: bool = False
    is_date: bool = False


class Match(Struct, gc=False):
    """Output words that spell excerpts."""

    seen: list[Token]
    excerpts: list[Excerpt]
    in_other_date: bool = False

    @property
    def kind(self) -> Hashable:
        """Return a key for equal matches, so that a value seen a thousand times is judged once."""
        return id(self.excerpts), self.seen[0].text, len(self.seen), self.in_other_date


class Index:
    """Every spelling of some labels, whole and by the word."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.excerpts: dict[str, list[Excerpt]] = defaultdict(list)
        self.dates: dict[Reading, list[Excerpt]] = defaultdict(list)
        self._short_dates: dict[Reading, list[Excerpt]] = defaultdict(list)
        self._has_dates = False
        for label in labels:
            self._has_dates |= label.is_date
            for forms in label.forms:
                excerpt = Excerpt(label, forms.words, forms.is_whole)
                for form in forms.spellings:
                    self.excerpts[form].append(excerpt)
            for date in label.dates:
                excerpt = Excerpt(label, label.words[date.start : date.end], is_date=True)
                for reading in date.readings:
                    self.dates[reading].append(excerpt)
            if label.is_date or label.type is None or label.is_name:
                self._add_short_dates(label)

    def _add_short_dates(self, label: Label) -> None:
        """Index a date such as "May 2020", or else the day and month of each full date."""
        if len(label.words) <= _SHORT_DATE and not label.dates:
            for date in find_short_dates(keys_of(label.words)):
                words = label.words[date.start : date.end]
                excerpt = Excerpt(label, words, is_whole=len(words) >= len(label.telling_parts))
                for reading in date.readings:
                    self._short_dates[reading].append(excerpt)
        for date in label.dates if label.type else ():
            words = [word for word in label.words[date.start : date.end] if day_or_month(word.key)]
            for _, month, day in date.readings if len(words) > 1 else ():
                self._short_dates[UNKNOWN, month, day].append(Excerpt(label, words[:2]))

    def matches(self, runs: Iterable[list[Token]]) -> Iterator[Match]:
        phrases = Phrases(self.excerpts)
        within: dict[str, list[str]] = {}
        for run in runs:
            keys = keys_of(run)
            in_dates: set[int] = set()
            for date in find_dates(keys) if self._has_dates else ():
                in_dates.update(range(date.start, date.end))
                for reading in date.readings & self.dates.keys():
                    yield Match(run[date.start : date.end], self.dates[reading])
            for date in find_short_dates(keys) if self._short_dates else ():
                seen = run[date.start : date.end]
                for reading in date.readings & self._short_dates.keys() if _is_date(seen) else ():
                    yield Match(seen, self._short_dates[reading], date.start in in_dates)
            for start, end, phrase in phrases.find(keys):
                yield Match(run[start:end], self.excerpts[phrase], start in in_dates)
            for word in run:
                if not word.matched and len(word.key) >= _MIN_SUBWORD:
                    if word.text not in within:
                        within[word.text] = list(self._within(word, phrases))
                    for phrase in within[word.text]:
                        yield Match([word], self.excerpts[phrase])
                    if self.dates:
                        for reading in number_as_dates(word.key) & self.dates.keys():
                            yield Match([word], self.dates[reading])

    def _within(self, word: Token, phrases: Phrases) -> Iterator[str]:
        """Yield values that run together with other text: `patientVale`, `ref0007731902`."""
        is_one_word = word.text.isascii() and word.text.isalpha() and word.text[1:].islower()
        for subword in () if is_one_word or looks_random(word.text) else SUBWORD.findall(word.text):
            key = fold(subword)
            stands_out = subword.istitle() or word.key.rstrip("0123456789") == key  # awu3
            for each in self.excerpts.keys() & {key, key.lstrip("0")} - {word.key}:
                if len(each) + stands_out >= _MIN_SUBWORD:
                    yield each
        key = word.key
        for at in range(len(key) - _MIN_EMBEDDED + 1):
            if key[at : at + _MIN_EMBEDDED] in self._openings:
                for _, phrase in phrases.find_from(key[at : at + LONGEST_VALUE], 0):
                    # One word inside another is chance: William, Williams.
                    is_word = phrase.isalpha() and len(self.excerpts[phrase][0].words) == 1
                    if not is_word and _MIN_EMBEDDED <= len(phrase) < len(key):
                        yield phrase

    @cached_property
    def _openings(self) -> set[str]:
        return {phrase[:_MIN_EMBEDDED] for phrase in self.excerpts}


def _is_date(seen: list[Token]) -> bool:
    """Return whether a short date is written as one: 3/14 is, and 3.14 is not."""
    sizes = [len(word.key) for word in seen if word.key.isdigit()]
    return len(sizes) < 2 or min(sizes) > 1 or max(sizes) > 2 or seen[0].before_slash


def runs_of(tokens: Iterable[Token], is_break: Callable[[Token], bool]) -> list[list[Token]]:
    """Return stretches of words with no mask or other break among them."""
    content = [token for token in tokens if token.is_word or token.is_mask]
    groups = groupby(content, lambda token: token.is_mask or is_break(token))
    return [list(run) for is_cut, run in groups if not is_cut]


def is_regrouped(excerpt: Excerpt, match: Match) -> bool:
    """Return whether a few digits agree only once they are grouped another way, which is chance."""
    key = joined(excerpt.words)
    if excerpt.is_whole or excerpt.is_date or len(key) >= _MIN_EMBEDDED or not key.isdigit():
        return False
    was_in_words = match.seen[0].start == match.seen[0].end
    one_by_one = len(match.seen) == len(key) > 2
    return len(match.seen) != len(excerpt.words) and not was_in_words and not one_by_one


def mark(words: Iterable[Token]) -> None:
    for word in words:
        word.matched = True
