"""A stored gate result on a page."""

from leakbench.report.console import plural
from leakbench.report.document import Cell, Code, Section, Table, Tile, wording
from leakbench.report.facts import NOTHING_COMPARED
from leakbench.report.sections import badge, listing
from leakbench.runs.gate_record import GateRecord

_MOST_CHANGES = 20
_BULK = ("added", "restacked")  # these can be every case, and the tile counts them


def gate_parts(
    gate: GateRecord | None, size: int, fails_alone: bool = False
) -> tuple[Tile, list[Section]]:
    """`size` counts the gate's cases. `fails_alone` is for faults that a baseline must accept."""
    if gate is None and fails_alone:
        return Tile("Gate", badge("failed"), ["No baseline accepts its faults."]), []
    if gate is None:
        return Tile("Gate", badge("not gated"), ["No gate's result is stored in this folder."]), []
    # A run that made its own baseline could not have failed, so it gets no tick.
    is_new = gate.compared_nothing(size)
    result = badge(gate.status)
    if gate.status == "passed" and is_new and not gate.limits():
        result = result._replace(tone="plain")
    tile = Tile("Gate", result, _lines(gate, is_new))
    tables = [_changes(gate), _accepted(gate)]
    lead = "Each case is held to its own baseline. A gain elsewhere never offsets a loss."
    sections = [Section("Gate", tables, lead if gate.has_baseline else "")]
    return tile, sections if any(table.rows for table in tables) else []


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
    if gate.floors:
        floors = (f"{each.type or 'recall'} {each.min_recall * 100:g}%" for each in gate.floors)
        missed = f"{cases('floor'):,} not met" if cases("floor") else "met"
        lines.append(f"Floors ({listing(floors, 3)}): {missed}.")
    if gate.max_over_redaction is not None:
        met = "not met" if cases("ceiling") else "met"
        lines.append(f"Ceiling (over-redaction {gate.max_over_redaction * 100:g}%): {met}.")
    return [*lines, *gate.notes, f"Gated on {gate.date}."]


def _changes(gate: GateRecord) -> Table:
    words = wording()["gate"]
    order = {kind: at for at, kind in enumerate(words)}
    rows: list[list[Cell]] = [
        [badge(words[change.kind]), Code(change.case), change.detail]
        for change in sorted(gate.changes, key=lambda change: order[change.kind])
        if change.kind not in _BULK
    ]
    return Table(["Change", "Case", "Detail"], rows, limit=_MOST_CHANGES)


def _accepted(gate: GateRecord) -> Table:
    rows: list[list[Cell]] = [
        [Code(each.case), each.date, each.reason, "; ".join(each.losses)] for each in gate.accepted
    ]
    return Table(["Case", "Date", "Reason", "Losses"], rows, "Accepted losses")
