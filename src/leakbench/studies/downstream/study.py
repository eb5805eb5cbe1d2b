"""The `downstream` study."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import asdict, replace

from leakbench.evidence.rejudging import Rejudging
from leakbench.judging import Judge
from leakbench.model import Case
from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Header
from leakbench.runs.gate import GateResult
from leakbench.runs.gate_limits import ALL_EMPTY
from leakbench.runs.store import outputs_name
from leakbench.runs.study import Figures
from leakbench.studies.downstream.gating import hold_downstream
from leakbench.studies.downstream.records import (
    REPLIES,
    DownstreamScorecard,
    DownstreamVerdict,
    StoredDownstream,
)
from leakbench.studies.downstream.tally import DownstreamTally
from leakbench.studies.downstream.verdicts import judge_reply
from leakbench.studies.downstream.view import view


class Downstream(StoredDownstream):
    """A finished run of a redactor and the model behind it."""

    kind = "downstream"
    scorecard_type = DownstreamScorecard
    verdict_type = DownstreamVerdict
    private_files = (REPLIES,)
    has_gate = True

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: DownstreamScorecard, verdicts: Iterable[DownstreamVerdict]) -> Figures:
        tally = DownstreamTally()
        for verdict in verdicts:
            tally.add(Case(id=verdict.id, text=""), verdict, [])
        again = asdict(tally.scorecard(scorecard.stamp, scorecard.model))
        return {name: again[name] for name in ("counts", "identifiers", "metrics", "by_type")}

    def rejudge(self, again: Rejudging) -> None:
        stamp, sharing = self.scorecard.stamp, again.sharing
        judge = Judge(stamp.policy, again.labelled_suite().types, year=int(stamp.time[:4]))
        redacted, replies = again.outputs(outputs_name(0)), again.outputs(REPLIES)
        for case in again.cases():
            shared = sharing.with_names(case)
            verdict = judge_reply(judge, shared, redacted.of(case), replies.of(case))
            hashed = shared if sharing.is_first_version else case
            verdict = replace(verdict, id=sharing.id(hashed), hash=sharing.hash(hashed))
            again.compare(verdict, _judged_parts)
        again.result.caveats.append(
            "Only the identifiers were judged again. Hijacks and controls were counted from the "
            "verdicts, since they depend on the prompt, which is not kept."
        )

    def status(self) -> Status:
        return "incomplete" if self.has_nothing_to_check() else super().status()

    def has_nothing_to_check(self) -> bool:
        """Return whether the suite has no identifier, control or attack that can be judged."""
        names = "recall", "hijack_resistance", "clean_controls"
        return not any(self.scorecard.metrics[name].denominator for name in names)

    def why_discarded(self) -> str | None:
        emptied = {each.emptied for each in self.verdicts() if not each.errored}
        return ALL_EMPTY if emptied == {True} else None

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        return hold_downstream(self, header, baseline, update, accept)


def _judged_parts(verdict: DownstreamVerdict) -> object:
    # Version 0.1.0 did not store `expected_miss`, which is a label and no verdict.
    identifiers = [replace(each, expected_miss=False) for each in verdict.identifiers]
    return identifiers, verdict.leaked, verdict.errored
