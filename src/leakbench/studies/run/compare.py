"""Runs side by side, and case by case where they share a suite."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.metrics.paired import Difference, holm, recall_difference, sign_flip_p
from leakbench.model import CaseVerdict, IdentifierVerdict, Output, Rate, Usage
from leakbench.report.text import target_name
from leakbench.runs.shareable import content_hash
from leakbench.runs.store import damaged, outputs_name
from leakbench.studies.run.records import StoredRun, checked_verdicts
from leakbench.taxonomy import canonical_type

LEVEL = 0.05

_Reader = Callable[[StoredRun], Iterator[CaseVerdict]]


class Standing(Struct):
    """One run. `bounds` names the metrics that are only bounds, and so are not to be ranked."""

    run: str
    target: str
    self_reported: bool
    cases: int
    errored_cases: int
    metrics: dict[str, Rate]
    bounds: dict[str, str]
    usage: Usage


class Pair(Struct):
    """The paired test of two runs.

    Run `b` minus run `a`. `p_value` is corrected for the number of pairs. `fixed` and `broken`
    count, by type, the identifiers that only `b` or only `a` removed.
    """

    a: str
    b: str
    recall_difference: Difference
    p_value: float
    fixed: dict[str, int]
    broken: dict[str, int]


class Comparison(Struct):
    """Several runs side by side.

    Only runs on the same cases make `pairs`. `shared` has recall by category, one for each run.
    `different` lists the cases whose outputs are not identical, if that was asked for.
    """

    runs: list[Standing]
    pairs: list[Pair]
    shared: dict[str, dict[str, list[Rate]]]
    different: list[str] | None = None

    @property
    def is_one_suite(self) -> bool:
        return len(self.pairs) == len(self.runs) * (len(self.runs) - 1) // 2


class _Case(NamedTuple):
    hash: str
    removed: bytes  # for each identifier, in the order of the text


def compare_runs(
    runs: Sequence[StoredRun], names: Sequence[str], exact: bool = False
) -> Comparison:
    if len(runs) < 2:
        raise LeakbenchError("Name at least two runs to compare.")
    if what := unlike(runs):
        raise LeakbenchError(
            f"These runs were made under different {what}, so they cannot be compared. "
            "Score each one's private/cases.jsonl and private/outputs.jsonl again, in one way."
        )
    verdicts = _verdict_reader(runs)
    cases = [_read(verdicts(run)) for run in runs]
    suites = [{id: case.hash for id, case in each.items()} for each in cases]
    pairs = [
        _pair(names[a], names[b], cases[a], verdicts(runs[b]))
        for a, b in combinations(range(len(runs)), 2)
        if suites[a] == suites[b]
    ]
    for pair, corrected in zip(pairs, holm([pair.p_value for pair in pairs]), strict=True):
        pair.p_value = corrected
    different = _different_outputs(runs, verdicts) if exact else None
    return Comparison(list(map(_standing, runs, names)), pairs, _shared(runs), different)


def unlike(runs: Sequence[StoredRun]) -> str | None:
    """Say what differs between these runs that rules out a comparison."""
    stamps = [run.scorecard.stamp for run in runs]
    if len({stamp.policy.allow for stamp in stamps}) > 1:
        return "policies"
    if len({stamp.judge_version for stamp in stamps}) > 1:
        return "versions of the judge"
    if len(_key_ids(runs)) > 1 and not all(run.has_stored_cases() for run in runs):
        return "secrets (LEAKBENCH_SECRET)"
    return None


def _key_ids(runs: Sequence[StoredRun]) -> set[str | None]:
    return {run.scorecard.stamp.key_id for run in runs}


def _verdict_reader(runs: Sequence[StoredRun]) -> _Reader:
    """Return a reader that gives a case one id and one hash, whatever each run's secret."""
    if len(_key_ids(runs)) == 1:
        return checked_verdicts
    ids: dict[str, str] = {}

    def read(run: StoredRun) -> Iterator[CaseVerdict]:
        cases = run.stored_cases()
        for verdict in checked_verdicts(run):
            if (case := next(cases, None)) is None:
                raise damaged(run.path, "its cases and verdicts do not match")
            verdict.id, verdict.hash = ids.setdefault(case.id, verdict.id), content_hash(case)
            yield verdict

    return read


