"""The `survey` study."""

from collections.abc import Iterable

from msgspec.structs import replace

from leakbench.evidence.rejudging import Rejudging
from leakbench.judging import Judge
from leakbench.model import CaseVerdict
from leakbench.report.document import Document
from leakbench.runs.store import outputs_name
from leakbench.runs.study import Figures
from leakbench.studies.survey.records import StoredSurvey, SurveyScorecard
from leakbench.studies.survey.view import view


class Survey(StoredSurvey):
    """A finished survey of what a target detects in documents that have no labels."""

    kind = "survey"
    scorecard_type = SurveyScorecard
    verdict_type = CaseVerdict
    instead_of_gate = "For verdicts, make a suite with `leakbench inject`, and run that."

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: SurveyScorecard, verdicts: Iterable[CaseVerdict]) -> Figures:
        errored = [verdict.errored for verdict in verdicts]
        return {"counts": {"cases": len(errored), "errored_cases": sum(errored)}}

    def rejudge(self, again: Rejudging) -> None:
        judge, outputs, sharing = Judge(), again.outputs(outputs_name(0)), again.sharing
        for case in again.cases():
            verdict = judge(case, outputs.of(case)).verdict
            again.compare(replace(verdict, id=sharing.id(case), hash=sharing.hash(case)))
