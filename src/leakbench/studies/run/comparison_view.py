"""A comparison in the terminal."""

from msgspec.structs import astuple

from leakbench.report.console import Cell, heading, percent, plural, rate_cells, say, table
from leakbench.report.facts import duration
from leakbench.studies.run.compare import LEVEL, Comparison, Pair, Standing


def print_comparison(comparison: Comparison) -> None:
    runs = comparison.runs
    if comparison.is_one_suite:
        runs = sorted(runs, key=lambda each: -(each.metrics["recall"].value or 0))
    titles: list[Cell] = [
        "run",
        "target",
        "recall",
        "",
        "over-redaction",
        "text lost",
        "errored",
        "a case",
        "tokens",
    ]
    rows = [titles, *map(_row, runs)]
    while not any(row[-1] for row in rows[1:]):  # no run has tokens, or times either
        rows = [row[:-1] for row in rows]
    table(rows, "llrlrrrrr")
    for pair in comparison.pairs:
        _print_pair(pair, len(comparison.pairs))
    if not comparison.is_one_suite:
        say()
        say("Runs on different cases are set side by side, with no test.")
        _print_shared(comparison)
    if comparison.different:
        heading(
            f"Outputs differ, errored or are missing in {plural(len(comparison.different), 'case')}"
        )
        table([id] for id in comparison.different)
    elif comparison.different is not None:
        heading("The outputs are identical in every case.")


def _row(run: Standing) -> list[Cell]:
    usage = run.usage
    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    return [
        run.run,
        run.target + (" (self-reported)" if run.self_reported else ""),
        (_share(run, "recall"), "bold"),
        rate_cells(run.metrics["recall"])[1],
        rate_cells(run.metrics["over_redaction"])[0],
        _share(run, "text_lost"),
        percent(run.errored_cases / max(run.cases, 1)),
        "" if usage.median_seconds is None else duration(usage.median_seconds),
        f"{tokens:,}" if tokens else "",
    ]


def _share(run: Standing, metric: str) -> str:
    value = run.metrics[metric].value
    return "n/a" if value is None else "up to " * (metric in run.bounds) + percent(value)


def _print_pair(pair: Pair, pairs: int) -> None:
    heading(f"{pair.b} against {pair.a}")
    if pair.recall_difference.value is None:
        say("  There are no identifiers to compare.")
        return
    corrected = f", corrected for {pairs} pairs" if pairs > 1 else ""
    say(
        f"  Recall {difference_text(pair)}, {p_text(pair)}{corrected}. ",
        (finding(pair, pair.b), "bold"),
    )
    for title, counts in ("Fixed", pair.fixed), ("Broken", pair.broken):
        if counts:
            say(f"  {title}: ", ", ".join(f"{name} {count:,}" for name, count in counts.items()))


def difference_text(pair: Pair) -> str:
    value, low, high = (100 * (share or 0) for share in astuple(pair.recall_difference))
    return f"{value:+.1f} points ({low:+.1f} to {high:+.1f})"


def p_text(pair: Pair) -> str:
    return "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"


def finding(pair: Pair, b: str) -> str:
    if not pair.fixed and not pair.broken:
        return "Both remove the same identifiers."
    if pair.p_value >= LEVEL:
        return "This may be chance."
    return f"{b} removes {'more' if (pair.recall_difference.value or 0) > 0 else 'less'}."


def _print_shared(comparison: Comparison) -> None:
    if not any(comparison.shared.values()):
        say("They have no type or category in common.")
    for group, slices in comparison.shared.items():
        if slices:
            heading(
                f"Recall by shared {'type' if group == 'type' else f'{group.upper()} category'}"
            )
            rows: list[list[Cell]] = [
                ["", *(cell for each in comparison.runs for cell in (each.run, ""))]
            ]
            for name, rates in slices.items():
                rows.append([name, *(cell for rate in rates for cell in rate_cells(rate)[:2])])
            table(rows, "l" + "rl" * len(comparison.runs))
