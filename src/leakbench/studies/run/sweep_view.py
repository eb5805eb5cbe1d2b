"""A sweep as sections for the terminal, and as figures and a table."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping

from msgspec.structs import astuple

from leakbench.model import Rate
from leakbench.report.charts import Point, as_file, grouped_bar_chart, scatter_chart
from leakbench.report.charts.canvas import share
from leakbench.report.csv import as_csv
from leakbench.report.document import Badge, Bullets, Cell, CsvValue, RowName, Section, Table
from leakbench.report.text import listing, percent, plural, target_name
from leakbench.studies.run.figures import COST_NAMES, INTERVALS
from leakbench.studies.run.sweep import LabelType, Measured, SpanType, Sweep

_LABELLED, _MOST_TYPES, _MOST_FINDS = 6, 40, 3
_UNMEASURED = Rate(None, 0, 1, 0, 0)


def sweep_sections(sweep: Sweep) -> Iterator[Section]:
    tested = len(sweep.held_out)
    lead = (
        f"Thresholds were chosen on a first half of {plural(sweep.cases - tested, 'case')}, and "
        f"measured on {tested:,} held out."
    )
    yield Section(target_name(sweep.stamp.target), [], lead)
    curve = {_number(point.threshold): point for point in sweep.curve}
    yield Section(f"One threshold, on all {plural(sweep.cases, 'case')}", [_measured(sweep, curve)])
    if rows := [_span_row(name, each) for name, each in sweep.span_types.items()]:
        table = Table(["", "Threshold", "Scores", "Finds"], rows)
        yield Section("A threshold for each of the target's types", [table])
    single = "none saves anything" if sweep.threshold is None else _number(sweep.threshold)
    settings = {
        "as run": sweep.as_run,
        f"one threshold ({single})": sweep.with_threshold,
        "a threshold for each type": sweep.with_thresholds,
    }
    yield Section("On the held-out cases, with 95% intervals", [_measured(sweep, settings)])
    rows = []
    for name, label in sweep.label_types.items():
        before, after = _before_and_after(sweep, name)
        rows.append([RowName(name), share(before), after, _status(label, before, after)])
    table = Table(["", "As run", "Suggested", ""], rows)
    yield Section("Recall on the held-out cases, with a threshold for each type", [table])
    if sweep.notes:
        yield Section("Notes", [Bullets(sweep.notes)])
    yield Section("What to do", [Bullets(list(_advice(sweep)))])


def _measured(sweep: Sweep, results: Mapping[str, Measured]) -> Table:
    head = [
        name + (f" ({sweep.bounds[key]} bound)" if key in sweep.bounds else "")
        for key, name in {"recall": "Recall", **COST_NAMES}.items()
    ]
    rows: list[list[Cell]] = [
        [name, each.metrics["recall"], *(share(each.metrics[cost]) for cost in COST_NAMES)]
        for name, each in results.items()
    ]
    return Table(["", *head], rows)


def _span_row(name: str, span: SpanType) -> list[Cell]:
    threshold = "as run"
    if span.threshold is not None:
        threshold = _number(span.threshold) + " (off)" * (span.threshold > span.highest_score)
    scores = " to ".join(map(_number, sorted({span.lowest_score, span.highest_score})))
    finds = listing(span.finds, _MOST_FINDS) or "none in the first half"
    return [RowName(name or "(no type)"), threshold, scores, finds]


def _before_and_after(sweep: Sweep, name: str) -> list[Rate]:
    return [each.by_type.get(name, _UNMEASURED) for each in (sweep.as_run, sweep.with_thresholds)]


def _status(label: LabelType, before: Rate, tested: Rate) -> Badge | None:
    floor = f"{100 * (label.min_recall or 0):g}%"
    if label.status == "unreachable":
        best = percent(label.best or 0)
        return Badge(f"no threshold meets {floor} in the first half ({best})", "bad")
    if label.status == "missed":
        return Badge(f"under {floor}", "bad")
    if label.status == "met":
        doubt = ", but its interval does not" if tested.low < (label.min_recall or 0) else ""
        return Badge(f"meets {floor}{doubt}", "warn" if doubt else "good")
    if lost := before.numerator - tested.numerator:
        return Badge(f"loses {lost:,}", "warn")
    if label.best is None or tested.value is None:
        return Badge("only one half has any", "warn")
    return None


def _advice(sweep: Sweep) -> Iterator[str]:
    statuses = [each.status for each in sweep.label_types.values()]
    types, target = plural(len(statuses), "type"), sweep.stamp.target
    if count := statuses.count("unreachable"):
        yield (
            f"No threshold meets the floor for {count:,} of {types}. A sweep can only drop spans: "
            "run the target at its lowest threshold, or improve it."
        )
    if count := statuses.count("missed"):
        yield f"On the held-out cases, the floor is missed for {count:,} of {types}."
    raised = {name: e.threshold for name, e in sweep.span_types.items() if e.threshold is not None}
    if not raised and sweep.threshold is None:
        limit = "losing recall" if set(statuses) == {"no_floor"} else "breaking a floor"
        yield f"Keep the run's settings: no higher threshold lowers the cost without {limit}."
    elif target.name == "presidio" and raised:
        pairs = (target.config.get("thresholds", {}) | raised).items()
        inline = ",".join(f"{_toml_key(name)}={threshold}" for name, threshold in pairs)
        option = shlex.quote(f"thresholds={{{inline}}}")
        yield f"To apply the thresholds, keep the run's other options and add: --option {option}"
    elif target.name.partition(":")[0] in ("presidio", "hf") and sweep.threshold is not None:
        yield f"To apply one threshold, add: --option threshold={sweep.threshold}"
    else:
        yield "To apply a threshold, mask only the spans that score that much or more."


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
    rows: list[tuple[CsvValue, ...]] = [("threshold", "metric", "type", *Rate.__struct_fields__)]
    for point in sweep.curve:
        rows += [(point.threshold, name, None, *astuple(e)) for name, e in point.metrics.items()]
        rows += [
            (point.threshold, "recall", name, *astuple(e)) for name, e in point.by_type.items()
        ]
    return as_csv(rows)
