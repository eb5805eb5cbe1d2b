"""The words of an identifier that count as residue when a redactor leaves them."""

import re
from functools import lru_cache
from itertools import groupby

import regex

from leakbench.judging.ranges import merge, subtract
from leakbench.model import Range
from leakbench.spelling.numbers import NUMBER_WORDS
from leakbench.spelling.words import (
    FUNCTION_WORDS,
    HONORIFICS,
    WORD_LISTS,
    find_words,
    fold,
    folded_set,
    keys_in,
)
from leakbench.taxonomy import canonical_type, is_known_type, mask_names

UNIT_WORDS = frozenset(WORD_LISTS["unit_words"].split())
_PLACE_WORDS = frozenset(WORD_LISTS["place_words"].split())
GENERIC_WORDS = UNIT_WORDS | _PLACE_WORDS | folded_set(WORD_LISTS["web_words"])
_ENDINGS, _OPENINGS = (
    "|".join(sorted(WORD_LISTS[name].split(), key=len, reverse=True))
    for name in ("generic_endings", "generic_openings")
)
# An ending of Latin letters closes a word of some length; any other follows at least one character.
_AFFIX = re.compile(
    rf"(?i)(?:(?<=[^\W\d]{{3}})|(?<=\w)(?![a-z]))(?:{_ENDINGS})(?![a-zäöü])|^(?:{_OPENINGS})"
)
_PART = regex.compile(r"(?:\p{L}\.){2,}|[\p{L}\p{M}]+|\d+|[,;\n]")
_LETTERS = re.compile(r"[a-z]+")
_WEB = re.compile(
    r"""(?ix) ^\W*(?:(?:https?|ftp|mailto):/*)?(?:www\.)?
      | (?:\.(?:co|com|org|net|ac|gov|edu))?
        \.(?:com|org|net|edu|gov|info|biz|dev|app|example|html?|[a-z]{2})
        (?=\W*$|[/:?\#])"""
)
_NAME_SUFFIX = re.compile(rf"(?<=.)(?:\W*(?:{'|'.join(WORD_LISTS['name_suffixes'])}))+\W*$")
_STATE = re.compile(r"(?<=, )[A-Z]{2}\b")  # the CO of "Pueblo, CO" is no company
_POST_BOX = re.compile(r"(?i)\bP\.? ?O\.? ?Box\b")
_DIALLING_CODE = re.compile(r"(?:\+ ?|^00(?=\d{1,3}[ .-])|^(?=1[ .-]\(?\d{3}\D))(\d{1,3})")
_PHONE_WORD = re.compile(r"(?i)ext|x|tel")
_KEY_PREFIX = re.compile("|".join(WORD_LISTS["key_prefixes"]))
_PEM_ARMOUR = re.compile(r"(?:\\n)?-----(?:BEGIN|END) [A-Z0-9 ]+-----(?:\\n)?")
_CODE_NAME = re.compile(r"([A-Za-z]{2,10})[ .:#-]+(?=\w*\d)")

# Types whose values are phrases. In any other, "a" or "de" is part of a code.
_PLACE_TYPES = frozenset({"ADDRESS", "LOCATION", "ORG"})
_PHRASE_TYPES = _PLACE_TYPES | {"AGE", "DATE", "DOB", "QUASI"}
_ALSO_NAMES = frozenset({"an", "he", "her", "le", "la", "di", "da", "du", "van", "to"})
_MAY_BE_IDLE = HONORIFICS | FUNCTION_WORDS | {"s"}


def may_be_name(type_name: str) -> bool:
    """Return whether values of a type can be people's names, as those of an unknown type can."""
    return canonical_type(type_name) == "NAME" or not is_known_type(type_name)


@lru_cache(maxsize=4096)
def _is_code(type_name: str) -> bool:
    return not may_be_name(type_name) and canonical_type(type_name) not in _PHRASE_TYPES


@lru_cache(maxsize=4096)
def _is_place(kind: str) -> bool:
    """Return whether a type names places, as HOSPITAL_NAME does and HOSPITAL_STAFF does not."""
    words = set(keys_in(kind)) - {"name", "address", "nombre"}
    return kind in _PLACE_TYPES or bool(words and words <= _PLACE_WORDS)


def telling_words(text: str, start: int, end: int, type_name: str) -> list[Range]:
    """Return an identifier's words without those that identify nobody, unless it has no others.

    Those are honorifics, function words, and words that only name the kind of thing.
    """
    return [(start + low, start + high) for low, high in _telling(text[start:end], type_name)]


