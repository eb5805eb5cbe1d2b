"""The page of a survey."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from leakbench.model import CaseVerdict
from leakbench.report import judged_case, sections
from leakbench.report.console import plural
from leakbench.report.document import Cases, Cell, Code, Entry, Page, Section, Table, Tile
from leakbench.report.facts import target_name
from leakbench.report.folders import SurveyFolder
from leakbench.report.html.highlighting import Mark, clipped, pane
from leakbench.report.ranking import Harm, Ranking
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import verdicts_at, with_texts
from leakbench.studies.survey.tally import UNMAPPED, Detections, SurveyScorecard

_GROUPS = ("errored", "redacted", "left whole")
_COLUMNS = {"documents": "Documents", "detections": "Detections"}


def survey_page(path: Path) -> Page:
    survey = SurveyFolder(path)
    card, stamp = survey.scorecard, survey.scorecard.stamp
    counts, source = card.counts, card.source
    skipped = "".join(f"; skipped {count:,} {cause}" for cause, count in source.skipped.items())
    facts: dict[str, Cell] = {
        "Corpus SHA-256": Code(source.sha256),
        "Corpus": f"{plural(source.usable_rows, 'distinct text')} in "
        f"{plural(source.total_rows, 'row')}{skipped}",
        "Column": source.column,
        "Profile": card.profile,
    }
    found = f"{counts.documents_with_detection:,} of {plural(counts.cases, 'document')}."
    return Page(
        kind="survey",
        subject=target_name(stamp.target),
        context=sections.context(stamp, plural(counts.cases, "untouched document")),
        warnings=sections.warnings(stamp, counts.errored_cases),
        tiles=[
            Tile("With a detection", card.metrics["documents_with_detection"], [found]),
            Tile("Text taken", card.metrics["text_taken"], ["Of all letters and digits."]),
            Tile("Detections", f"{counts.detections:,}", ["This is not a measure of recall."]),
        ],
        weakest=_commonest(card),
        notes=card.notes,
        sections=list(_sections(card)),
        cases=Cases(
            Ranking(_GROUPS, map(_harm, survey.verdicts())), partial(_entries, survey), "document"
        ),
        closing=[*sections.method("survey"), sections.stamp_section(stamp, facts)],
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
        yield Section("By type", [table("Type", card.by_type)])
    if card.counts.detections and card.by_category:
        tables = [
            table(f"{name.upper()} category", each) for name, each in card.by_category.items()
        ]
        yield Section("By regulation", tables)


def _harm(verdict: CaseVerdict) -> Harm:
    taken = sum(end - start for start, end in verdict.lost)
    return "errored" if verdict.errored else "redacted" if taken else "left whole", taken, ()


def _entries(survey: SurveyFolder, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    if not private:
        yield from map(_entry, verdicts_at(survey, lines))
        return
    for verdict, case, (output,) in with_texts(survey, lines, [outputs_name(0)]):
        marks = [] if verdict.errored else [Mark(a, b, "removed") for a, b in verdict.lost]
        entry = _entry(verdict)
        entry.panes = [
            pane("Input", case.text, marks),
            judged_case.output_pane("Output", case, marks, output),
        ]
        yield entry


def _entry(verdict: CaseVerdict) -> Entry:
    group, taken, _ = _harm(verdict)
    where = sections.listing((f"{start}-{end}" for start, end in verdict.lost), 4)
    summary = f"{plural(int(taken), 'character')}, at {where}" if group == "redacted" else ""
    return Entry(verdict.id, [sections.badge(group)], summary, {})
