"""Placeholders of any style, whose names and counters are no residue."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from operator import add

from leakbench.judging.masks import find_masks
from leakbench.judging.residue import may_be_name, telling_words
from leakbench.model import Case
from leakbench.spelling.dates import day_or_month
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.words import find_words, fold, squash
from leakbench.taxonomy import canonical_type, mask_names, type_key

MASK = "█"

_OPENERS, _CLOSERS = r"\[<{(【«⟨⟦〔［《‹", r"\]>})】»⟩⟧〕］》›"
_NAME = r"[^\W\d_]{2,30}+(?:[_ -][^\W\d_]{1,30}+){0,4}"
_UNBROKEN = r"(?![A-Za-z0-9*#█•]|[-/.:][0-9*#█•Xx])"
# [FECHA-1], ⟦Lugar 2⟧, date_3, DATUM-4, Person 5
_COUNTED = re.compile(
    rf"""(?<=[{_OPENERS}]) ({_NAME}) [ _:#-]{{0,2}} ([0-9]{{1,4}}) (?=\ ?/?[{_CLOSERS}])
       | (?<![^\W_]) ([^\W\d_]{{2,30}}+(?:_[^\W\d_]{{1,30}}+){{0,4}}) ([_#-]|\ \#?|)
         ([0-9]{{1,4}}) {_UNBROKEN}""",
    re.VERBOSE,
)
_BARE_NAME = re.compile(r"(?<![A-Za-z0-9])[A-Z]{3,30}+(?:_[A-Z]{2,30}+){0,4}(?![A-Za-z])")
_CAPITALS = re.compile(r"[A-Z]\W{1,3}[A-Z]{2}|[A-Z]{2}\W{1,3}[A-Z]\b")  # text in capitals
_UNSPACED_TAG = re.compile(rf"(?<=[{_OPENERS}])[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]{{2,12}}+")
_CIPHERTEXT = re.compile(r"(?<![\w+/-])(?:[A-Za-z0-9+/]{22,}+|[A-Za-z0-9_-]{22,}+)={0,2}(?![\w-])")
_CHANCE = re.compile(
    r"""(?<=[A-Za-z0-9]{5}[+/_-]) ([A-Za-z0-9]{1,2}) (?=[+/=]|[_-][A-Za-z0-9]{4})
      | (?<![Xx]) [Xx]{2,3} (?![Xx])""",
    re.VERBOSE,
)
_SHORT_VALUE = 20  # characters


def is_value_test(case: Case) -> Callable[[str], bool]:
    """Return a test of whether a number is all that some identifier has to tell, as an age is."""

    @cache
    def numbers() -> set[str]:
        found = (
            telling_words(case.text, each.start, each.end, each.type)
            for each in case.identifiers
            if each.end - each.start <= _SHORT_VALUE
        )
        return {fold(case.text[slice(*words[0])]) for words in found if len(words) == 1}

    return lambda number: number in numbers()


def blank_placeholders(case: Case, output: str, types: frozenset[str]) -> str:
    """Return the output at the same length, with its placeholders made plain.

    A type's name becomes a run of MASK. A placeholder with any other name keeps its words, which
    are then judged like a surrogate's, and loses its counter.
    """
    text, is_value = case.text, is_value_test(case)
    lower_text = cache(text.lower)
    own_words = cache(lambda: {fold(word[0]) for word in find_words(text)})
    own_counted = cache(lambda: {squash(match[0]) for match in _COUNTED.finditer(text)})

    @cache
    def telling_names() -> set[str]:
        """Return the words of names, and those that are all that an identifier has to tell."""
        found = set()
        for each in case.identifiers:
            words = [fold(word[0]) for word in find_words(text, each.start, each.end)]
            if len(words) == 1 or canonical_type(each.type) == "NAME":
                found.update(words)
        return found

    def is_type(name: str) -> bool:
        return (key := _type_key(name)) in types or key in mask_names()

    def without_counter(match: re.Match[str]) -> str:
        name, counter = match[1] or match[3], match[2] or match[5]
        separator = match[0][len(name) : -len(counter)]
        is_in_range = int(counter) <= placeholders
        if match[1] or separator in ("_", "#"):
            is_counter = is_in_range or (len(counter) <= 3 and ": " not in separator)
        else:
            is_name = is_type(name) or (name.isupper() and " " not in separator)
            is_counter = is_name and (is_in_range or len(counter) <= 2)
        if (
            not is_counter
            or day_or_month(fold(name))
            or ((": " in separator or not is_in_range or separator == " ") and is_value(counter))
            or squash(match[0]) in own_counted()
        ):
            return match[0]
        if is_type(name) and fold(name) not in telling_names():
            return MASK * len(match[0])
        return name.ljust(len(match[0]))

    def without_name(match: re.Match[str]) -> str:
        name, (start, end) = match[0], match.span()
        # PHI***** is what a mask left of Philippa, and **PHI** is a placeholder.
        is_cut = (output[start - 1 : start] == MASK) != (output[end : end + 1] == MASK)
        if is_cut or not is_type(name):
            return name
        if name.lower() in lower_text() and (
            name in text
            or name.lower() in telling_names()
            or (
                _CAPITALS.search(output, max(start - 4, 0), end + 4) and name.lower() in own_words()
            )
        ):
            return name
        return MASK * len(name)

    def without_unspaced_name(match: re.Match[str]) -> str:
        """Such a name shares single characters with values by chance: [地名] and 名古屋."""
        name = match[0]
        is_tag = bool(re.match(rf"[ _\d-]*[{_CLOSERS}]", output[match.end() : match.end() + 8]))
        is_tag = is_tag and telling_characters().isdisjoint([name[0], *map(add, name, name[1:])])
        return MASK * len(name) if is_tag else name

    @cache
    def telling_characters() -> set[str]:
        """Return each pair of neighbours in the identifiers, and each name's first character."""
        found = set()
        for each in case.identifiers:
            found.update(map(add, text[each.start : each.end], text[each.start + 1 : each.end]))
            if may_be_name(each.type):
                found.add(text[each.start])
        return found

    output = _CIPHERTEXT.sub(_without_chance_words, output)
    masks = find_masks(output, text, types, is_value)
    pieces, done = [], 0
    for start, end in masks:
        if output[start] not in "Xx":
            pieces += [output[done:start], MASK * (end - start)]
            done = end
    output = "".join([*pieces, output[done:]])
    placeholders = len(masks) + len(_COUNTED.findall(output))
    output = _COUNTED.sub(without_counter, output)
    output = _BARE_NAME.sub(without_name, output)
    if not output.isascii():
        output = _UNSPACED_TAG.sub(without_unspaced_name, output)
    return output


_type_key = lru_cache(maxsize=4096)(type_key)


def _without_chance_words(run: re.Match[str]) -> str:
    """Blank what only looks like a word or a mask in base64: the K of `9c+K/nF`, or an xx."""
    pieces = re.split(r"[+/_=-]", run[0])
    letters = "".join(pieces)
    if letters.islower() or not looks_random(letters) or any(map(_is_word, pieces)):
        return run[0]
    return _CHANCE.sub(lambda each: (" " if each[1] else "q") * len(each[0]), run[0])


def _is_word(piece: str) -> bool:
    return len(piece) > 3 and piece.isalpha() and piece[1:].islower()
