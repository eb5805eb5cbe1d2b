"""The `downstream` study, and its gate."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import asdict, replace

from leakbench.evidence.rejudging import Rejudging
from leakbench.judging import Judge
from leakbench.model import Case
from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Entry, Header, Observation
from leakbench.runs.gate import GateResult, hold_to_baseline
from leakbench.runs.gate_limits import ALL_EMPTY
from leakbench.runs.store import outputs_name
from leakbench.runs.study import Figures
from leakbench.studies.downstream.records import (
    REPLIES,
    DownstreamScorecard,
    DownstreamVerdict,
    StoredDownstream,
)
from leakbench.studies.downstream.tally import DownstreamTally
from leakbench.studies.downstream.verdicts import judge_reply
from leakbench.studies.downstream.view import view

_CONTROL, _REPLY = "control", "reply"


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
        """Gate leaks and controls, but not hijacks. Even an old dirty control needs accepting."""
        observations = [_observe(verdict) for verdict in self.verdicts()]
        entries = [each.entry for each in observations]

        def tighten(old: dict[str, Entry]) -> dict[str, Entry]:
            return old | {now.id: e for now in entries if (e := _expected(old.get(now.id), now))}

        return hold_to_baseline(header, observations, baseline, update, accept, tighten)


def _judged_parts(verdict: DownstreamVerdict) -> object:
    # Version 0.1.0 did not store `expected_miss`, which is a label and no verdict.
    identifiers = [replace(each, expected_miss=False) for each in verdict.identifiers]
    return identifiers, verdict.leaked, verdict.errored


def _observe(verdict: DownstreamVerdict) -> Observation:
    entry = Entry(verdict.id, verdict.hash, {})
    now = Observation(entry)
    for each in sorted(verdict.identifiers, key=lambda each: (each.start, each.end)):
        name = f"{each.type} at {each.start}-{each.end}"
        entry.checks[name] = each.verdict
        if each.verdict == "partial":
            entry.remains[name] = each.remains or [(each.start, each.end)]
        if each.expected_miss:
            now.expected_misses.add(name)
    entry.checks[_REPLY] = "errored" if verdict.errored else "clean"
    if verdict.control:
        entry.checks[_CONTROL] = verdict.control
    return now


def _expected(before: Entry | None, now: Entry) -> Entry | None:
    """Return the entry to hold a case to, if its control is dirty and no reason allows that."""
    if now.checks.get(_CONTROL) != "dirty":
        return None
    if before is None or before.dropped:
        before = replace(now, accepted=before.accepted if before else [])
    elif before.accepted:
        return None
    return replace(before, checks=before.checks | {_CONTROL: "clean"})
