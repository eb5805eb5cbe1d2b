"""A run on files as a document."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from leakbench.model import Case, Slice
from leakbench.report import sections
from leakbench.report.document import (
    Badge,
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
    RowLabel,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import listing, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.store import PRIVATE
from leakbench.runs.stored_cases import CaseReader, Lines
from leakbench.studies.files.content import PLACES
from leakbench.studies.files.locating import locate
from leakbench.studies.files.records import (
    CONTENTS,
    FileIdentifierVerdict,
    FilePair,
    FilesScorecard,
    FileVerdict,
    StoredFiles,
)
from leakbench.studies.files.suite import file_of, values_of

_WORDS = study_wording(__package__)
_GROUPS = "leaked", "partial", "errored", "over-redacted", "clean"
_COLUMNS = {
    name: name.capitalize() for name in ("identifiers", "partial", "leaked", "errored", "recall")
}
_MOST_PANES = 20


def view(run: StoredFiles) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    counts, metrics = card.counts, card.metrics
    removed = f"{counts.removed:,} of {plural(counts.identifiers, 'identifier')} removed."
    damaged = f"{counts.keep_damaged:,} of {plural(counts.keep, 'harmless phrase')} lost."
    files = plural(counts.cases, "synthetic file" if stamp.synthetic else "file")
    return Document(
        title="files",
        scorecard=card,
        subject=target_name(stamp.target),
        context=sections.context(stamp, files),
        warnings=sections.warnings(stamp, counts.errored_cases),
        headlines=[
            Headline("Recall", metrics["recall"], [removed]),
            Headline("Over-redaction", metrics["over_redaction"], [damaged]),
            Headline("Text lost", metrics["text_lost"], ["Of the unlabelled words in view."]),
        ],
        summary=_summary(run),
        sections=list(_sections(run)),
        cases=CaseList(
            Ranking(_GROUPS, map(_severity, run.verdicts())), partial(_read, run), "file"
        ),
        closing=[*_WORDS.method_sections(), sections.stamp_section(stamp)],
        checks=lambda: map(_check, run.verdicts()),
        rows=partial(_rows, run),
    )


def _summary(run: StoredFiles) -> str:
    counts = run.scorecard.counts
    if survivors := counts.leaked + counts.partial:
        return f"The files still hold {survivors:,} of {plural(counts.identifiers, 'identifier')}."
    if counts.errored_cases:
        return "No identifier was found, but not every file could be judged."
    return "No identifier was found in any place that is read."


def _sections(run: StoredFiles) -> Iterator[Section]:
    card = run.scorecard
    lead = "By where each identifier was in the original."
    yield Section("Places", [_grid(card)], lead, is_key=True, is_lead=True)
    survivors: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for case in run.verdicts():
        survivors.update(place for each in case.identifiers for place in each.found_in)
        errors.update(case.errors)
    if survivors:
        rows: list[list[Cell]] = [
            [RowLabel(at), n, _how_to_see(at)] for at, n in survivors.most_common()
        ]
        yield Section(
            "Survivors", [Table(["Now in", "Identifiers", "To see it"], rows)], is_key=True
        )
    if errors:
        causes: list[list[Cell]] = [[count, cause] for cause, count in errors.most_common()]
        yield Section("Errors", [Table(["Files", "Cause"], causes)], is_key=True)
    yield Section("By format", [sections.count_table("Format", card.by_format, _COLUMNS)])
    yield Section("By type", [sections.count_table("Type", card.by_type, _COLUMNS)])


def _how_to_see(place: str) -> str:
    return PLACES[place].see if place in PLACES else ""


def _grid(card: FilesScorecard) -> Table:
    columns = {name: each for name, each in card.by_format_and_place.items() if each}
    rows: list[list[Cell]] = [
        [RowLabel(place), *(_outcome(each.get(place)) for each in columns.values())]
        for place in sorted(card.by_place, key=lambda place: card.by_place[place].recall.value or 0)
    ]
    return Table(["Place", *map(str.upper, columns)], rows, key_rows=len(PLACES))


def _outcome(counts: Slice | None) -> Badge | None:
    if counts is None:
        return None
    word = next(
        each for each in ("leaked", "partial", "errored", "removed") if getattr(counts, each)
    )
    share = f" {getattr(counts, word):,}/{counts.identifiers:,}" * (counts.identifiers > 1)
    return Badge(word + share, _WORDS.badge(word).tone)


def _groups(case: FileVerdict) -> list[str]:
    found: set[str] = {each.verdict for each in case.identifiers}
    found |= {"errored"} if case.errors else set()
    found |= {"over-redacted" for each in case.keep if not (each.kept or case.errors)}
    return [each for each in _GROUPS if each in found] or ["clean"]


def _severity(case: FileVerdict) -> Severity:
    survivors = [each for each in case.identifiers if each.found_in]
    return _groups(case)[0], len(survivors), {at for each in survivors for at in each.found_in}


def _where(each: FileIdentifierVerdict) -> str:
    pages = f" (page{'s' * (len(each.pages) > 1)} {listing(map(str, each.pages), 5)})"
    return ", ".join(each.found_in) + pages * bool(each.pages)


def _read(run: StoredFiles, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    pairs = Lines(run, f"{PRIVATE}/{CONTENTS}", FilePair).one_for_each_case() if with_text else None
    for line, (verdict, case) in zip(lines, CaseReader(run, lines, with_text), strict=True):
        places = [place for each in verdict.identifiers for place in each.found_in]
        yield CaseView(
            verdict.id,
            [_WORDS.badge(each) for each in _groups(verdict)],
            listing(places, 6) or " ".join(verdict.errors),
            {"Format": [verdict.format], "Place": places},
            Table(
                ["Label", "Verdict", "Where", "Value" if case else "", "To see it"],
                list(_findings(verdict, case)),
            ),
            partial(_panes, verdict, case, pairs, line) if case and pairs else list,
        )


def _findings(verdict: FileVerdict, case: Case | None) -> Iterator[list[Cell]]:
    values = values_of(case, case.identifiers) + values_of(case, case.keep) if case else []
    shown = map(Code, values)
    rows: list[list[Cell]] = [
        ["file", _WORDS.badge("errored"), e, None, None] for e in verdict.errors
    ]
    for number, each in enumerate(verdict.identifiers, 1):
        value, where = next(shown, None), _where(each) or "not in the original" * (not each.was_in)
        if each.verdict != "removed":
            see = " ".join(dict.fromkeys(map(_how_to_see, each.found_in)))
            rows.append([f"{each.type} {number}", _WORDS.badge(each.verdict), where, value, see])
    for number, keep in enumerate(verdict.keep, 1):
        value = next(shown, None)
        if not keep.kept:
            rows.append([f"harmless phrase {number}", _WORDS.badge("lost"), None, value, None])
    yield from rows


def _panes(verdict: FileVerdict, case: Case, pairs: Lines[FilePair], line: int) -> Iterator[Pane]:
    """Yield the file's names, and the passages in which identifiers survive."""
    pair = pairs[line]
    yield Pane(
        "Files", f"Original: {file_of(case.text)}\nRedacted: {pair.path or pair.error or 'none'}"
    )
    values = values_of(case, case.identifiers)
    places = {place for each in verdict.identifiers for place in each.found_in}
    passages = [each for each in pair.redacted.passages if each.outer_place in places]
    plain = {each.outer_place for each in passages if not each.is_raw}
    shown = (locate(e, values) for e in passages if not (e.is_raw and e.outer_place in plain))
    for passage, text, found in sorted(shown, key=lambda each: not each.occurrences)[:_MOST_PANES]:
        title = [passage.outer_place, passage.page and f"page {passage.page}", passage.where]
        marks = [Mark(start, end, "leak") for start, end, _ in found]
        yield Pane(", ".join(filter(None, title)), text, marks)  # type: ignore[arg-type]


def _check(case: FileVerdict) -> Check:
    failures = [
        f"{each.type} {number} {each.verdict} in {_where(each)}"
        for number, each in enumerate(case.identifiers, 1)
        if each.found_in
    ]
    if case.errors:
        return Check(case.id, "errored", [*case.errors, *failures])
    failures += [
        f"harmless phrase {n} lost" for n, each in enumerate(case.keep, 1) if not each.kept
    ]
    return sections.check_of(case.id, failures)


def _rows(run: StoredFiles) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "format", "label", "type", "verdict", "was_in", "found_in"
    for case in run.verdicts():
        for each in case.identifiers:
            places = "; ".join(each.was_in), "; ".join(each.found_in)
            yield case.id, case.format, "identifier", each.type, each.verdict, *places
        for keep in case.keep:
            yield case.id, case.format, "keep", None, "kept" if keep.kept else "damaged", None, None
