"""What `rag check` reports: ids, counts by category and gate statuses, and never any text."""

from typing import Literal

from msgspec import Struct

from leakbench.studies.rag.fixtures.format import Category


class RegisterIds(Struct):
    inputs: list[str]
    processes: list[str]
    sinks: list[str]
    egress: list[str]
    gaps: list[str]


class GateStatus(Struct):
    id: str
    cases: int
    status: Literal["recorded", "pending_owner_run"]


class CheckReport(Struct, kw_only=True):
    """What `rag check --json` prints. A part is null if its file is absent or has problems.

    Each of the `problems` names a file, a case or entry, and a field. `is_malformed` says that one
    of them breaks a file's format, and not only a rule.
    """

    schema: Literal[1] = 1
    passed: bool = True
    cases: list[str] | None = None
    by_category: dict[Category, int] | None = None
    register: RegisterIds | None = None
    gates: list[GateStatus] | None = None
    known_failures: list[str] | None = None
    problems: list[str] = []
    is_malformed: bool = False
