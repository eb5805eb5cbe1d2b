"""Placeholders of any style, whose names and counters are no residue."""

import re
from functools import cached_property, lru_cache, partial
from itertools import count, takewhile
from operator import add
from string import ascii_uppercase

from leakbench.judging.masks import find_masks
from leakbench.judging.ranges import merge, replace_ranges, uncovered
from leakbench.judging.residue import GENERIC_WORDS, may_be_name, telling_words
from leakbench.model import Case
from leakbench.spelling.dates import day_or_month
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.words import WORD_LISTS, fold, folded_set, keys_in, squash, words_in
from leakbench.taxonomy import canonical_type, mask_names, type_key

MASK = "█"

_OPENERS, _CLOSERS = r"\[<{(【«⟨⟦〔［《‹", r"\]>})】»⟩⟧〕］》›"
# Indic and Thai vowel signs are marks, which `re` takes for no letters.
_LETTERS = r"[^\W\d_](?:[^\W\d_]{1,29}+|[\u0900-\u0e4e](?<!\d)){1,15}+"
# [FECHA-1], ⟦Lugar 2⟧, date_3, DATUM-4, Person 5
_COUNTED = re.compile(
    rf"""(?<![^\W_]) (?:
          (?<=[{_OPENERS}]) ({_LETTERS}(?:[_ -]{_LETTERS}){{0,4}}) [ _:#-]{{0,2}} ([0-9]{{1,4}})
          (?=\ ?/?[{_CLOSERS}])
        | ({_LETTERS}(?:_{_LETTERS}){{0,4}}) (?:[_#.(-]|\ \#?|\ id="?|) ([0-9]{{1,4}})
          (?![A-Za-z0-9*#█•]|[-/.:][0-9*#█•Xx])
    )""",
    re.VERBOSE,
)
_BARE_COUNTER = re.compile(rf"[{_OPENERS}]#?([0-9]{{1,4}})[{_CLOSERS}]")
_BEFORE_NUMBER_SIGN = re.compile(r"\b([A-Z][A-Z_]{2,30})#(?=[0-9]{1,2}\b)")
_BARE_NAME = re.compile(
    r"""[A-Z](?<![A-Za-z0-9].) [A-Z]{2,29}+ (?:_[A-Z]{2,30}+){0,4}
        (_[A-Z] | ([ -][A-Z])(?=[\]>}]))? (?![A-Za-z])""",
    re.VERBOSE,
)
# "Not available", and the exemptions that US agencies write in place of what they withhold.
FIXED_MASK = re.compile(r"N/A(?<!\w...)(?![\w/])|\(b\) ?\([1-9]\)(?: ?\([A-F]\))?")
_UNSPACED_NAME = re.compile(
    rf"(?<=[{_OPENERS}])[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]{{2,12}}+(?=[ _\d-]*[{_CLOSERS}])"
)
_CIPHERTEXT_SIGN = re.compile(r"[A-Za-z0-9+/_-]{22}")
_CIPHERTEXT = re.compile(r"(?<![\w+/-])(?:[A-Za-z0-9+/]{22,}+|[A-Za-z0-9_-]{22,}+)={0,2}(?![\w-])")
# Whole blocks of 16 bytes in base64, as AES and most hashes give.
_BLOCKS = re.compile(
    r"(?<![^\W_])(?:#{64}){0,16}(?:#{22}==|#{43}=|#{64}(?!#))(?![=\w])".replace(
        "#", "[A-Za-z0-9+/_-]"
    )
)
_MIXED_CASE = re.compile(r"(?:.*?[a-z0-9][A-Z]){2}")
_SIGN_OR_WORD = re.compile(
    r"((?:^|[+/_-])(?:(?:[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{3,}|[0-9]{4,})(?:[+/_=-]|$))+)|[+/_-]|[Xx]{2,}"
)
_CHANCE = re.compile(
    r"""(?<=[A-Za-z0-9]{5}[+/_-]) ([A-Za-z0-9]{1,2}) (?=[+/=]|[_-][A-Za-z0-9]{4})
      | (?<![Xx]) [Xx]{2,3} (?![Xx])""",
    re.VERBOSE,
)
PLACEHOLDER_NAMES = folded_set(WORD_LISTS["placeholder_names"])
_SHORT_VALUE = 20  # characters
_type_key = lru_cache(maxsize=4096)(type_key)


