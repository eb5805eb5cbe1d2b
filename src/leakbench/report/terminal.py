"""Rendering a `Document` in the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from leakbench.model import Rate
from leakbench.report.console import Styled, block, heading, rate_cells, say, table
from leakbench.report.document import (
    Badge,
    Bullets,
    CaseList,
    CaseView,
    Cell,
    Chart,
    Code,
    Document,
    Headline,
    KeyCases,
    Overview,
    Pane,
    RowLabel,
    RowName,
    Section,
    Table,
    Tone,
)
from leakbench.report.text import figure

_STYLES: dict[Tone, str] = {
    "grave": "bold red",
    "bad": "red",
    "warn": "yellow",
    "cost": "yellow",
    "error": "magenta",
    "good": "green",
    "plain": "",
}
_GRID_SYMBOLS: dict[Tone, str] = {
    "grave": "#",
    "bad": "X",
    "warn": "+",
    "cost": "$",
    "error": "!",
    "good": ".",
    "plain": "~",
}
_WIDEST_GRID = 90  # characters, without the names of its rows
_KEY_FINDINGS, _KEY_FINDINGS_A_CASE = 8, 2


def print_document(document: Document, *, in_full: bool, with_text: bool) -> None:
    """Print all of a result, or else its key sections and its worst findings."""
    say((document.subject, "bold"), f" · {document.context}")
    if document.scope:
        say(document.scope)
    for warning in document.warnings:
        say((warning, "bold yellow"))
    say()
    gate = document.gate if document.gate and document.gate.status else None
    for headline in [*document.headlines, *([gate.headline] if gate else [])]:
        print_headline(headline)
    say()
    say((document.summary, "bold"))
    sections = [each for each in document.sections if in_full or each.is_key]
    for section in [*(gate.sections if gate else ()), *sections]:
        print_section(section, in_full)
    _print_findings(document.cases, in_full, with_text)
    for section in document.closing:
        if section.is_key:
            print_section(section, in_full)
    if document.scorecard.notes:
        say()
    for note in document.scorecard.notes:
        say(("Note: ", "yellow"), note)


def print_overview(overview: Overview) -> None:
    if overview.scope:
        say(overview.scope)
    say((overview.summary, "bold"))
    for section in overview.sections:
        if not any(isinstance(each, Chart) for each in section.blocks):
            print_section(section, in_full=not section.is_key)


def print_headline(headline: Headline) -> None:
    value = headline.value
    style = _STYLES[value.tone] if isinstance(value, Badge) else ""
    say((f"{headline.label}: ", "bold"), (figure(value), f"bold {style}"))
    for line in headline.lines:
        say("  ", line)


def print_section(section: Section, in_full: bool = True) -> None:
    heading(section.title)
    if section.lead:
        say("  ", (section.lead, "dim"))
    for each in section.blocks:
        if isinstance(each, Table):
            print_table(each, in_full)
        elif isinstance(each, Bullets):
            for number, item in enumerate(each.items, 1):
                say(f"  {number}. " if each.is_numbered else "  - ", item)
            if each.note:
                say("  ", (each.note, "dim"))


def print_table(content: Table, in_full: bool = True) -> None:
    if not content.rows:
        return
    if content.title:
        heading(content.title)
    rows = content.rows if in_full else content.rows[: content.key_rows]
    # Over a name and one rate, a heading would only repeat the section's title.
    is_plain = len(content.head) == 2 and isinstance(rows[0][1], Rate)
    if content.style == "grid" and _is_too_wide(content):
        _print_compact_grid(content.head, rows)
    else:
        _print_rows(() if is_plain else content.head, rows)
    if len(rows) < len(content.rows):
        say("  ", (f"And {len(content.rows) - len(rows):,} more.", "dim"))
    if content.note:
        say("  ", (content.note, "dim"))


def print_case(case: CaseView, warnings: Sequence[str] = ()) -> None:
    """Print one case with all its details."""
    badges = (piece for each in case.badges for piece in ("  ", *_pieces(each)))
    say((f"Case {case.id}", "bold"), *badges)
    for warning in warnings:
        say((warning, "bold yellow"))
    for line in filter(None, [case.summary, case.about]):
        say(line)
    details = list(case.details())
    for pane in (each for each in details if isinstance(each, Pane)):
        heading(pane.title)
        block(pane.text)
    if case.findings and case.findings.rows:
        heading("Findings")
        print_table(case.findings)
    for other in (each for each in details if isinstance(each, Table)):
        print_table(other)


def _print_findings(cases: CaseList, in_full: bool, with_text: bool) -> None:
    ranking = cases.ranking
    most = most_each = None
    if in_full:
        chosen = KeyCases("Findings", ranking.lines_with_findings())
    elif cases.key_cases:
        chosen = cases.key_cases()
    else:
        worst = sorted(ranking.worst()[: _KEY_FINDINGS * 2])
        chosen = KeyCases("Worst findings", [each.line for each in worst])
        most, most_each = _KEY_FINDINGS, _KEY_FINDINGS_A_CASE
    rows = list(islice(finding_rows(cases.read(chosen.lines, with_text), most_each), most))
    print_table(Table((), rows, chosen.title, chosen.note))


def finding_rows(cases: Iterable[CaseView], most_each: int | None = None) -> Iterator[list[Cell]]:
    """Yield a row for each finding: its case, and then its own cells."""
    for case in cases:
        if case.findings and case.findings.rows:
            name = f"{case.id} {case.record}".strip()
            yield from ([name, *row] for row in case.findings.rows[:most_each])
        else:
            yield [case.id, case.badges[0], case.summary]


def _is_too_wide(grid: Table) -> bool:
    columns = islice(zip(grid.head, *grid.rows, strict=False), 1, None)
    widths = (
        max([len(name), *(len(cell.word) for cell in cells if isinstance(cell, Badge))]) + 2
        for name, *cells in columns
    )
    return sum(widths) > _WIDEST_GRID


def _print_compact_grid(head: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Print a grid of badges with one symbol for each, its columns' names in steps, and a key."""
    names = [str(_pieces(row[0])[0]) for row in rows]
    width = max(map(len, names)) + 1
    for at, column in enumerate(head[1:]):
        say("  ", " " * width, ("| " * at, "dim"), column)
    used: dict[Badge, str] = {}
    for name, (_, *cells) in zip(names, rows, strict=True):
        used |= {cell: _GRID_SYMBOLS[cell.tone] for cell in cells if isinstance(cell, Badge)}
        symbols = (
            (f"{used[cell]} ", _STYLES[cell.tone]) if isinstance(cell, Badge) else "  "
            for cell in cells
        )
        say("  ", name.ljust(width), *symbols)
    say("  ", ("   ".join(f"{used[each]} {each.word}" for each in sorted(used)), "dim"))


def _print_rows(head: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    columns: list[list[list[Styled]]] = []
    align = ""
    for name, cells in zip_longest(head, zip_longest(*rows), fillvalue=""):
        has_rate = any(isinstance(cell, Rate) for cell in cells)
        own = "rll" if has_rate else "r" if any(isinstance(cell, int) for cell in cells) else "l"
        pieces: list[list[Styled]] = [[(name, "dim")]] if head else []
        pieces += map(_pieces, cells)
        columns.append([[*each, "", ""][: len(own)] for each in pieces])
        align += own
    meanings = [row[0].meaning if isinstance(row[0], RowLabel | RowName) else "" for row in rows]
    columns.append([[(each, "dim")] for each in [""] * bool(head) + meanings])
    table(([piece for cell in row for piece in cell] for row in zip(*columns, strict=True)), align)


def _pieces(cell: Cell) -> list[Styled]:
    if isinstance(cell, Rate):
        return rate_cells(cell)
    if isinstance(cell, Badge):
        return [(cell.word, _STYLES[cell.tone])]
    if isinstance(cell, RowLabel | RowName | Code):
        return [cell.text]
    return [f"{cell:,}" if isinstance(cell, int) else cell or ""]
