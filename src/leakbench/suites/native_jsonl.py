"""Reads a suite in leakbench's own JSON Lines, with as little decoding as possible."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from leakbench.model import Case, Identifier, Name
from leakbench.suites.archives import File
from leakbench.suites.jsonl import (
    check_nesting,
    check_repeated_keys,
    count_character,
    decode,
    numbered_json,
)
from leakbench.suites.labels import place_labels
from leakbench.suites.reading import Reading

_NOT_STRICT = (msgspec.DecodeError, RecursionError)


class _Typed(Struct, frozen=True, gc=False):
    type: str


class CaseOutline(Struct, forbid_unknown_fields=True, gc=False):
    """Holds what must be known of every case before the first is judged. The rest is undecoded."""

    id: Name
    text: Raw
    identifiers: list[_Typed] = []
    synthetic: bool = False
    twin: str | None = None
    schema: Raw = Raw()
    keep: Raw = Raw()
    surface: Raw = Raw()
    known: Raw = Raw()
    partly_labelled: Raw = Raw()
    meta: Raw = Raw()


class _BareIdentifier(Identifier, kw_only=True):
    meta: Raw = Raw()  # type: ignore[assignment]


class _BareCase(Case, kw_only=True):
    """A case whose `meta` and keep labels are left undecoded, which halves the time to read it."""

    identifiers: list[_BareIdentifier] = []  # type: ignore[assignment]
    keep: Raw = Raw()  # type: ignore[assignment]
    meta: Raw = Raw()  # type: ignore[assignment]


class NativeJsonLines:
    """Reads a file's cases or their outlines, each with the place to name in an error."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._last: tuple[Case, bytes] | None = None

    def cases(self) -> Iterator[tuple[str, Case]]:
        name, limits, strictly = self._file.where, self._reading.limits, msgspec.json.Decoder(Case)
        for number, line in numbered_json(self._file, self._reading.encoding, limits):
            where = f"{name}, line {number}"
            check_nesting(line, where, limits)
            try:
                case = strictly.decode(line)
                self._last = (case, line) if isinstance(line, bytes) else None
            except _NOT_STRICT:
                case = decode(line, Case, where, limits)
            # Labels that were lost to a repeated key leave a list to spare.
            lists = bool(case.identifiers) + bool(case.keep)
            if count_character(line, "[") > lists and _repeats_labels(line):
                check_repeated_keys(line, where)
            yield where, case

    def outlines(self) -> Iterator[tuple[str, Case | CaseOutline]]:
        """Yield each case's outline, or the whole case where an outline would not tell enough."""
        name, limits, skim = (
            self._file.where,
            self._reading.limits,
            msgspec.json.Decoder(CaseOutline),
        )
        seen: set[_Typed] = set()
        for number, line in numbered_json(self._file, self._reading.encoding, limits):
            where = f"{name}, line {number}"
            try:
                outline = skim.decode(line)
            except _NOT_STRICT:
                outline = None
            if outline is not None and seen.issuperset(outline.identifiers):
                yield where, outline
                continue
            # A new type is the suite's only if its label is still there once it has been placed.
            case = decode(line, Case, where, limits)
            yield where, case
            seen.update(_Typed(label.type) for label in place_labels(case, where).identifiers)

    def bare_cases(self) -> Iterator[Case]:
        """Yield the cases for a reader that needs neither `meta` nor keep labels."""
        limits, skim = self._reading.limits, msgspec.json.Decoder(_BareCase)
        for number, line in numbered_json(self._file, self._reading.encoding, limits):
            try:
                yield skim.decode(line)
            except _NOT_STRICT:
                yield decode(line, Case, f"{self._file.where}, line {number}", limits)

    def line_of(self, case: Case) -> bytes | None:
        """Return the case's line, if it is the last that was read and needs no mending."""
        return self._last[1] if self._last and self._last[0] is case else None


def _repeats_labels(line: str | bytes) -> bool:
    content = line.encode() if isinstance(line, str) else line
    return content.count(b'"identifiers"') > 1 or content.count(b'"keep"') > 1
