"""The `reid` study."""

from collections.abc import Iterable, Mapping, Sequence

from leakbench.report.document import Document, Status
from leakbench.runs.store import PRIVATE
from leakbench.runs.study import Figures
from leakbench.studies.reid import tally
from leakbench.studies.reid.records import (
    PICKS,
    POPULATION,
    UNREDACTED_PICKS,
    ReidScorecard,
    ReidVerdict,
    StoredReid,
)
from leakbench.studies.reid.view import view


class Reidentification(StoredReid):
    """A finished test of re-identification."""

    kind = "reid"
    scorecard_type = ReidScorecard
    verdict_type = ReidVerdict
    private_files = (POPULATION, PICKS, UNREDACTED_PICKS)
    instead_of_gate = "To gate it, give `leakbench reid` --min-k or --max-singled-out."

    # The table's cells that each case linked on, by its id. No folder holds them, so only the
    # result of a job can have them, for the terminal.
    linked_cells: Mapping[str, Sequence[str]] | None = None

    def view(self) -> Document:
        return view(self, self.linked_cells)

    @staticmethod
    def recount(scorecard: ReidScorecard, verdicts: Iterable[ReidVerdict]) -> Figures:
        rows = list(verdicts)
        return {"counts": tally.count(rows), "metrics": tally.measure(rows)}

    def status(self) -> Status:
        gate, attacker = self.scorecard.gate, self.scorecard.attacker
        if gate and not gate.passed:
            return "failed"
        if (attacker and attacker.errored_calls) or (gate and self.was_already_finished):
            return "incomplete"
        return super().status()

    def has_private(self) -> bool:
        return (self.path / PRIVATE).is_dir()  # it may have had nothing to keep there
