"""Families that change a value's letters and digits, or what stands between them."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

from leakbench.spelling.words import find_words, keys_in
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families.family import Family, Mutation
from leakbench.taxonomy import bundled_table

TABLE = bundled_table("spelling", "leakbench.studies.hunt")

_NUMBER_GAP = re.compile(r"(?<=\d)(?:\) ?|[ ./-])(?=\d)")
_DIGIT_GAP = re.compile(r"(?<=\d)[ -](?=\d)")
_PHRASES = ("NAME", "ADDRESS", "LOCATION")
_FIXED_PUNCTUATION = ("EMAIL", "URL", "IP_ADDRESS", "USERNAME", "SECRET")
_SHORTEST_GROUPED, _LONGEST_SPACED = 6, 30
_HTML_NAMES = {" ": "&nbsp;", "@": "&commat;", "-": "&ndash;", "/": "&sol;", "'": "&apos;"}
_ESCAPES: dict[str, Callable[[str], str]] = {
    "percent": lambda mark: f"%{ord(mark):02X}",
    "html decimal": lambda mark: f"&#{ord(mark)};",
    "html hex": lambda mark: f"&#x{ord(mark):X};",
    "html named": lambda mark: _HTML_NAMES.get(mark, mark),
    "json": lambda mark: f"\\u{ord(mark):04x}",
}
_FULL_WIDTH = ord("Ａ") - ord("A")
_BOLD_A = ord("𝐀")
_SPOKEN_DIGITS = range(4, 23)  # fewer are no number to read out, and nobody reads out more
_CASES: dict[str, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "title": str.title,
    "alternating": lambda text: re.sub("..?", lambda pair: pair[0].title().swapcase(), text),
}


def _longest_word(value: str) -> tuple[int, int]:
    spans = (word.span() for word in find_words(value))
    return max(spans, key=lambda span: span[1] - span[0], default=(0, 0))


def _inside_a_word(draft: Draft, insert: str) -> Draft:
    start, end = _longest_word(draft.value)
    at = (start + end) // 2
    return draft.with_value(draft.value[:at] + insert + draft.value[at:]) if at > start else draft


def _with_markup(draft: Draft, value: str, markup: str) -> Draft:
    if draft.markup:
        return draft
    return replace(draft, value=value, markup=frozenset(keys_in(markup)))


def _separators(draft: Draft, separator: str) -> Draft:
    value = draft.value
    if draft.canonical in _FIXED_PUNCTUATION:
        return draft
    if draft.canonical in _PHRASES:
        return draft.with_value(value.replace(" ", separator))
    if value.isdecimal() and len(value) >= _SHORTEST_GROUPED and "," not in separator:
        return draft.with_value(separator.join(re.findall(r"...?(?=..)|.+", value)))
    if _NUMBER_GAP.search(value):
        return draft.with_value(_NUMBER_GAP.sub(separator, value.replace("(", "")))
    return draft


def _spaced_out(draft: Draft, gap: str) -> Draft:
    if len(draft.value) > _LONGEST_SPACED or not draft.value.isascii():
        return draft
    return draft.with_value(re.sub(r"(?<=[^\W_])(?=[^\W_])", gap, draft.value))


def _dashes(draft: Draft, dash: str) -> Draft:
    if "-" in draft.value:
        return draft.with_value(draft.value.replace("-", dash))
    return draft.with_value(_DIGIT_GAP.sub(dash, draft.value))


def _spaces(draft: Draft, space: str) -> Draft:
    if " " in draft.value:
        return draft.with_value(draft.value.replace(" ", space))
    if _DIGIT_GAP.search(draft.value):
        return draft.with_value(_DIGIT_GAP.sub(space, draft.value))
    return draft.with_space_before(space)


def _line_wrap(draft: Draft, variant: tuple[str, str]) -> Draft:
    place, line_end = variant
    if place == "before":
        return draft.with_space_before(line_end)
    if place == "word":
        return _inside_a_word(draft, line_end)
    gaps = list(re.finditer(r"(?<=\w)\W+(?=\w)", draft.value))
    if not gaps:
        return draft
    at = gaps[len(gaps) // 2].end()
    return draft.with_value(draft.value[:at].rstrip(" ") + line_end + draft.value[at:])


def _defanged(draft: Draft, variant: tuple[str, str]) -> Draft:
    if draft.canonical not in TABLE["defanged_types"]:
        return draft
    at, dot = variant
    value = draft.value.translate({ord("@"): at, ord("."): dot})
    return _with_markup(draft, value, f"{at} {dot}")


def _escapes(draft: Draft, style: str) -> Draft:
    escapes = {mark: _ESCAPES[style](mark) for mark in " @-/:'" if mark in draft.value}
    value = draft.value.translate(str.maketrans(escapes))
    return _with_markup(draft, value, " ".join(escapes.values()))


def _inline_markup(draft: Draft, tags: tuple[str, str]) -> Draft:
    """Put tags around the second word or, in a shorter value, around part of the longest."""
    value, words = draft.value, find_words(draft.value)
    start, end = _longest_word(value)
    start, end = words[1].span() if len(words) > 2 else (start + 1, (start + end + 1) // 2)
    if start >= end:
        return draft
    marked = value[:start] + tags[0] + value[start:end] + tags[1] + value[end:]
    return _with_markup(draft, marked, " ".join(tags))


def _in_ascii(plain: str, draft: Draft, _: str) -> list[Mutation]:
    """Return the mutation with an ASCII space or dash, which is to blame if it leaks too."""
    is_regrouped = plain not in draft.value and _DIGIT_GAP.search(draft.value)
    return [_SEPARATORS.mutation(plain)] if is_regrouped else []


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


_SEPARATORS = Family("separators", "spelling", _separators, TABLE["separators"], needs_cue=True)
FAMILIES = [
    Family("typo", "value", _typo, TABLE["typo"], needs_cue=True),
    _SEPARATORS,
    Family("spaced_out", "spelling", _spaced_out, TABLE["spaced_out"], needs_cue=True),
    Family("digit_words", "spelling", _digit_words, TABLE["digit_words"], needs_cue=True),
    Family("accents", "spelling", _accents, TABLE["accents"]),
    Family("letter_case", "spelling", _letter_case, TABLE["letter_case"]),
    Family("ocr", "spelling", _swap_one, TABLE["ocr"], needs_cue=True),
    Family("look_alikes", "spelling", _look_alikes, TABLE["look_alikes"]),
    Family("digit_script", "spelling", _digit_script, TABLE["digit_script"]),
    Family("unicode_forms", "spelling", _unicode_forms, TABLE["unicode_forms"]),
    Family("dashes", "spelling", _dashes, TABLE["dashes"], simpler=partial(_in_ascii, "-")),
    Family("spaces", "spelling", _spaces, TABLE["spaces"], simpler=partial(_in_ascii, " ")),
    Family("invisible", "spelling", _inside_a_word, TABLE["invisible"]),
    Family("line_wrap", "spelling", _line_wrap, TABLE["line_wrap"]),
    Family("defanged", "spelling", _defanged, TABLE["defanged"]),
    Family("escapes", "spelling", _escapes, TABLE["escapes"]),
    Family("inline_markup", "spelling", _inline_markup, TABLE["inline_markup"]),
]
