"""The document of a re-identification. Its folder holds no document text, so neither page does."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import asdict

from leakbench.report import sections
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Code,
    Document,
    GateView,
    Headline,
    RowName,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking
from leakbench.report.text import clipped, listing, percent, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.stored_cases import CaseReader
from leakbench.studies.reid.checks import checks, rows
from leakbench.studies.reid.records import ReidScorecard, ReidVerdict, StoredReid
from leakbench.studies.reid.risk import K_BANDS, cases_by_k, worst_k

WORDS = study_wording(__package__)
_GROUPS = ("singled out", "k unknown", "k under 5", "k of 5 or more")
_WHERE_TEXT = "The texts are in the private report of the run that this was made from."


def view(reid: StoredReid) -> Document:
    card, stamp, people = reid.scorecard, reid.scorecard.stamp, reid.scorecard.population
    facts: dict[str, Cell] = {
        "Table": f"{plural(people.rows, 'row')}, with ages as of {people.as_of}",
        "Table SHA-256": people.sha256 and Code(people.sha256),
    }
    if card.attacker:
        facts |= sections.target_facts("Attacker", card.attacker.model)
        facts["Attacker's usage"] = sections.spent(card.attacker.usage)
    ranking = Ranking(_GROUPS, ((_group(each), -worst_k(each.k), ()) for each in reid.verdicts()))
    return Document(
        scorecard=card,
        title="re-identification",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp, sections.cases_of(stamp, card.counts.cases), f"a table of {people.rows:,} people"
        ),
        warnings=["Illustrative: the table is synthetic."] * card.illustrative
        + sections.warnings(stamp, card.counts.errored_cases),
        headlines=_tiles(card),
        gate=GateView(card.status if card.gate else None, _gate(card)),
        summary=_weakest(card),
        sections=list(_sections(reid)),
        cases=CaseList(ranking, partial(_entries, reid), where_text=_WHERE_TEXT),
        checks=partial(checks, reid),
        rows=partial(rows, reid),
        closing=[
            *WORDS.method_sections(["A model as the attacker."] * (not card.attacker)),
            sections.stamp_section(stamp, facts),
        ],
    )


def _tiles(card: ReidScorecard) -> list[Headline]:
    counts, metrics = card.counts, card.metrics
    lines = [f"{counts.singled_out:,} of {plural(counts.cases, 'output')} fit only one person."]
    if unknown := metrics.singled_out.numerator - counts.singled_out:
        lines.append(f"Another {unknown:,} could not be measured, and count the same.")
    before = percent(metrics.unredacted_expected_success.value or 0)
    success = f"The mean of 1/k. Unredacted: {before}. By chance: {percent(card.chance)}."
    return [
        Headline("Singled out", metrics.singled_out, lines),
        Headline("An attacker's success", metrics.expected_success, [success]),
    ]


def _gate(card: ReidScorecard) -> Headline:
    if card.gate is None:
        return Headline("Gate", WORDS.badge("not gated"), ["No floor was set."])
    floors, lines = card.gate.floors, []
    if floors.min_k is not None:
        lines.append(f"k must be at least {floors.min_k:,}.")
    if floors.max_singled_out is not None:
        lines.append(f"At most {floors.max_singled_out * 100:g}% may be singled out.")
    if card.gate.failing:
        lines.append(f"Behind the failure: {plural(len(card.gate.failing), 'case')}.")
    return Headline("Gate", WORDS.badge(card.status), lines)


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
    card, words = reid.scorecard, WORDS
    rates = asdict(card.metrics)
    if rates["measured_singled_out"].denominator == card.counts.cases:
        del rates["measured_singled_out"]
    yield Section("Risk", [sections.rate_table(words["rates"], rates)])

    after = cases_by_k(each.k for each in reid.verdicts())
    before = cases_by_k(each.unredacted_k for each in reid.verdicts())
    rows: list[list[Cell]] = [[RowName(k), after[k], before[k]] for k in [*K_BANDS, "unknown"]]
    lead = "Cases by the number of people who fit. A higher k is safer."
    yield Section("By k", [Table(["k", "Output", "Unredacted"], rows, style="narrow")], lead)

    columns = sorted(card.by_column.items(), key=lambda item: -item[1].numerator)
    roles = card.population.columns
    rows = [[RowName(name or "(no name)", f"as {roles.get(name)}"), rate] for name, rate in columns]
    if rows:
        lead = "The outputs that link to their person on each column."
        yield Section("By column", [Table(["Column", "Share"], rows)], lead)
    if attacker := card.attacker:
        lead = (
            f"How often {attacker.model.name} picked the right person from a line-up of "
            f"{attacker.line_up}. Chance is {percent(attacker.chance)}."
        )
        yield Section("Attacker", [sections.rate_table(words["attacker"], asdict(attacker))], lead)


def _group(verdict: ReidVerdict) -> str:
    if not verdict.k:
        return "k unknown"
    return "singled out" if verdict.k == 1 else "k under 5" if verdict.k < 5 else "k of 5 or more"


def _entries(reid: StoredReid, lines: Sequence[int], private: bool) -> Iterator[CaseView]:
    for each, _ in CaseReader(reid, lines, with_text=False):
        facts = {
            "Links on": listing(each.linked),
            "Fits only others on": listing(each.misleading),
            "k, unredacted": each.unredacted_k and f"{each.unredacted_k:,}",
            "Person found by": each.matched_by,
            "The attacker's pick": each.pick and each.pick.replace("_", " "),
        }
        why = "it errored" if each.errored else "it fits nobody"
        yield CaseView(
            each.id,
            [WORDS.badge(_group(each)), *[WORDS.badge("picked")] * (each.pick == "right")],
            f"k = {each.k:,}; links on {listing(each.linked, 4) or 'nothing'}" if each.k else why,
            {"Links on": each.linked},
            Table([], [[RowName(name), value] for name, value in facts.items() if value]),
        )
