"""Turns a target's output into the stand-in's placeholders, and grades it as Lucairn does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.targets.lucairn.echo import is_masked_copy
from leakbench.targets.lucairn.protocol import (
    Annotation,
    Evaluation,
    ExtraRedaction,
    MatchedLabel,
    MissedLabel,
    comparable,
)
from leakbench.taxonomy import canonical_type

_TYPES = ("PERSON", "EMAIL", "PHONE", "LOCATION", "IBAN", "CC", "SSN", "URL", "DOB", "SECRET")
_ANY_OTHER_TYPE = "ID"


class Sanitised(NamedTuple):
    text: str
    placeholders: dict[str, str]  # by the value that each stands for


def sanitise(text: str, output: Output) -> Sanitised:
    """Return the text with a placeholder for each thing removed, as the gateway would."""
    names = {canonical_type(name): name for name in _TYPES}
    typed = [(text[span.start : span.end], span.type) for span in output.spans or ()]
    typed += [(each.value, each.type) for each in output.found or ()]
    placeholders: dict[str, str] = {}
    counts: Counter[str] = Counter()
    pieces, done = [], 0
    for start, end in Judge()(Case(id="stand-in", text=text), output).stretches(text):
        value = text[start:end]
        if value not in placeholders:
            kind = next((kind for each, kind in typed if _overlap(each, value)), "")
            name = names.get(canonical_type(kind), _ANY_OTHER_TYPE)
            counts[name] += 1
            placeholders[value] = f"[{name}_{counts[name]}]"
        pieces += [text[done:start], placeholders[value]]
        done = end
    if output.text is not None and is_masked_copy(output.text, text):
        return Sanitised(output.text, placeholders)
    return Sanitised("".join([*pieces, text[done:]]), placeholders)


def evaluate(
    ground_truth: Mapping[str, Sequence[Annotation]], fields: Mapping[str, Sanitised]
) -> Evaluation:
    matches, missed, extras = [], [], []
    for field, (_, placeholders) in fields.items():
        used = set()
        for label in ground_truth.get(field, ()):
            hits = [value for value in placeholders if _overlap(value, label.value)]
            used.update(hits)
            if hits:
                matches.append(MatchedLabel(label.type, label.value, placeholders[hits[0]]))
            else:
                missed.append(MissedLabel(label.type, label.value, field))
        extras += [ExtraRedaction(*pair) for pair in placeholders.items() if pair[0] not in used]
    total = len(matches) + len(missed)
    return Evaluation(
        total_annotations=total,
        true_positives=len(matches),
        false_negatives=len(missed),
        false_positives=len(extras),
        detection_rate=len(matches) / total if total else 0.0,
        matches=matches,
        missed=missed,
        extras=extras,
    )


def _overlap(one: str, other: str) -> bool:
    one, other = comparable(one), comparable(other)
    return bool(one and other) and (one in other or other in one)
