"""A check of files as a document, and as the lines that are printed while it runs."""

from collections.abc import Iterator, Sequence
from functools import partial

from leakbench.report import sections
from leakbench.report.console import say
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Check,
    Code,
    CsvValue,
    Document,
    Headline,
    Pane,
    Picture,
    RowLabel,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking
from leakbench.report.text import clipped, listing, plural
from leakbench.report.wording import study_wording
from leakbench.runs.store import PRIVATE, VERDICTS
from leakbench.runs.stored_cases import Lines
from leakbench.studies.files.check.findings import place_of
from leakbench.studies.files.check.records import (
    FOUND,
    CheckedFile,
    FileCheckCounts,
    FoundInFile,
    HiddenText,
    StoredCheck,
)
from leakbench.studies.files.content import PLACES, Passage, is_hidden

_WORDS = study_wording(__package__)
_GROUPS = "hidden text", "errored", "clean"
_LONGEST_QUOTE = 300


def view(check: StoredCheck) -> Document:
    card, counts = check.scorecard, check.scorecard.counts
    severities = (
        (_group(e), len(e.findings), {f.place for f in e.findings}) for e in check.verdicts()
    )
    tables = {"Hidden text": card.by_place, "Listed": card.by_listed_place}
    return Document(
        title="check",
        scorecard=card,
        subject=plural(counts.cases, "file"),
        context=sections.context(card.stamp, listing(map(str.upper, card.by_format))),
        headlines=[
            Headline("With hidden text", f"{counts.with_hidden_text:,} of {counts.cases:,}"),
            Headline("Not fully read", f"{counts.errored_cases:,} of {counts.cases:,}"),
        ],
        summary=summary(counts),
        sections=[
            Section(title, [_places(each)], is_key=True) for title, each in tables.items() if each
        ],
        cases=CaseList(Ranking(_GROUPS, severities), partial(_read, check), "file"),
        closing=[*_WORDS.method_sections(), sections.stamp_section(card.stamp)],
        checks=lambda: map(_check, check.verdicts()),
        rows=partial(_rows, check),
    )


def summary(counts: FileCheckCounts) -> str:
    files = plural(counts.cases, "file")
    unread = f" {plural(counts.errored_cases, 'file')} could not be fully read."
    found = f"Hidden text was found in {counts.with_hidden_text:,} of {files}."
    if not counts.with_hidden_text:
        files = f"what was read of {files}" if counts.errored_cases else files
        found = f"No hidden text was found in {files}."
    return found + unread * bool(counts.errored_cases)


def print_file(verdict: CheckedFile, found: FoundInFile, show_values: bool) -> None:
    """Print a line for each of a file's findings and errors, and one for its metadata."""
    for each in verdict.findings:
        passages = _passages(found, each.place, each.page)
        say(f"{found.path}: ", _page(each), (each.place, "bold red"), _where(passages, show_values))
        for passage in passages if show_values else ():
            say("    ", _quote(passage))
    for cause in verdict.errors:
        say(f"{found.path}: ", ("not read. ", "bold magenta"), cause)
    if not verdict.findings and not verdict.errors:
        say(f"{found.path}: ", ("no hidden text", "green"))
    if verdict.listed and not show_values:
        say((f"    It also has: {', '.join(verdict.listed)}.", "dim"))
    for place in verdict.listed if show_values else ():
        texts = (each.text for each in found.content.passages if place_of(each) == place)
        say((f"    {place}: ", "dim"), clipped(" ".join(" ".join(texts).split()), _LONGEST_QUOTE))


def print_untested() -> None:
    say(("Not tested:", "dim"))
    for each in _WORDS["untested"]:
        say((f"  {each}", "dim"))


def _page(finding: HiddenText) -> str:
    return f"page {finding.page}: " if finding.page else ""


def _where(passages: list[Passage], show_values: bool) -> str:
    """Name the sheets, parts or attachments of a finding. Those names are the file's own text."""
    names = listing(each.where for each in passages if each.where) if show_values else ""
    return (
        f" ({names})"
        if names
        else " (in an attachment)" * any(e.within == "attachment" for e in passages)
    )


def _passages(found: FoundInFile, place: str, page: int | None) -> list[Passage]:
    return [e for e in found.content.passages if (place_of(e), e.page) == (place, page)]


def _quote(passage: Passage) -> str:
    return clipped(" ".join(passage.text.split()), _LONGEST_QUOTE)


def _group(file: CheckedFile) -> str:
    return "hidden text" if file.findings else "errored" if file.errors else "clean"


def _places(counts: dict[str, int]) -> Table:
    rows: list[list[Cell]] = [[RowLabel(at), n, PLACES[at].see] for at, n in counts.items()]
    return Table(["Place", "Files", "To see it"], rows)


def _read(check: StoredCheck, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    verdicts = Lines(check, VERDICTS, CheckedFile)
    private = (
        Lines(check, f"{PRIVATE}/{FOUND}", FoundInFile).one_for_each_case() if with_text else None
    )
    for line in lines:
        file, found = verdicts[line], private[line] if private else None
        places = [each.place for each in file.findings]
        rows: list[list[Cell]] = [
            [
                each.place,
                each.page,
                Code(" … ".join(map(_quote, _passages(found, each.place, each.page))))
                if found
                else None,
            ]
            for each in file.findings
        ]
        rows += [["not read", None, cause] for cause in file.errors]
        yield CaseView(
            file.id,
            [_WORDS.badge(_group(file))],
            ": ".join(filter(None, [found.path if found else "", listing(places, 6)])),
            {"Format": [file.format], "Place": places},
            Table(["Place", "Page", "Text" if found else ""], rows),
            partial(_details, found) if found else list,
            record=found.path if found else "",
        )


def _details(found: FoundInFile) -> Iterator[Pane | Picture]:
    yield from (Picture(f"Page {each.page}", each.image) for each in found.content.previews)
    listed = [each for each in found.content.passages if not is_hidden(place_of(each))]
    if listed:
        yield Pane("Listed", "\n".join(f"{place_of(each)}: {_quote(each)}" for each in listed))


def _check(file: CheckedFile) -> Check:
    failures = [_page(each) + each.place for each in file.findings]
    if file.errors and not failures:
        return Check(file.id, "errored", file.errors)
    return sections.check_of(file.id, [*failures, *file.errors])


def _rows(check: StoredCheck) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "format", "outcome", "place", "page"
    for file in check.verdicts():
        yield from ((file.id, file.format, "hidden text", e.place, e.page) for e in file.findings)
        if file.errors or not file.findings:
            yield file.id, file.format, "errored" if file.errors else "clean", None, None
