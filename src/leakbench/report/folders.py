"""The finished folders that only reports read back."""

from leakbench.model import CaseVerdict
from leakbench.runs.store import Folder
from leakbench.studies.hunt.records import HuntScorecard
from leakbench.studies.reid.records import ReidScorecard, ReidVerdict
from leakbench.studies.survey.tally import SurveyScorecard


class HuntFolder(Folder[HuntScorecard, CaseVerdict]):
    kind, scorecard_type, verdict_type = "hunt", HuntScorecard, CaseVerdict

    def count_cases(self) -> int:
        return self.scorecard.counts.findings


class ReidFolder(Folder[ReidScorecard, ReidVerdict]):
    kind, scorecard_type, verdict_type = "reid", ReidScorecard, ReidVerdict

    def count_cases(self) -> int:
        return self.scorecard.counts.cases


class SurveyFolder(Folder[SurveyScorecard, CaseVerdict]):
    kind, scorecard_type, verdict_type = "survey", SurveyScorecard, CaseVerdict

    def count_cases(self) -> int:
        return self.scorecard.counts.cases
