"""A test of re-identification as a document. Its folder has no text, so neither page has."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from heapq import nsmallest

from msgspec.structs import asdict

from leakbench.report import sections
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Code,
    CsvValue,
    Document,
    GateView,
    Headline,
    KeyCases,
    RowLabel,
    RowName,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking
from leakbench.report.text import clipped, figure, listing, percent, plural, quoted, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.stored_cases import CaseReader
from leakbench.studies.reid.gating import checks
from leakbench.studies.reid.records import ReidScorecard, ReidVerdict, StoredReid
from leakbench.studies.reid.tally import K_BANDS, cases_by_k, worst_k

_WORDS = study_wording(__package__)
_GROUPS = ("singled out", "k unknown", "k under 5", "k of 5 or more")
_WHERE_TEXT = "The texts are in the private report of the run that this was made from."
_LOWEST = 8

_Cells = Mapping[str, Sequence[str]]


def view(reid: StoredReid, cells: _Cells | None) -> Document:
    card, stamp, people = reid.scorecard, reid.scorecard.stamp, reid.scorecard.population
    facts: dict[str, Cell] = {
        "Table": f"{plural(people.rows, 'row')}, with ages as of {people.as_of}",
        "Table SHA-256": people.sha256 and Code(people.sha256),
    }
    if card.attacker:
        facts |= sections.target_facts("Attacker", card.attacker.model)
    ranking = Ranking(_GROUPS, ((_group(each), -worst_k(each.k), ()) for each in reid.verdicts()))
    is_hiding_cells = cells is None and not reid.was_already_finished
    return Document(
        scorecard=card,
        title="re-identification",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp, sections.cases_of(stamp, card.counts.cases), f"a table of {people.rows:,} people"
        ),
        warnings=["Illustrative: the table is synthetic."] * card.illustrative
        + sections.warnings(stamp, card.counts.errored_cases),
        headlines=_headlines(card),
        gate=GateView(reid.status() if card.gate else None, _gate(reid)),
        summary=_weakest(card),
        sections=list(_sections(reid)),
        cases=CaseList(
            ranking,
            partial(_read, reid, cells),
            where_text=_WHERE_TEXT,
            key_cases=partial(_key_cases, reid),
            has_private_text=False,
        ),
        checks=partial(checks, reid),
        rows=partial(_rows, reid),
        closing=[
            *_WORDS.method_sections(["A model as the attacker."] * (not card.attacker)),
            sections.stamp_section(stamp, facts),
        ],
        next_steps=["Add --show-values to see the cells that linked."] * is_hiding_cells,
    )


def _headlines(card: ReidScorecard) -> list[Headline]:
    counts, metrics = card.counts, card.metrics
    lines = [f"{counts.singled_out:,} of {plural(counts.cases, 'output')} fit only one person."]
    if unknown := metrics.singled_out.numerator - counts.singled_out:
        lines.append(f"Another {unknown:,} could not be measured, and count the same.")
    before = figure(metrics.unredacted_expected_success)
    success = f"The mean of 1/k. Unredacted: {before}. By chance: {percent(card.chance)}."
    return [
        Headline("Singled out", metrics.singled_out, lines),
        Headline("An attacker's success", metrics.expected_success, [success]),
    ]


def _gate(reid: StoredReid) -> Headline:
    card = reid.scorecard
    if card.gate is None:
        return Headline("Gate", _WORDS.badge("not gated"), ["No floor was set."])
    floors, lines = card.gate.floors, []
    if floors.min_k is not None:
        lines.append(f"k must be at least {floors.min_k:,}.")
    if floors.max_singled_out is not None:
        lines.append(f"At most {floors.max_singled_out * 100:g}% may be singled out.")
    if card.gate.failing:
        lines.append(f"Behind the failure: {plural(len(card.gate.failing), 'case')}.")
    elif reid.status() == "incomplete":
        why = "nothing was run" if reid.was_already_finished else "calls errored"
        lines.append(f"No floor was missed, but {why}.")
    return Headline("Gate", _WORDS.badge(reid.status()), lines)


def _weakest(card: ReidScorecard) -> str:
    linking = [item for item in card.by_column.items() if item[1].numerator]
    if not linking:
        return "No output that could be measured links to its person on any column."
    linking.sort(key=lambda item: -item[1].numerator)
    columns = ", ".join(
        f"{clipped(name, 40) or 'a column with no name'} ({percent(rate.value or 0)})"
        for name, rate in linking[:3]
    )
    return f"The weakest point is what the outputs still link on, most often {columns}."


def _sections(reid: StoredReid) -> Iterator[Section]:
    card = reid.scorecard
    rates = asdict(card.metrics)
    if rates["measured_singled_out"].denominator == card.counts.cases:
        del rates["measured_singled_out"]
    yield Section("Risk", [sections.rate_table(_WORDS["rates"], rates)], is_key=True)

    after = cases_by_k(each.k for each in reid.verdicts())
    before = cases_by_k(each.unredacted_k for each in reid.verdicts())
    rows: list[list[Cell]] = [[RowLabel(k), after[k], before[k]] for k in [*K_BANDS, "unknown"]]
    lead = "Cases by the number of people who fit. A higher k is safer."
    yield Section(
        "By k", [Table(["k", "Output", "Unredacted"], rows, style="narrow")], lead, is_key=True
    )

    shares, roles = card.by_column, card.population.columns
    names = sorted(roles, key=lambda name: -shares[name].numerator if name in shares else 1)
    rows = [[RowName(name or "(no name)", f"as {roles[name]}"), shares.get(name)] for name in names]
    lead = "The outputs that link to their person on each column, and how the column was read."
    table = Table(["Column", "Share"], rows, key_rows=len(rows))
    yield Section("By column", [table], lead, is_key=True)
    if attacker := card.attacker:
        lead = (
            f"How often {attacker.model.name} picked the right person from a line-up of "
            f"{attacker.line_up}. Chance is {percent(attacker.chance)}."
        )
        rates = asdict(attacker)
        for prefix in "", "unredacted_":
            if rates[f"{prefix}answered_accuracy"].denominator == attacker.accuracy.denominator:
                del rates[f"{prefix}answered_accuracy"]
        table = sections.rate_table(_WORDS["attacker"], rates)
        table.note = f"Usage: {sections.spent(attacker.usage)}."
        yield Section("Attacker", [table], lead, is_key=True)


def _group(verdict: ReidVerdict) -> str:
    if not verdict.k:
        return "k unknown"
    return "singled out" if verdict.k == 1 else "k under 5" if verdict.k < 5 else "k of 5 or more"


def _key_cases(reid: StoredReid) -> KeyCases:
    """Choose every case that is under the floor, or else the few with the lowest k."""
    gate = reid.scorecard.gate
    if failing := set(gate.failing if gate else ()):
        lines = [line for line, each in enumerate(reid.verdicts()) if each.id in failing]
        return KeyCases("Cases under the floor", lines)
    linked = ((worst_k(each.k), line) for line, each in enumerate(reid.verdicts()) if each.linked)
    return KeyCases("Lowest k", [line for _, line in nsmallest(_LOWEST, linked)])


def _read(
    reid: StoredReid, cells: _Cells | None, lines: Sequence[int], with_text: bool
) -> Iterator[CaseView]:
    for each, _ in CaseReader(reid, lines, with_text=False):
        facts = {
            "Links on": listing(each.linked),
            "Fits only others on": listing(each.misleading),
            "k, unredacted": each.unredacted_k and f"{each.unredacted_k:,}",
            "Person found by": each.matched_by,
            "The attacker's pick": each.pick and each.pick.replace("_", " "),
        }
        table = Table([], [[RowLabel(name), value] for name, value in facts.items() if value])
        yield CaseView(
            each.id,
            [_WORDS.badge(_group(each)), *[_WORDS.badge("picked")] * (each.pick == "right")],
            _summary(each, cells),
            {"Links on": each.linked},
            details=[table].copy,
        )


def _summary(verdict: ReidVerdict, cells: _Cells | None) -> str:
    if verdict.k is None:
        return "it errored" if verdict.errored else "it fits nobody"
    if cells and verdict.linked:
        pairs = zip(verdict.linked, cells[verdict.id], strict=True)
        return f"k = {verdict.k:,}; " + ", ".join(f"{k} {quoted(v, 30)}" for k, v in pairs)
    return f"k = {verdict.k:,}; links on {listing(verdict.linked, 8) or 'nothing'}"


def _rows(reid: StoredReid) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "k", "unredacted_k", "matched_by", "linked", "errored", "pick"
    for each in reid.verdicts():
        linked = ", ".join(each.linked)
        yield each.id, each.k, each.unredacted_k, each.matched_by, linked, each.errored, each.pick
