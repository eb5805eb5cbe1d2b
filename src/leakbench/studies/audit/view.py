"""An audit as a document."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from leakbench.model import Case
from leakbench.report import judged_case, sections
from leakbench.report.document import (
    Bullets,
    CaseList,
    CaseView,
    Cell,
    Check,
    CsvValue,
    Document,
    GateView,
    Headline,
    Pane,
    RowLabel,
    RowName,
    Section,
    Status,
    Table,
)
from leakbench.report.marks import input_marks
from leakbench.report.ranking import Ranking
from leakbench.report.text import figure, listing, percent, plural, target_name
from leakbench.report.wording import badge, study_wording
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import CaseReader
from leakbench.studies.audit.records import (
    AuditScorecard,
    AuditVerdict,
    Estimate,
    FloorCheck,
    StoredAudit,
    Total,
)
from leakbench.studies.audit.tally import why_discarded

_WORDS = study_wording(__package__)


def status_of(card: AuditScorecard) -> Status:
    if any(floor.fault for floor in card.floors):
        return "failed"
    return "incomplete" if card.errored_documents or card.counts.errored_cases else "passed"


def view(audit: StoredAudit) -> Document:
    card, stamp, counts = audit.scorecard, audit.scorecard.stamp, audit.scorecard.counts
    ranking = Ranking(judged_case.GROUPS, map(judged_case.severity, audit.verdicts()))
    found = f"{counts.removed:,} of {plural(counts.identifiers, 'identifier')} in the sample."
    leaks = card.estimated_leaks
    basis = Section("Basis", [_basis(card)], is_key=True, is_lead=True)
    assumes = Bullets([*_WORDS["assumes"], _WORDS["legal"]])
    return Document(
        title="audit",
        scorecard=card,
        subject=target_name(stamp.target),
        context=sections.context(stamp, plural(counts.passages, "reviewed passage")),
        warnings=list(_warnings(card)),
        headlines=[
            Headline("Recall", card.metrics["recall"], [found]),
            Headline("Leaks in the corpus", f"{leaks.value:,.0f}", [_range(card, leaks)]),
            Headline("Text lost", card.metrics["text_lost"], ["Of the text outside identifiers."]),
        ],
        summary=_sentence(card),
        sections=[basis, Section("What it assumes", [assumes], is_key=True), *_sections(audit)],
        cases=CaseList(ranking, partial(_read, audit), "document"),
        closing=[
            Section("Not tested", [Bullets(_WORDS["untested"])]),
            Section("Method", [Bullets(_WORDS["method"])]),
            sections.stamp_section(stamp, {"Sample drawn": card.design.time}),
        ],
        checks=partial(_checks, audit),
        rows=partial(_rows, audit),
        gate=_gate(card),
        next_steps=[
            "To gate CI on these labels: "
            f"leakbench audit suite {shlex.quote(str(audit.path))} --out audited.jsonl"
        ]
        * bool(counts.identifiers),
    )


def _bounds(total: Total) -> str:
    return f"{math.floor(total.low):,} to {math.ceil(total.high):,}"


def _range(card: AuditScorecard, total: Total) -> str:
    return "Counted exactly." if card.exact else f"95% interval: {_bounds(total)}."


def _sentence(card: AuditScorecard) -> str:
    recall, leaks, counts = card.metrics["recall"], card.estimated_leaks, card.counts
    if recall.value is None:
        start = "The reviewers found no identifier, so there is no recall to give."
        if card.exact:
            return f"{start} They read the whole corpus."
        return (
            f"{start} With 95% confidence, the corpus has at most {math.ceil(leaks.high):,} "
            "leaks, if a passage that has any has one."
        )
    if card.exact:
        return (
            f"The whole corpus was reviewed, so the result is exact: the redactor removed "
            f"{counts.removed:,} of its {plural(counts.identifiers, 'identifier')} "
            f"({percent(recall.value)}), and {leaks.value:,.0f} got through."
        )
    return (
        f"The redactor removes an estimated {percent(recall.value)} of the identifiers in this "
        f"corpus, and with 95% confidence between {percent(recall.low)} and "
        f"{percent(recall.high)}. About {leaks.value:,.0f} of "
        f"{card.estimated_identifiers.value:,.0f} get through ({_bounds(leaks)})."
    )


def _warnings(card: AuditScorecard) -> Iterator[str]:
    if card.errored_documents:
        errored = plural(card.errored_documents, "document")
        yield f"{errored} errored, which counts against the target."
    if why := why_discarded(card.metrics["text_lost"]):
        yield f"Do not rely on this recall: {why}."
    second = card.second_review
    if second and second.overlooked_leaks.numerator and second.passages < card.counts.passages:
        yield (
            "The second review found leaks that the first overlooked. Passages that were read only "
            "once may hide more, so true recall is likely to be lower."
        )


def _basis(card: AuditScorecard) -> Table:
    design, second = card.design, card.second_review
    source = f"a corpus of {plural(design.documents, 'document')}"
    if design.drawn_documents < design.documents:
        source = f"{design.drawn_documents:,} documents, drawn at random from {source}"
    how = "All" if card.exact else f"A random sample of {card.counts.passages:,} of the"
    checked = "None, so nothing shows how much the reviewer overlooked."
    if second:
        missed, leaks = second.overlooked, second.overlooked_leaks
        checked = (
            f"{plural(second.passages, 'passage')}. The first reviewer overlooked "
            f"{missed.numerator:,} of {plural(missed.denominator, 'identifier')} there, and "
            f"{leaks.numerator:,} of {plural(leaks.denominator, 'leak')}. Both reviews count."
        )
    reviewers = [f"{name} ({plural(count, 'passage')})" for name, count in card.reviewers.items()]
    scope = f"the profile {card.profile}" if card.profile else "the reviewers' judgement"
    facts = {
        "Sampled": f"{how} {plural(sum(design.bands.values()), 'passage')} in {source}, "
        f"on {design.time[:10]}.",
        "Reviewed by": ", ".join(reviewers) + ".",
        "Second review": checked,
        "Rules": f"Identifiers follow {scope}, and removal the policy {card.stamp.policy.name}.",
    }
    return Table([], [[RowLabel(name), fact] for name, fact in facts.items()])


def _sections(audit: StoredAudit) -> Iterator[Section]:
    card = audit.scorecard

    def share(estimate: Estimate) -> str:
        return percent(estimate.low) if card.exact else figure(estimate)

    def total(estimate: Total) -> str:
        return f"{estimate.value:,.0f}" + f" ({_bounds(estimate)})" * (not card.exact)

    rows: list[list[Cell]] = [
        [RowName(name), e.identifiers, e.leaks, share(e.recall), total(e.estimated_leaks)]
        for name, e in card.by_type.items()
    ]
    if rows:
        head = ["Type", "Marked", "Not removed", "Recall", "Leaks in the corpus"]
        yield Section("By type", [Table(head, rows)], is_key=True)
    sampled = Counter(e.band for verdict in audit.verdicts() for e in verdict.passages)
    rows = [[RowLabel(band), size, sampled[band]] for band, size in card.design.bands.items()]
    lead = "A suspect is a run of words that the redactor left and that looks like an identifier."
    yield Section("Sample", [Table(["Suspects", "Passages", "Reviewed"], rows)], lead)


def _floor_name(floor: FloorCheck) -> str:
    return f"{floor.type or 'recall'} {floor.min_recall * 100:g}%"


def _gate(card: AuditScorecard) -> GateView | None:
    if not card.floors:
        return None
    lines = [
        f"Floor ({_floor_name(e)}): {e.fault or 'met by the lower bound'}." for e in card.floors
    ]
    if (status := status_of(card)) == "incomplete":
        lines.append("Some documents errored, so this is no pass.")
    return GateView(status, Headline("Gate", badge(status), lines))


def _read(audit: StoredAudit, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    reader = CaseReader(audit, lines, with_text)
    for verdict, case in reader:
        panes = partial(_panes, reader, verdict, case) if case else list
        shown = judged_case.case_view(verdict, case, panes)
        places = listing((f"{each.start}-{each.end}" for each in verdict.passages), 6)
        shown.about = f"Document {case.id}. " if case else ""
        shown.about += f"Only these offsets were reviewed: {places}."
        yield shown


def _panes(reader: CaseReader[AuditVerdict], verdict: AuditVerdict, case: Case) -> list[Pane]:
    marks = input_marks(verdict.identifiers, judged_case.needless(verdict))
    output = reader.output(outputs_name(0), case, verdict.errored)
    return [Pane("Input", case.text, marks), judged_case.output_pane("Output", case, marks, output)]


def _checks(audit: StoredAudit) -> Iterator[Check]:
    card = audit.scorecard
    for floor in card.floors:
        yield sections.check_of(
            f"floor: {_floor_name(floor)}", [floor.fault] if floor.fault else []
        )
    if unsampled := card.errored_documents - card.counts.errored_cases:
        yield sections.check_of(f"{plural(unsampled, 'document')} outside the sample", [], True)
    for verdict in audit.verdicts():
        left = [
            f"{each.type} at {each.start}-{each.end}: {each.verdict}"
            for each in verdict.identifiers
            if each.verdict != "removed"
        ]
        check = sections.check_of(verdict.id, left, verdict.errored)
        is_allowed = check.state == "failed" and card.floors
        yield check._replace(state="skipped") if is_allowed else check


def _rows(audit: StoredAudit) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "type", "start", "end", "verdict"
    for verdict in audit.verdicts():
        yield from ((verdict.id, e.type, e.start, e.end, e.verdict) for e in verdict.identifiers)
