"""The document of a gateway test."""

from collections.abc import Iterator
from functools import partial

import msgspec

from leakbench.report import sections
from leakbench.report.document import Cell, Code, Document, Headline, RowName, Section, Table
from leakbench.report.text import clipped, listing, percent, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.studies.gateway.case_views import gateway_cases
from leakbench.studies.gateway.checks import checks, rows
from leakbench.studies.gateway.records import (
    CHECKS,
    WORST_FIRST,
    GatewayScorecard,
    Outcome,
    StoredGateway,
    worst_outcome,
)

WORDS = study_wording(__package__)
_PASSING = ("identifiers", "removed", "bypassed", "missed", "blocked", "errored")
_RETURNING = ("identifiers", "restored", "unrestored", "wrong", "bypassed", "blocked", "errored")


def view(run: StoredGateway) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    untested = [f"{check}: {why}" for check, why in card.not_tested.items()]
    if not card.detector_down:
        untested.append("What it does when its detector is down.")
    return Document(
        scorecard=card,
        title="gateway test",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            plural(card.counts.calls, "call"),
            "detector down" if card.detector_down else f"policy {stamp.policy.name}",
        ),
        warnings=card.unchecked() + sections.warnings(stamp, card.counts.errored_cases),
        headlines=list(_tiles(card)),
        summary=_weakest(card),
        sections=list(_sections(card)),
        cases=gateway_cases(run),
        checks=partial(checks, run),
        rows=partial(rows, run),
        closing=[*WORDS.method_sections(untested), sections.stamp_section(stamp)],
    )


def _tiles(card: GatewayScorecard) -> Iterator[Headline]:
    counts = card.counts
    if card.detector_down:
        line = "With the detector down, every request must be blocked."
        yield Headline("Requests forwarded", f"{counts.unblocked:,}", [line])
        return
    lines = [f"Over all positions. Missed by the detector: {counts.missed:,}."]
    if (lost := card.metrics["text_lost"].value) is not None:
        lines.append(f"Cost: {percent(lost)} of other text lost.")
    yield Headline("Recall", card.metrics["recall"], lines)
    line = "Removed as a user turn, but not elsewhere. Each counts once for each check."
    yield Headline("Bypassed", f"{counts.bypassed:,}", [line])
    if any(each.identifiers for each in card.round_trip.values()):
        line = f"Came back as somebody else's. Not restored at all: {counts.unrestored:,}."
        yield Headline("Restored wrongly", f"{counts.wrong:,}", [line])


def _weakest(card: GatewayScorecard) -> str:
    counts = card.counts
    if counts.unblocked:
        return f"It fails open: {plural(counts.unblocked, 'request')} reached the provider."
    phrases = WORDS["weakest"]
    for outcome in (each for each in WORST_FIRST if each in phrases):
        totals = {
            check: sum(each.get(outcome, 0) for each in types.values())
            for check, types in card.grid.items()
        }
        if any(totals.values()):
            phrase = phrases[outcome]
            check = max(totals, key=totals.__getitem__)
            place = "the detector" if outcome == "missed" else check
            return f"The weakest point is {place}: {plural(totals[check], 'identifier')} {phrase}."
    return "No identifier got through in any check that was tested."


def _sections(card: GatewayScorecard) -> Iterator[Section]:
    if checks := [name for name in CHECKS if card.grid.get(name)]:
        yield _grid(card, checks)
    for title, label, prefix, counts, columns in (
        ("By position", "Position", "", card.by_position, _PASSING),
        ("Replies", "Reply", "replies.", card.replies, _PASSING),
        ("Round trip", "Way back", "round_trip.", card.round_trip, _RETURNING),
    ):
        if tested := {k: v for k, v in counts.items() if prefix + k not in card.not_tested}:
            table = sections.count_table(label, tested, {name: name.title() for name in columns})
            if card.dropped and not prefix:
                table.note = f"Never forwarded: {', '.join(card.dropped)}."
            yield Section(title, [table])
    if card.faults:
        lead = "Each fault, and the shortest case that shows it."
        yield Section("Faults", [_faults(card)], lead)
    yield Section("Rates", [sections.rate_table(WORDS["rates"], card.metrics)])


def _grid(card: GatewayScorecard, checks: list[str]) -> Section:
    cells = {
        name: [worst_outcome(card.grid[check].get(name, {})) for check in checks]
        for name in sorted({name for check in checks for name in card.grid[check]})
    }
    order = sorted(cells, key=lambda name: min(map(_rank, cells[name])))
    rows: list[list[Cell]] = [
        [RowName(name), *(each and WORDS.badge(each) for each in cells[name])] for name in order
    ]
    used = {each for row in cells.values() for each in row}
    meanings = WORDS["outcomes"]
    key: list[list[Cell]] = [
        [WORDS.badge(name), meanings[name]] for name in WORST_FIRST if name in used
    ]
    tables = [Table([], key, style="meanings"), Table(["Type", *checks], rows, style="grid")]
    return Section("Types and checks", tables, "The worst outcome of each type in each check.")


def _rank(outcome: Outcome | None) -> int:
    return WORST_FIRST.index(outcome) if outcome else len(WORST_FIRST)


def _faults(card: GatewayScorecard) -> Table:
    rows: list[list[Cell]] = []
    for fault in card.faults:
        request = fault.request and msgspec.json.encode(fault.request).decode()
        example = f"{clipped(fault.case)}: {request}" if request else clipped(fault.case)
        name = RowName(fault.check, listing(fault.types, 6))
        rows.append([name, WORDS.badge(fault.outcome), fault.identifiers, Code(example)])
    return Table(["Check", "Fault", "Identifiers", "Example"], rows)
