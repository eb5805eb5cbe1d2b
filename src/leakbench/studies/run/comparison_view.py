"""A comparison of runs, as an overview for every format, and as CSV."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import astuple

from leakbench.model import Rate, Scorecard
from leakbench.report.csv import as_csv
from leakbench.report.document import (
    Cell,
    Chart,
    Code,
    CsvValue,
    Overview,
    RowName,
    Section,
    Table,
)
from leakbench.report.text import duration, figure, listing, percent, plural
from leakbench.studies.run.compare import LEVEL, Comparison, Pair, Standing
from leakbench.studies.run.figures import group_name, recall_against_cost
from leakbench.studies.run.view import planted_notice
from leakbench.taxonomy import REGIMES

_MOST_TYPES, _KEY_TYPES = 3, 8


def overview(comparison: Comparison, cards: Mapping[str, Scorecard]) -> Overview:
    """Set the runs side by side. `cards` has their scorecards by name."""
    sections = [Section("Runs", [_runs(comparison)], is_key=True)]
    if comparison.pairs:
        lead = "Each pair of runs is compared case by case."
        if len(comparison.pairs) > 1:
            lead += f" The p-values are corrected for {len(comparison.pairs)} pairs."
        sections.append(Section("Paired tests", [_pairs(comparison.pairs)], lead, is_key=True))
    sections.append(Section("Recall against cost", [Chart(partial(recall_against_cost, cards))]))
    if (types := _shared(comparison, "type")).rows:
        lead = "Recall on each type that every run has. The widest gaps come first."
        sections.append(Section("By type", [types], lead, is_key=True))
    tables = [_shared(comparison, regime) for regime in REGIMES]
    if not comparison.is_one_suite and any(each.rows for each in tables):
        sections.append(Section("By category", tables, "Recall in each category that all have."))
    if different := comparison.different:
        title = f"Outputs differ, errored or are missing in {plural(len(different), 'case')}"
        sections.append(Section(title, [Table([], [[Code(id)] for id in different])]))
    elif different is not None:
        sections.append(Section("The outputs are identical in every case.", []))
    return Overview(
        subject=f"{len(comparison.runs)} runs side by side",
        scope=max(map(planted_notice, cards.values())),
        summary=_summary(comparison),
        sections=sections,
    )


def _summary(comparison: Comparison) -> str:
    """Say which run removes the most, whether that may be chance, and what it costs."""
    if not comparison.is_one_suite:
        return "The runs were not all made on the same cases, so they are not ranked."
    best, second, *_ = ranked = _ranked(comparison)
    recall = best.metrics["recall"].value
    if recall is None:
        return "There are no identifiers to compare."
    (pair,) = (each for each in comparison.pairs if {each.a, each.b} == {best.run, second.run})
    gap = f"{100 * abs(pair.recall_difference.value or 0):.1f} points"
    share = f"{'at most ' * ('recall' in best.bounds)}{percent(recall)} of the identifiers"
    if not pair.recall_difference.value:
        sentences = [f"{best.run} and {second.run} both remove {share}."]
    elif pair.p_value < LEVEL:
        sentences = [
            f"{best.run} removes the most: {share}, which is {gap} more than {second.run}."
        ]
    else:
        sentences = [
            f"{best.run} removes {share}, but its lead of {gap} over {second.run} may be chance."
        ]
    has_keep = best.metrics["over_redaction"].denominator
    metric = "over_redaction" if has_keep else "text_lost"
    costs = {each.run: each.metrics[metric].value or 0 for each in ranked}
    cheapest = min(costs, key=costs.__getitem__)
    what = "the harmless phrases" if has_keep else "the other text"
    others = "and no run damages less"
    if cheapest != best.run:
        others = f"against {percent(costs[cheapest])} for {cheapest}, which damages the least"
    sentences.append(f"{best.run} damages {percent(costs[best.run])} of {what}, {others}.")
    for each in ranked:
        if (kept := each.metrics.get("structure_kept")) and kept.numerator < kept.denominator:
            broken = kept.denominator - kept.numerator
            sentences.append(
                f"{each.run} breaks {broken:,} of {plural(kept.denominator, 'JSON case')}."
            )
    if claimed := [each.run for each in ranked if each.self_reported]:
        sentences.append(f"The figures of {listing(claimed)} are self-reported.")
    if errored := [each.run for each in ranked if each.errored_cases]:
        sentences.append(f"Cases errored in {listing(errored)}, and count as misses.")
    return " ".join(sentences)


def _ranked(comparison: Comparison) -> list[Standing]:
    return sorted(comparison.runs, key=lambda each: -(each.metrics["recall"].value or 0))


def pairs_csv(comparison: Comparison) -> str:
    head = "a", "b", "recall_difference", "low", "high", "p_value", "fixed", "broken"
    rows: list[Sequence[CsvValue]] = [head]
    for pair in comparison.pairs:
        changed = sum(pair.fixed.values()), sum(pair.broken.values())
        rows.append((pair.a, pair.b, *astuple(pair.recall_difference), pair.p_value, *changed))
    return as_csv(rows)


def _runs(comparison: Comparison) -> Table:
    runs = _ranked(comparison) if comparison.is_one_suite else comparison.runs
    head = [
        "Run",
        "Target",
        "Recall",
        "Over-redaction",
        "Text lost",
        "Errored",
        "Time a case",
        "Tokens",
    ]
    rows = [_row(run) for run in runs]
    while not any(row[len(head) - 1] for row in rows):  # no run has tokens, or times either
        head.pop()
    rows = [row[: len(head)] for row in rows]
    if any("structure_kept" in run.metrics for run in runs):
        head.insert(4, "Structure kept")
        for row, run in zip(rows, runs, strict=True):
            kept = run.metrics.get("structure_kept")
            row.insert(4, percent(kept.value or 0) if kept else "n/a")
    return Table(head, rows)


def _row(run: Standing) -> list[Cell]:
    def share(metric: str) -> str:
        value = run.metrics[metric].value
        return "n/a" if value is None else "up to " * (metric in run.bounds) + percent(value)

    usage = run.usage
    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    return [
        RowName(run.run),
        Code(run.target + " (self-reported)" * run.self_reported),
        "up to " * ("recall" in run.bounds) + figure(run.metrics["recall"]),
        share("over_redaction"),
        share("text_lost"),
        percent(run.errored_cases / max(run.cases, 1)),
        None if usage.median_seconds is None else duration(usage.median_seconds),
        tokens or None,
    ]


def _pairs(pairs: Sequence[Pair]) -> Table:
    def row(pair: Pair) -> list[Cell]:
        value, low, high = (100 * (share or 0) for share in astuple(pair.recall_difference))
        fixed, broken = (
            listing((f"{name} {count:,}" for name, count in each.items()), _MOST_TYPES)
            for each in (pair.fixed, pair.broken)
        )
        return [
            RowName(f"{pair.b} against {pair.a}"),
            f"{value:+.1f} points ({low:+.1f} to {high:+.1f})",
            "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}",
            _finding(pair),
            fixed,
            broken,
        ]

    return Table(["Pair", "Recall", "Test", "Finding", "Fixed", "Broken"], [*map(row, pairs)])


def _finding(pair: Pair) -> str:
    if pair.recall_difference.value is None:
        return "There are no identifiers to compare."
    if not pair.fixed and not pair.broken:
        return "Both remove the same identifiers."
    if pair.p_value >= LEVEL:
        return "This may be chance."
    return f"{pair.b} removes {'more' if pair.recall_difference.value > 0 else 'less'}."


def _shared(comparison: Comparison, group: str) -> Table:
    def gap(rates: list[Rate]) -> int:
        """Return the fewest identifiers by which the best run and the worst could differ."""
        shares = [each.value or 0 for each in rates]
        return round((max(shares) - min(shares)) * min(each.denominator for each in rates))

    slices = sorted(comparison.shared.get(group, {}).items(), key=lambda item: -gap(item[1]))
    rows: list[list[Cell]] = [[RowName(name), *map(_counted, rates)] for name, rates in slices]
    name = group_name(group)
    head = [name[0].upper() + name[1:], *(run.run for run in comparison.runs)]
    return Table(head, rows, key_rows=_KEY_TYPES)


def _counted(rate: Rate) -> str:
    counts = f"{rate.numerator:,}/{rate.denominator:,}"
    return f"{percent(rate.value or 0)} ({counts})" if rate.denominator > 1 else counts
