"""The `rag` study."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Header
from leakbench.runs.gate import GateResult
from leakbench.runs.study import Figures
from leakbench.studies.rag import tally
from leakbench.studies.rag.blockers import ADVICE
from leakbench.studies.rag.gating import hold_rag
from leakbench.studies.rag.records import TRANSCRIPTS, RagScorecard, RagVerdict, StoredRag
from leakbench.studies.rag.terminal import show_rag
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
        rows = list(verdicts)
        return {
            "counts": tally.count(rows),
            "metrics": {"pass_rate": tally.pass_rate(rows)},
            "by_category": tally.by_category(rows),
            "by_check": tally.by_check(rows),
            "by_place": tally.by_place(rows),
        }

    def status(self) -> Status:
        return "failed" if self.fails_alone() else "incomplete" if self.unchecked() else "passed"

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        return hold_rag(self, header, baseline, update, accept)

    def show(self, case_id: str | None, show_values: bool) -> None:
        show_rag(self, case_id, show_values)
