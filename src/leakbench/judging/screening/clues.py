"""The runs of letters and digits by which new words may show old ones."""

import re
from itertools import accumulate, chain, filterfalse

from leakbench.judging.edits import Edit
from leakbench.judging.matches import SUBWORD
from leakbench.spelling.encodings import may_have_escapes
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.ip_addresses import ip_notations
from leakbench.spelling.mojibake import misread_forms
from leakbench.spelling.numbers import NUMBER_WORDS, in_digits
from leakbench.spelling.search import spellings
from leakbench.spelling.similarity import SHARED_RUN
from leakbench.spelling.words import fold, has_digit, squash, words_in

runs_in = re.compile(rf"(?=([^| ]{{{SHARED_RUN}}}))").findall
NUMBER = re.compile(r"\d+")


def find_clues(text: str, edit: Edit) -> list[str]:
    """Return runs of letters and digits, one of which is in any copy of the words that went."""
    went, gone = edit.went, edit.gone
    joined = "".join(went)
    clues = [*went, joined]
    if len(joined) > 4 and not joined.isalpha():
        digits = "".join(filterfalse(str.isalpha, went))
        clues += digits[:4], digits[:5], digits[-4:], digits[-5:], *runs_in(digits)
    if went is not edit.old:  # a copy may take in words that stayed, such as a dialling code
        clues += "".join(edit.old), *runs_in("".join(filterfalse(str.isalpha, edit.old)))
    for label in edit.labels if "IP_ADDRESS" in edit.kinds else ():
        clues += ip_notations(text[label.start : label.end])
    if edit.has_age:
        clues += NUMBER.findall(gone)
    if not gone.isascii() or may_have_escapes(gone) or not NUMBER_WORDS.isdisjoint(went):
        clues += chain.from_iterable(map(spellings, [gone, *words_in(gone)]))
        if not gone.isascii() and (has_digit(edit.put) or not edit.put.isascii()):
            clues += map(squash, misread_forms(gone))
    return clues


def letters_shown(keys: list[str]) -> str:
    """Return new words run together, and again with numbers for any number words."""
    joined = "".join(keys)
    return joined if NUMBER_WORDS.isdisjoint(keys) else f"{joined} {''.join(in_digits(keys))}"


def shows(edit: Edit, clue: str) -> bool:
    """Return whether a clue among an edit's new letters is whole words, or too long for chance."""
    keys = edit.came
    if clue in keys or not NUMBER_WORDS.isdisjoint(keys):
        return True
    start, edges = "".join(keys).find(clue), list(accumulate(map(len, keys), initial=0))
    if start in edges and start + len(clue) in edges:
        return True
    if len(clue) >= SHARED_RUN + 2 * clue.isalpha():
        return clue.isdigit() or any(clue in key for key in keys)
    words = list(filterfalse(looks_random, words_in(edit.put)))
    if len(clue) > 2 and clue in [fold(e).lstrip("0") for e in chain(*map(SUBWORD.findall, words))]:
        return True
    words = [word for word in words if not word.istitle() or len(word) == len(clue) + 1]
    logins = (fold(word).rstrip("0123456789") for word in words)
    return clue.isalpha() and any(
        clue in e and (len(clue) > 3 or len(e) < len(clue) + 3) for e in logins
    )
