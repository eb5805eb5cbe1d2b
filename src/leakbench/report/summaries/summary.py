"""What a summary holds: ids, offsets, types and counts, and never a document's text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from leakbench.model import Rate
from leakbench.report.csv import Value
from leakbench.runs.gate import Change, Status
from leakbench.runs.gate_record import AcceptedLoss, read_gate
from leakbench.runs.store import Folder

State = Literal["passed", "skipped", "failed", "errored"]


class Name(str):
    """Text that a user or a target chose, such as a case's id or a type."""


Cell = str | int | Rate


class Table(NamedTuple):
    """Only the first rows may be shown, so the worst come first."""

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]


class Check(NamedTuple):
    """A case, or whatever else a kind of folder can pass or fail, named as its gate does."""

    name: str
    state: State
    details: Sequence[str] = ()  # why it did not pass


class Gate(NamedTuple):
    status: Status
    changes: Sequence[Change]
    accepted: Sequence[AcceptedLoss] = ()
    compared_nothing: bool = False
    notes: Sequence[str] = ()


class Summary(Struct, kw_only=True):
    """`rows` has a heading and then a row for each verdict. It can be read only once."""

    folder: Folder[Any, Any]
    headline: Sequence[str]
    rates: Mapping[str, Rate]
    tables: Sequence[Table]
    checks: Sequence[Check]
    rows: Iterable[Sequence[Value]]
    gate: Gate | None = None


def gate_of(folder: Folder[Any, Any], size: int) -> Gate | None:
    """`size` counts the gate's cases."""
    if (record := read_gate(folder)) is None:
        return None
    is_new = record.compared_nothing(size)
    return Gate(record.status, record.changes, record.accepted, is_new, record.notes)


def check(name: str, failures: Sequence[str], errored: bool = False) -> Check:
    if errored:
        return Check(name, "errored", ["a call failed, which counts against the target", *failures])
    return Check(name, "failed" if failures else "passed", failures)


def counts_table(title: str, what: str, counts: Mapping[str, Struct]) -> Table:
    """A column for each field of the records."""
    fields = next(iter(counts.values())).__struct_fields__ if counts else ()
    head = [what, *(field.replace("_", " ").capitalize() for field in fields)]
    return Table(title, head, [[Name(name), *astuple(each)] for name, each in counts.items()])
