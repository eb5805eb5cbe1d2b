"""Holding the cases' k to the floors that the user set."""

from collections.abc import Iterator, Sequence

from leakbench.errors import LeakbenchError
from leakbench.model import Rate
from leakbench.report.document import Check
from leakbench.report.sections import check_of
from leakbench.report.text import percent
from leakbench.runs.changes import Change
from leakbench.runs.gate_view import gated_checks
from leakbench.studies.reid.records import FloorResult, Floors, ReidVerdict, StoredReid
from leakbench.studies.reid.tally import worst_k


def check_floors(floors: Floors) -> None:
    if floors.min_k is not None and floors.min_k < 2:
        raise LeakbenchError("--min-k must be 2 or more, since no k is under 1.")
    if floors.max_singled_out is not None and not 0 <= floors.max_singled_out <= 1:
        raise LeakbenchError("--max-singled-out is a share from 0 to 1, such as 0.05.")


def check_testable(verdicts: Sequence[ReidVerdict], people: int) -> None:
    """Refuse to hold a run to floors that it would meet with no redactor at all."""
    if all(each.unredacted_k == people for each in verdicts):
        raise LeakbenchError(
            "No case narrows the table down even before redaction, so a floor would test nothing. "
            "Check that --population has columns that the texts speak of, and their roles (--as)."
        )


def check_same_floors(stored: StoredReid, floors: Floors | None) -> None:
    """Refuse to answer for these floors with a finished folder that was held to others."""
    gate = stored.scorecard.gate
    if floors != (gate.floors if gate else None):
        raise LeakbenchError(
            f"{stored.path} was finished with another --min-k or --max-singled-out. Give the same, "
            "or start again with --force."
        )


def hold_to(floors: Floors, verdicts: Sequence[ReidVerdict], singled_out: Rate) -> FloorResult:
    least = floors.min_k or 1
    if floors.max_singled_out is not None and (singled_out.value or 0) > floors.max_singled_out:
        least = max(least, 2)
    failing = [each.id for each in verdicts if worst_k(each.k) < least]
    return FloorResult(floors, not failing, failing)


def checks(reid: StoredReid) -> Iterator[Check]:
    gate, each_case = reid.scorecard.gate, map(_check, reid.verdicts())
    if gate is None:
        return each_case
    changes = [Change("loss", id, "under the floor") for id in gate.failing]
    most, share = gate.floors.max_singled_out, reid.scorecard.metrics.singled_out.value or 0
    if most is not None and share > most:
        changes.insert(0, Change("floor", "singled out", f"{percent(share)}, over {percent(most)}"))
    return gated_checks(each_case, changes)


def _check(verdict: ReidVerdict) -> Check:
    if verdict.errored:
        return check_of(verdict.id, [], errored=True)
    if verdict.k is None:
        return check_of(verdict.id, ["k is not known, which counts as 1"])
    return check_of(verdict.id, [f"k = 1, by {', '.join(verdict.linked)}"] * (verdict.k == 1))
