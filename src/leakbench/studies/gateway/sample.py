"""The sample of a suite that goes in every check, and its cases as one text.

The APIs have hundreds of positions, so a call for each case in each would take too long.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from leakbench.model import Case, Range
from leakbench.studies.gateway.records import CheckVerdict
from leakbench.targets.proxy.positions import WORDING
from leakbench.taxonomy import canonical_type

BETWEEN_CASES: str = WORDING["between_cases"]

_CHARACTERS = 2000


def choose_sample(cases: Iterable[Case]) -> set[str]:
    """Return the ids of the first cases, as far as they fit, and of each that brings a new type."""
    ids: set[str] = set()
    types: set[str] = set()
    length = 0
    for case in cases:
        length += len(case.text)
        own = {canonical_type(each.type) for each in case.identifiers}
        if length <= _CHARACTERS or own - types or not ids:
            ids.add(case.id)
            types |= own
    return ids


def join_cases(cases: Sequence[Case], between: str) -> Case:
    """Return the cases as one, with their labels."""
    placed = list(zip(cases, _offsets(cases, between), strict=False))
    identifiers = [
        replace(e, start=e.start + at, end=e.end + at, entity=e.entity and f"{at} {e.entity}")
        for case, at in placed
        for e in case.identifiers
    ]
    keep = [
        replace(e, start=e.start + at, end=e.end + at) for case, at in placed for e in case.keep
    ]
    text = between.join(case.text for case in cases)
    return Case(id="joined", text=text, identifiers=identifiers, keep=keep)


def split_check(check: CheckVerdict, cases: Sequence[Case]) -> Iterator[CheckVerdict]:
    """Yield each case's part of a verdict on the joined cases."""
    identifiers, keep = iter(check.identifiers), iter(check.keep)
    for case, at in zip(cases, _offsets(cases, BETWEEN_CASES), strict=False):
        yield replace(
            check,
            identifiers=[
                replace(
                    e, start=own.start, end=own.end, remains=_within(e.remains, at, case) or None
                )
                for own, e in zip(case.identifiers, identifiers, strict=False)
            ],
            keep=[
                replace(each, start=own.start, end=own.end)
                for own, each in zip(case.keep, keep, strict=False)
            ],
            lost=_within(check.lost, at, case),
        )


def _offsets(cases: Sequence[Case], between: str) -> Iterator[int]:
    return accumulate((len(case.text) + len(between) for case in cases), initial=0)


def _within(ranges: Sequence[Range] | None, offset: int, case: Case) -> list[Range]:
    """Return the parts of the ranges that lie in a case, as offsets into its own text."""
    moved = ((max(a - offset, 0), min(b - offset, len(case.text))) for a, b in ranges or ())
    return [(start, end) for start, end in moved if start < end]
