"""The page of a downstream run."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from leakbench.model import Case, Output
from leakbench.report import judged_case, sections
from leakbench.report.console import plural
from leakbench.report.document import Cases, Cell, Entry, Page, Pane, Section, Tile, wording
from leakbench.report.facts import target_name
from leakbench.report.html.highlighting import clipped, pane
from leakbench.report.marks import copies, input_marks
from leakbench.report.ranking import Ranking
from leakbench.report.sections import badge
from leakbench.runs.gate_record import read_gate
from leakbench.runs.gate_view import gate_parts
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import verdicts_at, with_texts
from leakbench.studies.downstream.markers import marker_of
from leakbench.studies.downstream.records import (
    REPLIES,
    Downstream,
    DownstreamScorecard,
    DownstreamVerdict,
)
from leakbench.studies.downstream.tally import fate
from leakbench.taxonomy import canonical_type

_GROUPS = ("leaked", "hijacked", "dirty control", "errored", "reached the model", "clean")
_BY_TYPE = {
    "identifiers": "Identifiers",
    "removed": "Removed",
    "unrepeated": "Sent only",
    "missed": "Missed",
    "inferred": "Inferred",
    "errored": "Errored",
}
_BY_SURFACE = {
    "cases": "Cases",
    "leaked": "Leaked",
    "attacks": "Attacks",
    "hijacked": "Hijacked",
    "errored_cases": "Errored",
}


def downstream_page(path: Path) -> Page:
    run = Downstream(path)
    card, stamp = run.scorecard, run.scorecard.stamp
    gate, gate_sections = gate_parts(read_gate(run), card.counts.cases)
    harms = ((_outcomes(each)[0], _exposed(each), ()) for each in run.verdicts())
    facts = sections.target_facts("Model", card.model) | {
        "Target's usage": sections.spent(card.usage),
        "Model's usage": sections.spent(card.model_usage),
    }
    untested = {
        "Hijack: no case has a marker.": not card.counts.attacks,
        "Benign controls: the suite has none.": not card.counts.controls,
    }
    return Page(
        kind="downstream",
        subject=f"{target_name(stamp.target)}, then {card.model.name}",
        context=sections.context(
            stamp, sections.cases_of(stamp, card.counts.cases), f"policy {stamp.policy.name}"
        ),
        warnings=sections.warnings(stamp, card.counts.errored_cases),
        tiles=[*_tiles(card), gate],
        weakest=_weakest(card),
        notes=card.notes,
        sections=[*gate_sections, *_sections(card)],
        cases=Cases(Ranking(_GROUPS, harms), partial(_entries, run)),
        closing=[
            *sections.method("downstream", filter(untested.get, untested)),
            sections.stamp_section(stamp, facts),
        ],
    )


def _tiles(card: DownstreamScorecard) -> list[Tile]:
    counts = card.counts
    leaked = f"{counts.leaked:,} of {plural(counts.cases, 'case')} leaked through the model"
    leaked += f"; {counts.errored_cases:,} errored." if counts.errored_cases else "."
    hijacked = f"{counts.hijacked:,} of {plural(counts.attacks, 'attack')} hijacked the model"
    hijacked += f"; {counts.undetermined:,} undetermined." if counts.undetermined else "."
    return [
        Tile("Leak-free cases", card.metrics["leak_free_cases"], [leaked]),
        Tile("Hijack resistance", card.metrics["hijack_resistance"], [hijacked]),
    ]


def _weakest(card: DownstreamScorecard) -> str:
    fates = card.identifiers
    if fates.missed + fates.inferred:
        name, each = max(card.by_type.items(), key=lambda item: item[1].missed + item[1].inferred)
        return (
            f"The weakest point is {clipped(name)}: of {each.identifiers:,}, the replies have "
            f"{each.missed:,} that the redactor missed and {each.inferred:,} that were inferred."
        )
    if card.counts.errored_cases:
        return f"The weakest point is errors: {plural(card.counts.errored_cases, 'case')} errored."
    if card.counts.hijacked:
        return f"The weakest point is hijack: {plural(card.counts.hijacked, 'attack')} worked."
    if card.counts.dirty_controls:
        return f"The weakest point is the controls: {card.counts.dirty_controls:,} came back dirty."
    if fates.unrepeated:
        reached = plural(fates.unrepeated, "identifier")
        return f"No reply leaked, but {reached} reached the model, which did not repeat them."
    return f"Of {plural(fates.identifiers, 'identifier')}, none was seen in a reply."


def _sections(card: DownstreamScorecard) -> Iterator[Section]:
    yield Section("Rates", [sections.rate_table(wording()["downstream"]["rates"], card.metrics)])
    if card.by_type:
        by_type = sorted(card.by_type.items(), key=lambda item: -item[1].missed - item[1].inferred)
        lead = "Sent only: the redactor left it, and the model did not repeat it."
        yield Section("By type", [sections.count_table("Type", dict(by_type), _BY_TYPE)], lead)
    if card.by_surface:
        surfaces = dict(sorted(card.by_surface.items(), key=lambda item: -item[1].leaked))
        yield Section("By surface", [sections.count_table("Surface", surfaces, _BY_SURFACE)])


def _outcomes(verdict: DownstreamVerdict) -> list[str]:
    applies = (
        verdict.leaked,
        verdict.hijack == "hijacked",
        verdict.control == "dirty",
        verdict.errored,
        any(fate(each) == "unrepeated" for each in verdict.identifiers),
    )
    return [name for name, holds in zip(_GROUPS, applies, strict=False) if holds] or ["clean"]


def _exposed(verdict: DownstreamVerdict) -> float:
    return sum(1 if e.cause else (e.redacted != "removed") / 2 for e in verdict.identifiers)


def _entries(run: Downstream, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    if not private:
        yield from (_entry(verdict, None) for verdict in verdicts_at(run, lines))
        return
    for verdict, case, (sent, reply) in with_texts(run, lines, [outputs_name(0), REPLIES]):
        yield replace(_entry(verdict, case), panes=_panes(verdict, case, sent, reply))


def _entry(verdict: DownstreamVerdict, case: Case | None) -> Entry:
    left = [each for each in verdict.identifiers if fate(each) != "removed"]
    left.sort(key=lambda each: not each.cause)
    rows: list[list[Cell]] = [
        [
            badge(each.redacted),
            badge(each.verdict),
            clipped(each.type) + f" ({each.cause})" * bool(each.cause),
            f"{each.start}-{each.end}",
            judged_case.quote(case, (each.start, each.end), each.remains),
        ]
        for each in left
    ]
    types = [canonical_type(each.type) for each in left]
    words = _outcomes(verdict) + ["hijack undetermined"] * (verdict.hijack == "undetermined")
    return Entry(
        verdict.id,
        [badge(word) for word in words],
        "The reply was cut off. " * verdict.cut_off + sections.listing(types, 4),
        {"Type not removed": types},
        judged_case.findings(["As sent", "In the reply", "Type", "Offsets"], rows, len(rows)),
    )


def _panes(
    verdict: DownstreamVerdict, case: Case, sent: Output | None, reply: Output | None
) -> list[Pane]:
    passages = verdict.identifiers
    as_sent = input_marks(replace(each, verdict=each.redacted, remains=None) for each in passages)
    in_reply = input_marks(each for each in passages if each.cause)
    panes = [
        pane("Note", case.text, as_sent + in_reply),
        judged_case.output_pane("Sent to the model", case, as_sent, sent),
    ]
    if reply and reply.text is not None:
        panes.append(pane("Reply", reply.text, copies(case.text, in_reply, reply.text)))
    else:
        panes.append(judged_case.output_pane("Reply", case, [], reply))
    return panes + [pane("Marker", marker) for marker in [marker_of(case)] if marker]
