"""A gate's result, kept in the folder that was gated, for its report and its signature."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from leakbench.files import atomic_output, pretty_json, write_atomically
from leakbench.runs.baseline import read_baseline
from leakbench.runs.gate import Change, GateResult, Status, status_of
from leakbench.runs.gate_limits import GateLimits
from leakbench.runs.store import GATE, GATE_BASELINE, read_record
from leakbench.runs.study import AnyStudy


class AcceptedLoss(Struct):
    case: str
    date: str
    reason: str
    losses: list[str]


class Floor(Struct):
    """A `type` of null is all types."""

    type: str | None
    min_recall: float


class GateRecord(Struct, kw_only=True):
    """`gate.json`: the last gate of a run. The baseline, as that gate left it, is beside it."""

    schema: Literal[1, 2] = 2
    date: str
    passed: bool
    has_baseline: bool
    floors: list[Floor]
    max_over_redaction: float | None = None
    min_structure_kept: float | None = None
    changes: list[Change]
    accepted: list[AcceptedLoss]
    notes: list[str] = []

    @property
    def status(self) -> Status:
        status = status_of(self.changes)
        return "failed" if status == "passed" and not self.passed else status

    def limits(self) -> GateLimits:
        floors = {floor.type: floor.min_recall for floor in self.floors}
        return GateLimits(floors, self.max_over_redaction, self.min_structure_kept)

    def count_cases(self, kind: str) -> int:
        """Count the cases that have a change of this kind."""
        return len({change.case for change in self.changes if change.kind == kind})

    def compared_nothing(self, size: int) -> bool:
        """Return whether all `size` cases were new, as when a run makes its own baseline."""
        return self.count_cases("added") >= size and not self.count_cases("loss")


class SignedGate(Struct):
    """What a signature's statement repeats of `gate.json`."""

    passed: bool
    has_baseline: bool
    accepted: list[AcceptedLoss]


def record_gate(
    run: AnyStudy,
    result: GateResult,
    baseline: Path | None,
    limits: GateLimits,
) -> None:
    record = GateRecord(
        date=datetime.now(UTC).date().isoformat(),
        passed=result.passed,
        has_baseline=baseline is not None,
        floors=[Floor(*floor) for floor in limits.min_recall.items()],
        max_over_redaction=limits.max_over_redaction,
        min_structure_kept=limits.min_structure_kept,
        notes=result.notes,
        changes=result.changes,
        accepted=accepted_losses(baseline),
    )
    if baseline:
        with baseline.open("rb") as source, atomic_output(run.path / GATE_BASELINE) as copy:
            shutil.copyfileobj(source, copy)
    else:
        (run.path / GATE_BASELINE).unlink(missing_ok=True)
    write_atomically(run.path / GATE, pretty_json(record))


def accepted_losses(baseline: Path | None) -> list[AcceptedLoss]:
    return [
        AcceptedLoss(entry.id, each.date, each.reason, each.losses)
        for entry in (read_baseline(baseline).entries.values() if baseline else ())
        for each in entry.accepted
    ]


def read_gate(run: AnyStudy) -> GateRecord | None:
    """Read a folder's stored gate, or return None if it was never gated."""
    return read_record(run.path, GATE, GateRecord) if (run.path / GATE).exists() else None
