"""Families that put a value deep in a document."""

from itertools import cycle, islice

from leakbench.studies.hunt.draft import Draft, join
from leakbench.studies.hunt.families.context import TABLE
from leakbench.studies.hunt.families.family import Family, Mutation

_PROSE = " ".join(TABLE["filler"]) + " "
_SHORTEST = 64
_PAST_THE_BOUNDARY = 60  # more than a sentence, since only whole ones are added
_CHARACTERS_A_WORD = 6


def _filler(length: int) -> str:
    """Return exactly so many characters of prose, ending in a space."""
    return (_PROSE * (length // len(_PROSE) + 1))[: length - 2] + ". "


def _sentences(length: int) -> str:
    """Return whole sentences of a little over so many characters."""
    return _filler(length + _PAST_THE_BOUNDARY)[:-2].rpartition(". ")[0] + ". "


def _long_document(draft: Draft, variant: tuple[str, int]) -> Draft:
    place, length = variant
    prose = _sentences(length)
    if place == "lines":
        return draft.surrounded(prose.replace(". ", ".\n"))
    left, right = "" if place == "start" else prose, "" if place == "end" else " " + prose[:-1]
    return draft.surrounded(left, right)


def _shorter(_: Draft, variant: tuple[str, int]) -> list[Mutation]:
    place, length = variant
    lengths = length // 8, length // 2, length * 3 // 4
    return [_LONG.mutation((place, each)) for each in lengths if each >= _SHORTEST]


def _chunk_boundary(draft: Draft, variant: tuple[str, int]) -> Draft:
    unit, offset = variant
    if unit == "characters":
        room = offset - len(join(draft.before)) - len(draft.value) // 2
        return draft.surrounded(_filler(room)) if room > 2 else draft
    first, *rest = draft.value.split()
    room = offset - len((join(draft.before) + first).split())
    if not rest or room < 1:
        return draft
    return draft.surrounded(" ".join(islice(cycle(_PROSE.split()), room)) + " ")


def _off_the_boundary(_: Draft, variant: tuple[str, int]) -> list[Mutation]:
    """Return mutations that are as far in but clear of the boundary, or at an earlier one.

    If the first leaks too, then length is the cause.
    """
    unit, offset = variant
    length = offset * (_CHARACTERS_A_WORD if unit == "words" else 1)
    earlier = [
        each
        for each in _CHUNK.mutations
        if each.variant[0] == unit and each.variant[1] < offset and offset % each.variant[1] == 0
    ]
    past = _LONG.mutation(("end", length))
    return [past, *sorted(earlier, key=lambda each: each.variant)]


_LONG = Family(
    "long_document",
    "length",
    _long_document,
    TABLE["long_document"],
    simpler=_shorter,
    costly=TABLE["longest_document"],
)
_CHUNK = Family(
    "chunk_boundary",
    "length",
    _chunk_boundary,
    TABLE["chunk_boundary"],
    simpler=_off_the_boundary,
    costly=TABLE["furthest_boundary"],
)
FAMILIES = [_LONG, _CHUNK]
