"""A run's stored spans, judged again as if the target had had higher thresholds."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse, zip_longest
from typing import NamedTuple

from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, Judgement
from leakbench.judging.spans import apply_spans
from leakbench.metrics.detections import is_shareable
from leakbench.model import VERDICTS, Case, CaseVerdict, Output, Span
from leakbench.runs.identifier_index import IdentifierIndex
from leakbench.runs.outputs import RunOutputs
from leakbench.runs.repeats import combine
from leakbench.runs.shareable import Sharing
from leakbench.runs.store import damaged, outputs_name
from leakbench.studies.run.records import StoredRun, checked_verdicts
from leakbench.taxonomy import canonical_type, is_known_type

Thresholds = Mapping[str, float]  # by span type; a type that is absent keeps all of its spans

_LONGEST_COUNTER = 2


class ScoredCase(NamedTuple):
    """A case, its output from each repeat, and the verdicts that the run gave it."""

    case: Case
    outputs: Sequence[Output]
    verdict: CaseVerdict

    def scored(self) -> Iterator[tuple[Span, float]]:
        for output in self.outputs:
            for span in output.spans or () if output.error is None else ():
                if span.score is not None:
                    yield span, span.score


class Replay:
    """A run's stored spans, to be judged again at other thresholds.

    Each pass reads the run again, so that no corpus is held in memory. `scores` counts the spans of
    each type by score. `finds` counts the identifiers, by type, that those spans touch in the half
    of the cases that may be chosen on.
    """

    def __init__(self, run: StoredRun, seed: int) -> None:
        _check_replayable(run)
        self._run, stamp = run, run.scorecard.stamp
        self._sharing = Sharing.for_run(run.path, stamp)
        self._outputs = [RunOutputs(run.path, outputs_name(at)) for at in range(stamp.repeat)]
        types: set[str] = set()
        self.unscored = 0
        families = set()
        for stored in self.cases():
            families.add(_family(stored.case))
            types.update(label.type for label in stored.case.identifiers)
            spans = (span for output in stored.outputs for span in output.spans or ())
            self.unscored += sum(span.score is None for span in spans)
        shuffled = sorted(families, key=lambda id: hashlib.sha256(f"{seed} {id}".encode()).digest())
        self._held_out = frozenset(shuffled[len(shuffled) // 2 :])
        self._judge = Judge(stamp.policy, types, year=int(stamp.time[:4]))

        self.scores: dict[str, Counter[float]] = defaultdict(Counter)
        self.finds: dict[str, Counter[str]] = defaultdict(Counter)
        self.shareable: set[str] = set()
        for stored in self.cases():
            self._count(stored)
        if own_names := list(filterfalse(is_known_type, self.shareable)):
            index = IdentifierIndex(lambda: run.stored_cases())
            self.shareable -= {name for name in own_names if index.is_revealed_by(name)}
        if not self.scores:
            raise LeakbenchError(
                f"The outputs in {run.path} have no span scores, so there is no threshold to "
                "sweep. Run a target whose spans have a `score`, such as presidio or hf:MODEL."
            )
        if len(families) < 2:
            raise LeakbenchError(
                "A sweep chooses on half of the cases and reports on the rest, so it needs at "
                "least two. Run a larger suite."
            )

    def _count(self, stored: ScoredCase) -> None:
        case = stored.case
        for span, score in stored.scored():
            self.scores[span.type][_rounded_down(score)] += 1
        for name in {span.type for span, _ in stored.scored()} - self.shareable:
            # A name that quotes its document does so wherever it comes.
            if case.synthetic or _may_show(name, case.text):
                self.shareable.add(name)
        if not self.is_held_out(case):
            for name, at in _touches(stored):
                self.finds[name][canonical_type(case.identifiers[at].type)] += 1

    def is_held_out(self, case: Case) -> bool:
        return _family(case) in self._held_out

    def cases(self) -> Iterator[ScoredCase]:
        run = self._run
        for case, verdict in zip_longest(run.stored_cases(), checked_verdicts(run)):
            answers = [each.of(case) for each in self._outputs] if case else []
            if not (case and verdict and _match(case, verdict, answers)):
                raise damaged(run.path, "its cases, outputs and verdicts do not match")
            yield ScoredCase(self._sharing.with_names(case), answers, verdict)

    def judge(self, stored: ScoredCase, thresholds: Thresholds) -> Judgement:
        return combine([self._judge_one(stored, output, thresholds) for output in stored.outputs])

    def _judge_one(self, stored: ScoredCase, output: Output, thresholds: Thresholds) -> Judgement:
        case = stored.case
        spans = [
            span
            for span in output.spans or ()
            if span.score is None or span.score >= thresholds.get(span.type, span.score)
        ]
        if output.error is None and len(spans) < len(output.spans or ()):
            text = None if output.text is None else apply_spans(case.text, spans)
            output = Output(text=text, spans=spans)
        judgement = self._judge(case, output)
        # Spans are only claims: what the real output left is still there with fewer of them.
        judgement.verdict.identifiers = [
            max(pair, key=lambda each: VERDICTS.index(each.verdict))
            for pair in zip(judgement.verdict.identifiers, stored.verdict.identifiers, strict=True)
        ]
        return judgement

    def is_explained(self, stored: ScoredCase) -> bool:
        """Return whether masking every span gives the verdicts that the output's text got."""
        case = stored.case
        masked = [
            Output(text=apply_spans(case.text, output.spans or ()))
            if output.text is not None and output.error is None
            else output
            for output in stored.outputs
        ]
        judged = combine([self._judge(case, output) for output in masked]).verdict
        return _outcomes(judged) == _outcomes(stored.verdict)


