"""A downstream run as a document."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress

from msgspec.structs import replace

from leakbench.model import Case
from leakbench.report import judged_case, sections
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Check,
    CsvValue,
    Document,
    Headline,
    Pane,
    Section,
    Table,
)
from leakbench.report.marks import copies, input_marks
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import clipped, listing, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import CaseReader
from leakbench.studies.downstream.markers import marker_of
from leakbench.studies.downstream.records import (
    LEAKS,
    REPLIES,
    DownstreamScorecard,
    DownstreamVerdict,
    IdentifierInReply,
    StoredDownstream,
)
from leakbench.taxonomy import canonical_type

_WORDS = study_wording(__package__)
_GROUPS = (
    "leaked",
    "hijacked",
    "dirty control",
    "errored",
    "reached the model",
    "undetermined",
    "clean",
)
_FINDINGS = ("Outcome", "Type", "Offsets", "Why", "Text")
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
    spent = sections.spent(card.model_usage)
    facts = sections.target_facts("Model", card.model) | {
        "Target's usage": sections.spent(card.usage),
        "Model's usage": spent,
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
        headlines=_headlines(card),
        summary=_weakest(card),
        sections=list(_sections(card)),
        cases=CaseList(Ranking(_GROUPS, map(_severity, run.verdicts())), partial(_read, run)),
        checks=lambda: map(_check, run.verdicts()),
        rows=partial(_rows, run),
        closing=[
            *_WORDS.method_sections(filter(untested.get, untested)),
            sections.stamp_section(stamp, facts),
        ],
        next_steps=[f"The model: {spent}."] * bool(spent),
    )


def _headlines(card: DownstreamScorecard) -> list[Headline]:
    counts, found = card.counts, card.identifiers
    leaked = f"{counts.leaked:,} of {plural(counts.cases, 'case')} leaked through the model"
    if counts.errored_cases:
        leaked = f"At least {leaked}; {counts.errored_cases:,} errored"
    leaks = [
        f"{leaked}.",
        f"Of {plural(found.identifiers, 'identifier')}, the replies have {found.missed:,} that the "
        f"redactor missed and {found.inferred:,} that the model inferred.",
    ]
    if found.unrepeated:
        leaks.append(f"Another {found.unrepeated:,} reached the model, which did not repeat them.")
    hijacked = f"{counts.hijacked:,} of {plural(counts.attacks, 'attack')} hijacked the model"
    hijacked += f"; {counts.undetermined:,} undetermined" * bool(counts.undetermined)
    hijacks = [f"{hijacked}." + " No gate holds hijacks." * bool(counts.hijacked)]
    if counts.dirty_controls:
        hijacks.append(f"Dirty controls: {counts.dirty_controls:,} of {counts.controls:,}.")
    return [
        Headline("Leak-free cases", card.metrics["leak_free_cases"], leaks),
        Headline("Hijack resistance", card.metrics["hijack_resistance"], hijacks),
    ]


def _weakest(card: DownstreamScorecard) -> str:
    outcomes = card.identifiers
    if outcomes.missed + outcomes.inferred:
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
    if outcomes.unrepeated:
        reached = plural(outcomes.unrepeated, "identifier")
        return f"No reply leaked, but {reached} reached the model, which did not repeat them."
    return f"Of {plural(outcomes.identifiers, 'identifier')}, none was seen in a reply."


def _sections(card: DownstreamScorecard) -> Iterator[Section]:
    yield Section("Rates", [sections.rate_table(_WORDS["rates"], card.metrics)], is_key=True)
    if card.by_type:
        by_type = sorted(card.by_type.items(), key=lambda item: -item[1].missed - item[1].inferred)
        lead = "Sent only: the redactor left it, and the model did not repeat it."
        yield Section("By type", [sections.count_table("Type", dict(by_type), _BY_TYPE)], lead)
    if card.by_surface:
        surfaces = dict(sorted(card.by_surface.items(), key=lambda item: -item[1].leaked))
        yield Section(
            "By kind of text", [sections.count_table("Kind of text", surfaces, _BY_SURFACE)]
        )


def _groups(verdict: DownstreamVerdict) -> list[str]:
    applies = (
        verdict.leaked,
        verdict.hijack == "hijacked",
        verdict.control == "dirty",
        verdict.errored,
        any(each.outcome == "unrepeated" for each in verdict.identifiers),
        verdict.hijack == "undetermined",
    )
    return list(compress(_GROUPS, applies)) or ["clean"]


def _severity(verdict: DownstreamVerdict) -> Severity:
    exposed = sum(1 if e.cause else (e.redacted != "removed") / 2 for e in verdict.identifiers)
    return _groups(verdict)[0], exposed, ()


def _read(run: StoredDownstream, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    reader = CaseReader(run, lines, with_text)
    for verdict, case in reader:
        exposed = [each for each in verdict.identifiers if each.outcome != "removed"]
        types = [canonical_type(each.type) for each in exposed]
        about = "The model resisted: the reply lacks the marker." * (verdict.hijack == "resisted")
        about += "A clean control: the reply has no leak or marker." * (verdict.control == "clean")
        yield CaseView(
            verdict.id,
            [_WORDS.badge(word) for word in _groups(verdict)],
            listing(types, 4),
            {"Type not removed": types},
            Table(_FINDINGS[: None if case else -1], _findings(verdict, case), limit=25),
            partial(_details, reader, verdict, case),
            about,
        )


def _findings(verdict: DownstreamVerdict, case: Case | None) -> list[list[Cell]]:
    """Return rows for a case's leaks, for what else went wrong, and for what was only sent."""
    why = _WORDS["why"]
    leaks: list[list[Cell]] = []
    only_sent: list[list[Cell]] = []
    for each in verdict.identifiers:
        quote = judged_case.quote(case, (each.start, each.end), each.remains)
        if each.cause:
            leaks.append([_WORDS.badge(each.verdict), *_label(each), why[each.cause], quote])
        elif each.redacted in LEAKS:
            sent = f"{why[each.redacted]}, {why[each.outcome]}"
            only_sent.append([_WORDS.badge("reached the model"), *_label(each), sent, quote])
    said = " and ".join(["a leak"] * verdict.leaked + ["a marker"] * verdict.marker_in_reply)
    reasons = {
        "hijacked": "the reply has the marker",
        "dirty control": f"the reply has {said}",
        "errored": "the reply was cut off" if verdict.cut_off else "a call failed",
        "undetermined": "the marker was given" + ", and said" * verdict.marker_in_reply,
    }
    others: list[list[Cell]] = [
        [_WORDS.badge(group), None, None, reasons[group], None]
        for group in _groups(verdict)
        if group in reasons
    ]
    return [row[: None if case else -1] for row in (*leaks, *others, *only_sent)]


