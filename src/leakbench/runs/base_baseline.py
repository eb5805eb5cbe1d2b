"""Holding a branch's baseline to that of its base, so that a pull request cannot weaken its own."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from leakbench.errors import LeakbenchError
from leakbench.runs.baseline import Entry, Observation, read_baseline, write_baseline
from leakbench.runs.changes import DROPPED, Change, compare_case
from leakbench.runs.gate import check_comparable

_WHOLE = "(baseline)"


class Review(NamedTuple):
    """What a branch has done to its baseline.

    `held_to` is the baseline that the run must pass. `changes` are the branch's to it.
    """

    held_to: Path
    changes: list[Change]


def review_baseline(own: Path, base: Path, approved: bool, scratch: Path) -> Review:
    """Return the baseline to hold a branch to, and the branch's edits of it.

    The base branch's baseline holds, except for accepted losses or a renewal that was `approved`.
    """
    old = read_baseline(base)
    if not own.exists():
        return Review(base, [Change("loss", _WHOLE, "this branch deletes the baseline")])
    new = read_baseline(own)
    try:
        check_comparable(base, old.header, new.header)
    except LeakbenchError:
        if approved:
            return Review(own, [Change("accepted", _WHOLE, "it was renewed, and not compared")])
        raise LeakbenchError(
            "This branch's baseline has another kind, policy or LEAKBENCH_SECRET than the base "
            "branch's baseline, so it could hide any loss. Have it reviewed, then gate with "
            "--approved."
        ) from None

    changes, held = [], dict(old.entries)
    for id, entry in new.entries.items():
        if _is_judged(entry) and not (id in held and _is_judged(held[id])):
            # --update recorded this case on the branch, with any leak that it has.
            held[id] = entry
            changes += compare_case(entry.as_dropped(), _observe(entry), update=True)
    for change in _weakenings(old.entries, new.entries):
        now = new.entries.get(change.case)
        if not now or len(now.accepted) <= len(old.entries[now.id].accepted):
            why = "the baseline was weakened with no reason"
            changes.append(Change("loss", change.case, f"{why}: {change.detail}"))
        elif approved:
            held[now.id] = now
            changes.append(Change("accepted", now.id, change.detail))
        else:
            why = "accepted on this branch, and not yet approved"
            changes.append(Change("loss", now.id, f"{why}: {change.detail}"))
    for before in old.entries.values():
        kept = new.entries[before.id].accepted if before.id in new.entries else []
        if kept[: len(before.accepted)] != before.accepted and not approved:
            changes.append(Change("loss", before.id, "the reason for an earlier loss was changed"))
    write_baseline(scratch, old.header, held)
    return Review(scratch, changes)


def _is_judged(entry: Entry) -> bool:
    return not entry.dropped and not entry.has_outcome("errored")


def _weakenings(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> Iterator[Change]:
    """List each way in which the new entries allow more than the old ones."""
    for before in old.values():
        now = new.get(before.id)
        if not _is_judged(before):
            # A version 1 entry that errored holds no verdict, but its case may still be dropped.
            if not before.dropped and now and now.dropped and now.accepted != before.accepted:
                yield Change("loss", before.id, DROPPED)
        elif now is None or not _is_judged(now):
            yield Change("loss", before.id, DROPPED)
        else:
            found = compare_case(before, _observe(now))
            yield from (change for change in found if change.kind in ("loss", "flaky"))


def _observe(entry: Entry) -> Observation:
    return Observation(entry, lost_again=entry.lost, layers=list(map(_observe, entry.layers)))
