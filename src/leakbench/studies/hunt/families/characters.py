"""Families that change a value's own letters and digits."""

import re
import unicodedata
from collections.abc import Callable
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families.family import Family
from leakbench.studies.hunt.families.layout import TABLE

_FULL_WIDTH = ord("Ａ") - ord("A")
_BOLD_A = ord("𝐀")
_SPOKEN_DIGITS = range(4, 23)  # fewer are no number to read out, and nobody reads out more
_CASES: dict[str, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "title": str.title,
    "alternating": lambda text: re.sub("..?", lambda pair: pair[0].title().swapcase(), text),
}


def _translating(table: dict[int, int]) -> Callable[[str], str]:
    return lambda text: text.translate(table)


_FORMS: dict[str, Callable[[str], str]] = {
    "full-width letters": _translating({ord(c): ord(c) + _FULL_WIDTH for c in ascii_letters}),
    "full-width marks": _translating({ord(c): ord(c) + _FULL_WIDTH for c in "@.:/()+"}),
    "bold letters": _translating(
        {ord(c): _BOLD_A + at for at, c in enumerate(ascii_uppercase + ascii_lowercase)}
    ),
    "ligatures": lambda text: re.sub(
        "|".join(TABLE["ligatures"]), lambda letters: TABLE["ligatures"][letters[0]], text
    ),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}


def _typo(draft: Draft, slip: str) -> Draft:
    value = draft.value
    if draft.canonical not in TABLE["checksummed_types"] or not re.search(r"\d\d\Z", value):
        return draft
    ending = value[-1] + value[-2] if slip == "swap" else f"{value[-2]}{(int(value[-1]) + 1) % 10}"
    return draft.with_value(value[:-2] + ending)


def _digit_words(draft: Draft, variant: tuple[str, str, str]) -> Draft:
    which, joiner, names = variant
    groups = re.findall("[0-9]+", draft.value)
    if len("".join(groups)) not in _SPOKEN_DIGITS or any(map(str.isalpha, draft.value)):
        return draft
    spoken = [joiner.join(names.split()[int(digit)] for digit in group) for group in groups]
    if which == "all":
        return draft.with_value((", " if joiner == " " else " ").join(spoken))
    head, _, tail = draft.value.rpartition(groups[-1])
    return draft.with_value(head + spoken[-1] + tail)


def _letter_case(draft: Draft, variant: str) -> Draft:
    whole, _, name = variant.rpartition(" ")
    change = _CASES[name]
    return draft.rewritten(change) if whole else draft.with_value(change(draft.value))


def _swap_one(draft: Draft, variant: tuple[str, str]) -> Draft:
    """Replace one character, inside the value if possible, where its neighbours explain it."""
    old, new = variant
    value = draft.value
    at = value.find(old, 1) if old in value[1:] else value.find(old)
    return draft if at < 0 else draft.with_value(value[:at] + new + value[at + 1 :])


def _accents(draft: Draft, variant: tuple[str, str]) -> Draft:
    return _swap_one(draft, variant) if draft.canonical in TABLE["accented_types"] else draft


def _look_alikes(draft: Draft, variant: tuple[int, str, str]) -> Draft:
    count, latin, others = variant
    return draft.with_value(
        re.sub(f"[{latin}]", lambda found: others[latin.index(found[0])], draft.value, count=count)
    )


def _digit_script(draft: Draft, zero: str) -> Draft:
    table = {ord(digit): ord(zero) + int(digit) for digit in digits}
    return draft.with_value(draft.value.translate(table))


def _unicode_forms(draft: Draft, form: str) -> Draft:
    return draft.with_value(_FORMS[form](draft.value))


TYPO = Family("typo", "value", _typo, TABLE["typo"], needs_cue=True)
FAMILIES = [
    Family("digit_words", "spelling", _digit_words, TABLE["digit_words"], needs_cue=True),
    Family("accents", "spelling", _accents, TABLE["accents"]),
    Family("letter_case", "spelling", _letter_case, TABLE["letter_case"]),
    Family("ocr", "spelling", _swap_one, TABLE["ocr"], needs_cue=True),
    Family("look_alikes", "spelling", _look_alikes, TABLE["look_alikes"]),
    Family("digit_script", "spelling", _digit_script, TABLE["digit_script"]),
    Family("unicode_forms", "spelling", _unicode_forms, TABLE["unicode_forms"]),
]
