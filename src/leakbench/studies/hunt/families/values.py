"""Families that put another value of the same type in the identifier's place."""

from dataclasses import replace
from random import Random
from typing import Any

import msgspec

from leakbench.spelling.words import keys_in, squash
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families.family import Family, Mutation
from leakbench.studies.hunt.language import TYPES
from leakbench.studies.hunt.names import GROUPS, NAMES, NameGroup
from leakbench.synth.shapes import fill_shape
from leakbench.taxonomy import bundled_table, canonical_type

_NAMES_A_GROUP = 2


def _kind(type_name: str) -> str:
    return "DATE" if type_name == "DOB" else type_name


def _is_on_record(draft: Draft, field: str, known: str) -> bool:
    """Return whether a `known` field holds the value, or a part of it, in any format."""
    field_type = canonical_type(field)
    if field_type in TYPES and _kind(field_type) != _kind(draft.canonical):
        return False
    ours, theirs = set(keys_in(draft.value)), set(keys_in(known))
    shorter, longer = sorted(map(squash, (draft.value, known)), key=len)
    return bool(ours & theirs) or (shorter.isdecimal() and shorter in longer)


def _substituted(draft: Draft, value: str) -> Draft:
    """Put in another value, in the text and in the `known` fields that held the old one.

    Otherwise a lookup would be blamed for a value that it was never given.
    """
    source = draft.source
    if source and source.known:
        known = {
            field: value if _is_on_record(draft, field, old) else old
            for field, old in source.known.items()
        }
        source = msgspec.structs.replace(source, known=known)
    return replace(draft, value=value, source=source)


def _rename(draft: Draft, name: str) -> Draft:
    return _substituted(draft, name) if draft.canonical == "NAME" else draft


def _reshape(draft: Draft, variant: tuple[str, str]) -> Draft:
    type_name, shape = variant
    if type_name != _kind(draft.canonical):
        return draft
    return _substituted(draft, fill_shape(shape, Random(draft.value)))


def _names(is_latin: bool) -> list[str]:
    groups = [group for group in GROUPS[1:] if (group.script == "Latin") == is_latin]
    return [group.name(number) for number in range(_NAMES_A_GROUP) for group in groups]


def _shapes(by_type: dict[str, Any]) -> list[tuple[str, str]]:
    return [(type_name, shape) for type_name, shapes in by_type.items() for shape in shapes]


_ORIGIN = Family("name_origin", "value", _rename, _names(is_latin=True), needs_cue=True)
_SCRIPT = Family("name_script", "value", _rename, _names(is_latin=False), needs_cue=True)

FAMILIES = [
    _ORIGIN,
    _SCRIPT,
    *(
        Family(name, "value", _rename, NAMES[name], needs_cue=True)
        for name in ("name_shape", "common_word_name")
    ),
    *(
        Family(name, "value", _reshape, _shapes(by_type), needs_cue=True)
        for name, by_type in bundled_table("formats", "leakbench.studies.hunt").items()
    ),
]


def renaming(group: NameGroup, name: str) -> Mutation:
    return (_ORIGIN if group.script == "Latin" else _SCRIPT).mutation(name)
