"""Working out how many passages a claim about recall needs."""

import math
from typing import NamedTuple

from leakbench.errors import LeakbenchError
from leakbench.studies.audit.estimating import lower_bound

_SECONDS_A_PASSAGE = 20
_Z_80 = 0.8416  # four audits in five find no more misses than this many standard deviations over
_MOST_PASSAGES = 10_000_000


class Need(NamedTuple):
    """The passages to review if the true recall is `recall`, and those of them with identifiers."""

    recall: float
    passages: int
    with_identifiers: int


def plan(min_recall: float, expected: float | None, density: float) -> list[Need]:
    """Return what a lower bound of `min_recall` needs, for some true recalls or the expected one.

    `density` is the share of passages that hold an identifier.
    """
    if not 0 < min_recall < 1:
        raise LeakbenchError(
            "--min-recall takes a share above 0 and under 1, such as 0.95. Only a review of the "
            "whole corpus can show a recall of 1."
        )
    if not 0 < density <= 1:
        raise LeakbenchError("--density takes a share above 0 and up to 1, such as 0.3.")
    if expected is not None and not min_recall < expected <= 1:
        raise LeakbenchError(
            "--expected-recall must be above --min-recall and at most 1: no sample shows more "
            "than is true."
        )
    recalls = [expected] if expected else [1 - (1 - min_recall) * part for part in (0, 0.2, 0.5)]
    needs = {recall: _passages_with_identifiers(min_recall, recall) for recall in recalls}
    return [Need(recall, math.ceil(count / density), count) for recall, count in needs.items()]


def _passages_with_identifiers(min_recall: float, recall: float) -> int:
    """Find the size at which four audits in five pass, if passages succeed or fail whole."""
    size = 2
    while size < _MOST_PASSAGES:
        mean = size * (1 - recall)
        misses = min(math.ceil(mean + _Z_80 * math.sqrt(mean * recall)), size - 1)
        if lower_bound((size - misses) / (size + 1), size + 1, size) >= min_recall:
            return size
        size = math.ceil(size * 1.01)
    raise LeakbenchError(
        f"That claim needs over {_MOST_PASSAGES:,} passages. Claim a lower recall."
    )


def reading_time(passages: int) -> str:
    minutes = math.ceil(passages * _SECONDS_A_PASSAGE / 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.0f} hours"
