"""Adding the gate that is stored in a folder to the folder's document."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from leakbench.report.document import (
    Cell,
    Check,
    Code,
    Document,
    GateView,
    Headline,
    Section,
    Table,
)
from leakbench.report.text import listing, plural
from leakbench.report.wording import SHARED, badge
from leakbench.runs.changes import Change
from leakbench.runs.gate_limits import STRUCTURE_KEPT
from leakbench.runs.gate_record import GateRecord, read_gate
from leakbench.runs.study import AnyStudy

NOTHING_COMPARED = "Nothing was compared, since every case was new to the baseline."
_MOST_CHANGES = 20
_BULK = ("added", "restacked")  # these can be every case, and the headline counts them


def with_gate(study: AnyStudy, document: Document) -> Document:
    """Return the document with its stored gate, which then decides which checks fail."""
    if not study.has_gate:
        return document
    gate = read_gate(study)
    if gate is None:
        headline = Headline(
            "Gate", badge("not gated"), ["No gate's result is stored in this folder."]
        )
        if study.status() == "failed":
            headline = Headline("Gate", badge("failed"), ["No baseline accepts its faults."])
        return replace(document, gate=GateView(None, headline))
    return replace(
        document,
        gate=_view(gate, gate.compared_nothing(study.count_gate_entries())),
        checks=lambda: gated_checks(document.checks(), gate.changes),
    )


def gated_checks(checks: Iterable[Check], changes: Iterable[Change]) -> Iterator[Check]:
    """Fail what the gate failed. A leak that it allows is skipped, since it did not pass."""
    losses, errors = defaultdict(list), defaultdict(list)
    for change in changes:
        if change.kind == "loss":
            losses[change.case].append(change.plain_detail)
        elif change.kind in ("floor", "ceiling"):
            yield Check(f"{change.kind}: {change.case}", "failed", [change.detail])
        elif change.kind in ("errored", "unguarded"):
            errors[change.case].append(change.detail)
    for check in checks:
        why_unchecked = errors.pop(check.name, None)
        if check.name in losses:
            yield Check(check.name, "failed", [*losses.pop(check.name), *check.details])
        elif why_unchecked and check.state != "errored":
            yield Check(check.name, "errored", [*why_unchecked, *check.details])
        elif check.state == "failed":
            yield Check(check.name, "skipped", ["allowed by the gate", *check.details])
        else:
            yield check
    yield from (Check(name, "failed", details) for name, details in losses.items())
    yield from (Check(name, "errored", details) for name, details in errors.items())


def _view(gate: GateRecord, is_new: bool) -> GateView:
    result = badge(gate.status)
    # A run that made its own baseline could not have failed, so it gets no tick.
    if gate.status == "passed" and is_new and not gate.limits():
        result = result._replace(tone="plain")
    tables = [_changes(gate), _accepted(gate)]
    lead = "Each case is held to its own baseline. A gain elsewhere never offsets a loss."
    section = Section("Gate", tables, lead if gate.has_baseline else "")
    sections = [section] if any(table.rows for table in tables) else []
    return GateView(gate.status, Headline("Gate", result, _lines(gate, is_new)), sections)


def _lines(gate: GateRecord, is_new: bool) -> list[str]:
    cases, lines = gate.count_cases, []
    if is_new:
        lines.append(NOTHING_COMPARED)
    elif gate.has_baseline:
        worse = plural(cases("loss"), "case") if cases("loss") else "No case"
        lines.append(f"{worse} got worse than the baseline.")
    if not is_new and (added := cases("added")):
        lines.append(f"New, and so not compared: {plural(added, 'case')}.")
    if cases("restacked"):
        lines.append("The baseline has other layers, so only the last was held.")
    if errored := cases("errored") + cases("unguarded"):
        lines.append(f"Not checked: {plural(errored, 'case')}.")
    if flaky := cases("flaky"):
        lines.append(f"Flaky: {plural(flaky, 'case')}.")
    if gate.accepted:
        lines.append(f"Accepted losses: {plural(len({a.case for a in gate.accepted}), 'case')}.")
    floors = [f"{each.type or 'recall'} {each.min_recall * 100:g}%" for each in gate.floors]
    if gate.min_structure_kept is not None:
        floors.append(f"{STRUCTURE_KEPT} {gate.min_structure_kept * 100:g}%")
    if floors:
        missed = f"{cases('floor'):,} not met" if cases("floor") else "met"
        lines.append(f"Floors ({listing(floors, 3)}): {missed}.")
    if gate.max_over_redaction is not None:
        met = "not met" if cases("ceiling") else "met"
        lines.append(f"Ceiling (over-redaction {gate.max_over_redaction * 100:g}%): {met}.")
    return [*lines, *gate.notes, f"Gated on {gate.date}."]


def _changes(gate: GateRecord) -> Table:
    words = SHARED["gate"]
    order = {kind: at for at, kind in enumerate(words)}
    rows: list[list[Cell]] = [
        [badge(words[change.kind]), Code(change.case), change.plain_detail]
        for change in sorted(gate.changes, key=lambda change: order[change.kind])
        if change.kind not in _BULK
    ]
    return Table(["Change", "Case", "Detail"], rows, limit=_MOST_CHANGES)


def _accepted(gate: GateRecord) -> Table:
    rows: list[list[Cell]] = [
        [Code(each.case), each.date, each.reason, "; ".join(each.losses)] for each in gate.accepted
    ]
    return Table(["Case", "Date", "Reason", "Losses"], rows, "Accepted losses")
