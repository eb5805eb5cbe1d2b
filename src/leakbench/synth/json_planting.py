"""Plants identifiers inside a JSON record's strings, so that it stays JSON of the same shape."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from typing import NamedTuple

import msgspec

from leakbench.model import Case, Identifier, Keep
from leakbench.spelling.json_text import (
    JsonPath,
    JsonToken,
    PlainJson,
    decode_string,
    strings,
)
from leakbench.suites.tables.json_paths import field_type, is_free_text
from leakbench.synth.personas import Personas
from leakbench.synth.planting import Writer, choose_insertions, row_random, splice
from leakbench.synth.profile import Profile
from leakbench.synth.template_choice import Insertion
from leakbench.synth.templates import SUBJECT, Template, parse

_BETWEEN = "\n\n"  # the free texts are read as the paragraphs of one
_MOST_FIELDS = 50
_ASCII_ESCAPE = re.compile(r"\\u(?!00[0-7])")


class _String(NamedTuple):
    """A string value. It has two `tokens` if it stands in JSON that is itself in a string."""

    tokens: tuple[JsonToken, ...]
    path: JsonPath
    said: str


class _Planted(NamedTuple):
    """What a string says once it has been planted in, with labels that count from its start."""

    tokens: tuple[JsonToken, ...]
    text: str
    identifiers: list[Identifier]
    keep: list[Keep]


def plant_in_json(id: str, text: str, profile: Profile, seed: int, density: float = 1) -> Case:
    """Add sentences to the free text, and put values in the fields that are made for them."""
    random, free = row_random(text, seed), _free_texts(text)
    starts = [0, *accumulate(len(each.said) + len(_BETWEEN) for each in free)]
    edits: dict[_String, list[Insertion]] = {}
    if free:
        joined = _BETWEEN.join(each.said for each in free)
        ends = [start - len(_BETWEEN) for start in starts[1:]]
        for edit in choose_insertions(joined, profile, random, density, ends):
            at = bisect_right(starts, edit.start) - 1
            moved = replace(edit, start=edit.start - starts[at], end=edit.end - starts[at])
            own, said = edits.setdefault(free[at], []), free[at].said
            is_first_there = not own or own[-1].start < moved.start
            # A sentence does not run on from a message that has no full stop.
            if is_first_there and moved.before == " " and said[moved.start - 1].isalnum():
                moved = replace(moved, before="\n")
            own.append(moved)
    for field, template in _fields(text, profile):
        edits[field] = [Insertion(0, len(field.said), template)]

    personas = Personas(PlainJson(text).text, profile, random)
    known = Writer(profile, personas).known()
    planted = []
    for (tokens, _, said), own in edits.items():
        writer = Writer(profile, personas)
        planted.append(_Planted(tokens, writer.write(said, own), writer.identifiers, writer.keep))
    return msgspec.structs.replace(_written(id, text, planted), known=known)


def splice_in_json(id: str, text: str, profile: Profile, seed: int, density: float = 1) -> Case:
    """Put bare values at any offset of the longest free text."""
    planted = []
    for tokens, _, said in sorted(_free_texts(text), key=lambda each: -len(each.said))[:1]:
        case = splice(id, said, profile, row_random(text, seed).getrandbits(64), density)
        planted.append(_Planted(tokens, case.text, case.identifiers, case.keep))
    return _written(id, text, planted)


def _strings(text: str) -> Iterator[_String]:
    """Yield each string value, and those of the JSON that one holds, as a tool's arguments do."""
    for token, said in strings(text):
        yield _String((token,), token.path, said)
        for inner, inner_said in strings(said):
            yield _String((token, inner), token.path + inner.path, inner_said)


def _free_texts(text: str) -> list[_String]:
    return [each for each in _strings(text) if is_free_text(each.path, each.said)]


def _fields(text: str, profile: Profile) -> list[tuple[_String, Template]]:
    """Return each field that fits one of the profile's types, with the template that fills it.

    The fields of one object are one person's, and the first such person is the text's subject.
    """
    found: list[tuple[_String, Template]] = []
    owners: dict[JsonPath, str] = {}
    taken: set[tuple[str, str]] = set()
    for field in _strings(text):
        slot = field_type(field.path, field.said) or ""
        type_name = slot.partition(":")[0]
        if not (table := profile.types.get(type_name)) or not table.weight:
            continue
        owner = owners.setdefault(field.path[:-1], f"other{len(owners)}" if owners else SUBJECT)
        if (owner, slot) in taken:  # as in `from` and `to`, which are two people's
            owner = f"field{len(found)}"
        taken.add((owner, slot))
        shaped = [type_name] if table.shapes else []
        parts = parse(f"{{{owner}.{type_name if shaped else slot}}}", shaped)
        found.append((field, Template(f"field.{type_name}", parts, cued=True)))
    return found[:_MOST_FIELDS]


def _written(id: str, text: str, planted: Iterable[_Planted]) -> Case:
    """Put the strings back. Letters outside ASCII are escaped if the record escapes its own."""
    quoted = partial(json.dumps, ensure_ascii=text.isascii() and bool(_ASCII_ESCAPE.search(text)))
    case = Case(id=id, text="", identifiers=[], keep=[], surface="json")
    pieces, done, length = [], 0, 0
    in_order = sorted(planted, key=lambda each: each.tokens[0].start)
    for token, group in groupby(in_order, key=lambda each: each.tokens[0]):
        within = [each._replace(tokens=each.tokens[1:]) for each in group]
        rest, said, identifiers, keep = within[0]
        if rest:
            inner = _written(id, decode_string(text[token.start : token.end]), within)
            said, identifiers, keep = inner.text, inner.identifiers, inner.keep
        length += token.start - done
        labels: Sequence[Identifier | Keep] = [*identifiers, *keep]
        for label in labels:
            label.value = quoted(said[label.start : label.end])[1:-1]
            label.start = length + len(quoted(said[: label.start])) - 1
            label.end = label.start + len(label.value)
        case.identifiers += identifiers
        case.keep += keep
        pieces += [text[done : token.start], quoted(said)]
        done, length = token.end, length + len(pieces[-1])
    case.text = "".join([*pieces, text[done:]])
    return case
