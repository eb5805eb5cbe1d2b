"""The `audit` study."""

from collections.abc import Iterable

from leakbench.evidence.rejudging import Rejudging
from leakbench.judging import Judge
from leakbench.model import Stamp
from leakbench.report.document import Document, Status
from leakbench.runs.store import outputs_name
from leakbench.runs.study import Figures
from leakbench.studies.audit.passages import SAMPLE
from leakbench.studies.audit.records import AuditScorecard, AuditVerdict, StoredAudit
from leakbench.studies.audit.tally import figures, judge_document
from leakbench.studies.audit.view import status_of, view


class Audit(StoredAudit):
    """A finished estimate of a redactor's recall on the real identifiers of a corpus."""

    kind = "audit"
    scorecard_type = AuditScorecard
    verdict_type = AuditVerdict
    prepared_files = (SAMPLE,)
    instead_of_gate = (
        "Hold it to a floor with `leakbench audit result {folder} --min-recall R`, or make a suite "
        "of its labels with `leakbench audit suite {folder} --out FILE`."
    )

    def view(self) -> Document:
        return view(self)

    def status(self) -> Status:
        return status_of(self.scorecard)

    @staticmethod
    def recount(scorecard: AuditScorecard, verdicts: Iterable[AuditVerdict]) -> Figures:
        return figures(scorecard.design, scorecard.floors, verdicts)

    def rejudge(self, again: Rejudging) -> None:
        types = {label.type for case in again.cases() for label in case.identifiers}
        judge, outputs = judge_for(self.scorecard.stamp, types), again.outputs(outputs_name(0))
        for case in again.cases():
            again.compare(judge_document(case, outputs.of(case), judge, again.sharing))


def judge_for(stamp: Stamp, types: Iterable[str]) -> Judge:
    return Judge(stamp.policy, types, int(stamp.time[:4]))
