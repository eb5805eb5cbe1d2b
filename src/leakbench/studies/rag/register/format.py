"""The data-flow register: where a team says that identifiers go."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from leakbench.model import Name
from leakbench.studies.rag.canaries.values import CanaryKind
from leakbench.studies.rag.fixtures.format import StrictTable
from leakbench.studies.rag.problems import Field, Problem, raise_problems, read_record, repeats

REGISTER_FILE = Path("rag-register.toml")

Deidentification = Literal["no_content", "deidentified", "partial", "identified", "unknown"]
Standing = Literal["proven", "asserted", "excused", "not_seen", "unlisted", "failed"]
Ids = Annotated[list[Name], Meta(min_length=1)]

EXCUSED = ("partial", "identified")


class Input(StrictTable, kw_only=True):
    """Where text comes into the app."""

    id: Name
    about: Name


class Process(StrictTable, kw_only=True):
    """A step inside the app. `reads` names the entries that feed it."""

    id: Name
    about: Name
    reads: Ids


class DataDestination(StrictTable, kw_only=True):
    """A sink or an egress, and how de-identified the text there is declared to be.

    `no_content`, `deidentified` and `unknown` declare it clean. `partial` and `identified` excuse
    canaries there, and need a `reason`.
    """

    id: Name
    about: Name
    reads: Ids
    retention: Name
    deidentification: Deidentification
    reason: Name | None = None


class Store(DataDestination, kw_only=True):
    """A sink. `scan` is the path or `cmd:COMMAND` by which `--sink` names it."""

    scan: Name | None = None


class Egress(DataDestination, kw_only=True):
    """Text that leaves for a provider. It is `observed` if it goes to `llm_base_url` in a run."""

    provider: Name
    region: Name | None = None
    observed: bool = True


class KnownGap(StrictTable, kw_only=True):
    """Something that is known to be wrong or unknown. It excuses nothing."""

    id: Name
    about: Name
    affects: list[Name] = []
    owner: Name | None = None


class Register(StrictTable, kw_only=True):
    """A data-flow register. An app with no provider, or no known gap, says so with `[]`."""

    schema: Literal[1]
    app: Name
    inputs: Annotated[list[Input], Meta(min_length=1)]
    processes: Annotated[list[Process], Meta(min_length=1)]
    sinks: list[Store]
    egress: list[Egress]
    gaps: list[KnownGap]


class RegisterFinding(Struct):
    """What a run showed of a sink or an egress. `declared` is null if the register lacks it.

    `proven`: declared clean, and no canary came. `asserted`: not tested. `excused` and `not_seen`:
    canaries are allowed, and some or none came. `unlisted`: clean, but not in the register.
    `is_idle` says that the run wrote nothing at all there.
    """

    id: str
    kind: Literal["sink", "egress"]
    declared: Deidentification | None
    standing: Standing
    canaries: list[CanaryKind] = []
    is_idle: bool = False


def load_register(path: Path | None = None) -> Register | None:
    """Read the register if there is one, or raise `ProblemsError` with every problem."""
    if path is None and not REGISTER_FILE.exists():
        return None
    path = path or REGISTER_FILE
    register, malformed = read_record(path, Register)
    names = {field: f"{field[0]} {each.id}" for field, each in _entries(register) if each.id}
    raise_problems(path, [*malformed, *_broken_rules(register)], names)
    return register


def place_of(source: str) -> str:
    """Return one form for all the ways to write a sink's path or command."""
    if source.startswith("cmd:"):
        return " ".join(source.split())
    return os.path.realpath(os.path.expanduser(source.replace("\0", "")))  # noqa: PTH111


RegisterEntry = Input | Process | DataDestination | KnownGap


def _entries(register: Register) -> Iterator[tuple[Field, RegisterEntry]]:
    for name in "inputs", "processes", "sinks", "egress", "gaps":
        yield from (((name, at), each) for at, each in enumerate(getattr(register, name)))


def _broken_rules(register: Register) -> Iterator[Problem]:
    entries = list(_entries(register))
    for at in repeats(each.id for _, each in entries):
        yield Problem((*entries[at][0], "id"), "an earlier entry has this id. Rename one.")
    nodes = {each.id for _, each in entries if not isinstance(each, KnownGap)}
    read = {id for _, each in entries for id in getattr(each, "reads", ())}
    gaps = {id for each in register.gaps for id in each.affects}
    for field, entry in entries:
        for key in "reads", "affects":
            for at, id in enumerate(getattr(entry, key, ())):
                if id not in nodes or id == entry.id:
                    yield Problem((*field, key, at), "no other entry has this id. Check it.")
        if isinstance(entry, Input) and entry.id and entry.id not in read:
            yield Problem(field, "nothing reads it. Name it under the `reads` of a process.")
        if isinstance(entry, DataDestination):
            if entry.deidentification in EXCUSED and not (entry.reason or "").strip():
                yield Problem((*field, "reason"), "say why identifiers may stand here.")
            if entry.deidentification == "unknown" and entry.id not in gaps:
                cause = "what is unknown is a gap. Name it under the `affects` of one."
                yield Problem((*field, "deidentification"), cause)
    for at in repeats(place_of(each.scan) if each.scan else "" for each in register.sinks):
        yield Problem(("sinks", at, "scan"), "an earlier sink is scanned there. Join the two.")
    observed = [(at, each) for at, each in enumerate(register.egress) if each.observed]
    for at, each in observed[1:]:
        if (each.deidentification in EXCUSED) != (observed[0][1].deidentification in EXCUSED):
            cause = "a run cannot tell it from an earlier egress. Give one `observed = false`."
            yield Problem(("egress", at, "deidentification"), cause)
