"""Policies: residue that is allowed, and so counts as removed."""

import re
from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import msgspec

from leakbench.config import read_toml
from leakbench.errors import LeakbenchError
from leakbench.model import Policy, Range
from leakbench.spelling.numbers import foreign_numbers, in_digits
from leakbench.spelling.words import fold, has_digit, words_in
from leakbench.taxonomy import bundled_table, canonical_type, type_key

_TABLE = bundled_table("policies")
_OLDEST_AGE = 89
_OLDEST_BRACKET = re.compile(
    r"""(?ix) \b(?:90|ninety) (?:[ -](?:years?(?:[ -]old|\ of\ age)?|años|ans|jahre))?
        (?:\ ?\+|\ (?:or|and|o|ou|oder)\ (?:older|over|above|more|up|más|plus|älter))
      | (?:\bover|\babove|\bolder\ than|>)\ ?(?:89|90)\b | (?:≥|>=|\bat\ least|\bab)\ ?90\b"""
)
_YOUNG = re.compile(  # ages under 90 that do not say so in years
    r"""(?ix) \b\d{1,3}[ -](?:hour|hr|day|week|wk|month|día|semana|mese|jour|tage)s?\b
      | \b(?:twen|thir|for|fif|six|seven|eigh)ties\b"""
)
_YEAR = re.compile(
    r"(?:(?<!\d)|(?<=^\d{4}))(?:1[89]|20)\d\d(?=(?:(?:0[1-9]|1[0-2])[0-3]\d)?(?!\d))"
)
_SHORT_YEAR = re.compile(r"(?:^\d\d?(?:([/. -])\w+\1|[A-Za-z]{3})|')(\d\d)(?=$|[ ,T]+\d\d?:)")
_ZIP_PATTERN = r"\d{5}(?:[ -]?\d{4})?"
_COUNTRY_PATTERN = r"(?:\W+(?:USA?|U\.S\.(?:A\.)?|United States))?\W*$"
_ZIP = re.compile(rf"(?<![\w-])(?<!(?i:box) )(?={_ZIP_PATTERN}{_COUNTRY_PATTERN})\d{{3}}")
_PLACES = ("ADDRESS", "LOCATION", "POSTCODE")
_SMALLER_THAN_A_STATE = frozenset({"CITY", "TOWN", "COUNTY", "STREET"})


def load_policy(name_or_file: str | PathLike[str] | Policy) -> Policy:
    """Return a built-in policy by its name, or read one from a TOML file."""
    if isinstance(name_or_file, Policy):
        policy = name_or_file
    elif (name := str(name_or_file).lower()) in _TABLE["policies"]:
        policy = Policy(name, _TABLE["policies"][name])
    elif (path := Path(name_or_file)).is_file():
        policy = read_toml(path, Policy)
        if policy.name == Policy().name:
            policy = msgspec.structs.replace(policy, name=path.stem)
    else:
        raise LeakbenchError(
            f"Unknown policy {str(name_or_file)!r}. "
            f"Name one of {', '.join(_TABLE['policies'])}, or a TOML file."
        )
    types = sorted(set(map(canonical_type, policy.types)))
    return Policy(policy.name, tuple(sorted(set(policy.allow))), tuple(types))


class Residue(NamedTuple):
    """An identifier of which something is left. Ages are counted up to `this_year`."""

    value: str
    type: str
    output: str
    this_year: int


def allowed_ranges(policy: Policy, residue: Residue) -> list[Range]:
    """Return the ranges of a value that may stay."""
    return [each for rule in policy.allow if rule in _RULES for each in _RULES[rule](residue)]


def without_age_brackets(output: str, original: str) -> str:
    """Return the output with a mask for each "90 or older" that the redactor wrote."""
    return _OLDEST_BRACKET.sub(lambda age: age[0] if age[0] in original else "[AGE]", output)


def _age(residue: Residue) -> list[Range]:
    """Allow an age under 90, and the bracket "90 or older"."""
    value = residue.value
    if canonical_type(residue.type) != "AGE":
        return []
    words = words_in(_YOUNG.sub("0", _OLDEST_BRACKET.sub("0", value)))
    spelled = " ".join(in_digits(list(map(fold, words))))
    spelled = re.sub(r"(?<=\b\d) (?=0\d?\b)", "", spelled)  # one oh two
    numbers = [*re.findall(r"\d+", spelled), *foreign_numbers(words)]
    is_young = all(len(each) <= 2 and int(each) <= _OLDEST_AGE for each in numbers)
    return [(0, len(value))] if numbers and is_young else []


def _year(residue: Residue) -> list[Range]:
    """Allow a date's year, unless it would give an age over 89: any date may be a birth date."""
    value, type_name, output, this_year = residue
    kind = canonical_type(type_name)
    if kind not in ("DATE", "DOB") or type_key(type_name) == "TIME":
        return []
    years = [(int(match[0]), match.span()) for match in _YEAR.finditer(value)]
    if not years and (match := _SHORT_YEAR.search(value)):
        latest = this_year - (this_year - int(match[2])) % 100
        # The output may spell out the century that the value left open.
        earlier = str(latest - 100)
        spelled = rf"(?<!\d){earlier}(?:\d{{4}})?(?!\d)|[Nn]ineteen[ -](?:oh|\w+t(?:y|een))"
        is_earlier = (earlier in output or "ineteen" in output) and re.search(spelled, output)
        years = [(latest - 100 if is_earlier else latest, match.span(2))]
    return [span for year, span in years if this_year - year <= _OLDEST_AGE]


def _state(residue: Residue) -> list[Range]:
    value, type_name, *_ = residue
    if canonical_type(type_name) not in _PLACES or type_key(type_name) in _SMALLER_THAN_A_STATE:
        return []
    match = _state_pattern().search(value)
    if not match:
        return []
    # Without a ZIP code or a comma before it, the last word may be a street's: "12 Elm CT".
    is_code = len(match["state"]) == 2 and not (has_digit(value) or value.isupper())
    if match["zip"] or match.start() == 0 or "," in match["lead"] or is_code:
        return [match.span("state"), (match.start("country"), len(value))]
    return []


@cache
def _state_pattern() -> re.Pattern[str]:
    codes, names = "|".join(_TABLE["states"]), "|".join(_TABLE["states"].values())
    return re.compile(
        rf"(?P<lead>^|\W+)(?P<state>{codes}|(?i:{names}))"
        rf"(?P<zip>\W+{_ZIP_PATTERN})?(?P<country>{_COUNTRY_PATTERN})"
    )


def _zip3(residue: Residue) -> list[Range]:
    value, type_name, *_ = residue
    match = _ZIP.search(value) if canonical_type(type_name) in _PLACES else None
    return [match.span()] if match and match[0] not in _TABLE["restricted_zip3"] else []


def _card_last_four(residue: Residue) -> list[Range]:
    value, type_name, *_ = residue
    digits = [at for at, character in enumerate(value) if character.isdigit()]
    if canonical_type(type_name) != "CARD" or len(digits) < 4:
        return []
    return [(digits[-4], digits[-1] + 1)]


# The judge itself applies `other-date` and `plain-hash`, which allow a replacement and no residue.
_RULES: dict[str, Callable[[Residue], list[Range]]] = {
    "age": _age,
    "year": _year,
    "state": _state,
    "zip3": _zip3,
    "card-last-four": _card_last_four,
}
