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
from leakbench.studies.run.causes import view as cause_view
from leakbench.studies.run.records import StoredRun
from leakbench.taxonomy import categories

_WORDS = study_wording(__package__)
_KEY_TYPES = 6
_ORDER = "Those with the most misses come first."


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
            plural(card.counts.identifiers, "planted " * _is_planted(card) + "identifier"),
            f"policy {stamp.policy.name}",
        ),
        warnings=sections.warnings(stamp, card.counts.errored_cases),
        scope=planted_notice(card),
        headlines=[_recall(card), _cost(card), *_structure(card)],
        summary=_summary(card),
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


def _is_planted(card: Scorecard) -> bool:
    return 0 < card.counts.planted == card.counts.identifiers


def planted_notice(card: Scorecard) -> str:
    """Say that the identifiers were planted, if they were."""
    if not card.counts.planted:
        return ""
    which = "The" if _is_planted(card) else f"{card.counts.planted:,} of the"
    return (
        f"{which} identifiers are made-up ones that `leakbench inject` planted in the text. To "
        "measure recall on the real ones, use `leakbench audit`."
    )


def _recall(card: Scorecard) -> Headline:
    counts, clean = card.counts, card.metrics["clean_documents"]
    noun = "planted " * _is_planted(card) + "identifier"
    outcomes = (
        f"Of {plural(counts.identifiers, noun)}, {counts.removed:,} removed, "
        f"{counts.partial:,} left in part, {counts.leaked:,} left whole"
        + (f", {counts.errored:,} errored." if counts.errored else ".")
    )
    if known := counts.expected_misses:
        outcomes += f" The suite marks {known:,} of the misses as known."
    leaking = clean.denominator - clean.numerator
    documents = (
        f"{leaking:,} of {plural(clean.denominator, 'document')} with {noun}s still "
        f"{'leaks' if leaking == 1 else 'leak'}{' or errored' * bool(counts.errored)}."
    )
    label = "Recall, at most" if "recall" in card.bounds else "Recall"
    return Headline(label, card.metrics["recall"], [outcomes, documents])


def _cost(card: Scorecard) -> Headline:
    counts, lost = card.counts, card.metrics["text_lost"]
    is_bound = "text_lost" in card.bounds
    if not counts.keep:
        line = "Of the letters and digits outside identifiers. The suite has no harmless phrases."
        return Headline("Cost: text lost" + ", at most" * is_bound, lost, [line])
    line = f"{counts.keep_damaged:,} of {plural(counts.keep, 'harmless phrase')} damaged"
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


def _summary(card: Scorecard) -> str:
    counts = card.counts
    if not counts.identifiers:
        return "The suite has no identifiers, so there is no recall to measure."
    if counts.errored > counts.leaked + counts.partial:
        return (
            f"Most misses are errors: {counts.errored_cases:,} of "
            f"{plural(counts.cases, 'case')} got no output."
        )
    if misses := counts.identifiers - counts.removed:
        name, most = next(iter(_most_missed_first(card.by_type).items()))
        left = most.identifiers - most.removed
        return f"{clipped(name)} has the most misses: {left:,} of all {misses:,}."
    name, each = min(card.by_type.items(), key=lambda item: item[1].recall.low)
    return (
        f"No identifier got through, but the evidence is weakest for {clipped(name)}: on "
        f"{plural(each.identifiers, 'identifier')}, recall may be as low as "
        f"{percent(each.recall.low)}."
    )


def _sections(card: Scorecard) -> Iterator[Section]:
    name = clipped(card.stamp.target.name, 60)
    if card.causes:
        yield cause_view.leading_causes(card)
    if (table := sections.rate_table(_WORDS["pseudonyms"], card.metrics, card.bounds)).rows:
        lead = "What took each identifier's place, compared within each case."
        yield Section("Pseudonyms", [table], lead, is_key=True)
    yield from _breakdown(card, "type", card.by_type, is_key=True)
    yield from (_by_field(card, field, slices) for field, slices in card.by_field.items())
    yield from _breakdown(card, "JSON path", card.by_path, _is_mostly_json(card))
    if card.layers:
        chart = Chart(partial(figures.layers, name, card))
        lead = "What stands after each layer, judged against the original text."
        yield Section("Layers", [chart, _layers(card)], lead, is_key=True)
    if card.conventions:
        lead = "The run in other benchmarks' terms, which may trust what the target claims."
        yield Section("Conventions", [_conventions(card)], lead, is_key=True)
    yield from cause_view.all_causes(card)
    yield from _breakdown(card, "scope", card.by_scope)
    yield from _breakdown(card, "kind of text", card.by_surface)
    for regime in figures.regimes_of(card):
        table = _slices(card, figures.group_name(regime), figures.slices_of(card, regime))
        lead = f"The identifiers that {regime.upper()} names, grouped as it groups them."
        yield Section(f"By {figures.group_name(regime)}", [table], lead)
    # A rate over one document says nothing that the headline does not.
    metrics = {key: each for key, each in card.metrics.items() if each.denominator > 1}
    if (table := sections.rate_table(_WORDS["recall"], metrics, card.bounds)).rows:
        yield Section("Other measures of recall", [table])
    cost = sections.rate_table(_WORDS["cost"], metrics, card.bounds)
    if spent := sections.spent(card.usage):
        cost.note = f"The target: {spent}."
    yield Section("Cost", [cost], "Text is counted in letters and digits.")


def _breakdown(
    card: Scorecard, label: str, slices: Mapping[str, Slice], is_key: bool = False
) -> Iterator[Section]:
    """Yield a table of the slices, unless it would only repeat the headline."""
    ordered = _most_missed_first(slices)
    if len(ordered) > 1 or any(e.identifiers < card.counts.identifiers for e in ordered.values()):
        yield Section(f"By {label}", [_slices(card, label, ordered)], _ORDER, is_key)


def _by_field(card: Scorecard, field: str, slices: Mapping[str, Slice]) -> Section:
    slices = _most_missed_first(slices) | dict(slices)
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
    return Section(f"By {clipped(field)}", [table], _ORDER, is_key=True)


def _most_missed_first(slices: Mapping[str, Slice]) -> dict[str, Slice]:
    """Sort the slices that have identifiers by their misses, and then by their recall."""

    def key(item: tuple[str, Slice]) -> tuple[int, float]:
        return item[1].removed - item[1].identifiers, item[1].recall.low

    return dict(sorted((item for item in slices.items() if item[1].identifiers), key=key))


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
    for regime in figures.regimes_of(card):
        tested = card.by_category.get(regime, {})
        if absent := [name for name in categories(regime) if name not in tested]:
            yield f"{regime.upper()} categories with no identifier here: {', '.join(absent)}."
    if absent := [scope for scope in get_args(Scope) if scope not in card.by_scope]:
        yield f"Scopes with no identifier here: {', '.join(absent)}."
    if not card.counts.keep:
        yield "Damage to text that must stay: the suite has no harmless phrases."
    if not card.metrics["injection_resistance"].denominator:
        yield "Prompt attacks: no case was run both with an attack and without."
    if "consistency" in card.metrics:
        yield "Whether a value gets the same pseudonym in different cases."
    if card.stamp.rows:
        yield f"Any cases outside the sample of {plural(card.stamp.rows, 'row')}."
    if card.stamp.repeat == 1:
        yield "Whether the target always answers alike: each case has one output."
    if card.stamp.synthetic:
        yield "Real documents: the suite is synthetic."
