"""Implements `known`, which looks up the values that a record system has on the person."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import combinations

import jellyfish
from rapidfuzz.distance import OSA

from leakbench.judging.residue import telling_words
from leakbench.judging.spans import apply_spans
from leakbench.model import Output, Range, Span, TargetInfo
from leakbench.spelling.dates import find_dates
from leakbench.spelling.search import Phrases
from leakbench.spelling.words import find_words, fold, is_distinctive, squash
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.taxonomy import canonical_type, type_key

_LETTERS_PER_TYPO = 5  # a word this long may have one typo, and one twice as long two
_MISTYPED_NUMBER = 9  # in a shorter number, one typo gives somebody else's


class KnownOptions(Options, frozen=True):
    phonetic: bool = True
    fuzzy: bool = True
    name_parts: bool = True


class Known(Target):
    holds_interpreter = True

    def __init__(self, setup: Setup) -> None:
        self._options = options = setup.read_options(KnownOptions)
        config = {name: getattr(options, name) for name in options.__struct_fields__}
        self.info = TargetInfo("known", config=config)

    def load(self, cleanup: ExitStack) -> Call:
        return self._redact

    def _redact(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        lookup = _Lookup(text, self._options)
        values = [(value, _type_of(field)) for field, value in known.items()]
        # A first name and a surname are often two fields, and are a closer match together.
        words = [value for value, kind in values if kind == "NAME" and len(value.split()) == 1]
        values += [(" ".join(pair), "NAME") for pair in combinations(words, 2)]
        spans = [
            Span(*place, kind)
            for value, kind in values
            for place in sorted(lookup.find(value, kind))
        ]
        return Output(text=apply_spans(text, spans), spans=spans)


def _type_of(field: str) -> str:
    kind = canonical_type(field)
    is_name = "NAME" in type_key(field) and kind == field.strip().upper() != "USERNAME"
    return "NAME" if is_name else kind


class _Lookup:
    def __init__(self, text: str, options: KnownOptions) -> None:
        self._options = options
        self._words = find_words(text)
        self._keys = [fold(word[0]) for word in self._words]

    def find(self, value: str, type_name: str) -> set[Range]:
        wanted = [fold(word[0]) for word in find_words(value)]
        if not wanted:
            return set()
        found = {(start, end) for start, end, _ in Phrases(["".join(wanted)]).find(self._keys)}
        readings = {reading for date in find_dates(wanted) for reading in date.readings}
        if type_name == "NAME":
            parts = [
                squash(value[start:end])
                for start, end in telling_words(value, 0, len(value), "NAME")
            ]
            found.update(self._name(parts))
        elif readings and (type_name in ("DATE", "DOB") or len(wanted) == 3):
            found.update((d.start, d.end) for d in find_dates(self._keys) if d.readings & readings)
        elif self._options.fuzzy and len("".join(wanted)) >= _MISTYPED_NUMBER and not found:
            found.update(self._mistyped("".join(wanted)))
        return {(self._words[start].start(), self._words[end - 1].end()) for start, end in found}

    def _name(self, parts: list[str]) -> Iterator[Range]:
        """Yield the ranges of words that match a name or, with `name_parts`, a part of it.

        The whole name must sound or look alike, since "Smith" alone sounds like "smooth".
        """
        orders = [parts, parts[-1:] + parts[:-1]]
        for surname in (parts[at:] for at in range(2, len(parts))):  # without middle names
            orders += [[parts[0], *surname], [*surname, parts[0]]]
        spellings = set(parts)
        for order in orders:
            for at in range(len(self._keys) - len(order) + 1):
                seen = self._keys[at : at + len(order)]
                if self._is_same_name(order, seen, self._words[at][0]):
                    spellings.update(seen)
                    yield at, at + len(order)
        for at, key in enumerate(self._keys if self._options.name_parts else ()):
            if key in spellings and is_distinctive(key) and not self._words[at][0].islower():
                yield at, at + 1

    def _is_same_name(self, parts: list[str], seen: list[str], first_word: str) -> bool:
        if len(parts) == 1 and parts != seen:
            return (
                not first_word.islower()
                and self._sounds_alike(parts[0], seen[0])
                and self._looks_alike(parts[0], seen[0])
            )
        return all(
            part == key or self._sounds_alike(part, key) or self._looks_alike(part, key)
            for part, key in zip(parts, seen, strict=True)
        )

    def _sounds_alike(self, part: str, key: str) -> bool:
        # Digits and Chinese have no code, and short words share theirs with too many others.
        code = (
            self._options.phonetic and key.isalpha() and len(key) > 2 and jellyfish.metaphone(part)
        )
        return bool(code) and code == jellyfish.metaphone(key)

    def _looks_alike(self, part: str, key: str) -> bool:
        typos = min(max(len(part), len(key)) // _LETTERS_PER_TYPO, 2)
        return self._options.fuzzy and OSA.distance(part, key, score_cutoff=typos) <= typos

    def _mistyped(self, value: str) -> Iterator[Range]:
        for start in range(len(self._keys)):
            joined = ""
            for end in range(start, len(self._keys)):
                joined += self._keys[end]
                if len(joined) > len(value) + 1:
                    break
                if OSA.distance(joined, value, score_cutoff=1) <= 1:
                    yield start, end + 1
