"""The `hunt` study."""

from collections.abc import Iterable

from leakbench.model import CaseVerdict
from leakbench.report.document import Document, Status
from leakbench.runs.store import PRIVATE
from leakbench.runs.study import Figures
from leakbench.studies.hunt.records import (
    ERRORS,
    FINDINGS,
    OVER_REDACTION,
    HuntScorecard,
    StoredHunt,
)
from leakbench.studies.hunt.view import view

_JSON_LINES = r"\A(\{|\Z)"


class Hunt(StoredHunt):
    """A finished hunt. Its verdicts are those of its findings."""

    kind = "hunt"
    scorecard_type = HuntScorecard
    verdict_type = CaseVerdict
    shareable_files = {OVER_REDACTION: _JSON_LINES}
    synthetic_files = {FINDINGS: _JSON_LINES}
    private_files = (FINDINGS, ERRORS)
    instead_of_gate = f"Its findings are a suite: leakbench run {{folder}}/{FINDINGS} --target SPEC"

    lists_all = False  # whether the terminal lists every finding, however many there are

    def view(self) -> Document:
        return view(self, self.lists_all)

    @staticmethod
    def recount(scorecard: HuntScorecard, verdicts: Iterable[CaseVerdict]) -> Figures:
        return {"counts": {"findings": sum(1 for _ in verdicts)}}

    def count_cases(self) -> int:
        return self.scorecard.counts.findings

    def status(self) -> Status:
        # With no type in the grid, there was no caught identifier to start a search from.
        card = self.scorecard
        return "incomplete" if card.counts.errored_calls or not card.grid else "passed"

    def has_private(self) -> bool:
        return (self.path / PRIVATE).is_dir()  # it may have had nothing to keep there
