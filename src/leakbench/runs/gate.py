"""The gate: each case against its own baseline. A gain elsewhere never offsets a loss."""

import re
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.runs.baseline import (
    Acceptance,
    Entries,
    Entry,
    Header,
    Observation,
    counts,
    read_baseline,
    write_baseline,
)
from leakbench.runs.changes import DROPPED, Change, compare_case
from leakbench.secret import VARIABLE, how_to_share_secret, secret_named

__all__ = ["Change", "GateResult", "Status", "check_comparable", "hold_to_baseline", "status_of"]

Status = Literal["passed", "failed", "incomplete"]


def status_of(changes: Iterable[Change]) -> Status:
    """Return the outcome that these changes give.

    `incomplete` means that nothing failed, but something errored or could not be checked.
    """
    kinds = {change.kind for change in changes}
    if kinds & {"loss", "floor", "ceiling"}:
        return "failed"
    return "incomplete" if kinds & {"errored", "unguarded"} else "passed"


class GateResult(Struct):
    """What a gate found. It is true only if it `passed`: nothing failed and nothing errored.

    `written` says whether the baseline was written. `notes` explain a failure, or name what the
    gate could not compare.
    """

    passed: bool
    changes: list[Change]
    written: bool = False
    self_reported: bool = False
    notes: list[str] = []

    def __bool__(self) -> bool:
        return self.passed

    @property
    def status(self) -> Status:
        return status_of(self.changes)

    def with_changes(self, changes: Iterable[Change]) -> "GateResult":
        """Return a copy that has these changes, and passes only if they allow it."""
        changes = list(dict.fromkeys(changes))
        return replace(self, passed=status_of(changes) == "passed", changes=changes)


def check_comparable(path: Path, baseline: Header, run: Header) -> None:
    """Refuse a baseline of another kind, policy or key. Another judge version is compared."""
    if baseline.kind != run.kind:
        cause = (
            f"is for `{baseline.kind}` results, and this is a `{run.kind}`. Use another baseline."
        )
    elif _rules(baseline) != _rules(run):
        cause = (
            f"was made under another policy ({baseline.policy.name}; this run's is "
            f"{run.policy.name}), so the gate refuses to compare. Run with the baseline's policy."
        )
    else:
        return check_same_key(path, baseline.key_id, run.key_id)
    raise LeakbenchError(f"The baseline {path} {cause}")


def _rules(header: Header) -> tuple[set[str], tuple[str, ...]]:
    """Return what a policy allows, and its types. Judge 1's `safe-harbor` lacked the age rule."""
    policy = header.policy
    is_old_safe_harbor = header.judge_version == 1 and policy.name == "safe-harbor"
    return {*policy.allow, *["age"] * is_old_safe_harbor}, policy.types


def check_same_key(path: Path, key_id: str | None, run_key_id: str | None) -> None:
    """Refuse a baseline whose hashes are keyed otherwise than the run's, and say what to do."""
    if key_id == run_key_id:
        return
    if key_id and not secret_named(key_id):
        cause = f"is keyed with a secret that this machine lacks. {how_to_share_secret()}"
    elif key_id and run_key_id:
        cause = f"is keyed with your secret, but the run had another {VARIABLE}. Run again."
    else:
        cause = (
            f"is {'keyed, and the run is not' if key_id else 'not keyed, and the run is'}. "
            "Only the run's private/ folder can link the two, so gate the run where it was made."
        )
    raise LeakbenchError(f"Nothing was compared: the baseline {path} {cause}")


