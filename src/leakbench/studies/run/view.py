"""A run as a document."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import get_args

import msgspec

from leakbench.model import Rate, Scope, Scorecard, Slice
from leakbench.report import sections
from leakbench.report.document import (
    Cell,
    Chart,
    Document,
    Headline,
    RowLabel,
    RowName,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking
from leakbench.report.text import clipped, figure, percent, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.store import PRIVATE
from leakbench.studies.run import checks, figures
from leakbench.studies.run.breakdowns import HIDDEN, NAMES_FILE, RARE
from leakbench.studies.run.case_views import case_list
from leakbench.studies.run.records import StoredRun
from leakbench.taxonomy import REGIMES, categories

_WORDS = study_wording(__package__)
_KEY_TYPES = 8


def view(run: StoredRun, ranking: Ranking | None) -> Document:
    """Build a run's document. With no `ranking`, the cases are ranked from the stored verdicts."""
    card, stamp = run.scorecard, run.scorecard.stamp
    cases = case_list(run, ranking)  # first, since it refuses a damaged scorecard
    method = "self_reported_method" if stamp.self_reported else "method"
    return Document(
        title="report",
        scorecard=card,
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            plural(card.counts.identifiers, "identifier"),
            f"policy {stamp.policy.name}",
        ),
        warnings=sections.warnings(stamp, card.counts.errored_cases),
        headlines=[_recall(card), _cost(card), *_structure(card)],
        summary=_weakest_point(card),
        sections=list(_sections(card)),
        cases=cases,
        closing=[
            *_WORDS.method_sections(_untested(card), method),
            sections.stamp_section(stamp, {"Usage": sections.spent(card.usage)}),
        ],
        checks=lambda: map(checks.check, run.verdicts()),
        rows=partial(checks.rows, run),
        properties={
            f"Recall, {field}={value}": each.recall
            for field, slices in card.by_field.items()
            for value, each in slices.items()
        },
    )


def _recall(card: Scorecard) -> Headline:
    counts, clean = card.counts, card.metrics["clean_documents"]
    outcomes = (
        f"Of {plural(counts.identifiers, 'identifier')}, {counts.removed:,} removed, "
        f"{counts.partial:,} left in part, {counts.leaked:,} left whole"
        + (f", {counts.errored:,} errored." if counts.errored else ".")
        + f" Expected misses: {counts.expected_misses:,}." * bool(counts.expected_misses)
    )
    leaking = clean.denominator - clean.numerator
    documents = (
        f"{leaking:,} of {plural(clean.denominator, 'document')} with identifiers still "
        f"{'leaks' if leaking == 1 else 'leak'}{' or errored' * bool(counts.errored)}."
    )
    label = "Recall, at most" if "recall" in card.bounds else "Recall"
    return Headline(label, card.metrics["recall"], [outcomes, documents])


def _cost(card: Scorecard) -> Headline:
    counts, lost = card.counts, card.metrics["text_lost"]
    is_bound = "text_lost" in card.bounds
    if not counts.keep:
        line = "Of the letters and digits outside identifiers. The suite has no keep labels."
        return Headline("Cost: text lost" + ", at most" * is_bound, lost, [line])
    line = f"{counts.keep_damaged:,} of {plural(counts.keep, 'keep label')} damaged"
    if lost.value is not None:
        line += f"; {'at most ' * is_bound}{percent(lost.value)} of all other text lost"
    return Headline("Cost: over-redaction", card.metrics["over_redaction"], [f"{line}."])


def _structure(card: Scorecard) -> Iterator[Headline]:
    """Lead with structure kept if the suite is mostly JSON, or if any was broken."""
    kept = card.metrics.get("structure_kept")
    if kept and (_is_mostly_json(card) or kept.numerator < kept.denominator):
        line = (
            f"{kept.numerator:,} of {plural(kept.denominator, 'JSON case')} came back as JSON "
            "with the same keys."
        )
        yield Headline("Cost: structure kept", kept, [line])


def _is_mostly_json(card: Scorecard) -> bool:
    kept = card.metrics.get("structure_kept")
    return kept is not None and 2 * kept.denominator >= card.counts.cases


