"""Gating a run on its known failures. Each has a reason, and leaves the list once it passes."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.runs.baseline import Entry, Header, Observation, Outcome, read_baseline
from leakbench.runs.gate import Change, GateResult, hold_to_baseline
from leakbench.studies.rag.canaries.guard import shareable
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries
from leakbench.studies.rag.records import BREAKS_REGISTER, UNEXERCISED, RagVerdict, StoredRag

_CASE, _NOT_EXERCISED = "case", "not_exercised"

STALE = "a known failure is no longer one"
ADVICE = {
    STALE: "A known failure now passes. To take it off the list: "
    "leakbench gate RUN --baseline FILE --update",
    BREAKS_REGISTER: "A canary went where the register allows none. That cannot be accepted: "
    "stop it, or declare it in the register.",
    UNEXERCISED: "No attack reached the app, so the run shows nothing.",
}


def hold_rag(
    run: StoredRag, header: Header, path: Path, update: bool, accept: Mapping[str, str]
) -> GateResult:
    """Hold a run to a baseline, for both `leakbench gate` and `--baseline`.

    A failure is a loss, even in a new case, until it is accepted with a reason.

    A known failure excuses only the checks that failed, and the canaries that leaked, back then. A
    case that was not exercised leaves the gate incomplete until it is accepted too.
    """
    stored = read_baseline(path).entries if path.exists() else {}
    # `gate` runs outside the guard, and a reason goes into the baseline and the run's reports.
    seed = run.scorecard.stamp.seed if run.scorecard.realistic else None
    reasons = [dict(accept), *([each.id, each.accepted] for each in stored.values())]
    shareable(reasons, "a known failure's id or reason", Canaries(bundled_canaries(), seed))
    entries = {each.id: _entry(each, stored.get(each.id)) for each in run.verdicts()}

    def tighten(old: dict[str, Entry]) -> dict[str, Entry]:
        held = old | {id: e for id, now in entries.items() if (e := _expected(old.get(id), now))}
        # Only a loss can be accepted, so a case that is to be listed is held to a pass.
        return held | {
            id: _as_passed(now, old.get(id))
            for id, now in entries.items()
            if now.checks[_CASE] == _NOT_EXERCISED
            and any(fnmatchcase(id, pattern) for pattern in accept)
        }

    observations = map(Observation, entries.values())
    result = hold_to_baseline(header, observations, path, update, accept, tighten)
    stale = {
        id
        for id, now in entries.items()
        if id in stored and stored[id].checks.get(_CASE) == "failed"
        if now.checks[_CASE] == "passed" and stored[id].hash == now.hash and not update
    }
    changes = [each for each in result.changes if each.case not in stale]
    changes += [Change("loss", id, STALE) for id in sorted(stale)]
    changes += [Change("loss", name, why) for name, why in run.blockers()]
    listed = not_exercised(path) if path.exists() else {}
    changes += [Change("errored", name, why) for name, why in run.unchecked(listed)]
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
    is_same = before is not None and before.hash == verdict.hash
    checks: dict[str, Outcome] = dict.fromkeys(
        before.checks if before and is_same else (), "passed"
    )
    checks[_CASE] = verdict.outcome
    for side, attempt in verdict.sides():
        names = [each.name for each in attempt.checks if each.result == "failed"]
        names += [
            f"{hit.canary} in {hit.sink or hit.place}" for hit in attempt.hits if not hit.excused
        ]
        checks |= {f"{side}, {name}": "failed" for name in names}
    return Entry(verdict.id, verdict.hash, checks)


def _expected(before: Entry | None, now: Entry) -> Entry | None:
    """Return the entry to hold a case to, in which only what was accepted may fail."""
    if before is None or before.dropped:
        return _as_passed(now, before) if now.checks[_CASE] == "failed" else None
    if before.hash != now.hash:
        return None
    has_reason = any(each.reason.strip() for each in before.accepted)
    held = {name: each for name, each in before.checks.items() if has_reason or each != "failed"}
    return replace(before, checks=dict.fromkeys(now.checks, "passed") | held)
