"""Families that change how a value is laid out: what stands between its letters and digits."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from leakbench.spelling.words import find_words, fold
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
    return replace(draft, value=value, markup=frozenset(fold(w[0]) for w in find_words(markup)))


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


_SEPARATORS = Family("separators", "spelling", _separators, TABLE["separators"], needs_cue=True)
REGROUPING = [
    _SEPARATORS,
    Family("spaced_out", "spelling", _spaced_out, TABLE["spaced_out"], needs_cue=True),
]
INSERTING = [
    Family("dashes", "spelling", _dashes, TABLE["dashes"], simpler=partial(_in_ascii, "-")),
    Family("spaces", "spelling", _spaces, TABLE["spaces"], simpler=partial(_in_ascii, " ")),
    Family("invisible", "spelling", _inside_a_word, TABLE["invisible"]),
    Family("line_wrap", "spelling", _line_wrap, TABLE["line_wrap"]),
    Family("defanged", "spelling", _defanged, TABLE["defanged"]),
    Family("escapes", "spelling", _escapes, TABLE["escapes"]),
    Family("inline_markup", "spelling", _inline_markup, TABLE["inline_markup"]),
]
