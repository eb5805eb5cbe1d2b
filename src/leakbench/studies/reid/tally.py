"""Computing the counts, rates and notes from each case's k."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from leakbench.metrics.rates import Ratio
from leakbench.model import Rate
from leakbench.studies.reid.records import ExpectedRate, ReidCounts, ReidMetrics, ReidVerdict

_PARTS = 10**9  # a case's chance of 1/k is counted as so many of this many trials

K_BANDS = {"1": 1, "2 to 4": 4, "5 to 10": 10, "11 to 100": 100, "over 100": float("inf")}


def share(hits: Iterable[bool]) -> Rate:
    ratio = Ratio()
    for hit in hits:
        ratio.add(int(hit), 1)
    return ratio.rate()


def worst_k(k: int | None) -> int:
    """Return k, or 1 where it is not known."""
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
    """Return how often each column links, over the cases that have a person and an output."""
    measured = [each for each in verdicts if each.k and each.unredacted_k]
    return {column: share(column in each.linked for each in measured) for column in columns}


def notes(verdicts: Sequence[ReidVerdict], people: int) -> list[str]:
    counts = count(verdicts)
    silent = sum(each.unredacted_k == people for each in verdicts)
    sentences = {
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
    return [note.format(number) for note, number in sentences.items() if number]


def _expected_success(ks: Sequence[int]) -> ExpectedRate:
    ratio, total = Ratio(), Fraction()
    for k, cases in Counter(ks).items():
        ratio.add(_PARTS // k, _PARTS, cases)
        total += Fraction(cases, k)
    rate, mean = ratio.rate(), float(total / len(ks))
    return ExpectedRate(mean, min(rate.low, mean), max(rate.high, mean), float(total), len(ks))


def cases_by_k(ks: Iterable[int | None]) -> Counter[str]:
    """Count cases by the names of `K_BANDS`, and `unknown`."""
    return Counter(
        next(name for name, top in K_BANDS.items() if k <= top) if k else "unknown" for k in ks
    )
