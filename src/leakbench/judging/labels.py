"""A case's labels, tied to the tokens of its text."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from msgspec import Struct

from leakbench.judging.ranges import overlap
from leakbench.judging.residue import may_be_name, telling_words
from leakbench.judging.tokens import Token, joined, keys_of, words_of
from leakbench.model import Case, Range
from leakbench.spelling.dates import DateMatch, find_dates, find_epochs
from leakbench.spelling.ip_addresses import ip_notations
from leakbench.spelling.mojibake import misread_forms
from leakbench.spelling.numbers import NUMBER_WORDS, in_digits
from leakbench.spelling.search import spellings
from leakbench.spelling.words import fold, is_unspaced_letter, squash
from leakbench.taxonomy import canonical_type, is_known_type

LONGEST_VALUE = 100  # words; anything longer is sought only by the word
_LONGEST_NAME = 5  # words; anything longer is not tried in other orders


class Forms(Struct, gc=False):
    """The squashed spellings of some or all of a label's words."""

    words: list[Token]
    is_whole: bool
    spellings: set[str]


@dataclass(eq=False)
class Label:
    """An identifier, or with no `type` a keep label.

    `placed` says that the output shows what became of the spot where the label stood.
    """

    text: str = field(repr=False)
    start: int
    end: int
    type: str | None
    words: list[Token]
    placed: bool = False

    @property
    def is_whole(self) -> bool:
        return all(word.matched for word in self.words)

    @property
    def is_name(self) -> bool:
        return self.type is not None and may_be_name(self.type)

    @property
    def kind(self) -> str:
        return canonical_type(self.type or "")

    @property
    def is_date(self) -> bool:
        return self.kind in ("DATE", "DOB") or bool(self.dates)

    @cached_property
    def dates(self) -> list[DateMatch]:
        if not may_be_date(self.type or ""):
            return []
        keys = keys_of(self.words)
        if len(keys) == 1 and len(keys[0]) > 8 and self.kind in ("DATE", "DOB"):
            return list(find_dates(keys)) or list(find_epochs(keys))
        spoken = () if NUMBER_WORDS.isdisjoint(keys) else find_dates(in_digits(keys))
        return list(find_dates(keys)) or [DateMatch(0, len(keys), each.readings) for each in spoken]

    @cached_property
    def parts(self) -> list[list[Token]]:
        """Return the words as a reader sees them: in Thai or kana, the letters between spaces."""
        if self.text.isascii():
            return [[word] for word in self.words]
        parts: list[list[Token]] = []
        for word in self.words:
            last = parts[-1][-1] if parts else None
            joined = last is not None and last.end == word.start and is_unspaced_letter(last.text)
            if joined and is_unspaced_letter(word.text):
                parts[-1].append(word)
            else:
                parts.append([word])
        return parts

    @cached_property
    def telling(self) -> list[Range]:
        return telling_words(self.text, self.start, self.end, self.type or "")

    @cached_property
    def telling_parts(self) -> list[list[Token]]:
        if self.type is None or self.telling == [(word.start, word.end) for word in self.words]:
            return self.parts
        parts = (
            [word for word in part if overlap([(word.start, word.end)], self.telling)]
            for part in self.parts
        )
        return list(filter(None, parts)) or self.parts

    @cached_property
    def forms(self) -> list[Forms]:
        """Return its spellings: whole, and for an identifier by the word and by pairs of words."""
        parts = self.telling_parts
        keys = list(map(joined, parts))
        value = self.spelling_of(self.words)
        whole = spellings(value)
        if not value.isascii():
            whole.update(key for form in misread_forms(value) if len(key := squash(form)) > 2)
        if self.kind == "IP_ADDRESS":
            whole |= ip_notations(value)
        reordered = {"".join(keys)}
        if self.is_name and len(parts) <= _LONGEST_NAME:
            reordered.update("".join(keys[at:] + keys[:at]) for at in range(len(keys)))
        telling = [word for part in parts for word in part]
        if len(telling) == len(self.words):
            forms = [Forms(self.words, True, whole | reordered)]
        else:
            reordered |= spellings(self.spelling_of(telling))
            forms = [Forms(self.words, True, whole), Forms(telling, True, reordered)]
        if len(parts) > LONGEST_VALUE:
            forms = []
        if self.type is not None and len(parts) > 1:
            forms += [Forms(part, False, spellings(self.spelling_of(part))) for part in parts]
            forms += [Forms(a + b, False, {joined(a + b)}) for a, b in pairwise(parts)]
        if self.kind == "NAME" and len(parts) > 1:
            forms.append(Forms(parts[-1], False, _logins(keys)))
            if len(keys[0]) > 2 and keys[0].isascii():  # markl
                forms.append(Forms(parts[0], False, {keys[0] + keys[-1][0]}))
        if self.age:
            forms.append(Forms(telling, True, {self.age}))
        for date in self.dates if self.type else ():
            year = self.words[date.end - 1]
            if len(year.key) == 2 and len(self.words[date.start].key) != 4:
                forms.append(Forms([year], False, {f"19{year.key}", f"20{year.key}"}))
        return forms

    @cached_property
    def age(self) -> str | None:
        """Return the digits of an age, however it is written: 93yo, 93F, ninety-three."""
        keys = in_digits(keys_of(self.words)) if self.kind == "AGE" else []
        numbers = re.findall(r"\d+", " ".join(keys))
        return numbers[0] if len(numbers) == 1 else None

    def spelling_of(self, words: list[Token]) -> str:
        return self.text[words[0].start : words[-1].end]


