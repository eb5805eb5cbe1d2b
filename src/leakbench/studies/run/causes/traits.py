"""The traits of an identifier that could explain a miss: its value, its place and what is left.

A trait is the phrase that describes it, such as "in lower case". Scorecards store these phrases.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct

from leakbench.model import Case, CaseVerdict, IdentifierVerdict
from leakbench.spelling.json_text import for_any_item
from leakbench.spelling.words import folded_set, keys_in
from leakbench.studies.run.causes.value_traits import value_traits
from leakbench.taxonomy import bundled_table, canonical_type

ERRORED, PARTLY, DEPTH = "in cases that errored", "only partly removed", "beyond the first "

_WORDS = bundled_table("causes")
_ALIASES = bundled_table("taxonomy")["types"]
_TITLES = folded_set(_WORDS["titles"])
_DEPTHS = (100, 200, 300, 500, 1000, 1500, 2000, 3000, 4000, 5000, 10_000, 20_000, 50_000, 100_000)
_CUE_REACH, _CUE_WORDS = 40, 4  # characters and words before a value
_START = attrgetter("start")
_PART = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"\d{4}")


class Place(Struct, frozen=True, gc=False):
    """Where an identifier stands. Many share one, so its traits are worked out once."""

    depth: int
    before: str
    after: str
    has_cue: bool
    has_title: bool
    is_first_of_type: bool
    is_repeat: bool
    surface: str | None
    path: str | None


class Kind(Struct, frozen=True, gc=False, cache_hash=True):
    """All that is noted of an identifier. `left` says how a miss survived, if not simply whole."""

    type: str
    value: tuple[str, ...]
    place: Place
    is_missed: bool
    left: str

    def traits(self) -> tuple[str, ...]:
        """Return the traits that a catch could have too, with the most telling first."""
        return *self.value, *_place_traits(self.place)

    def how_left(self) -> str:
        """Return `left`, but without saying which part."""
        return PARTLY if self.left.startswith("with their ") else self.left


def kinds(
    case: Case, verdict: CaseVerdict, only_misses: bool = False
) -> Iterator[tuple[Kind, str]]:
    """Yield the kind and the value of each identifier, in the order of the verdicts."""
    text, wanted = case.text, verdict.identifiers
    if only_misses and not (wanted := [each for each in wanted if each.verdict != "removed"]):
        return
    first_of_type, first_of_value = {}, {}
    for each in sorted(verdict.identifiers, key=_START, reverse=True):
        first_of_type[each.type] = first_of_value[text[each.start : each.end]] = each.start
    for each in wanted:
        start, end, name = each.start, each.end, canonical_type(each.type)
        value, lead = text[start:end], text[max(0, start - _CUE_REACH) : start]
        words = keys_in(lead)[-_CUE_WORDS:]
        has_title = name == "NAME" and not _TITLES.isdisjoint(words[-1:])
        before = _before(lead[-2:])
        place = Place(
            bisect_right(_DEPTHS, end - 1),
            before,
            _after(text[end : end + 2]),
            has_title or before == "label" or not _cues(name).isdisjoint(words),
            has_title or name != "NAME",
            first_of_type[each.type] == start,
            first_of_value[value] < start,
            case.surface,
            each.path and for_any_item(each.path),
        )
        is_missed = each.verdict != "removed"
        left = _left(name, text, each) if is_missed else ""
        yield Kind(name, value_traits(name, value), place, is_missed, left), value


def is_of_any_type(trait: str) -> bool:
    """Return whether a trait means the same for every type, so that one cause may span types."""
    return not trait.startswith(("written ", "with ", "in lower", "in capitals"))


@lru_cache(maxsize=1024)
def _cues(type_name: str) -> frozenset[str]:
    aliases = _ALIASES.get(type_name, [])
    own = " ".join([type_name, *aliases, _WORDS["more_cues"].get(type_name, ""), _WORDS["cues"]])
    return folded_set(own.replace("_", " ")) - folded_set(_WORDS["not_cues"])


@lru_cache(maxsize=4096)
def _before(two: str) -> str:
    if not two or two.endswith("\n"):
        return "line"
    if two.rstrip().endswith((":", "#", "=")):
        return "label"
    if two[-1].isalnum() or two[-1] in "_-/":
        return "joined"
    return "sentence" if two in (". ", "? ", "! ") else ""


@lru_cache(maxsize=4096)
def _after(two: str) -> str:
    if not two:
        return "end"
    if two[0].isalnum() or two[0] in "_-/":
        return "joined"
    return {"'s": "possessive", "\u2019s": "possessive"}.get(two, "stop" if two[0] == "." else "")


@lru_cache(maxsize=8192)
def _place_traits(place: Place) -> tuple[str, ...]:
    traits = {
        "with no cue word or label before them": not place.has_cue,
        "with no title before them": not place.has_title,
        "with no title or label before them": not place.has_title and place.before != "label",
        "after a label": place.before == "label",
        "at the start of a line": place.before == "line",
        "at the start of a sentence": place.before in ("line", "sentence"),
        "at the very end of a text": place.after == "end",
        "before a full stop": place.after == "stop",
        "before 's": place.after == "possessive",
        "joined to other text": "joined" in (place.before, place.after),
        "that repeat an earlier mention": place.is_repeat,
        "after the first of their type in a text": not place.is_first_of_type,
        f"at {place.path}": place.path,
        f"in {place.surface} text": place.surface,
    }
    depths = (f"{DEPTH}{each:,} characters" for each in _DEPTHS[: place.depth])
    return *filter(traits.get, traits), *depths


def _left(type_name: str, text: str, miss: IdentifierVerdict) -> str:
    if miss.verdict == "errored":
        return ERRORED
    if miss.reason in _WORDS["reasons"]:
        return str(_WORDS["reasons"][miss.reason])
    if not miss.remains:
        return ""
    (start, _), (_, end) = miss.remains[0], miss.remains[-1]
    if type_name in ("DATE", "DOB") and _YEAR.fullmatch(text, start, end):
        return "with their year left"
    if type_name == "EMAIL" and "@" in text[miss.start : start + 1]:
        return "with their domain left"
    is_first, is_last = (
        not _PART.search(text, miss.start, start),
        not _PART.search(text, end, miss.end),
    )
    if is_first == is_last:
        return PARTLY
    return f"with their {'first' if is_first else 'last'} part left"
