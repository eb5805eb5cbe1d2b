"""A run's causes, as sections of its document."""

from collections.abc import Iterator

from leakbench.model import Cause, Scorecard
from leakbench.report.document import Bullets, Cell, Section, Table
from leakbench.report.text import plural

LEADING = 5


def leading_causes(card: Scorecard) -> Section:
    """Return the few causes that have the most misses, each as a sentence."""
    sentences = [
        f"{cause.description}: {cause.misses:,} of {cause.recall.denominator:,} missed. "
        f"Fixing this adds {_points(card, cause)}."
        for cause in card.causes[:LEADING]
    ]
    note = ""
    if others := card.causes[LEADING:]:
        misses = sum(each.misses for each in others)
        note = f"Misses with another cause: {misses:,}, in {plural(len(others), 'group')}."
    return Section(
        "What to fix first", [Bullets(sentences, "", True, note)], is_key=True, is_lead=True
    )


def all_causes(card: Scorecard) -> Iterator[Section]:
    """Yield a table of every cause, if there are more than lead the report."""
    rows: list[list[Cell]] = [
        [number, each.description, each.misses, each.recall.denominator, _points(card, each)]
        for number, each in enumerate(card.causes, 1)
    ]
    lead = "Each miss has one cause. A trait is named only if chance does not explain it."
    if len(rows) > LEADING:
        table = Table(["No.", "Cause", "Missed", "Of", "Fixing it adds"], rows)
        yield Section("All causes", [table], lead)


def _points(card: Scorecard, cause: Cause) -> str:
    points = 100 * cause.misses / card.counts.identifiers
    if points < 0.05:
        return "under 0.1 points"
    return f"{points:.0f} points" if points >= 10 else f"{points:.1f} points"
