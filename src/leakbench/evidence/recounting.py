"""Adding up a folder's verdicts again, to find a scorecard that disagrees with them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict

from leakbench.evidence.contents import Contents
from leakbench.files import SCORECARD
from leakbench.judging import Judgement
from leakbench.metrics.tally import Tally
from leakbench.model import Case, CaseVerdict, Identifier, Output, Scorecard, Stamp
from leakbench.runs.store import VERDICTS
from leakbench.studies.downstream.records import DownstreamScorecard, DownstreamVerdict
from leakbench.studies.downstream.tally import DownstreamTally
from leakbench.studies.gateway import records as gateway
from leakbench.studies.rag import tally as rag
from leakbench.studies.rag.records import RagVerdict
from leakbench.studies.reid import risk
from leakbench.studies.reid.records import ReidVerdict
from leakbench.taxonomy import REGIMES

T = TypeVar("T")
Figures = dict[str, Any]

# What comes of working on records that were edited by hand.
MALFORMED = msgspec.DecodeError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError

# Verdicts hold no text, and these need it.
_COUNTS_OF_TEXT = {"unchanged_outputs", "empty_outputs", "rewritten_outputs"}
_METRICS_OF_TEXT = {"entity_recall", "precision", "text_lost", "injection_resistance"}
# Another release may have other figures, and may draw intervals or group types in another way.
_OF_ONE_RELEASE = {"low", "high", "by_type", "by_category", "policy_recall", "conventions"}
_OUTCOMES = "identifiers", "removed", "partial", "leaked", "errored"
_GATEWAY_COUNTS = "bypassed", "missed", "blocked", "wrong", "unrestored"
_RATE = {"value", "low", "high", "numerator", "denominator"}


class Outline(msgspec.Struct):
    """What every kind of scorecard has."""

    kind: str
    stamp: Stamp
    schema: Literal[1] = 1


def disagreements(contents: Contents) -> list[str]:
    """A sentence for each figure of the scorecard that its verdicts do not give."""
    card = contents.read(SCORECARD)
    try:
        outline, stored = msgspec.json.decode(card, type=Outline), msgspec.json.decode(card)
        figures = _RECOUNTS[outline.kind](card, contents.lines(VERDICTS))
        wrong = [*differences(stored, figures, outline.stamp), *_unsound_rates(stored)]
    except MALFORMED:
        return [f"{SCORECARD} or {VERDICTS} is not as this version of leakbench writes it."]
    return [f"{SCORECARD} disagrees with {VERDICTS} on {name}." for name in dict.fromkeys(wrong)]


def differences(stored: Figures, figures: Figures, stamp: Stamp) -> list[str]:
    """The names of the `figures` that a stored scorecard does not have as they are."""
    same_release = stamp.leakbench_version == version("leakbench")

    def walk(was: Any, now: Any, name: str) -> Iterator[str]:
        if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
            was, now = dict(enumerate(was)), dict(enumerate(now))
        if not (isinstance(was, dict) and isinstance(now, dict)):
            yield from [] if _is_same(was, now) else [name]
            return
        # A table must have no other rows, while the scorecard has figures that are not checked.
        for key in now | was if name.startswith("by_") else now:
            if same_release or (key in was and key in now and key not in _OF_ONE_RELEASE):
                inner = name if now.keys() == _RATE else f"{name}.{key}".lstrip(".")
                yield from walk(was.get(key), now.get(key), inner)

    return list(dict.fromkeys(walk(stored, msgspec.to_builtins(figures), "")))


def _is_same(was: Any, now: Any) -> bool:
    if isinstance(now, float) and isinstance(was, int | float):
        return math.isclose(was, now, abs_tol=1e-12)
    return bool(was == now)


def _unsound_rates(value: Any, name: str = "") -> Iterator[str]:
    """Rates that their own counts do not give, which shows even in those that need the text."""
    if isinstance(value, dict) and value.keys() == _RATE:
        rate = msgspec.convert(value, dict[str, float | None])
        hits, trials = rate["numerator"] or 0, rate["denominator"]
        if not _is_same(rate["value"], hits / trials if trials else None):
            yield name
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unsound_rates(inner, f"{name}.{key}".lstrip("."))


def _rows(lines: Iterable[bytes], record: type[T]) -> Iterator[T]:
    return map(msgspec.json.Decoder(record).decode, lines)


def _run(content: bytes, lines: Iterable[bytes]) -> Figures:
    card = msgspec.json.decode(content, type=Scorecard)
    tallies = [Tally(card.stamp.policy, {}) for _ in range(len(card.layers) or 1)]
    for row in _rows(lines, CaseVerdict):
        labels = [
            Identifier(start=0, end=0, type=each.type, expected_miss=each.expected_miss)
            for each in row.identifiers
        ]
        case = Case(id=row.id, text="", identifiers=labels, partly_labelled=row.partly_labelled)
        for tally, verdict in zip(tallies, [*row.layers, row], strict=True):
            tally.add(case, Output(text=""), Judgement(verdict, []))
    metrics = [_without(tally.metrics(), _METRICS_OF_TEXT) for tally in tallies]
    # A verdict does not say its scope, so only the scopes' sum can be checked.
    scopes = [sum(getattr(each, name) for each in card.by_scope.values()) for name in _OUTCOMES]
    adds_up = scopes == [getattr(card.counts, name) for name in _OUTCOMES]
    return {
        "counts": _without(asdict(tallies[-1].counts()), _COUNTS_OF_TEXT),
        "metrics": metrics[-1],
        "by_type": tallies[-1].by("type"),
        "by_scope": card.by_scope if adds_up else None,
        "by_category": {regime: tallies[-1].by(regime) for regime in REGIMES},
        "layers": [{"metrics": each} for each in metrics if card.layers],
    }


def _without(figures: Figures, names: set[str]) -> Figures:
    return {name: figure for name, figure in figures.items() if name not in names}


def _downstream(content: bytes, lines: Iterable[bytes]) -> Figures:
    card, tally = msgspec.json.decode(content, type=DownstreamScorecard), DownstreamTally()
    for row in _rows(lines, DownstreamVerdict):
        tally.add(Case(id=row.id, text=""), row, [])
    again = asdict(tally.scorecard(card.stamp, card.model))
    return {name: again[name] for name in ("counts", "identifiers", "metrics", "by_type")}


def _reid(_: bytes, lines: Iterable[bytes]) -> Figures:
    rows = list(_rows(lines, ReidVerdict))
    return {"counts": risk.count(rows), "metrics": risk.measure(rows)}


def _rag(_: bytes, lines: Iterable[bytes]) -> Figures:
    rows = list(_rows(lines, RagVerdict))
    return {
        "counts": rag.count(rows),
        "metrics": {"pass_rate": rag.pass_rate(rows)},
        "by_category": rag.by_category(rows),
        "by_check": rag.by_check(rows),
        "by_place": rag.by_place(rows),
    }


def _gateway(_: bytes, lines: Iterable[bytes]) -> Figures:
    errored = []
    outcomes = {name: Counter[str]() for name in gateway.CHECKS}
    for row in _rows(lines, gateway.GatewayVerdict):
        errored.append(any(check.errored for check in row.checks))
        for check in row.checks:
            outcomes[check.name].update(fate.outcome for fate in check.identifiers)

    def table(checks: Iterable[str], record: type[msgspec.Struct]) -> Figures:
        return {
            name.rpartition(".")[2]: record(outcomes[name].total(), **outcomes[name])
            for name in checks
        }

    totals = sum(outcomes.values(), Counter[str]())
    counts = {name: totals[name] for name in _GATEWAY_COUNTS}
    return {
        "counts": {"cases": len(errored), "errored_cases": sum(errored), **counts},
        "by_position": table(gateway.POSITIONS, gateway.Passing),
        "replies": table(gateway.REPLIES, gateway.Passing),
        "round_trip": table(gateway.ROUND_TRIPS, gateway.Returning),
    }


def _survey(_: bytes, lines: Iterable[bytes]) -> Figures:
    errored = [row.errored for row in _rows(lines, CaseVerdict)]
    return {"counts": {"cases": len(errored), "errored_cases": sum(errored)}}


def _hunt(_: bytes, lines: Iterable[bytes]) -> Figures:
    return {"counts": {"findings": sum(1 for _ in _rows(lines, CaseVerdict))}}


# Each takes the scorecard and the verdicts' lines, and gives the figures that follow from those.
_RECOUNTS: dict[str, Callable[[bytes, Iterable[bytes]], Figures]] = {
    "run": _run,
    "downstream": _downstream,
    "reid": _reid,
    "survey": _survey,
    "hunt": _hunt,
    "rag": _rag,
    "gateway": _gateway,
}