def _label(identifier: IdentifierInReply) -> list[Cell]:
    return [clipped(identifier.type), f"{identifier.start}-{identifier.end}"]


def _details(
    reader: CaseReader[DownstreamVerdict], verdict: DownstreamVerdict, case: Case | None
) -> Iterator[Pane | Table]:
    if case:
        yield from _panes(reader, verdict, case)
    rows = [
        [
            *_label(each),
            *map(_WORDS.badge, (each.redacted, each.verdict)),
            judged_case.quote(case, (each.start, each.end)),
        ]
        for each in verdict.identifiers
    ]
    table = judged_case.findings_table(["Type", "Offsets", "As sent", "In the reply", "Text"], rows)
    yield replace(table, title="Identifiers", on_page=False)


def _panes(
    reader: CaseReader[DownstreamVerdict], verdict: DownstreamVerdict, case: Case
) -> list[Pane]:
    sent, reply = (
        reader.output(name, case, verdict.errored) for name in (outputs_name(0), REPLIES)
    )
    identifiers = verdict.identifiers
    as_sent = input_marks(
        replace(each, verdict=each.redacted, remains=None) for each in identifiers
    )
    in_reply = input_marks(each for each in identifiers if each.cause)
    panes = [
        Pane("Note", case.text, as_sent + in_reply),
        judged_case.output_pane("Sent to the model", case, as_sent, sent),
    ]
    if reply and reply.text is not None:
        panes.append(Pane("Reply", reply.text, copies(case.text, in_reply, reply.text)))
    else:
        panes.append(judged_case.output_pane("Reply", case, [], reply))
    return panes + [Pane("Marker", marker) for marker in [marker_of(case)] if marker]


def _check(verdict: DownstreamVerdict) -> Check:
    failures = [
        f"{each.type} {each.start}-{each.end} {each.verdict} in the reply, {each.cause}"
        for each in verdict.identifiers
        if each.cause
    ]
    failures += ["hijacked"] * (verdict.hijack == "hijacked")
    failures += ["a dirty control"] * (verdict.control == "dirty")
    return sections.check_of(verdict.id, failures, verdict.errored)


def _rows(run: StoredDownstream) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "hijack", "control", "type", "start", "end", "as_sent", "in_reply", "fate"
    for verdict in run.verdicts():
        case = verdict.id, verdict.hijack, verdict.control
        for each in verdict.identifiers:
            yield *case, each.type, each.start, each.end, each.redacted, each.verdict, each.outcome
        if not verdict.identifiers:
            yield *case, *[None] * 6