def _read(verdicts: Iterator[CaseVerdict]) -> dict[str, _Case]:
    return {
        verdict.id: _Case(
            verdict.hash,
            bytes(each.verdict == "removed" for each in sorted(verdict.identifiers, key=_position)),
        )
        for verdict in verdicts
    }


def _position(each: IdentifierVerdict) -> tuple[int, int, str]:
    return each.start, each.end, each.type


def _pair(a: str, b: str, a_cases: dict[str, _Case], b_verdicts: Iterator[CaseVerdict]) -> Pair:
    differences: Counter[tuple[int, int]] = Counter()
    fixed: Counter[str] = Counter()
    broken: Counter[str] = Counter()
    for verdict in b_verdicts:
        gain = 0
        in_order = sorted(verdict.identifiers, key=_position)
        for each, was_removed in zip(in_order, a_cases[verdict.id].removed, strict=True):
            change = (each.verdict == "removed") - was_removed
            if change:
                (fixed if change > 0 else broken)[canonical_type(each.type)] += 1
                gain += change
        differences[gain, len(in_order)] += 1
    difference, p_value = recall_difference(differences), sign_flip_p(differences)
    if p_value >= LEVEL:  # when few cases differ, the test is exact and the interval is not
        difference.low, difference.high = min(difference.low, 0.0), max(difference.high, 0.0)
    return Pair(a, b, difference, p_value, dict(fixed.most_common()), dict(broken.most_common()))


def _standing(run: StoredRun, name: str) -> Standing:
    card = run.scorecard
    return Standing(
        run=name,
        target=target_name(card.stamp.target),
        self_reported=card.stamp.self_reported,
        cases=card.counts.cases,
        errored_cases=card.counts.errored_cases,
        metrics=card.metrics,
        bounds=dict(card.bounds),
        usage=card.usage,
    )


def _shared(runs: Sequence[StoredRun]) -> dict[str, dict[str, list[Rate]]]:
    breakdowns = [{"type": run.scorecard.by_type, **run.scorecard.by_category} for run in runs]
    return {
        group: {
            name: [each[group][name].recall for each in breakdowns]
            for name in slices
            if all(name in each.get(group, ()) for each in breakdowns)
        }
        for group, slices in breakdowns[0].items()
    }


def _different_outputs(runs: Sequence[StoredRun], read: _Reader) -> list[str]:
    """Return the ids of the cases whose outputs differ between the runs.

    A case that errored or that a run lacks is different, since nothing shows it to be equal.
    """
    seen: dict[str, set[bytes | None]] = defaultdict(set)
    answers: Counter[str] = Counter()
    for run in runs:
        if not run.has_stored_cases():
            raise LeakbenchError(
                f"--exact reads the outputs, and {run.path} has no private/ folder."
            )
        verdicts = {
            case.id: (verdict.id, verdict.hash)
            for case, verdict in zip(run.stored_cases(), read(run), strict=False)
        }
        answers.update({id: 0 for id, _ in verdicts.values()})
        for output in all_outputs(run):
            if output.id not in verdicts:
                raise damaged(run.path, "its cases and outputs do not match")
            id, hash = verdicts[output.id]
            seen[id].add(_fingerprint(hash, output))
            answers[id] += 1
    expected = sum(run.scorecard.stamp.repeat for run in runs)
    return [
        id
        for id, count in answers.items()
        if count < expected or len(seen[id]) > 1 or None in seen[id]
    ]


def _fingerprint(hash: str, output: Output) -> bytes | None:
    if output.error is not None:
        return None
    spans = sorted((span.start, span.end, span.type) for span in output.spans or ())
    answer = spans if output.text is None else output.text
    return hashlib.sha256(msgspec.json.encode([hash, answer])).digest()


def all_outputs(run: StoredRun) -> Iterator[Output]:
    for repeat in range(run.scorecard.stamp.repeat):
        yield from run.private_records(outputs_name(repeat), Output)
