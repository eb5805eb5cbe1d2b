"""A comparison of runs, as sections for the terminal and Markdown, and as CSV."""

from collections.abc import Iterator, Sequence

from msgspec.structs import astuple

from leakbench.report.csv import as_csv
from leakbench.report.document import Bullets, Cell, Code, CsvValue, RowName, Section, Table
from leakbench.report.text import duration, figure, listing, percent, plural
from leakbench.studies.run.compare import LEVEL, Comparison, Pair, Standing
from leakbench.studies.run.figures import group_name


def comparison_sections(comparison: Comparison) -> list[Section]:
    sections = [Section("Runs", [_runs(comparison)], is_key=True)]
    sections += (_pair(pair, len(comparison.pairs)) for pair in comparison.pairs)
    if not comparison.is_one_suite:
        lead = "Runs on different cases are set side by side, with no test."
        if not any(comparison.shared.values()):
            lead += " They have no type or category in common."
        sections.append(Section("In common", list(_shared(comparison)), lead, is_key=True))
    if different := comparison.different:
        title = f"Outputs differ, errored or are missing in {plural(len(different), 'case')}"
        sections.append(Section(title, [Table([], [[Code(id)] for id in different])]))
    elif different is not None:
        sections.append(Section("The outputs are identical in every case.", []))
    return sections


def pairs_csv(comparison: Comparison) -> str:
    head = "a", "b", "recall_difference", "low", "high", "p_value", "fixed", "broken"
    rows: list[Sequence[CsvValue]] = [head]
    for pair in comparison.pairs:
        changed = sum(pair.fixed.values()), sum(pair.broken.values())
        rows.append((pair.a, pair.b, *astuple(pair.recall_difference), pair.p_value, *changed))
    return as_csv(rows)


def _runs(comparison: Comparison) -> Table:
    runs = comparison.runs
    if comparison.is_one_suite:
        runs = sorted(runs, key=lambda each: -(each.metrics["recall"].value or 0))
    head = ["Run", "Target", "Recall", "Over-redaction", "Text lost", "Errored", "A case", "Tokens"]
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


def _pair(pair: Pair, pairs: int) -> Section:
    title = f"{pair.b} against {pair.a}"
    if pair.recall_difference.value is None:
        return Section(title, [Bullets(["There are no identifiers to compare."])], is_key=True)
    corrected = f", corrected for {pairs} pairs" if pairs > 1 else ""
    value, low, high = (100 * (share or 0) for share in astuple(pair.recall_difference))
    difference = f"{value:+.1f} points ({low:+.1f} to {high:+.1f})"
    p_value = "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"
    lines = [f"Recall {difference}, {p_value}{corrected}. {_finding(pair)}"]
    for change, counts in ("Fixed", pair.fixed), ("Broken", pair.broken):
        if by_type := listing(f"{name} {count:,}" for name, count in counts.items()):
            lines.append(f"{change}: {by_type}")
    return Section(title, [Bullets(lines)], is_key=True)


def _finding(pair: Pair) -> str:
    if not pair.fixed and not pair.broken:
        return "Both remove the same identifiers."
    if pair.p_value >= LEVEL:
        return "This may be chance."
    return f"{pair.b} removes {'more' if (pair.recall_difference.value or 0) > 0 else 'less'}."


def _shared(comparison: Comparison) -> Iterator[Table]:
    head = ["", *(run.run for run in comparison.runs)]
    for group, slices in comparison.shared.items():
        rows: list[list[Cell]] = [[RowName(each), *rates] for each, rates in slices.items()]
        yield Table(head, rows, f"Recall by shared {group_name(group)}")
