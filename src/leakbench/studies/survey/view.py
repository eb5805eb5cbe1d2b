"""A survey as a document."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from leakbench.model import Case, CaseVerdict
from leakbench.report import sections
from leakbench.report.document import (
    Bullets,
    CaseList,
    CaseView,
    Cell,
    Check,
    Code,
    CsvValue,
    Document,
    Headline,
    Mark,
    Pane,
    Section,
    Table,
)
from leakbench.report.judged_case import output_pane, source_record
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import clipped, listing, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import CaseReader
from leakbench.studies.survey.records import UNMAPPED, Detections, StoredSurvey, SurveyScorecard
from leakbench.suites.tables.columns import WHOLE_RECORD

_WORDS = study_wording(__package__)
_GROUPS = ("errored", "redacted", "left whole")
_COLUMNS = {"documents": "Documents", "detections": "Detections"}


def view(survey: StoredSurvey) -> Document:
    card, stamp = survey.scorecard, survey.scorecard.stamp
    counts, source = card.counts, card.source
    skipped = ", ".join(f"{count:,} {cause}" for cause, count in source.skipped.items())
    is_whole = source.column == WHOLE_RECORD
    what = "Read as whole JSON records, the corpus" if is_whole else f"Column `{source.column}`"
    corpus = (
        f"{what} has {plural(source.usable_rows, 'distinct text')} in "
        f"{plural(source.total_rows, 'row')}." + f" Skipped: {skipped}." * bool(skipped)
    )
    facts: dict[str, Cell] = {"Corpus SHA-256": Code(source.sha256), "Profile": card.profile}
    ranking = Ranking(_GROUPS, map(_severity, survey.verdicts()))
    found = f"{counts.documents_with_detection:,} of {plural(counts.cases, 'document')}."
    return Document(
        title="survey",
        scorecard=card,
        subject=target_name(stamp.target),
        context=sections.context(stamp, plural(counts.cases, "untouched document")),
        warnings=sections.warnings(stamp, counts.errored_cases),
        headlines=[
            Headline("With a detection", card.metrics["documents_with_detection"], [found]),
            Headline("Text taken", card.metrics["text_taken"], ["Of all letters and digits."]),
            Headline("Detections", f"{counts.detections:,}", ["A miss is not seen here."]),
        ],
        summary=_commonest(card),
        sections=[Section("Corpus", [Bullets([corpus])], is_key=True), *_sections(card)],
        cases=CaseList(ranking, partial(_read, survey), "document"),
        closing=[*_WORDS.method_sections(), sections.stamp_section(stamp, facts)],
        checks=lambda: map(_check, survey.verdicts()),
        rows=partial(_rows, survey),
    )


def _commonest(card: SurveyScorecard) -> str:
    for name, each in card.by_type.items():
        return (
            f"The commonest detection is {clipped(name)}: {each.detections:,}, in "
            f"{plural(each.documents.numerator, 'document')}."
        )
    return "Nothing was detected, which does not show that there is nothing to find."


def _sections(card: SurveyScorecard) -> Iterator[Section]:
    def table(label: str, slices: Mapping[str, Detections]) -> Table:
        made = sections.count_table(
            label, {k: v for k, v in slices.items() if v.detections}, _COLUMNS
        )
        if absent := [k for k, each in slices.items() if not each.detections and k != UNMAPPED]:
            made.note = f"None detected: {', '.join(absent)}."
        return made

    if card.counts.detections:
        yield Section("By type", [table("Type", card.by_type)], is_key=True)
    if card.counts.detections and card.by_category:
        tables = [
            table(f"{name.upper()} category", each) for name, each in card.by_category.items()
        ]
        yield Section("By regulation", tables, is_key=True)


def _severity(verdict: CaseVerdict) -> Severity:
    taken = sum(end - start for start, end in verdict.lost)
    return "errored" if verdict.errored else "redacted" if taken else "left whole", taken, ()


def _read(survey: StoredSurvey, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    reader = CaseReader(survey, lines, with_text)
    for verdict, case in reader:
        group, taken, _ = _severity(verdict)
        where = listing((f"{start}-{end}" for start, end in verdict.lost), 4)
        summary = f"{plural(int(taken), 'character')}, at {where}" if group == "redacted" else ""
        summary = f"{summary} {source_record(case)}".strip()
        panes = partial(_panes, reader, verdict, case) if case else list
        yield CaseView(verdict.id, [_WORDS.badge(group)], summary, {}, details=panes)


def _panes(reader: CaseReader[CaseVerdict], verdict: CaseVerdict, case: Case) -> list[Pane]:
    marks = [] if verdict.errored else [Mark(start, end, "removed") for start, end in verdict.lost]
    output = reader.output(outputs_name(0), case, verdict.errored)
    return [Pane("Input", case.text, marks), output_pane("Output", case, marks, output)]


def _check(verdict: CaseVerdict) -> Check:
    if verdict.errored:
        return sections.check_of(verdict.id, [], errored=True)
    return Check(verdict.id, "skipped", ["no labels to check"])


def _rows(survey: StoredSurvey) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "ranges_taken", "errored"
    yield from ((each.id, len(each.lost), each.errored) for each in survey.verdicts())