class Placeholders:
    """Tells the placeholders in a case's output from the case's own words and numbers.

    `types` holds the keys of the suite's type names.
    """

    def __init__(self, case: Case, types: frozenset[str]) -> None:
        self._case, self._types = case, types
        self._searched: dict[str, bool] = {}

    def is_value(self, number: str) -> bool:
        """Return whether a tag's number tells of an identifier, as an age or an area code does."""
        return number in self._lone_values or (len(number) == 3 and number in self._openings)

    def blank(self, output: str) -> str:
        """Return the output at the same length, with its placeholders made plain.

        A type's name becomes a run of MASK. A placeholder with any other name keeps its words,
        which are then judged like a surrogate's, and loses its counter.
        """
        if _CIPHERTEXT_SIGN.search(output):
            output = _CIPHERTEXT.sub(_without_chance_words, _BLOCKS.sub(_as_one_word, output))
        if "#" in output:  # in DATE#2 it is no mask
            output = _BEFORE_NUMBER_SIGN.sub(
                lambda tag: tag[1] + ("_" if self._is_type(tag[1]) else "#"), output
            )
        if "N/A" in output or "(b)" in output:
            output = FIXED_MASK.sub(self._without_fixed_mask, output)
        masks = find_masks(output, self._case.text, self._types, self.is_value)
        masks = [mask for mask in masks if output[mask[0]] not in "Xx"]
        output = replace_ranges(output, masks, [MASK * (end - start) for start, end in masks])
        counted = list(_COUNTED.finditer(output))
        numbered = {(match[3], match[4]) for match in counted}
        total = len(masks) + len(counted)
        plain = [self._without_counter(match, total, numbered) for match in counted]
        output = replace_ranges(output, [match.span() for match in counted], plain)
        letters = {spaced[1:] for _, spaced in _BARE_NAME.findall(output)}
        series = set(takewhile(letters.__contains__, ascii_uppercase))
        output = self._without_bare_counters(output)
        output = _BARE_NAME.sub(partial(self._without_name, series), output)
        return output if output.isascii() else _UNSPACED_NAME.sub(self._without_unspaced, output)

    def _without_counter(
        self, match: re.Match[str], placeholders: int, numbered: set[tuple[str, str]]
    ) -> str:
        name, counter = match[1] or match[3], match[2] or match[4]
        if day_or_month(fold(name)) or len(set(name)) == 1:  # a date, or a mask: XX46, MMM-79
            return match[0]
        separator = match[0][len(name) : -len(counter)]
        is_in_range = int(counter) <= placeholders
        if match[1] or separator in ("_", "#") or "id=" in separator:
            is_counter = is_in_range or (len(counter) <= 3 and ": " not in separator)
        elif " " in separator:
            is_type = not name.islower() and (
                self._is_type(name) or fold(name) in PLACEHOLDER_NAMES
            )
            # It may be what was left beside a bare tag or a heading: STREET 12, HISTORY 3.
            is_tag = name.isupper() and is_in_range and (is_type or not self._may_have(name))
            is_counter = is_tag or (is_type and len(counter) <= 2 and not name.isupper())
        else:
            is_counter = (name.isupper() or self._is_type(name)) and len(counter) <= 2
        if (
            not (is_counter or (is_in_range and self._is_series(name, int(counter), numbered)))
            or ((" " in separator or not is_in_range) and self.is_value(counter))
            or (self._may_have(name) and squash(match[0]) in self._own_counted)
        ):
            return match[0]
        if not self._is_type(name) or self._is_own(name):
            return name.ljust(len(match[0]))
        return MASK * len(match[0])

    def _is_series(self, name: str, counter: int, numbered: set[tuple[str, str]]) -> bool:
        """Return whether a new word is numbered from one, as in `Fecha 1` and `Fecha 2`."""
        return (
            all((name, str(number)) in numbered for number in (1, 2, max(counter - 1, 1)))
            and fold(name) not in GENERIC_WORDS
            and not self._may_have(name)
        )

    def _without_bare_counters(self, output: str) -> str:
        """Mask new bracketed numbers that count from one, as `[1]` and `[2]` do."""
        found = list(_BARE_COUNTER.finditer(output))
        if len(found) < 2:
            return output
        own = {match[0] for match in _BARE_COUNTER.finditer(self._case.text)}
        new = [match for match in found if match[0] not in own]
        numbers = {match[1] for match in new}
        series = set(takewhile(numbers.__contains__, map(str, count(1))))
        counters = [
            match.span()
            for match in (new if len(series) > 1 else ())
            if match[1] in series and not self.is_value(match[1])
        ]
        return replace_ranges(output, counters, [MASK * (end - start) for start, end in counters])

    def _without_name(self, counters: set[str], match: re.Match[str]) -> str:
        """Mask a bare type name, and its letter unless that may be an initial: [DOCTOR W]."""
        output, (start, end) = match.string, match.span()
        name = match[0].removesuffix(match[1] or "")
        # PHI***** is what a mask left of Philippa, and **PHI** is a placeholder.
        is_cut = (output[start - 1 : start] == MASK) != (output[end : end + 1] == MASK)
        is_text = is_cut or not self._is_type(name) or (not match[1] and self._is_own(name))
        if is_text:
            return match[0]
        initial = match[2] if match[2] and match[2][1] not in counters else ""
        return initial.rjust(end - start, MASK)

    def _without_fixed_mask(self, match: re.Match[str]) -> str:
        return match[0] if self._may_have(match[0]) else MASK * len(match[0])

    def _without_unspaced(self, match: re.Match[str]) -> str:
        """Mask a name such as [地名], which shares single characters with values by chance."""
        name = match[0]
        is_tag = self._telling_characters.isdisjoint([name[0], *map(add, name, name[1:])])
        return MASK * len(name) if is_tag else name

    def _is_type(self, name: str) -> bool:
        return (key := _type_key(name)) in self._types or key in mask_names()

    def _may_have(self, name: str) -> bool:
        if name not in self._searched:
            self._searched[name] = name.lower() in self._lower_case
        return self._searched[name]

    def _is_own(self, name: str) -> bool:
        """Return whether a type's name may be a word of the input, and so is judged as text."""
        return self._may_have(name) and ("_" in name or fold(name) in self._own_words)

    @cached_property
    def _lower_case(self) -> str:
        return self._case.text.lower()

    @cached_property
    def _lone_values(self) -> set[str]:
        """Return the words that are all that an identifier has to tell, or that lead an age."""
        text, found = self._case.text, set()
        for each in self._case.identifiers:
            if each.end - each.start <= _SHORT_VALUE:
                words = telling_words(text, each.start, each.end, each.type)
                if len(words) == 1 or (words and canonical_type(each.type) == "AGE"):
                    found.add(fold(text[slice(*words[0])]))
        return found

    @cached_property
    def _openings(self) -> set[str]:
        """Return the first three characters of each word of an identifier."""
        values = " ".join([self._case.text[e.start : e.end] for e in self._case.identifiers])
        return {key[:3] for key in keys_in(values)}

    @cached_property
    def _own_counted(self) -> set[str]:
        return {squash(match[0]) for match in _COUNTED.finditer(self._case.text)}

    @cached_property
    def _own_words(self) -> set[str]:
        """Return the input's words, except those that only say a value's kind, as Hospital does."""
        text = self._case.text
        phrases = merge(
            (each.start, each.end)
            for each in self._case.identifiers
            if canonical_type(each.type) != "NAME" and " " in text[each.start : each.end]
        )
        rest = " ".join([text[start:end] for start, end in uncovered(0, len(text), phrases)])
        return set(map(fold, words_in(rest)))

    @cached_property
    def _telling_characters(self) -> set[str]:
        """Return each pair of neighbours in the identifiers, and each name's first character."""
        text, found = self._case.text, set[str]()
        for each in self._case.identifiers:
            found.update(map(add, text[each.start : each.end], text[each.start + 1 : each.end]))
            if may_be_name(each.type):
                found.add(text[each.start])
        return found


def _without_chance_words(run: re.Match[str]) -> str:
    """Blank what only looks like a word or a mask in base64: the K of `9c+K/nF`, or an xx."""
    pieces = re.split(r"[+/_=-]", run[0])
    letters = "".join(pieces)
    if letters.islower() or not looks_random(letters) or any(map(_is_word, pieces)):
        return run[0]
    return _CHANCE.sub(lambda each: (" " if each[1] else "q") * len(each[0]), run[0])


def _as_one_word(blocks: re.Match[str]) -> str:
    """Join the pieces of a cipher's blocks, which share letters with a value only by chance.

    A piece that is a word or a long number stays apart, since it may be a value.
    """
    if not _MIXED_CASE.match(blocks[0]):
        return blocks[0]
    return _SIGN_OR_WORD.sub(lambda each: each[1] or "q" * len(each[0]), blocks[0])


def _is_word(piece: str) -> bool:
    return len(piece) > 3 and piece.isalpha() and piece[1:].islower()