@lru_cache(maxsize=256)  # a case asks for each value several times
def _telling(value: str, type_name: str) -> list[Range]:
    words, generic = _content_words(value, type_name), _generic(value, type_name)
    return (subtract(words, merge(generic)) or words) if generic else words


def _generic(value: str, type_name: str) -> list[Range]:
    """Return the ranges of a value that only say what kind of thing it is."""
    kind = canonical_type(type_name)
    if kind == "NAME":
        return [match.span()] if (match := _NAME_SUFFIX.search(value)) else []
    if value.isdigit():
        return []
    if kind in ("PHONE", "FAX"):
        return _dialling_code(value) + [word.span() for word in _PHONE_WORD.finditer(value)]
    if kind in ("EMAIL", "URL"):
        return [match.span() for match in _WEB.finditer(value)]
    if kind == "IBAN":
        return [(0, 2)] * value[:2].isalpha()
    if _is_place(kind):
        matches = *_AFFIX.finditer(value), *_POST_BOX.finditer(value)
        return _place_words(value) + [match.span() for match in matches]
    if armour := [line.span() for line in _PEM_ARMOUR.finditer(value)]:
        return armour
    if prefix := kind not in _PHRASE_TYPES and _KEY_PREFIX.match(value):
        return [prefix.span()]
    name = _CODE_NAME.match(value)
    if name and (name[1].upper() in mask_names() or name[1].lower() in ("no", "nr")):
        return [name.span(1)]
    return [] if _is_code(type_name) else _unit_words(value)


def _dialling_code(value: str) -> list[Range]:
    if not (match := _DIALLING_CODE.search(value)):
        return []
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

    sizes = (size for size in (1, 2, 3) if int(match[1][:size]) in COUNTRY_CODE_TO_REGION_CODE)
    return [(match.start(), match.start(1) + next(sizes, 0))]


def _unit_words(value: str) -> list[Range]:
    if value.isascii() and UNIT_WORDS.isdisjoint(_LETTERS.findall(value.lower())):
        return []
    parts = list(_PART.finditer(value))
    if not any(part[0].isdigit() or part[0].lower() in NUMBER_WORDS for part in parts):
        return []
    units = [part.span() for part in parts if part[0].lower() in UNIT_WORDS]
    return units + [match.span() for match in _AFFIX.finditer(value) if not match[0].isascii()]


def _place_words(value: str) -> list[Range]:
    """Return words such as Street. Two with no name beside them are the name: 4 Hospital Road."""

    def role(part: regex.Match[str]) -> str:
        word = part[0].lower()
        is_generic = word in _PLACE_WORDS and not _STATE.match(value, part.start())
        return "generic" if is_generic else "name" if word[0].isalpha() else word[0]

    parts = (part for part in _PART.finditer(value) if part[0] not in FUNCTION_WORDS)
    runs = [(",", []), *((key, list(run)) for key, run in groupby(parts, role)), (",", [])]
    if len(runs) > 3 and runs[2][0] == ",":  # it is the name itself: Street, Somerset
        runs[1] = "name", runs[1][1]
    return [
        part.span()
        for (before, _), (key, run), (after, _) in zip(runs, runs[1:], runs[2:], strict=False)
        if key == "generic"
        and (len(run) == 1 or before == "name" or (after == "name" and not before.isdigit()))
        for part in run
    ]


def _content_words(value: str, type_name: str) -> list[Range]:
    words = find_words(value)
    if _is_code(type_name) or _MAY_BE_IDLE.isdisjoint(keys_in(value)):
        return [word.span() for word in words]
    is_name = may_be_name(type_name)
    telling: list[Range] = []
    for word in words:
        spelled, key = word[0], fold(word[0])
        before = value[word.start() - 1] if word.start() else " "
        after = value[word.end()] if word.end() < len(value) else " "
        is_last = word is words[-1]
        if key in HONORIFICS:
            idle = not telling and not is_last
        elif key == "s":
            idle = before in "'’"
        elif key not in FUNCTION_WORDS or not (before.isspace() and after.isspace()):
            idle = False
        elif is_name:
            # In a name typed all in lower case, nothing shows which words are function words.
            is_phrase = not is_known_type(type_name) and not is_last and key not in _ALSO_NAMES
            idle = spelled.islower() and (is_phrase or not value.islower())
        else:
            # Capitals or the last place mark a state or a flat: "Gary, IN", "Block A".
            idle = not is_last and not (spelled.isupper() and telling and not value.isupper())
        if not idle:
            telling.append(word.span())
    return telling or [word.span() for word in words]