def _may_show(name: str, text: str) -> bool:
    """Return whether a span's type can be shared.

    Models number their labels, as in LABEL_3, so a short number that the text lacks is safe.
    """
    numbers = re.findall(r"\d+", name)
    if any(len(each) > _LONGEST_COUNTER or each in re.findall(r"\d+", text) for each in numbers):
        return is_known_type(name)
    plain = re.sub(r"[\W\d_]+", "_", name.upper()).strip("_")
    return len(numbers) < 2 and (not plain or is_shareable(plain, text))


def _check_replayable(run: StoredRun) -> None:
    if not run.has_stored_cases():
        raise LeakbenchError(
            f"A sweep reads the stored spans, and {run.path} has no private/ folder. Sweep the run "
            "where it was made."
        )
    if run.scorecard.layers:
        raise LeakbenchError(
            f"{run.path} is a stack, in which one layer's threshold changes what the next is sent. "
            "Run the layer alone, and sweep that."
        )


def _match(case: Case, verdict: CaseVerdict, outputs: Sequence[Output]) -> bool:
    places = [(each.start, each.end) for each in verdict.identifiers]
    return places == [(each.start, each.end) for each in case.identifiers] and (
        verdict.errored or all(output.error is None for output in outputs)
    )


def _family(case: Case) -> str:
    """Return the id that decides which half a case is in.

    Twins stay in one half, or the test would be on cases that were all but seen.
    """
    return case.twin or case.id


def _touches(stored: ScoredCase) -> set[tuple[str, int]]:
    """Pair each span type with the index of each identifier that it overlaps."""
    labels = stored.case.identifiers
    waiting = sorted(range(len(labels)), key=lambda at: -labels[at].start)
    near: list[int] = []
    touches = set()
    for span in sorted((span for span, _ in stored.scored()), key=lambda span: span.start):
        while waiting and labels[waiting[-1]].start < span.end:
            near.append(waiting.pop())
        near = [at for at in near if labels[at].end > span.start]
        touches |= {(span.type, at) for at in near if labels[at].start < span.end}
    return touches


def _outcomes(verdict: CaseVerdict) -> list[object]:
    return [*(each.verdict for each in verdict.identifiers), *(each.kept for each in verdict.keep)]


def _rounded_down(score: float) -> float:
    """To three decimals, so that a threshold can be typed and still keeps the span."""
    near = round(score, 3)
    return near if near <= score else round(near - 0.001, 3)
