"""A whole study in one file: does a redactor shorten each text?"""

from typing import Literal

from msgspec import Struct

from leakbench.config import Config
from leakbench.model import Policy, Stamp
from leakbench.report import sections
from leakbench.report.document import CaseList, CaseView, Document, Headline
from leakbench.report.ranking import Ranking
from leakbench.report.wording import badge
from leakbench.runs.baseline import Entry, Observation
from leakbench.runs.calling import Calling, prepare
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES
from leakbench.runs.stored_cases import CaseReader
from leakbench.runs.study import Study
from leakbench.studies import start_run


class ToyVerdict(Struct):
    id: str
    hash: str
    outcome: str


class ToyCounts(Struct):
    cases: int
    errored_cases: int
    failed: int


class ToyScorecard(Struct, kw_only=True):
    schema: Literal[1] = 1
    kind: str = "toy"
    stamp: Stamp
    counts: ToyCounts
    notes: list[str] = []


class Toy(Study[ToyScorecard, ToyVerdict]):
    kind, scorecard_type, verdict_type = "toy", ToyScorecard, ToyVerdict
    has_gate = True

    @staticmethod
    def recount(scorecard, verdicts):
        return {"counts": count(verdicts)}

    def gate_entries(self):
        return (Observation(Entry(e.id, e.hash, {"length": e.outcome})) for e in self.verdicts())

    def view(self):
        def read(lines, with_text):
            for each, _ in CaseReader(self, lines, with_text):
                yield CaseView(each.id, [badge(each.outcome)], "", {})

        card, verdicts = self.scorecard, list(self.verdicts())
        ranking = Ranking(("failed", "passed"), ((each.outcome, 0, ()) for each in verdicts))
        return Document(
            title="toy",
            scorecard=card,
            subject=card.stamp.target.name,
            context=sections.context(card.stamp),
            headlines=[Headline("Not shortened", f"{card.counts.failed} of {card.counts.cases}")],
            summary="A text that is no shorter fails.",
            cases=CaseList(ranking, read),
            checks=lambda: (
                sections.check_of(each.id, ["no shorter"] * (each.outcome == "failed"))
                for each in verdicts
            ),
            rows=lambda: [("case", "outcome"), *((each.id, each.outcome) for each in verdicts)],
        )


def count(verdicts):
    outcomes = [each.outcome for each in verdicts]
    return ToyCounts(len(outcomes), 0, outcomes.count("failed"))


def run_toy(suite, target, destination, after_each=lambda: None):
    sharing, verdicts = Sharing.for_suite(suite), []
    with start_run(Toy, destination) as folder:
        with prepare(target, Calling(), Config(), suite.synthetic) as executor:
            stamp = make_stamp(suite, sharing, executor.info, Policy())
            for case, ((output,),) in executor.traces(suite, journal=folder.open_journal(stamp)):
                outcome = "passed" if len(output.text) < len(case.text) else "failed"
                verdicts.append(ToyVerdict(sharing.id(case), sharing.hash(case), outcome))
                folder.add_verdict(verdicts[-1])
                folder.add_private(CASES, case)
                after_each()
        folder.finish(ToyScorecard(stamp=stamp, counts=count(verdicts)))
    return folder.result
