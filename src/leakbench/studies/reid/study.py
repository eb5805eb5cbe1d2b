"""The `reid` study."""

from collections.abc import Iterable

from leakbench.report.document import Document, Status
from leakbench.runs.store import PRIVATE
from leakbench.runs.study import Figures
from leakbench.studies.reid import risk
from leakbench.studies.reid.records import ReidScorecard, ReidVerdict, StoredReid
from leakbench.studies.reid.view import view


class Reidentification(StoredReid):
    """A finished test of re-identification."""

    kind = "reid"
    scorecard_type = ReidScorecard
    verdict_type = ReidVerdict
    private_files = ("population.jsonl", "picks.jsonl", "unredacted-picks.jsonl")
    instead_of_gate = "To gate it, give `leakbench reid` --min-k or --max-singled-out."

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: ReidScorecard, verdicts: Iterable[ReidVerdict]) -> Figures:
        rows = list(verdicts)
        return {"counts": risk.count(rows), "metrics": risk.measure(rows)}

    def status(self) -> Status:
        return self.scorecard.status

    def has_private(self) -> bool:
        return (self.path / PRIVATE).is_dir()  # it may have had nothing to keep there
