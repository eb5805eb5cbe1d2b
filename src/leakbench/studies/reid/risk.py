"""From each case's k to the rates, the notes and the floors."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from leakbench.errors import LeakbenchError
from leakbench.metrics.rates import Ratio
from leakbench.model import Rate
from leakbench.studies.reid.records import (
    Expectation,
    FloorResult,
    Floors,
    ReidCounts,
    ReidMetrics,
    ReidVerdict,
)

_PARTS = 10**9  # a case's chance of 1/k is counted as so many of this many trials

K_BANDS = {"1": 1, "2 to 4": 4, "5 to 10": 10, "11 to 100": 100, "over 100": float("inf")}


def share(hits: Iterable[bool]) -> Rate:
    ratio = Ratio()
    for hit in hits:
        ratio.add(int(hit), 1)
    return ratio.rate()


def worst_k(k: int | None) -> int:
    return k or 1


def count(verdicts: Sequence[ReidVerdict]) -> ReidCounts:
    return ReidCounts(
        cases=len(verdicts),
        singled_out=sum(each.k == 1 for each in verdicts),
        errored_cases=sum(each.errored for each in verdicts),
        unmatched_cases=sum(each.matched_by == "nobody" for each in verdicts),
        misleading_cases=sum(bool(each.misleading) for each in verdicts),
        matched_by=dict(Counter(each.matched_by for each in verdicts)),
    )


def measure(verdicts: Sequence[ReidVerdict]) -> ReidMetrics:
    after = [worst_k(each.k) for each in verdicts]
    before = [worst_k(each.unredacted_k) for each in verdicts]
    return ReidMetrics(
        singled_out=share(k == 1 for k in after),
        expected_success=_expected_success(after),
        unredacted_singled_out=share(k == 1 for k in before),
        unredacted_expected_success=_expected_success(before),
        measured_singled_out=share(each.k == 1 for each in verdicts if each.k),
    )


def by_column(verdicts: Sequence[ReidVerdict], columns: Iterable[str]) -> dict[str, Rate]:
    """How often each column links, over the cases that have a person and an output."""
    measured = [each for each in verdicts if each.k and each.unredacted_k]
    return {column: share(column in each.linked for each in measured) for column in columns}


def explain(verdicts: Sequence[ReidVerdict], people: int) -> list[str]:
    counts = count(verdicts)
    silent = sum(each.unredacted_k == people for each in verdicts)
    notes = {
        "Cases that narrow nothing down even unredacted: {:,}. They lower the risk through no "
        "merit of the redactor.": silent,
        "Cases that errored in the run: {:,}. Each counts as singled out.": counts.errored_cases,
        "Cases that fit nobody in the table: {:,}. Each counts as singled out unless its output is "
        "empty. Add their people, or a `case id` column.": counts.unmatched_cases,
        "Cases whose person was taken to be the row that best fits the unredacted text: {:,}. That "
        "row may be a look-alike; a `case id` column settles it.": counts.matched_by.get("text"),
        "Outputs with a value that is not the person's, such as a surrogate or another's town: "
        "{:,}. It may mislead a real attacker, but gets no credit here.": counts.misleading_cases,
    }
    return [note.format(number) for note, number in notes.items() if number]


def check_floors(floors: Floors) -> None:
    if floors.min_k is not None and floors.min_k < 2:
        raise LeakbenchError("--min-k must be 2 or more, since no k is under 1.")
    if floors.max_singled_out is not None and not 0 <= floors.max_singled_out <= 1:
        raise LeakbenchError("--max-singled-out is a share from 0 to 1, such as 0.05.")


def check_testable(verdicts: Sequence[ReidVerdict], people: int) -> None:
    """Refuse to hold a run to floors that it would meet with no redactor at all."""
    if all(each.unredacted_k == people for each in verdicts):
        raise LeakbenchError(
            "No case narrows the table down even before redaction, so a floor would test nothing. "
            "Check that --population has columns that the texts speak of, and their roles (--as)."
        )


def hold_to(floors: Floors, verdicts: Sequence[ReidVerdict], singled_out: Rate) -> FloorResult:
    least = floors.min_k or 1
    if floors.max_singled_out is not None and (singled_out.value or 0) > floors.max_singled_out:
        least = max(least, 2)
    failing = [each.id for each in verdicts if worst_k(each.k) < least]
    return FloorResult(floors, not failing, failing)


def _expected_success(ks: Sequence[int]) -> Expectation:
    ratio, total = Ratio(), Fraction()
    for k, cases in Counter(ks).items():
        ratio.add(_PARTS // k, _PARTS, cases)
        total += Fraction(cases, k)
    rate, mean = ratio.rate(), float(total / len(ks))
    return Expectation(mean, min(rate.low, mean), max(rate.high, mean), float(total), len(ks))


def cases_by_k(ks: Iterable[int | None]) -> Counter[str]:
    """Count cases by the names of `K_BANDS`, and `unknown`."""
    return Counter(
        next(name for name, top in K_BANDS.items() if k <= top) if k else "unknown" for k in ks
    )
