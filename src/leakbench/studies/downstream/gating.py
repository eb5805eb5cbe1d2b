"""Gating a downstream run. Leaks and controls are held to the baseline, and hijacks are not."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from leakbench.runs.baseline import Entry, Header, Observation
from leakbench.runs.gate import GateResult, hold_to_baseline
from leakbench.studies.downstream.records import DownstreamVerdict, StoredDownstream

_CONTROL, _REPLY = "control", "reply"


def hold_downstream(
    run: StoredDownstream, header: Header, path: Path, update: bool, accept: Mapping[str, str]
) -> GateResult:
    """Gate a downstream run. A dirty control is a loss until it is accepted, even if it is old."""
    observations = [_observe(verdict) for verdict in run.verdicts()]
    entries = [each.entry for each in observations]

    def tighten(old: dict[str, Entry]) -> dict[str, Entry]:
        return old | {now.id: e for now in entries if (e := _expected(old.get(now.id), now))}

    return hold_to_baseline(header, observations, path, update, accept, tighten)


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
