"""The page of a run."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

import msgspec
from markupsafe import Markup

from leakbench.model import Rate, Scope, Scorecard, Slice
from leakbench.report import facts, sections
from leakbench.report.console import percent, plural
from leakbench.report.document import Cell, Figure, Name, Page, Section, Table, Tile, wording
from leakbench.report.html.highlighting import clipped
from leakbench.report.ranking import Ranking
from leakbench.runs.gate_record import read_gate
from leakbench.runs.gate_view import gate_parts
from leakbench.runs.store import Run
from leakbench.studies.run import figures
from leakbench.studies.run.case_views import run_cases
from leakbench.taxonomy import REGIMES, categories


def run_page(path: Path, ranking: Ranking | None = None) -> Page:
    """With no `ranking`, the cases are ranked from the stored verdicts."""
    run = Run(path)
    card, stamp = run.scorecard, run.scorecard.stamp
    record = read_gate(run)
    gate, gate_sections = gate_parts(record, card.counts.cases)
    points = "self_reported_method" if stamp.self_reported else "method"
    return Page(
        kind="report",
        subject=facts.target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            plural(card.counts.identifiers, "identifier"),
            f"policy {stamp.policy.name}",
        ),
        warnings=sections.warnings(stamp, card.counts.errored_cases),
        tiles=[_recall_tile(card), _cost_tile(card), gate],
        weakest=_weakest(card),
        notes=card.notes,
        sections=[*gate_sections, *_sections(card)],
        cases=run_cases(run, record, ranking),
        closing=[
            *sections.method("run", _untested(card), points),
            sections.stamp_section(stamp, {"Usage": sections.spent(card.usage)}),
        ],
    )


def _recall_tile(card: Scorecard) -> Tile:
    label = "Recall, at most" if "recall" in card.bounds else "Recall"
    return Tile(label, card.metrics["recall"], [facts.fates(card), facts.leaking_documents(card)])


def _cost_tile(card: Scorecard) -> Tile:
    counts, lost = card.counts, card.metrics["text_lost"]
    is_bound = "text_lost" in card.bounds
    if not counts.keep:
        line = "Of the letters and digits outside identifiers. The suite has no keep labels."
        return Tile("Cost: text lost" + ", at most" * is_bound, lost, [line])
    line = f"{counts.keep_damaged:,} of {plural(counts.keep, 'keep label')} damaged"
    if lost.value is not None:
        line += f"; {'at most ' * is_bound}{percent(lost.value)} of all other text lost"
    return Tile("Cost: over-redaction", card.metrics["over_redaction"], [f"{line}."])


def _weakest(card: Scorecard) -> str:
    counts = card.counts
    if not counts.identifiers:
        return facts.NO_IDENTIFIERS
    if counts.errored > counts.leaked + counts.partial:
        return (
            f"The weakest point is errors: {counts.errored_cases:,} of "
            f"{plural(counts.cases, 'case')} got no output."
        )
    if weak := facts.weak_types(card):
        name, each = weak[0]
        most, its = max(weak, key=lambda item: item[1].identifiers - item[1].removed)
        left, all_left = its.identifiers - its.removed, counts.identifiers - counts.removed
        also = f", though {clipped(most)} has the most misses: {left:,} of all {all_left:,}"
        return (
            f"The weakest point is {clipped(name)}, with {each.removed:,} of {each.identifiers:,} "
            f"removed{also if left > each.identifiers - each.removed else ''}."
        )
    name, each = min(card.by_type.items(), key=lambda item: item[1].recall.low)
    return (
        f"No identifier got through, but the evidence is weakest for {clipped(name)}: on "
        f"{plural(each.identifiers, 'identifier')}, recall may be as low as "
        f"{percent(each.recall.low)}."
    )


def _sections(card: Scorecard) -> Iterator[Section]:
    words, name = wording()["run"], clipped(card.stamp.target.name, 60)
    if card.counts.identifiers:
        overall = sections.rate_table(words["recall"], card.metrics, card.bounds)
        yield Section("Recall", [overall])
        slices = {"type": card.by_type, "scope": card.by_scope, "surface": card.by_surface}
        for label, each in slices.items():
            if filled := facts.weakest_first(each.items()):
                table = _slices(card, label, filled)
                yield Section(f"By {label}", [table], "The weakest come first.")
    tables = [_slices(card, figures.group_name(r), figures.slices_of(card, r)) for r in REGIMES]
    if any(table.rows for table in tables):
        lead = "The identifiers that each rule names, grouped as it groups them."
        yield Section("By regulation", tables, lead)
    if card.layers:
        chart = Figure(Markup(figures.layers(name, card)))
        lead = "What stands after each layer, judged against the original text."
        yield Section("Layers", [chart, _layers(card)], lead)
    cost = sections.rate_table(words["cost"], card.metrics, card.bounds)
    chart = Figure(Markup(figures.recall_against_cost({name: card})))
    yield Section("Recall against cost", [chart, cost], "Text is counted in letters and digits.")
    if card.conventions:
        lead = "The run in other benchmarks' terms, which may trust what the target claims."
        yield Section("Conventions", [_conventions(card)], lead)


def _slices(card: Scorecard, label: str, slices: Mapping[str, Slice]) -> Table:
    columns = {"recall": "Recall", "partial": "Partial", "leaked": "Leaked"}
    if card.counts.errored:
        columns["errored"] = "Errored"
    table = sections.count_table(label[0].upper() + label[1:], slices, columns)
    table.note = facts.left_out(card, slices.values(), label)
    return table


def _layers(card: Scorecard) -> Table:
    rows: list[list[Cell]] = [
        [Name(f"{at}. {each.target}", sections.spent(each.usage)), recall, each.errored_cases]
        for at, each in enumerate(card.layers, 1)
        for recall in [each.metrics["recall"]]
    ]
    return Table(["After layer", "Recall", "Errored"], rows)


def _conventions(card: Scorecard) -> Table:
    rows: list[list[Cell]] = [
        [Name(f"{convention}: {key}"), msgspec.convert(rate, Rate)]
        for convention, rates in card.conventions.items()
        for key, rate in rates.items()
        if key != "by_type"
    ]
    return Table(["Measure", "Share"], rows)


def _untested(card: Scorecard) -> Iterator[str]:
    for regime in REGIMES:
        tested = card.by_category.get(regime, {})
        if absent := [name for name in categories(regime) if name not in tested]:
            yield f"{regime.upper()} categories with no identifier here: {', '.join(absent)}."
    if absent := [scope for scope in get_args(Scope) if scope not in card.by_scope]:
        yield f"Scopes with no identifier here: {', '.join(absent)}."
    if not card.counts.keep:
        yield "Damage to text that must stay: the suite has no keep labels."
    if not card.metrics["injection_resistance"].denominator:
        yield "Prompt injection: no case was run beside a twin."
    if card.stamp.rows:
        yield f"Any cases outside the sample of {plural(card.stamp.rows, 'row')}."
    if card.stamp.repeat == 1:
        yield "Whether the target always answers alike: each case has one output."
    if card.stamp.synthetic:
        yield "Real documents: the suite is synthetic."
