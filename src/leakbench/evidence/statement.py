"""The in-toto statement about a run's files, and how files differ from it."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, zip_longest
from typing import Literal

from msgspec import Struct, field

from leakbench.evidence.contents import FolderContents
from leakbench.files import SIGNATURE
from leakbench.runs.gate_record import GateRecord, SignedGate
from leakbench.runs.store import VERDICTS

# Rows' hashes only say where an edit is. The file's SHA-256 finds it.
_ROW_HASH_LENGTH = 8
_MOST_ROWS_HASHED = 100_000


class Digest(Struct):
    sha256: str


class Subject(Struct):
    name: str
    digest: Digest


class Predicate(Struct):
    """What a signature says about its run.

    `public_key` is raw and in hex. `rows` counts the lines of `verdicts.jsonl`.
    """

    kind: str
    signed_at: str
    public_key: str
    gate: SignedGate | None
    rows: int
    row_hashes: list[str]


class Statement(Struct, kw_only=True, rename="camel"):
    """The payload of `signature.json`: an in-toto Statement, version 1."""

    type: Literal["https://in-toto.io/Statement/v1"] = field(name="_type")
    subject: list[Subject]
    predicate_type: Literal["urn:leakbench:evidence:v1"]
    predicate: Predicate


def make_statement(
    contents: FolderContents,
    names: list[str],
    kind: str,
    gate: GateRecord | None,
    public_key: bytes,
) -> Statement:
    rows, row_hashes = _rows(contents)
    return Statement(
        type="https://in-toto.io/Statement/v1",
        subject=[Subject(name, Digest(contents.sha256(name))) for name in names],
        predicate_type="urn:leakbench:evidence:v1",
        predicate=Predicate(
            kind=kind,
            signed_at=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            public_key=public_key.hex(),
            gate=SignedGate(gate.passed, gate.has_baseline, gate.accepted) if gate else None,
            rows=rows,
            row_hashes=row_hashes,
        ),
    )


def changed_files(contents: FolderContents, statement: Statement) -> Iterator[str]:
    """Yield a sentence for each signed file that is not as it was signed."""
    for subject in statement.subject:
        name, signed = subject.name, subject.digest.sha256
        if name in contents.odd:
            yield f"{name} was replaced: it {contents.odd[name]}."
        elif name not in contents.files:
            yield f"{name} is missing."
        elif contents.sha256(name) != signed:
            yield f"{name} was edited: {_how_edited(contents, name, signed, statement.predicate)}."


def added_files(contents: FolderContents, statement: Statement) -> list[str]:
    signed = {SIGNATURE, *(subject.name for subject in statement.subject)}
    return sorted({*contents.files, *contents.odd} - signed)


def _how_edited(contents: FolderContents, name: str, sha256: str, predicate: Predicate) -> str:
    with_lf = hashlib.sha256()
    for line in contents.lines(name):
        with_lf.update(line.replace(b"\r\n", b"\n"))
    if with_lf.hexdigest() == sha256:
        return "its line ends became CRLF. In git, mark the folder `-text` in .gitattributes"
    if name != VERDICTS:
        return "its SHA-256 is not the signed one"
    rows, hashes = _rows(contents)
    pairs = enumerate(zip_longest(hashes, predicate.row_hashes), 1)
    first = next((number for number, (now, signed) in pairs if now != signed), None)
    where = f", first at line {first:,}" if first else ""
    if missing := predicate.rows - rows:
        count = "a row was" if abs(missing) == 1 else f"{abs(missing):,} rows were"
        what = "dropped" if missing > 0 else "added"
        return f"{count} {what}{where}. It has {rows:,} rows, not {predicate.rows:,}"
    if first and sorted(hashes) == sorted(predicate.row_hashes):
        return f"its rows were moved{where}"
    return f"a row was changed{where}"


def _rows(contents: FolderContents) -> tuple[int, list[str]]:
    lines = contents.lines(VERDICTS)
    hashes = [
        hashlib.sha256(line).hexdigest()[:_ROW_HASH_LENGTH]
        for line in islice(lines, _MOST_ROWS_HASHED)
    ]
    return len(hashes) + sum(1 for _ in lines), hashes
