"""How a case differs from its entry in a baseline."""

from collections.abc import Iterator
from itertools import chain
from math import comb
from typing import Literal

from msgspec import Struct

from leakbench.judging.ranges import merge, subtract
from leakbench.model import Range
from leakbench.runs.baseline import LEAKS, RANKS, Entry, Observation, Outcome, counts

Kind = Literal[
    "loss",
    "floor",
    "ceiling",
    "errored",
    "flaky",
    "accepted",
    "improved",
    "caught",
    "added",
    "restacked",
    "unguarded",
]

WHOLE_RUN = "the run"  # in place of a case's id
DROPPED = "the case was dropped"
CHANGED = "the case's text or labels were changed"
NEW_LEAK = "a new case that leaks"
ERRORED = "it errored"

_OFTEN = 2  # a loss that comes this many times has repeated
_BY_CHANCE = 0.01
_RANGES_NAMED = 5


class Change(Struct, frozen=True):
    """A difference from the baseline, a threshold that is not met, or what could not be checked.

    `caught` is an expected miss that is now removed. `unguarded` is what version 1 of `gate.json`
    calls `errored`.
    """

    kind: Kind
    case: str
    detail: str

    @property
    def plain_detail(self) -> str:
        """Return the detail as it is shown. Baselines store the older name of a harmless phrase."""
        return self.detail.replace("keep label", "harmless phrase")


def compare_case(before: Entry, now: Observation, update: bool = False) -> list[Change]:
    """List a case's changes. `before` is a dropped entry if the case is new.

    A new case's leaks are losses, unless they are expected or `update` is about to record them.
    """
    id, errored = before.id, now.has_errored()
    if before.dropped:
        found = [Change("loss", id, f"{NEW_LEAK}: {leak}") for leak in _unexpected_leaks(now)]
        if not found or (update and not errored):
            # One change for the case, since a first baseline adds every leak of a whole suite.
            found = [Change("added", id, NEW_LEAK if found else "a new case")]
    else:
        found = list(_compare(before, now))
    if errored:
        # An error must not hide a loss that the case's other calls show.
        return [*(each for each in found if each.kind == "loss"), Change("errored", id, ERRORED)]
    return found


def _unexpected_leaks(now: Observation) -> Iterator[str]:
    for name, outcome in now.entry.checks.items():
        if name not in now.expected_misses and not LEAKS.isdisjoint(counts(outcome, 1)):
            yield f"{name}: {_say(outcome)}"


def _compare(before: Entry, now: Observation) -> Iterator[Change]:
    id, errored = before.id, now.has_errored()
    if before.hash != now.entry.hash or before.checks.keys() != now.entry.checks.keys():
        yield Change("loss", id, CHANGED)
        return
    for name, outcome in now.entry.checks.items():
        if errored:
            # A failed call also counts as damage to the text, so only leaks can be compared.
            answered = {k: n for k, n in counts(outcome, now.repeats).items() if k != "errored"}
            if LEAKS.isdisjoint(answered):
                continue
            kind = _compare_check(before.checks[name], answered, now.repeats)
        else:
            kind = _compare_check(before.checks[name], outcome, now.repeats)
        if kind:
            kind = "caught" if kind == "improved" and name in now.expected_misses else kind
            yield Change(kind, id, f"{name}: {_say(before.checks[name])} -> {_say(outcome)}")
        if name in before.remains:
            yield from _compare_remains(before, now, name)
    if not errored:
        yield from _compare_lost_text(before, now)
        yield from _compare_pseudonyms(before, now)
        yield from _compare_structure(before, now)
    yield from _compare_layers(before, now)


def _compare_remains(before: Entry, now: Observation, name: str) -> Iterator[Change]:
    """Report any part of an identifier that remains now and did not in the baseline."""
    old, new = counts(before.checks[name], 1), counts(now.entry.checks[name], now.repeats)
    remains = now.entry.remains.get(name)
    if remains is None:
        if LEAKS & old.keys() & new.keys() - {"leaked"}:
            yield Change("loss", before.id, f"{name}: what remains of it is not recorded")
        return
    allowed = merge(before.remains[name])
    repeats = now.remains_by_repeat.get(name) or [remains] * new.get("partial", now.repeats)
    if grown := [ranges for each in repeats if (ranges := subtract(each, allowed))]:
        worse = len(grown) + (0 if "leaked" in old else new.get("leaked", 0))
        kind: Kind = "loss" if worse >= min(_OFTEN, now.repeats) else "flaky"
        where = _list(merge(chain.from_iterable(grown)))
        yield Change(kind, before.id, f"{name}: more of it remains, at {where}")
    elif "leaked" not in new and (ranges := subtract(allowed, merge(remains))):
        yield Change("improved", before.id, f"{name}: nothing remains any more at {_list(ranges)}")


