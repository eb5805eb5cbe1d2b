"""What the terminal, the page and the Markdown all say, so that they say it alike."""

from collections import Counter
from collections.abc import Iterable

from leakbench.model import Scorecard, Slice, TargetInfo
from leakbench.report.console import plural

SELF_REPORTED = "Self-reported: the target was sent the labels and graded itself."
NO_IDENTIFIERS = "The suite has no identifiers, so there is no recall to measure."
NOTHING_COMPARED = "Nothing was compared, since every case was new to the baseline."
K_BANDS = {"1": 1, "2 to 4": 4, "5 to 10": 10, "11 to 100": 100, "over 100": float("inf")}


def target_name(target: TargetInfo) -> str:
    return " ".join(filter(None, [target.name, target.version]))


def errored(cases: int) -> str:
    return f"{plural(cases, 'case')} errored, which counts against the target."


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def leaking_documents(card: Scorecard) -> str:
    clean = card.metrics["clean_documents"]
    leaking = clean.denominator - clean.numerator
    return (
        f"{leaking:,} of {plural(clean.denominator, 'document')} with identifiers still "
        f"{'leaks' if leaking == 1 else 'leak'}{' or errored' * bool(card.counts.errored)}."
    )


def fates(card: Scorecard) -> str:
    counts = card.counts
    return (
        f"Of {plural(counts.identifiers, 'identifier')}, {counts.removed:,} removed, "
        f"{counts.partial:,} left in part, {counts.leaked:,} left whole"
        + (f", {counts.errored:,} errored." if counts.errored else ".")
        + f" Expected misses: {counts.expected_misses:,}." * bool(counts.expected_misses)
    )


def weak_types(card: Scorecard) -> list[tuple[str, Slice]]:
    """By the top of the interval, so that a type with one identifier does not lead."""
    weak = [item for item in card.by_type.items() if item[1].removed < item[1].identifiers]
    return sorted(weak, key=lambda item: item[1].recall.high)


def weakest_first(slices: Iterable[tuple[str, Slice]]) -> dict[str, Slice]:
    """By recall, and then the largest. Those with no identifier are left out."""
    filled = [item for item in slices if item[1].identifiers]
    return dict(sorted(filled, key=lambda item: (item[1].recall.value, -item[1].identifiers)))


def left_out(card: Scorecard, slices: Iterable[Slice], group: str) -> str:
    """A breakdown that lacks some identifiers may lack the very ones that leak."""
    counts, shown = card.counts, list(slices)
    rest = counts.identifiers - sum(each.identifiers for each in shown)
    removed = counts.removed - sum(each.removed for each in shown)
    text = f"In no {group}: {plural(rest, 'identifier')}, {rest - removed:,} of them not removed."
    return text if rest > 0 else ""


def cases_by_k(ks: Iterable[int | None]) -> Counter[str]:
    """By the names of `K_BANDS`, and `unknown`."""
    return Counter(
        next(name for name, top in K_BANDS.items() if k <= top) if k else "unknown" for k in ks
    )
