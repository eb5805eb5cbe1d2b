"""The `rag` study."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Header
from leakbench.runs.gate import GateResult
from leakbench.runs.study import Figures
from leakbench.studies.rag import tally
from leakbench.studies.rag.gating import ADVICE, hold_rag
from leakbench.studies.rag.records import (
    TRANSCRIPTS,
    RagScorecard,
    RagVerdict,
    StoredRag,
    Transcript,
)
from leakbench.studies.rag.view import view


class RagRun(StoredRag):
    """A finished `rag run`."""

    kind = "rag"
    scorecard_type = RagScorecard
    verdict_type = RagVerdict
    private_files = (TRANSCRIPTS,)
    has_gate = True
    gate_advice = ADVICE

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: RagScorecard, verdicts: Iterable[RagVerdict]) -> Figures:
        return tally.figures(list(verdicts))

    def shared_id(self, case_id: str) -> str:
        """Return a case's id in the verdicts, which version 0.1.0 keyed if it had a secret."""
        stored = self.private_records(TRANSCRIPTS, Transcript) if self.has_private() else ()
        return next((each.id for each in stored if each.own_id == case_id), case_id)

    def status(self) -> Status:
        if self.scorecard.counts.failed or self.blockers():
            return "failed"
        return "incomplete" if self.unchecked() else "passed"

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        return hold_rag(self, header, baseline, update, accept)
