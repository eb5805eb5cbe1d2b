"""Planting canaries, as tokens or as realistic values, and finding them again."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from random import Random
from typing import IO, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct

from leakbench.spelling.binary import contents_of, embedded
from leakbench.studies.rag.canaries.search import SearchTerm, ValueSearch, is_unmistakable
from leakbench.taxonomy import bundled_table, canonical_type

T = TypeVar("T")
CanaryKind = Literal["name", "record_number", "birth_date", "phone", "address", "email"]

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
    """Return the six canaries of the bundled fixtures."""
    tokens = bundled_table("fixtures", "leakbench.studies.rag")["canaries"]
    return tuple(Canary(kind, tokens[kind]) for kind in get_args(CanaryKind))


def type_of(canary: Canary) -> str:
    """Return the taxonomy's type for a canary's category."""
    return "MRN" if canary.category == "record_number" else canonical_type(canary.category)


class Canaries:
    """The canaries of one run. With a `seed`, each has a realistic value, made from that seed.

    `values` maps each canary to the text that is planted for it. A short value that was
    scrambled is known by the words around it in the `fixtures`.
    """

    def __init__(
        self, declared: Iterable[Canary], seed: int | None = None, fixtures: object = None
    ) -> None:
        self.values = {each: each.token for each in sorted(set(declared))}
        terms = [SearchTerm(each, each.token, "ID") for each in self.values]
        for each in self.values if seed is not None else ():
            type_name = type_of(each)
            self.values[each] = _realistic(type_name, Random(f"{seed} {each.token}"))
            terms.append(SearchTerm(each, self.values[each], type_name))
        self._search = ValueSearch(terms, self.plant(list(texts_of(fixtures))))

    def plant(self, record: T) -> T:
        """Return a copy of a string, record, list or dict, with values in place of the tokens."""
        values = {each.token: msgspec.json.encode(text)[1:-1] for each, text in self.values.items()}
        swapped = re.sub(
            TOKEN.pattern.encode(),
            lambda match: values.get(match[0].decode(), match[0]),
            msgspec.json.encode(record),
        )
        return msgspec.json.decode(swapped, type=type(record))

    def find(self, content: Any) -> set[Canary]:
        """Return the whole canaries in text, in bytes, or anywhere in a record, list or dict.

        Both a token and its realistic value count, in any of the judge's spellings, under a one-
        for-one substitution, reversed, or compressed inside base64 or hex.
        """
        text = "\n".join(texts_of(content))
        packed = list(filter(None, embedded(text.encode(errors="replace"))))
        return self._search.find("\n".join([text, *texts_of(packed)]))

    def search(self, data: bytes) -> tuple[set[Canary], bool]:
        """Return the canaries in stored bytes, and whether a part of them is not text."""
        parts = list(contents_of(data))
        return self._search.find("\n".join(texts_of(parts))), None in parts

    def search_stream(self, stream: IO[bytes]) -> tuple[set[Canary], bool]:
        """Search the rest of a stream as `search` does, a block at a time."""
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
    """Yield each string in text, bytes, a record, a list or a dict, with keys and numbers too."""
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
    """Return a realistic value of a type that would not turn up by chance.

    Each value is another person's, or an email address would give away the name.
    """
    from leakbench.synth.values import make_forms

    while True:
        # The first form is the plainest, and the others hold it or spell it another way.
        value = next(iter(make_forms(type_name, random).usual.values()))
        # ASCII reads the same in whatever encoding a log is written.
        if value.isascii() and is_unmistakable(value, type_name):
            return value
