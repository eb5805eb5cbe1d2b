"""Choosing thresholds on half of a run's cases, and measuring them on the rest."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.judging import JUDGE_VERSION
from leakbench.metrics.tally import Tally
from leakbench.model import Rate, Scorecard, Stamp
from leakbench.studies.run.records import StoredRun
from leakbench.studies.run.replay import Replay
from leakbench.studies.run.thresholds import (
    RecallFloors,
    ThresholdSearch,
    Watch,
    at_each_step,
    commonest,
    steps_over,
)
from leakbench.taxonomy import canonical_type

# `unreachable` is under its floor in the first half at any threshold, and `missed` in the held-out
# half. `unseen` is a type that one half lacks.
Status = Literal["met", "missed", "unreachable", "unseen", "no_floor"]

_MOST_DRAWN = 20
_METRICS = ("recall", "over_redaction", "text_lost")


class Measured(Struct):
    """The recall and its cost over some cases. `by_type` has recall by the labels' types."""

    metrics: dict[str, Rate]
    by_type: dict[str, Rate]


class CurvePoint(Measured):
    """The result on all cases with only the spans that score `threshold` or more."""

    threshold: float


class SpanType(Struct):
    """One of the target's own types. `threshold` is null where it is best left as it was run.

    `finds` counts, by type, the identifiers that it touches in the cases that were chosen on.
    """

    threshold: float | None
    lowest_score: float
    highest_score: float
    finds: dict[str, int]


class LabelType(Struct):
    """One type of label in a sweep.

    `best` is the recall as run in the first half, which no threshold betters.
    """

    min_recall: float | None
    best: float | None
    status: Status


class Sweep(Struct, kw_only=True):
    """The thresholds that a sweep chose, and their results.

    `as_run`, `with_threshold` and `with_thresholds` are measured on the `held_out` cases.
    `threshold` is for a target that takes one for all types, and is null if none saves anything.
    """

    schema: Literal[1] = 1
    stamp: Stamp
    seed: int
    cases: int
    threshold: float | None
    span_types: dict[str, SpanType]
    label_types: dict[str, LabelType]
    as_run: Measured
    with_threshold: Measured
    with_thresholds: Measured
    bounds: dict[str, str]
    curve: list[CurvePoint]
    notes: list[str]
    held_out: list[str]


def sweep_run(run: StoredRun, floors: RecallFloors, seed: int, watch: Watch) -> Sweep:
    """Choose thresholds on half of a run's cases, and measure them on the rest.

    `floors` maps a label's type, or None for each of the others, to the lowest recall allowed.
    `watch` is given each pass over the cases, to show progress.
    """
    card = run.scorecard
    floors = _checked(card, floors)
    replay = Replay(run, seed)
    search = ThresholdSearch(replay, floors, watch)
    single, chosen = search.choose()

    steps = steps_over(sum(replay.scores.values(), Counter[float]()), _MOST_DRAWN)
    curve = [Tally(card.stamp.policy, {}) for _ in steps]
    settings = [{}, {} if single is None else dict.fromkeys(replay.scores, single), chosen]
    tests = [Tally(card.stamp.policy, {}) for _ in settings]
    held_out, unexplained = [], 0
    for stored in watch(replay.cases()):
        judged = list(at_each_step(replay, stored, {}, replay.scores, steps))
        tallies = curve
        if replay.is_held_out(stored.case):
            held_out.append(stored.verdict.id)
            judged += [replay.judge(stored, thresholds) for thresholds in settings]
            tallies = curve + tests
        for tally, judgement in zip(tallies, judged, strict=True):
            tally.add(stored.case, stored.outputs[0], judgement)
        unexplained += not replay.is_explained(stored)

    as_run, with_threshold, with_thresholds = (Measured(*_rates(tally)) for tally in tests)
    return Sweep(
        stamp=card.stamp,
        seed=seed,
        cases=card.counts.cases,
        threshold=single,
        span_types={
            name: SpanType(
                chosen.get(name), min(own), max(own), dict(commonest(replay.finds[name]))
            )
            for name, own in sorted(replay.scores.items())
            if name in replay.shareable
        },
        label_types={
            name: _standing(search, name, with_thresholds.by_type.get(name))
            for name in card.by_type
        },
        as_run=as_run,
        with_threshold=with_threshold,
        with_thresholds=with_thresholds,
        bounds={name: bound for name, bound in card.bounds.items() if name in _METRICS},
        curve=[CurvePoint(*_rates(each), step) for step, each in zip(steps, curve, strict=True)],
        notes=_notes(card, replay, unexplained),
        held_out=held_out,
    )


def _standing(search: ThresholdSearch, name: str, tested: Rate | None) -> LabelType:
    floor, best = search.floor(name), search.recall_as_run(name)
    if floor is None:
        return LabelType(floor, best, "no_floor")
    if best is not None and best < floor:
        return LabelType(floor, best, "unreachable")
    if tested is None or tested.value is None:
        return LabelType(floor, best, "unseen")
    if tested.value < floor:
        return LabelType(floor, best, "missed")
    return LabelType(floor, best, "unseen" if best is None else "met")


def _checked(card: Scorecard, floors: RecallFloors) -> RecallFloors:
    if card.stamp.judge_version != JUDGE_VERSION:
        raise LeakbenchError(
            f"This run was made by judge version {card.stamp.judge_version}, and a sweep would use "
            f"version {JUDGE_VERSION}. Score its private/cases.jsonl and private/outputs.jsonl "
            "again, and sweep that."
        )
    if not card.counts.identifiers:
        raise LeakbenchError("The run has no identifiers, so no recall. Sweep a labelled suite.")
    floors = {name and canonical_type(name): floor for name, floor in floors.items()}
    for name in floors:
        if name is not None and name not in card.by_type:
            raise LeakbenchError(
                f"--min-recall names {name}, and the run has no such identifiers. Its types are "
                f"{', '.join(card.by_type)}."
            )
    return floors


def _rates(tally: Tally) -> tuple[dict[str, Rate], dict[str, Rate]]:
    metrics = tally.metrics()
    by_type = {name: each.recall for name, each in tally.by("type").items()}
    return {name: metrics[name] for name in _METRICS}, by_type


def _notes(card: Scorecard, replay: Replay, unexplained: int) -> list[str]:
    counts = {
        "Cases whose spans do not give the verdicts that their text got: {:,}. There the replay "
        "takes the worse verdict, and may differ from a real run.": unexplained,
        "Spans with no score, which every threshold keeps: {:,}.": replay.unscored,
        "Span types that are not shown or given a threshold of their own, since their names may "
        "quote a document: {:,}.": len(replay.scores.keys() - replay.shareable),
        "Errored cases, which count against every threshold: {:,}.": card.counts.errored_cases,
        "Partly labelled cases: {:,}. There only harmless phrases count as a cost, and a higher "
        "threshold may let unlabelled identifiers through.": card.counts.partly_labelled_cases,
    }
    return [note.format(count) for note, count in counts.items() if count]