def _compare_lost_text(before: Entry, now: Observation) -> Iterator[Change]:
    id, was_lost = before.id, merge(before.lost)
    if ranges := subtract(now.lost_again, was_lost):
        yield Change("loss", id, f"text newly lost at {_list(ranges)}")
    elif ranges := subtract(now.entry.lost, was_lost):
        yield Change("flaky", id, f"text newly lost in one repeat at {_list(ranges)}")
    elif ranges := subtract(was_lost, now.entry.lost):
        yield Change("improved", id, f"text no longer lost at {_list(ranges)}")


def _compare_pseudonyms(before: Entry, now: Observation) -> Iterator[Change]:
    """Report the checks of pseudonyms that changed. One that passed may not vanish."""
    if before.pseudonyms is None:
        return
    old, new = before.pseudonyms, now.entry.pseudonyms or {}
    for name in old | new:
        was = old.get(name, "kept")  # so a new check that fails is a loss
        if name not in new:
            kind: Kind | None = "loss" if was == "kept" else None
        elif counts(was, 1).keys() == counts(new[name], 1).keys() == {"kept"}:
            kind = None
        else:
            kind = _compare_check(was, new[name], now.repeats)
        if kind:
            outcomes = (_say(each.get(name, "no pseudonym")) for each in (old, new))
            yield Change(kind, before.id, f"{name}: {' -> '.join(outcomes)}")


def _compare_structure(before: Entry, now: Observation) -> Iterator[Change]:
    old, new = before.structure, now.entry.structure or "unknown"
    if old and (kind := _compare_check(old, new, now.repeats)):
        yield Change(kind, before.id, f"JSON structure: {_say(old)} -> {_say(new)}")


def _compare_layers(before: Entry, now: Observation) -> Iterator[Change]:
    """Compare each layer, since a later one can hide an earlier one's loss until it is down."""
    if len(before.layers) != len(now.layers):
        sizes = f"{len(before.layers) + 1} -> {len(now.layers) + 1}"
        yield Change("restacked", before.id, f"layers: {sizes}")
        return
    for number, (old, new) in enumerate(zip(before.layers, now.layers, strict=True), 1):
        for change in _compare(old, new):
            yield Change(change.kind, before.id, f"after layer {number}, {change.detail}")


def _compare_check(before: Outcome, now: Outcome, repeats: int) -> Kind | None:
    if before == now:
        return None
    old, new = counts(before, repeats), counts(now, repeats)
    old_ranks, new_ranks = [RANKS[each] for each in old], [RANKS[each] for each in new]
    worse = sum(times for outcome, times in new.items() if RANKS[outcome] > max(old_ranks))
    if worse >= min(_OFTEN, repeats):
        return "loss"
    if any(_is_clearly_worse(old, new, rank) for rank in set(old_ranks)):
        return "loss"
    # With few repeats, a flaky check is lost once it fails every time, and more often than it did.
    if min(new_ranks) > min(old_ranks):
        good = sum(times for outcome, times in old.items() if RANKS[outcome] < min(new_ranks))
        return "loss" if repeats > 1 and good / sum(old.values()) * repeats >= _OFTEN else "flaky"
    if worse or (len(new) > 1 and max(new_ranks) == max(old_ranks) and len(old) > 1):
        return "flaky"
    return "improved"


def _is_clearly_worse(old: dict[str, int], new: dict[str, int], rank: int) -> bool:
    """Return whether outcomes worse than `rank` now beat chance, by Fisher's exact test."""
    was, now = (sum(n for name, n in each.items() if RANKS[name] > rank) for each in (old, new))
    calls, repeats = sum(old.values()) + sum(new.values()), sum(new.values())
    ways = sum(
        comb(was + now, bad) * comb(calls - was - now, repeats - bad)
        for bad in range(now, repeats + 1)
    )
    return now >= _OFTEN and ways / comb(calls, repeats) < _BY_CHANCE


def _say(outcome: Outcome) -> str:
    if isinstance(outcome, str):
        return outcome
    return ", ".join(
        f"{name} {times} of {sum(outcome.values())}" for name, times in outcome.items()
    )


def _list(ranges: list[Range]) -> str:
    named = ", ".join(f"{start}-{end}" for start, end in ranges[:_RANGES_NAMED])
    return named + (f" and {len(ranges) - _RANGES_NAMED} more" if ranges[_RANGES_NAMED:] else "")
