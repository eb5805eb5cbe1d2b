"""Implements proving-ground mode: the gateway is sent the labels, and its grades become spans."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from leakbench.errors import CallError
from leakbench.judging.ranges import merge, uncovered
from leakbench.model import Found, Identifier, Output, Span
from leakbench.suites.labels import find_values
from leakbench.targets.lucairn.protocol import Annotation, Evaluation, comparable
from leakbench.taxonomy import type_key

_SHORTEST_VALUE = 3  # the gateway grades by containment, which a shorter value meets by chance


def annotations(text: str, labels: Sequence[Identifier]) -> list[Annotation]:
    units = [0, *accumulate(1 + (character > "\uffff") for character in text)]
    return [
        Annotation(label.type, text[label.start : label.end], units[label.start], units[label.end])
        for label in labels
        if _is_sent(text, label)
    ]


def read_evaluation(
    evaluation: Evaluation | None, text: str, labels: Sequence[Identifier]
) -> tuple[Output, int]:
    """Return the grades as spans, and how many labels they credit. A match credits one at most."""
    if evaluation is None:
        raise CallError("The reply has no `ground_truth_evaluation`.")
    matches, extras = evaluation.matches or [], evaluation.extras or []
    if len(matches) != evaluation.true_positives:
        raise CallError("The evaluation's `matches` and `true_positives` disagree.")
    keys = [_key(label.type, text[label.start : label.end]) for label in labels]
    missed = Counter(_key(miss.type, miss.value) for miss in evaluation.missed or ())
    claims = Counter(_key(match.annotation_type, match.annotation_value) for match in matches)
    claims &= Counter(keys) - missed
    credited, others = [], []
    for label, key in zip(labels, keys, strict=True):
        if claims[key] and _is_sent(text, label):
            claims[key] -= 1
            credited.append(label)
        else:
            others.append(label)

    found = [Found(text[label.start : label.end], label.type) for label in credited]
    masked = [Span(label.start, label.end, label.type) for label in credited]
    places = find_values(text, [extra.original for extra in extras])
    for extra in extras:
        found.append(Found(extra.original, extra.placeholder.strip("[]").rpartition("_")[0]))
        masked += [Span(*place, found[-1].type) for place in places.pop(extra.original, ())]
    # Neither an extra nor a wider label may take a label that the gateway did not claim.
    unclaimed = merge([(label.start, label.end) for label in others])
    spans = [
        Span(*piece, span.type)
        for span in masked
        for piece in uncovered(span.start, span.end, unclaimed)
    ]
    return Output(spans=spans, found=found), len(credited)


def _is_sent(text: str, label: Identifier) -> bool:
    return len(text[label.start : label.end].strip()) >= _SHORTEST_VALUE


def _key(type_name: str, value: str) -> tuple[str, str]:
    return type_key(type_name), comparable(value)