def _weakest_point(card: Scorecard) -> str:
    counts = card.counts
    if not counts.identifiers:
        return "The suite has no identifiers, so there is no recall to measure."
    if counts.errored > counts.leaked + counts.partial:
        return (
            f"The weakest point is errors: {counts.errored_cases:,} of "
            f"{plural(counts.cases, 'case')} got no output."
        )
    if weak := [item for item in card.by_type.items() if item[1].removed < item[1].identifiers]:
        # By the top of the interval, so that a type with one identifier does not lead.
        name, each = min(weak, key=lambda item: item[1].recall.high)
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
    name = clipped(card.stamp.target.name, 60)
    if card.counts.identifiers:
        overall = sections.rate_table(_WORDS["recall"], card.metrics, card.bounds)
        yield Section("Recall", [overall], is_key=True)
    if (table := sections.rate_table(_WORDS["pseudonyms"], card.metrics, card.bounds)).rows:
        lead = "What took each identifier's place, compared within each case."
        yield Section("Pseudonyms", [table], lead, is_key=True)
    for group in "type", "scope", "surface":
        if slices := _weakest_first(figures.slices_of(card, group)):
            table, is_key = _slices(card, group, slices), group == "type" or len(slices) > 1
            yield Section(f"By {group}", [table], "The weakest come first.", is_key)
    yield from (_by_field(card, field, slices) for field, slices in card.by_field.items())
    if paths := _weakest_first(card.by_path):
        lead = "Where the identifiers stand in the JSON. The weakest come first."
        yield Section("By path", [_slices(card, "JSON path", paths)], lead, _is_mostly_json(card))
    tables = [_slices(card, figures.group_name(r), figures.slices_of(card, r)) for r in REGIMES]
    if any(table.rows for table in tables):
        lead = "The identifiers that each rule names, grouped as it groups them."
        yield Section("By regulation", tables, lead)
    if card.layers:
        chart = Chart(partial(figures.layers, name, card))
        lead = "What stands after each layer, judged against the original text."
        yield Section("Layers", [chart, _layers(card)], lead, is_key=True)
    cost = sections.rate_table(_WORDS["cost"], card.metrics, card.bounds)
    if spent := sections.spent(card.usage):
        cost.note = f"The target: {spent}."
    chart = Chart(partial(figures.recall_against_cost, {name: card}))
    lead = "Text is counted in letters and digits."
    yield Section("Recall against cost", [chart, cost], lead, is_key=True)
    if card.conventions:
        lead = "The run in other benchmarks' terms, which may trust what the target claims."
        yield Section("Conventions", [_conventions(card)], lead, is_key=True)


def _by_field(card: Scorecard, field: str, slices: Mapping[str, Slice]) -> Section:
    slices = _weakest_first(slices) | dict(slices)
    table = _slices(card, "value", slices)
    table.key_rows = len(table.rows)
    if any(each.over_redaction for each in slices.values()):
        costs = [each.over_redaction for each in slices.values()]
        table.head = [*table.head, "Over-redaction"]
        table.rows = [
            [*row, figure(cost) if cost else "n/a"]
            for row, cost in zip(table.rows, costs, strict=True)
        ]
    notes = {
        f"A value that could be private is numbered, and {PRIVATE}/{NAMES_FILE} names it.": any(
            name.startswith(HIDDEN) for name in slices
        ),
        "Values that are too rare to share or to list are counted together.": RARE in slices,
    }
    table.note = " ".join(note for note, applies in notes.items() if applies)
    return Section(f"By {clipped(field)}", [table], "The weakest come first.", is_key=True)


def _weakest_first(slices: Mapping[str, Slice]) -> dict[str, Slice]:
    """Sort the slices that have identifiers by their recall, and then by their size."""
    filled = [item for item in slices.items() if item[1].identifiers]
    return dict(sorted(filled, key=lambda item: (item[1].recall.value, -item[1].identifiers)))


def _slices(card: Scorecard, label: str, slices: Mapping[str, Slice]) -> Table:
    columns = {"recall": "Recall", "partial": "Partial", "leaked": "Leaked"}
    if card.counts.errored:
        columns["errored"] = "Errored"
    table = sections.count_table(label[0].upper() + label[1:], slices, columns)
    table.note = figures.identifiers_left_out(card, slices.values(), label)
    table.key_rows = _KEY_TYPES
    return table


def _layers(card: Scorecard) -> Table:
    cost, scopes = figures.cost_metric([card]), list(card.by_scope) * (len(card.by_scope) > 1)
    rows: list[list[Cell]] = []
    for at, layer in enumerate(card.layers, 1):
        others = [*(layer.by_scope[scope].recall for scope in scopes), layer.metrics[cost]]
        shares = ["n/a" if each.value is None else percent(each.value) for each in others]
        name = RowName(f"{at}. {layer.target}", sections.spent(layer.usage))
        rows.append([name, layer.metrics["recall"], *shares, layer.errored_cases])
    cost_name = figures.COST_NAMES[cost] + ", at most" * (cost in card.bounds)
    return Table(
        ["After layer", "Recall", *map(str.capitalize, scopes), cost_name, "Errored"], rows
    )


def _conventions(card: Scorecard) -> Table:
    rows: list[list[Cell]] = [
        [RowLabel(f"{convention}: {key}"), msgspec.convert(rate, Rate)]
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
    if "consistency" in card.metrics:
        yield "Whether a value gets the same pseudonym in different cases."
    if card.stamp.rows:
        yield f"Any cases outside the sample of {plural(card.stamp.rows, 'row')}."
    if card.stamp.repeat == 1:
        yield "Whether the target always answers alike: each case has one output."
    if card.stamp.synthetic:
        yield "Real documents: the suite is synthetic."
