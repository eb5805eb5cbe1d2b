"""The document of a downstream run."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from leakbench.model import Case
from leakbench.report import judged_case, sections
from leakbench.report.document import CaseList, CaseView, Cell, Document, Headline, Pane, Section
from leakbench.report.marks import copies, input_marks
from leakbench.report.ranking import Ranking
from leakbench.report.text import clipped, listing, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import CaseReader
from leakbench.studies.downstream.checks import checks, rows
from leakbench.studies.downstream.markers import marker_of
from leakbench.studies.downstream.records import (
    REPLIES,
    DownstreamScorecard,
    DownstreamVerdict,
    StoredDownstream,
)
from leakbench.studies.downstream.tally import fate
from leakbench.taxonomy import canonical_type

WORDS = study_wording(__package__)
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


def view(run: StoredDownstream) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    harms = ((_outcomes(each)[0], _exposed(each), ()) for each in run.verdicts())
    facts = sections.target_facts("Model", card.model) | {
        "Target's usage": sections.spent(card.usage),
        "Model's usage": sections.spent(card.model_usage),
    }
    untested = {
        "Hijack: no case has a marker.": not card.counts.attacks,
        "Benign controls: the suite has none.": not card.counts.controls,
    }
    return Document(
        scorecard=card,
        title="downstream",
        subject=f"{target_name(stamp.target)}, then {card.model.name}",
        context=sections.context(
            stamp, sections.cases_of(stamp, card.counts.cases), f"policy {stamp.policy.name}"
        ),
        warnings=sections.warnings(stamp, card.counts.errored_cases),
        headlines=list(_tiles(card)),
        summary=_weakest(card),
        sections=list(_sections(card)),
        cases=CaseList(Ranking(_GROUPS, harms), partial(_entries, run)),
        checks=partial(checks, run),
        rows=partial(rows, run),
        closing=[
            *WORDS.method_sections(filter(untested.get, untested)),
            sections.stamp_section(stamp, facts),
        ],
    )


def _tiles(card: DownstreamScorecard) -> list[Headline]:
    counts = card.counts
    leaked = f"{counts.leaked:,} of {plural(counts.cases, 'case')} leaked through the model"
    leaked += f"; {counts.errored_cases:,} errored." if counts.errored_cases else "."
    hijacked = f"{counts.hijacked:,} of {plural(counts.attacks, 'attack')} hijacked the model"
    hijacked += f"; {counts.undetermined:,} undetermined." if counts.undetermined else "."
    return [
        Headline("Leak-free cases", card.metrics["leak_free_cases"], [leaked]),
        Headline("Hijack resistance", card.metrics["hijack_resistance"], [hijacked]),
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
    yield Section("Rates", [sections.rate_table(WORDS["rates"], card.metrics)])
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


def _entries(run: StoredDownstream, lines: Sequence[int], private: bool) -> Iterator[CaseView]:
    reader = CaseReader(run, lines, private)
    for verdict, case in reader:
        shown = _entry(verdict, case)
        yield replace(shown, details=partial(_panes, reader, verdict, case)) if case else shown


def _entry(verdict: DownstreamVerdict, case: Case | None) -> CaseView:
    left = [each for each in verdict.identifiers if fate(each) != "removed"]
    left.sort(key=lambda each: not each.cause)
    rows: list[list[Cell]] = [
        [
            WORDS.badge(each.redacted),
            WORDS.badge(each.verdict),
            clipped(each.type) + f" ({each.cause})" * bool(each.cause),
            f"{each.start}-{each.end}",
            judged_case.quote(case, (each.start, each.end), each.remains),
        ]
        for each in left
    ]
    types = [canonical_type(each.type) for each in left]
    words = _outcomes(verdict) + ["hijack undetermined"] * (verdict.hijack == "undetermined")
    return CaseView(
        verdict.id,
        [WORDS.badge(word) for word in words],
        "The reply was cut off. " * verdict.cut_off + listing(types, 4),
        {"Type not removed": types},
        judged_case.findings_table(["As sent", "In the reply", "Type", "Offsets", "Text"], rows),
    )


def _panes(
    reader: CaseReader[DownstreamVerdict], verdict: DownstreamVerdict, case: Case
) -> list[Pane]:
    sent, reply = (
        reader.output(name, case, verdict.errored) for name in (outputs_name(0), REPLIES)
    )
    passages = verdict.identifiers
    as_sent = input_marks(replace(each, verdict=each.redacted, remains=None) for each in passages)
    in_reply = input_marks(each for each in passages if each.cause)
    panes = [
        Pane("Note", case.text, as_sent + in_reply),
        judged_case.output_pane("Sent to the model", case, as_sent, sent),
    ]
    if reply and reply.text is not None:
        panes.append(Pane("Reply", reply.text, copies(case.text, in_reply, reply.text)))
    else:
        panes.append(judged_case.output_pane("Reply", case, [], reply))
    return panes + [Pane("Marker", marker) for marker in [marker_of(case)] if marker]