def _logins(name: list[str]) -> set[str]:
    """Return the logins made of a last name and initials: jwu, wuj, jmwu."""
    first, last, initials = name[0][0], name[-1], "".join([key[0] for key in name[:-1]])
    return {first + last, last + first, initials + last} if last[1:] and last.isascii() else set()


@lru_cache(maxsize=4096)
def is_date_type(type_name: str) -> bool:
    return canonical_type(type_name) in ("DATE", "DOB")


@lru_cache(maxsize=4096)
def may_be_date(type_name: str) -> bool:
    """Return whether values of a type can be dates, as those of an unknown type can."""
    return not is_known_type(type_name) or canonical_type(type_name) in ("DATE", "DOB", "QUASI")


def tie_labels(case: Case, tokens: list[Token]) -> list[Label]:
    """Return the case's labels that have words. Each word's `labels` then indexes this list."""
    words = words_of(tokens)
    starts, ends = [word.start for word in words], [word.end for word in words]
    spans: list[tuple[int, int, str | None]] = [
        *((each.start, each.end, each.type) for each in case.identifiers),
        *((each.start, each.end, None) for each in case.keep),
    ]
    labels: list[Label] = []
    for start, end, type_name in spans:
        own = words[bisect_right(ends, start) : bisect_left(starts, end)]
        if own:
            for word in own:
                word.labels += (len(labels),)
            labels.append(Label(case.text, start, end, type_name, own))
    return labels


def ranges_spelling(words: list[Token], start: int, end: int) -> list[Range]:
    """Return the input's ranges for the letters from `start` to `end` of these words' keys."""
    ranges = []
    at = 0
    for word in words:
        low, high = max(start - at, 0), min(end - at, len(word.key))
        if low < high:
            ranges.append((_offset(word, low), _offset(word, high)))
        at += len(word.key)
        if at >= end:
            break
    return ranges


def _offset(word: Token, letters: int) -> int:
    if word.text.isascii() or letters == 0:
        return word.start + letters
    if letters == len(word.key):
        return word.end
    # Folding can change a word's length; a piece is never rounded to nothing or to the whole.
    fitting = bisect_right(
        range(1, len(word.text)), letters, key=lambda size: len(fold(word.text[:size]))
    )
    return word.start + max(fitting, 1)
