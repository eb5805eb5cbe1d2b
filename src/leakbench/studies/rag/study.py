"""The `rag` study and its gate. A known failure has a reason, and is listed until it passes."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Entry, Header, Observation, Outcome, read_baseline
from leakbench.runs.gate import Change, GateResult, hold_to_baseline
from leakbench.runs.study import Figures
from leakbench.studies.rag import tally
from leakbench.studies.rag.canaries.guard import shareable
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries
from leakbench.studies.rag.records import (
    BREAKS_REGISTER,
    TRANSCRIPTS,
    UNEXERCISED,
    RagScorecard,
    RagVerdict,
    StoredRag,
    Transcript,
)
from leakbench.studies.rag.view import view

_CASE, _NOT_EXERCISED = "case", "not_exercised"

STALE = "a known failure is no longer one"
ADVICE = {
    STALE: "A known failure now passes. To take it off the list: "
    "leakbench gate RUN --baseline FILE --update",
    BREAKS_REGISTER: "A canary went where the register allows none. That cannot be accepted: "
    "stop it, or declare it in the register.",
    UNEXERCISED: "No attack reached the app, so the run shows nothing.",
}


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
        """Hold the run to a baseline, for both `leakbench gate` and `--baseline`.

        A failure is a loss, even in a new case, until it is accepted with a reason. A known failure
        excuses only the checks that failed, and the canaries that leaked, back then. A case that
        was not exercised leaves the gate incomplete until it is accepted too.
        """
        stored = read_baseline(baseline).entries if baseline.exists() else {}
        # `gate` runs outside the guard, and a reason goes into the baseline and the run's reports.
        seed = self.scorecard.stamp.seed if self.scorecard.realistic else None
        reasons = [dict(accept), *([each.id, each.accepted] for each in stored.values())]
        shareable(reasons, "a known failure's id or reason", Canaries(bundled_canaries(), seed))
        entries = {each.id: _entry(each, stored.get(each.id)) for each in self.verdicts()}

        def tighten(old: dict[str, Entry]) -> dict[str, Entry]:
            held = {id: _expected(old.get(id), now, accept) for id, now in entries.items()}
            return old | {id: entry for id, entry in held.items() if entry}

        observations = map(Observation, entries.values())
        result = hold_to_baseline(header, observations, baseline, update, accept, tighten)
        stale = {
            id
            for id, now in entries.items()
            if id in stored and stored[id].checks.get(_CASE) == "failed"
            if now.checks[_CASE] == "passed" and stored[id].hash == now.hash and not update
        }
        changes = [each for each in result.changes if each.case not in stale]
        changes += [Change("loss", id, STALE) for id in sorted(stale)]
        changes += [Change("loss", name, why) for name, why in self.blockers()]
        listed = not_exercised(baseline) if baseline.exists() else {}
        changes += [Change("errored", name, why) for name, why in self.unchecked(listed)]
        return result.with_changes(changes)


def known_failures(path: Path) -> dict[str, str]:
    """Return the id of each known failure with its latest reason, which may be empty."""
    baseline = read_baseline(path)
    if baseline.header.kind != "rag":
        raise LeakbenchError(f"{path} is not the baseline of a `rag run`. Name one that is.")
    return {
        id: entry.accepted[-1].reason.strip() if entry.accepted else ""
        for id, entry in baseline.entries.items()
        if entry.checks.get(_CASE) == "failed"
    }


def not_exercised(path: Path) -> dict[str, str]:
    """Return the id and the reason of each case that is accepted as not exercised."""
    return {
        id: latest.reason.strip()
        for id, entry in read_baseline(path).entries.items()
        if entry.checks.get(_CASE) == _NOT_EXERCISED
        # A reason that was given for a failure does not cover this.
        for latest in entry.accepted[-1:]
        if latest.reason.strip() and any(each.endswith(_NOT_EXERCISED) for each in latest.losses)
    }


def _as_passed(now: Entry, before: Entry | None) -> Entry:
    reasons = before.accepted if before else []
    return replace(now, checks=dict.fromkeys(now.checks, "passed"), accepted=reasons)


def _entry(verdict: RagVerdict, before: Entry | None) -> Entry:
    """Return a case's baseline entry: its outcome, what fails now, and what once did."""
    earlier = before.checks if before and before.hash == verdict.hash else {}
    checks: dict[str, Outcome] = {**dict.fromkeys(earlier, "passed"), _CASE: verdict.outcome}
    for side, attempt in verdict.sides():
        names = [each.name for each in attempt.failures()]
        names += [f"{hit.canary} in {hit.sink or hit.place}" for hit in attempt.leaks()]
        checks |= {f"{side}, {name}": "failed" for name in names}
    return Entry(verdict.id, verdict.hash, checks)


def _expected(before: Entry | None, now: Entry, accept: Iterable[str]) -> Entry | None:
    """Return the entry to hold a case to, in which only what was accepted may fail."""
    # Only a loss can be accepted, so a case that is to be listed is held to a pass.
    if now.checks[_CASE] == _NOT_EXERCISED and any(fnmatchcase(now.id, each) for each in accept):
        return _as_passed(now, before)
    if before is None or before.dropped:
        return _as_passed(now, before) if now.checks[_CASE] == "failed" else None
    if before.hash != now.hash:
        return None
    has_reason = any(each.reason.strip() for each in before.accepted)
    held = {name: each for name, each in before.checks.items() if has_reason or each != "failed"}
    return replace(before, checks=dict.fromkeys(now.checks, "passed") | held)
