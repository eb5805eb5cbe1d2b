"""Floors on recall and on structure kept, and a ceiling on over-redaction."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.model import Scorecard
from leakbench.runs.changes import Change
from leakbench.taxonomy import canonical_type

Floors = Mapping[str | None, float]

STRUCTURE_KEPT = "structure kept"
ALL_EMPTY = "every output is empty, so the target may be misconfigured"
_NEARLY_ALL = 0.9  # a fixed message shares a few words with the inputs by chance


class GateLimits(Struct, frozen=True):
    """The floors on recall and on structure kept, and the ceiling on over-redaction.

    `min_recall` maps a type, or None for all of them, to the lowest recall that passes.
    """

    min_recall: Floors = {}
    max_over_redaction: float | None = None
    min_structure_kept: float | None = None

    def __post_init__(self) -> None:
        check_floors(self.min_recall)
        if not 0 <= (self.max_over_redaction or 0) <= 1:
            raise LeakbenchError("--max-over-redaction takes a share from 0 to 1, such as 0.05.")
        if not 0 <= (self.min_structure_kept or 0) <= 1:
            raise LeakbenchError("--min-structure-kept takes a share from 0 to 1, such as 1.")

    def __bool__(self) -> bool:
        return bool(self.flags())

    def flags(self) -> list[str]:
        """Return the flags that set these limits."""
        are_set = {
            "--min-recall": bool(self.min_recall),
            "--max-over-redaction": self.max_over_redaction is not None,
            "--min-structure-kept": self.min_structure_kept is not None,
        }
        return [flag for flag, is_set in are_set.items() if is_set]


def check_floors(floors: Floors) -> None:
    if not all(0 <= floor <= 1 for floor in floors.values()):
        raise LeakbenchError("--min-recall takes a share from 0 to 1, such as 0.95 or NAME=0.99.")


def is_all_empty(card: Scorecard) -> bool:
    """Return whether every case that did not error gave nothing, or only white space."""
    return 0 < card.counts.empty_outputs == card.counts.cases - card.counts.errored_cases


def why_no_recall(card: Scorecard) -> str | None:
    """Say why a run's recall shows nothing, if it was gained by discarding the text."""
    if is_all_empty(card):
        return ALL_EMPTY
    lost = card.metrics["text_lost"].value or 0
    if lost > _NEARLY_ALL and card.counts.errored_cases < card.counts.cases:
        return "the outputs keep almost none of their text, so the target may be misconfigured"
    return None


def missed_limits(card: Scorecard, limits: GateLimits) -> Iterator[Change]:
    """List the limits that a run does not meet. One that measured nothing is not met."""
    for type_name, floor in limits.min_recall.items():
        name = "all types" if type_name is None else canonical_type(type_name)
        recall: float | None = card.metrics["recall"].value
        if type_name is not None:
            recall = card.by_type[name].recall.value if name in card.by_type else None
        if recall is None:
            yield Change("floor", name, "there are no such identifiers to measure")
        elif why := why_no_recall(card):
            yield Change("floor", name, why)
        elif recall < floor:
            yield Change("floor", name, f"recall is {recall:.2%}, under {floor:.2%}")
    if (least := limits.min_structure_kept) is not None:
        kept = card.metrics["structure_kept"].value if "structure_kept" in card.metrics else None
        if kept is None:
            yield Change("floor", STRUCTURE_KEPT, "no case is JSON, so there is none to measure")
        elif kept < least:
            detail = f"{kept:.2%} of the JSON cases kept their structure, under {least:.2%}"
            yield Change("floor", STRUCTURE_KEPT, detail)
    if (ceiling := limits.max_over_redaction) is not None:
        name, share = "over-redaction", card.metrics["over_redaction"].value
        if share is None:
            yield Change("ceiling", name, "the suite has no harmless phrases to measure it on")
        elif share > ceiling:
            yield Change("ceiling", name, f"over-redaction is {share:.2%}, over {ceiling:.2%}")