def hold_to_baseline(
    header: Header,
    observations: Iterable[Observation],
    path: Path,
    update: bool = False,
    accept: Mapping[str, str] | None = None,
    tighten: Callable[[dict[str, Entry]], dict[str, Entry]] | None = None,
) -> GateResult:
    """Compare each case with the baseline, and write what `update` and `accept` let in.

    `accept` maps a case's id, or a pattern with `*`, to the reason for its losses. `tighten` gives
    the entries to hold the run to, for a kind that asks more than its baseline.
    """
    stored, made_by = Entries(), header
    if path.exists() or not update:
        baseline = read_baseline(path)
        check_comparable(path, baseline.header, header)
        stored, made_by = baseline.entries, baseline.header
    required = [id for id, entry in stored.items() if not entry.dropped]
    held = _without_errors(stored)
    old = tighten(dict(held)) if tighten else held
    reasons = _Reasons(accept or {}, stored)

    changes: list[Change] = []
    recorded, unheld = Entries(), Counter[str]()
    for before, now in _side_by_side(old, required, observations):
        id = before.id
        found = compare_case(before, now, update) if now else [Change("loss", id, DROPPED)]
        losses = [change.detail for change in found if change.kind in ("loss", "flaky")]
        entry = replace(now.entry, accepted=before.accepted) if now else before.as_dropped()
        if now and now.has_errored():
            pass  # it never enters a baseline, even with a reason
        elif losses and (reason := reasons.take(id)):
            acceptance = Acceptance(datetime.now(UTC).date().isoformat(), reason, losses)
            recorded[id] = replace(entry, accepted=[*before.accepted, acceptance])
            found = [Change("accepted", id, detail) for detail in losses]
        elif update and not losses:
            recorded[id] = entry
        else:
            unheld["remains"] += _lacks_remains(before, entry)
            if not before.dropped:
                unheld["pseudonyms"] += bool(entry.pseudonyms) and before.pseudonyms is None
                unheld["structure"] += bool(entry.structure) and before.structure is None
        changes += found
    reasons.check_all_used()

    result = GateResult(True, [], notes=_notes(made_by, header, changes, unheld))
    if update or recorded:
        if any(change.kind in ("loss", "errored") for change in changes):
            # Some cases keep the verdicts of the old judge, and the next gate must say so too.
            header = replace(header, judge_version=made_by.judge_version)
        new = _without_errors(ChainMap(recorded, old))
        for id in [id for id, entry in new.items() if entry.dropped and not entry.accepted]:
            del new[id]
        is_same = len(new) == len(stored) and all(new[id] == stored.get(id) for id in new)
        if new and not (is_same and header == made_by):
            write_baseline(path, header, new)
            result.written = True
    return result.with_changes(changes)


class _Reasons:
    """The reasons given with `accept`, looked up by a case's id."""

    def __init__(self, accept: Mapping[str, str], stored: Mapping[str, Entry]) -> None:
        self._accept, self._unused = accept, set(accept)
        self._patterns = {
            key: re.compile(".*".join(map(re.escape, key.split("*"))), re.DOTALL)
            for key in accept
            if "*" in key and key not in stored
        }

    def take(self, id: str) -> str | None:
        """Return the reason for a case's losses. Its own id comes before any pattern."""
        keys = [id] if id in self._accept else []
        keys += [key for key, pattern in self._patterns.items() if pattern.fullmatch(id)]
        self._unused.difference_update(keys)
        return self._accept[keys[0]] if keys else None

    def check_all_used(self) -> None:
        if self._unused:
            raise LeakbenchError(
                f"There is no loss to accept for {min(self._unused)!r}. Give the id as the gate "
                "prints it. A case that errored cannot be accepted."
            )


def _without_errors(entries: Mapping[str, Entry]) -> Entries:
    """Copy the entries, with those that errored as dropped ones, so their cases count as new."""
    copy = Entries()
    for id, entry in entries.items():
        copy[id] = entry.as_dropped() if entry.has_outcome("errored") else entry
    return copy


def _side_by_side(
    old: Mapping[str, Entry], required: Iterable[str], observations: Iterable[Observation]
) -> Iterator[tuple[Entry, Observation | None]]:
    """Pair each case with its entry, then each `required` entry that the run lacks with None."""
    unseen = dict.fromkeys(required)
    for now in observations:
        id = now.entry.id
        unseen.pop(id, None)
        yield old.get(id) or Entry(id, "", {}, dropped=True), now
    yield from ((old[id], None) for id in unseen)


def _lacks_remains(before: Entry, now: Entry) -> bool:
    """Return whether a leak could have grown unseen, as under a version 1 baseline."""
    return any(
        name not in before.remains
        and not {"partial", "bypassed"}.isdisjoint(counts(before.checks.get(name, ""), 1))
        for name in now.remains
    ) or any(map(_lacks_remains, before.layers, now.layers))


def _notes(baseline: Header, run: Header, changes: list[Change], unheld: Counter[str]) -> list[str]:
    notes = []
    if baseline.judge_version != run.judge_version and status_of(changes) == "failed":
        notes.append(
            f"The judge changed: the baseline was made by judge version {baseline.judge_version}, "
            f"and this run by version {run.judge_version}. A loss may be an old leak that is only "
            "now seen. If the redactor is unchanged, accept them all, which keeps earlier reasons: "
            "leakbench gate RUN --baseline FILE --accept '*' --reason TEXT"
        )
    if count := unheld["remains"]:
        notes.append(
            f"Cases with a partial leak whose extent the baseline does not hold: {count:,}. "
            "Only their verdicts were compared. Use --update once to hold what remains of each."
        )
    if count := unheld["pseudonyms"]:
        notes.append(
            f"Cases with pseudonyms that the baseline knows nothing of: {count:,}. Use --update "
            "once to hold their consistency, distinctness and intervals."
        )
    if count := unheld["structure"]:
        notes.append(
            f"Cases that are JSON, whose structure the baseline does not hold: {count:,}. Use "
            "--update once to hold it."
        )
    return notes
