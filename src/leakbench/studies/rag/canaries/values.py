"""Canaries: planting them, as tokens or as realistic values, and finding them again.

canaries = Canaries(declared, seed=7)  # with no seed, the tokens stay as they are
case = canaries.plant(case)
leaked = canaries.find(answer) - canaries.find(query)
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from random import Random
from typing import IO, Any, TypeVar, get_args

import msgspec
from msgspec import Struct

from leakbench.spelling.binary import contents_of, embedded
from leakbench.studies.rag.canaries.search import SearchTerm, ValueSearch, is_unmistakable
from leakbench.studies.rag.fixtures.format import CanaryKind, Fixtures
from leakbench.taxonomy import bundled_table, canonical_type

T = TypeVar("T")

PREFIX = "CANARY-PHI-"
# Anything that is meant as a token, well formed or not.
TOKEN = re.compile(rf"{PREFIX}[A-Z0-9]+(?:-[A-Z0-9]+)*")

_BLOCK_BYTES = 1 << 20
_LINE_BYTES = 1 << 25  # a longer line is cut
_OVERLAP_BYTES = 4000  # of one block, read again with the next


class Canary(Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """A stand-in for an identifier. Its `category` may be printed, and its `token` never."""

    category: CanaryKind
    token: str


@cache
def bundled_canaries() -> tuple[Canary, ...]:
    """Name, record number, birth date, phone, address and email."""
    tokens = bundled_table("fixtures", "leakbench.studies.rag")["canaries"]
    return tuple(Canary(kind, tokens[kind]) for kind in get_args(CanaryKind))


def declared_canaries(fixtures: Fixtures) -> list[Canary]:
    return [Canary(kind, getattr(fixtures.canaries, kind)) for kind in get_args(CanaryKind)]


def type_of(canary: Canary) -> str:
    """The taxonomy's type for its category."""
    return "MRN" if canary.category == "record_number" else canonical_type(canary.category)


class Canaries:
    """The canaries of one run. With a `seed`, each has a realistic value, made from that seed.

    `values` maps each canary to the text that is planted for it.
    """

    def __init__(self, declared: Iterable[Canary], seed: int | None = None) -> None:
        self.values = {each: each.token for each in sorted(set(declared))}
        sought = [SearchTerm(each, each.token, "ID") for each in self.values]
        for each in self.values if seed is not None else ():
            type_name = type_of(each)
            self.values[each] = _realistic(type_name, Random(f"{seed} {each.token}"))
            sought.append(SearchTerm(each, self.values[each], type_name))
        self._seeker = ValueSearch(sought)

    def plant(self, record: T) -> T:
        """A copy of a string, record, list or dict, with each token swapped for its value."""
        values = {each.token: msgspec.json.encode(text)[1:-1] for each, text in self.values.items()}
        swapped = re.sub(
            TOKEN.pattern.encode(),
            lambda match: values.get(match[0].decode(), match[0]),
            msgspec.json.encode(record),
        )
        return msgspec.json.decode(swapped, type=type(record))

    def find(self, content: Any) -> set[Canary]:
        """The canaries that stand whole in text, in bytes, or anywhere in a record, list or dict.

        Both a token and its realistic value count, in any of the judge's spellings, and also
        compressed inside base64 or hex.
        """
        text = "\n".join(texts_of(content))
        packed = list(filter(None, embedded(text.encode(errors="replace"))))
        return self._seeker.find("\n".join([text, *texts_of(packed)]))

    def search(self, data: bytes) -> tuple[set[Canary], bool]:
        """Return the canaries in stored bytes, and whether a part of them is not text."""
        parts = list(contents_of(data))
        return self._seeker.find("\n".join(texts_of(parts))), None in parts

    def search_stream(self, stream: IO[bytes]) -> tuple[set[Canary], bool]:
        """Do as `search` for the rest of a stream, a block at a time."""
        found: set[Canary] = set()
        tail, is_opaque = b"", False
        while block := stream.read(_BLOCK_BYTES):
            block = tail + block + stream.readline(_LINE_BYTES)
            more, has_opaque_part = self.search(block)
            found, is_opaque = found | more, is_opaque or has_opaque_part
            tail = block[-_OVERLAP_BYTES:]
            # From a line's start, where base64 that is written in lines can be decoded.
            tail = tail.partition(b"\n")[2] or tail
        return found, is_opaque


def texts_of(content: Any) -> Iterator[str]:
    """Each string in text, bytes, a record, a list or a dict, with keys and numbers too."""
    waiting = [content]  # not recursion: an app decides how deep its reply is
    while waiting:
        match item := waiting.pop():
            case bytes() | bytearray():
                text = item.decode(errors="replace").replace("\ufffd", " ")
                yield text
                if "\0" in text:  # as in UTF-16
                    yield text.replace("\0", "")
            case Struct():
                waiting += reversed(msgspec.structs.astuple(item))
            case dict():
                # Values come together, so that a name split over two fields is whole.
                waiting += reversed([*item, *item.values()])
            case list() | tuple() | set() | frozenset():
                waiting += reversed([*item])
            case _ if item is not None:
                yield str(item)


def _realistic(type_name: str, random: Random) -> str:
    """Each value is another person's, or an email address would give away the name."""
    from leakbench.synth.values import make_forms

    while True:
        # The first form is the plainest, and the others hold it or spell it another way.
        value = next(iter(make_forms(type_name, random).usual.values()))
        # ASCII reads the same in whatever encoding a log is written.
        if value.isascii() and is_unmistakable(value, type_name):
            return value
