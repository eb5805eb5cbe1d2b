"""The page of a re-identification. Its folder holds no document text, so neither page does."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import asdict

from leakbench.report import sections
from leakbench.report.console import percent, plural
from leakbench.report.document import (
    Cases,
    Cell,
    Code,
    Entry,
    Name,
    Page,
    Section,
    Table,
    Tile,
    wording,
)
from leakbench.report.facts import K_BANDS, cases_by_k, target_name
from leakbench.report.folders import ReidFolder
from leakbench.report.html.highlighting import clipped
from leakbench.report.ranking import Ranking
from leakbench.report.sections import badge
from leakbench.runs.stored_cases import verdicts_at
from leakbench.studies.reid.records import ReidScorecard, ReidVerdict
from leakbench.studies.reid.risk import worst_k

_GROUPS = ("singled out", "k unknown", "k under 5", "k of 5 or more")
_WHERE_TEXT = "The texts are in the private report of the run that this was made from."


def reid_page(path: Path) -> Page:
    reid = ReidFolder(path)
    card, stamp, people = reid.scorecard, reid.scorecard.stamp, reid.scorecard.population
    facts: dict[str, Cell] = {
        "Table": f"{plural(people.rows, 'row')}, with ages as of {people.as_of}",
        "Table SHA-256": people.sha256 and Code(people.sha256),
    }
    if card.attacker:
        facts |= sections.target_facts("Attacker", card.attacker.model)
        facts["Attacker's usage"] = sections.spent(card.attacker.usage)
    ranking = Ranking(_GROUPS, ((_group(each), -worst_k(each.k), ()) for each in reid.verdicts()))
    return Page(
        kind="re-identification",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp, sections.cases_of(stamp, card.counts.cases), f"a table of {people.rows:,} people"
        ),
        warnings=["Illustrative: the table is synthetic."] * card.illustrative
        + sections.warnings(stamp, card.counts.errored_cases),
        tiles=[*_tiles(card), _gate(card)],
        weakest=_weakest(card),
        notes=card.notes,
        sections=list(_sections(reid)),
        cases=Cases(ranking, partial(_entries, reid), where_text=_WHERE_TEXT),
        closing=[
            *sections.method("reid", ["A model as the attacker."] * (not card.attacker)),
            sections.stamp_section(stamp, facts),
        ],
    )


def _tiles(card: ReidScorecard) -> list[Tile]:
    counts, metrics = card.counts, card.metrics
    lines = [f"{counts.singled_out:,} of {plural(counts.cases, 'output')} fit only one person."]
    if unknown := metrics.singled_out.numerator - counts.singled_out:
        lines.append(f"Another {unknown:,} could not be measured, and count the same.")
    before = percent(metrics.unredacted_expected_success.value or 0)
    success = f"The mean of 1/k. Unredacted: {before}. By chance: {percent(card.chance)}."
    return [
        Tile("Singled out", metrics.singled_out, lines),
        Tile("An attacker's success", metrics.expected_success, [success]),
    ]


def _gate(card: ReidScorecard) -> Tile:
    if card.gate is None:
        return Tile("Gate", badge("not gated"), ["No floor was set."])
    floors, lines = card.gate.floors, []
    if floors.min_k is not None:
        lines.append(f"k must be at least {floors.min_k:,}.")
    if floors.max_singled_out is not None:
        lines.append(f"At most {floors.max_singled_out * 100:g}% may be singled out.")
    if card.gate.failing:
        lines.append(f"Behind the failure: {plural(len(card.gate.failing), 'case')}.")
    return Tile("Gate", badge(card.status), lines)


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


def _sections(reid: ReidFolder) -> Iterator[Section]:
    card, words = reid.scorecard, wording()["reid"]
    rates = asdict(card.metrics)
    if rates["measured_singled_out"].denominator == card.counts.cases:
        del rates["measured_singled_out"]
    yield Section("Risk", [sections.rate_table(words["rates"], rates)])

    after = cases_by_k(each.k for each in reid.verdicts())
    before = cases_by_k(each.unredacted_k for each in reid.verdicts())
    rows: list[list[Cell]] = [[Name(k), after[k], before[k]] for k in [*K_BANDS, "unknown"]]
    lead = "Cases by the number of people who fit. A higher k is safer."
    yield Section("By k", [Table(["k", "Output", "Unredacted"], rows, style="narrow")], lead)

    columns = sorted(card.by_column.items(), key=lambda item: -item[1].numerator)
    roles = card.population.columns
    rows = [[Name(name or "(no name)", f"as {roles.get(name)}"), rate] for name, rate in columns]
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


def _entries(reid: ReidFolder, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    for each in verdicts_at(reid, lines):
        facts = {
            "Links on": sections.listing(each.linked),
            "Fits only others on": sections.listing(each.misleading),
            "k, unredacted": each.unredacted_k and f"{each.unredacted_k:,}",
            "Person found by": each.matched_by,
            "The attacker's pick": each.pick and each.pick.replace("_", " "),
        }
        why = "it errored" if each.errored else "it fits nobody"
        yield Entry(
            each.id,
            [badge(_group(each)), *[badge("picked")] * (each.pick == "right")],
            f"k = {each.k:,}; links on {sections.listing(each.linked, 4) or 'nothing'}"
            if each.k
            else why,
            {"Links on": each.linked},
            Table([], [[Name(name), value] for name, value in facts.items() if value]),
        )
