"""A sweep in the terminal, and as figures and a table."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import astuple

from leakbench.model import Rate
from leakbench.report.charts import Point, as_file, grouped_bar_chart, scatter_chart
from leakbench.report.console import Styled, heading, rate_cells, say, table
from leakbench.report.csv import as_csv
from leakbench.report.document import CsvValue
from leakbench.report.text import percent, plural, target_name
from leakbench.studies.run.figures import COST_NAMES, INTERVALS
from leakbench.studies.run.sweep import LabelType, Measured, Sweep

_LABELLED, _MOST_TYPES, _MOST_FINDS = 6, 40, 3
_UNMEASURED = Rate(None, 0, 1, 0, 0)


def print_sweep(sweep: Sweep, out: Path) -> None:
    target, tested = sweep.stamp.target, len(sweep.held_out)
    say(
        (target_name(target), "bold"),
        f": thresholds chosen on a first half of {plural(sweep.cases - tested, 'case')}, and "
        f"measured on {tested:,} held out",
    )
    heading(f"One threshold, on all {plural(sweep.cases, 'case')}")
    _print_measured(sweep, {_number(point.threshold): point for point in sweep.curve})
    if sweep.span_types:
        _print_span_types(sweep)
    heading("On the held-out cases, with 95% intervals")
    single = "none saves anything" if sweep.threshold is None else _number(sweep.threshold)
    settings = {
        "as run": sweep.as_run,
        f"one threshold ({single})": sweep.with_threshold,
        "a threshold for each type": sweep.with_thresholds,
    }
    _print_measured(sweep, settings)
    _print_label_types(sweep)
    say()
    for note in sweep.notes:
        say(("Note: ", "yellow"), note)
    _print_advice(sweep)
    say("Saved the figures and tables in ", shlex.quote(str(out)))


def _print_measured(sweep: Sweep, rows: dict[str, Measured]) -> None:
    names = {"recall": "Recall", **COST_NAMES}
    titles = [
        name.lower() + (f" ({sweep.bounds[key]} bound)" if key in sweep.bounds else "")
        for key, name in names.items()
    ]
    cells: list[list[Styled]] = [["", titles[0], "", *titles[1:]]]
    for name, each in rows.items():
        costs = [rate_cells(each.metrics[cost])[0] for cost in COST_NAMES]
        cells.append([name, *rate_cells(each.metrics["recall"])[:2], *costs])
    table(cells, "lrlrr")


def _print_span_types(sweep: Sweep) -> None:
    heading("A threshold for each of the target's types")
    rows: list[list[Styled]] = [["", "threshold", "scores", "finds"]]
    for name, each in sweep.span_types.items():
        scores = dict.fromkeys(_number(score) for score in (each.lowest_score, each.highest_score))
        finds = [*each.finds][:_MOST_FINDS] + ["..."] * (len(each.finds) > _MOST_FINDS)
        off = " (off)" * (each.threshold is not None and each.threshold > each.highest_score)
        rows.append(
            [
                name or "(no type)",
                ("as run", "dim")
                if each.threshold is None
                else (_number(each.threshold) + off, "bold"),
                " to ".join(scores),
                ", ".join(finds) or ("none in the first half", "dim"),
            ]
        )
    table(rows)


def _print_label_types(sweep: Sweep) -> None:
    heading("Recall on the held-out cases, with a threshold for each type")
    rows: list[list[Styled]] = [["", "as run", "suggested", "", "", ""]]
    for name, each in sweep.label_types.items():
        before, after = _before_and_after(sweep, name)
        rows.append([name, rate_cells(before)[0], *rate_cells(after), _status(each, before, after)])
    table(rows, "lrrlll")


def _before_and_after(sweep: Sweep, name: str) -> list[Rate]:
    return [each.by_type.get(name, _UNMEASURED) for each in (sweep.as_run, sweep.with_thresholds)]


def _status(label: LabelType, before: Rate, tested: Rate) -> Styled:
    floor = f"{100 * (label.min_recall or 0):g}%"
    if label.status == "unreachable":
        return f"no threshold meets {floor} in the first half ({percent(label.best or 0)})", "red"
    if label.status == "missed":
        return f"under {floor}", "red"
    if label.status == "met":
        doubt = ", but its interval does not" if tested.low < (label.min_recall or 0) else ""
        return f"meets {floor}{doubt}", "yellow" if doubt else "green"
    if lost := before.numerator - tested.numerator:
        return f"loses {lost:,}", "yellow"
    if label.best is None or tested.value is None:
        return "only one half has any", "yellow"
    return ""


def _print_advice(sweep: Sweep) -> None:
    statuses = [each.status for each in sweep.label_types.values()]
    types = plural(len(statuses), "type")
    if count := statuses.count("unreachable"):
        say(
            (f"No threshold meets the floor for {count:,} of {types}. ", "bold red"),
            "A sweep can only drop spans: run the target at its lowest threshold, or improve it.",
        )
    if count := statuses.count("missed"):
        say((f"On the held-out cases, the floor is missed for {count:,} of {types}.", "bold red"))
    raised = {
        name: each.threshold
        for name, each in sweep.span_types.items()
        if each.threshold is not None
    }
    if not raised and sweep.threshold is None:
        limit = "losing recall" if set(statuses) == {"no_floor"} else "breaking a floor"
        say(
            (
                f"Keep the run's settings: no higher threshold lowers the cost without {limit}.",
                "bold",
            )
        )
        return
    target = sweep.stamp.target
    if target.name == "presidio" and raised:
        pairs = (target.config.get("thresholds", {}) | raised).items()
        inline = ",".join(f"{_toml_key(name)}={threshold}" for name, threshold in pairs)
        say(
            "To apply them, keep the run's other options and add: --option ",
            shlex.quote(f"thresholds={{{inline}}}"),
        )
    elif target.name.partition(":")[0] in ("presidio", "hf") and sweep.threshold is not None:
        say(f"To apply one threshold, add: --option threshold={sweep.threshold}")
    else:
        say("To apply a threshold, mask only the spans that score that much or more.")


def _number(score: float) -> str:
    """Write a threshold in full, since one that is rounded up would drop other spans."""
    return repr(score).removesuffix(".0")


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def sweep_figures(sweep: Sweep) -> dict[str, str]:
    """Draw a sweep's figures, by file name."""
    name = sweep.stamp.target.name
    cost = "over_redaction" if sweep.curve[0].metrics["over_redaction"].denominator else "text_lost"
    curve = [
        Point(_number(each.threshold), each.metrics[cost], each.metrics["recall"])
        for each in sweep.curve
    ]
    picked = {round(at * (len(curve) - 1) / (_LABELLED - 1)) for at in range(_LABELLED)}
    bounds = [
        f"{title} is an upper bound."
        for key, title in (("recall", "Recall"), (cost, COST_NAMES[cost]))
        if key in sweep.bounds
    ]
    against_cost = scatter_chart(
        "Recall against cost, by threshold",
        COST_NAMES[cost],
        "Recall",
        [curve[at] for at in sorted(picked)],
        [
            f"{name} on {plural(sweep.cases, 'case')}.",
            "Each point is named by its threshold.",
            *bounds,
        ],
        curve,
    )
    rates = {label: _before_and_after(sweep, label) for label in sweep.with_thresholds.by_type}
    losses = {label: (a.value or 0) - (b.value or 0) for label, (a, b) in rates.items()}
    shown = sorted(rates, key=lambda label: -losses[label])[:_MOST_TYPES]
    left_out = [f"The {len(shown)} of {len(rates):,} that lose most."] * (len(rates) > len(shown))
    by_type = grouped_bar_chart(
        "Recall with a threshold for each type",
        ["as run", "suggested"],
        {label: rates[label] for label in shown},
        [f"{name} on {plural(len(sweep.held_out), 'held-out case')}.", *left_out, INTERVALS],
    )
    return {"sweep.svg": as_file(against_cost), "sweep-by-type.svg": as_file(by_type)}


def sweep_csv(sweep: Sweep) -> str:
    return as_csv([("threshold", "metric", "type", *Rate.__struct_fields__), *_curve_rows(sweep)])


def _curve_rows(sweep: Sweep) -> Iterator[tuple[CsvValue, ...]]:
    for point in sweep.curve:
        for metric, rate in point.metrics.items():
            yield point.threshold, metric, None, *astuple(rate)
        for name, rate in point.by_type.items():
            yield point.threshold, "recall", name, *astuple(rate)
