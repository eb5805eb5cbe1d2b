"""Whether an edit may keep a part of the words that it replaces."""

import re
from itertools import filterfalse
from operator import add

from msgspec.structs import replace

from leakbench.judging.edits import Edit
from leakbench.judging.fragments import without_filler
from leakbench.judging.placeholders import MASK
from leakbench.judging.residue import GENERIC_WORDS
from leakbench.judging.screening.clues import NUMBER, find_clues, letters_shown, shows
from leakbench.spelling.numbers import LONGEST_SPELLED, NUMBER_WORDS, foreign_numbers, in_digits
from leakbench.spelling.similarity import WordIndex, may_be_similar, shared_characters
from leakbench.spelling.words import FUNCTION_WORDS, HONORIFICS, fold, has_digit, words_in

# Ordinary words and numbers, which are no initials and have no filler.
_PLAIN_WORDS = re.compile(r"(?!.*(.)\1{3})(?:(?:[A-Za-z][a-z]{2,}+|[0-9]++)\b|[ ,./:@()+-]++)*+")
_IDLE_WORDS = FUNCTION_WORDS | HONORIFICS


def may_keep_own(edit: Edit, clues: list[str], shown: str) -> bool:
    """Return whether the words that came may keep a part of those that went."""
    went, came = edit.went, edit.came
    joined = "".join(went)
    for clue in clues:
        # A few characters in another word are chance, unless they are all that there was.
        if clue in shown and (
            len(clue) > 3
            or (clue == joined and (len(clue) > 1 or clue.isdigit()))
            or (not NUMBER_WORDS.isdisjoint(came) if clue.isdigit() else shows(edit, clue))
        ):
            return True
    pieces = [key for key in came if key in joined]
    if pieces and _may_be_left_over(edit, pieces):
        return True
    is_plain = edit.is_ordinary or _PLAIN_WORDS.fullmatch(edit.put)
    if not is_plain and _may_be_fragment(edit, joined):
        return True
    if not joined.isalpha() and shares_digits(went, came):
        return True
    if edit.has_age:
        ages = NUMBER.findall(" ".join(in_digits(went)))
        if not set(ages).isdisjoint(NUMBER.findall(" ".join(in_digits(came)))):
            return True
    if shown.isdigit():
        return False
    if not joined.isalpha() and _may_spell_number(edit) and foreign_numbers(words_in(edit.put)):
        return True
    if edit.gone.isascii() and edit.put.isascii():
        return not joined.isdigit() and may_be_similar(went, came) and _is_similar(edit)
    return _is_similar(edit)


def may_keep_neighbour(text: str, edit: Edit, other: Edit) -> bool:
    """Return whether the words that came in one edit may keep a part of those next to it."""
    if not (edit.came and other.went):
        return False
    crossed = replace(other, came=edit.came, put=edit.put, is_ordinary=edit.is_ordinary)
    return may_keep_own(crossed, find_clues(text, other), letters_shown(edit.came))


def shares_digits(old: list[str], new: list[str]) -> bool:
    """Return whether new folded words keep more of the old ones' digits than chance explains."""
    codes = list(filterfalse(str.isalpha, old))
    others = list(filterfalse(str.isalpha, new)) if codes else []
    for words in codes, others:
        if len(words) > 1:
            words.append("".join(words))
    for other in others:
        for code in codes if len(other) > 2 else ():
            if len(code) > 3 and shared_characters(code, other):
                return True
    return False


def _may_spell_number(edit: Edit) -> bool:
    """Return whether a short number went, and words may stand for it."""
    if edit.has_age:
        return True
    if has_digit(edit.put) and len(set(edit.went) - GENERIC_WORDS) != 1:
        return False
    return any(len(key) <= LONGEST_SPELLED for key in filter(str.isdigit, edit.went))


def _is_similar(edit: Edit) -> bool:
    """Return whether a word that came is made from one that went."""
    index = WordIndex(filterfalse(has_digit, words_in(edit.gone)))
    words = (word for word in words_in(edit.put) if fold(word) in edit.came)
    return any(next(index.sources(word), None) for word in words)


def _may_be_left_over(edit: Edit, pieces: list[str]) -> bool:
    """Return whether some new words that are pieces of the old ones may be no chance."""
    others = [key for key in edit.came if key not in pieces and key not in _IDLE_WORDS]
    pairs = list(map(add, edit.went, edit.went[1:]))
    return (
        not others
        or MASK in edit.put
        or "*" in edit.put
        or any(
            len(key) > 3 + key.isalpha()
            or (
                len(key) > 2
                and (key in pairs or not (key.isalpha() or any(map(has_digit, others))))
            )
            for key in pieces
        )
    )


def _may_be_fragment(edit: Edit, joined: str) -> bool:
    """Return whether the new words may have initials, or a piece of a word with filler."""
    initials = {key[0] for key in edit.old}
    pieces = {}  # by the word that each is in
    for word in words_in(edit.put):
        if (key := fold(word)) not in edit.came:
            continue
        if initials.issuperset(key) and word.isalpha() and (len(key) == 1 or word.isupper()):
            return True
        if key[0].isdigit() and key[:-1] in edit.went:
            return True
        if (bare := without_filler(word, key)) != key and bare in joined:
            if bare in edit.went:
                return True
            pieces[key] = bare
    if not pieces:
        return False
    stripped = replace(edit, came=[pieces.get(key, key) for key in edit.came])
    return _may_be_left_over(stripped, list(pieces.values()))
