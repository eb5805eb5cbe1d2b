"""Rendering documents as Markdown for a pull request.

Users' text never becomes markup, a link or a mention.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from leakbench.model import Rate, Stamp
from leakbench.report.document import (
    Badge,
    Bullets,
    Cell,
    Check,
    Code,
    Document,
    Overview,
    RowLabel,
    RowName,
    Section,
    Table,
)
from leakbench.report.text import figure, target_name, visible

_MOST_BYTES = 60_000  # GitHub refuses a comment of more than 65,536 characters
_ROWS = (40, 20, 10, 5, 1)  # of each table: the most that fit
_LONGEST_CELL = 200
_MOST_DETAILS = 3
_MARKUP = re.compile(r"[\\`*_~\[\]&|$#@]|<(?![ \d])|>(?!\d)|:(?!\s)|(?<=www)\.", re.IGNORECASE)


def as_markdown(documents: Mapping[str, Document], overview: Overview | None = None) -> str:
    """Render named results, after any overview of them, with as many rows as fit a comment."""
    failures = {name: _failures(each.checks()) for name, each in documents.items()}
    for most in _ROWS:
        blocks = list(_overview(overview, most)) if overview else []
        for name, document in documents.items():
            blocks += _document(name, document, failures[name], most)
        text = "\n\n".join(blocks) + "\n"
        if len(text.encode()) <= _MOST_BYTES:
            break
    return text


def escaped(text: str) -> str:
    """Write markup characters as entities.

    GitHub finds an address or a mention even in entities, so an empty element splits those.
    """
    return _MARKUP.sub(
        lambda mark: f"&#{ord(mark[0])};" + "<wbr>" * (mark[0] in "@#"), visible(text)
    )


def _overview(overview: Overview, most: int) -> Iterator[str]:
    yield "## leakbench: runs side by side"
    yield from map(_prose, filter(None, [overview.scope, overview.summary]))
    for section in overview.sections:
        yield from _section(section, most, is_open=section.is_key)


def _document(name: str, document: Document, failures: Section, most: int) -> Iterator[str]:
    card, gate = document.scorecard, document.gate
    yield f"## leakbench {card.kind}: {_code(name)}"
    if document.scope:
        yield _prose(document.scope)
    yield from (f"**{_prose(warning)}**" for warning in document.warnings)
    if gate and gate.status:
        outcome = f"**Gate {figure(gate.headline.value)}.**"
        yield " ".join([outcome, *map(_prose, gate.headline.lines)])
    yield "\n".join(
        " ".join(
            [f"- **{escaped(f'{each.label}: {figure(each.value)}')}.**", *map(_prose, each.lines)]
        )
        for each in document.headlines
    )
    yield _prose(document.summary)
    for section in gate.sections if gate else ():
        yield from _section(section, most, is_open=gate is not None and gate.status != "passed")
    for section in (*document.sections, failures, *(e for e in document.closing if e.is_key)):
        yield from _section(section, most, is_open=section.is_lead)
    if card.notes:
        yield _bullets(card.notes)
    yield _stamp(card.stamp)


def _stamp(stamp: Stamp) -> str:
    facts = {
        "Target": target_name(stamp.target),
        "policy": stamp.policy.name,
        "suite": stamp.suite_sha256[:12],
        "commit": stamp.caller_commit
        and stamp.caller_commit[:12] + "-dirty" * bool(stamp.caller_dirty),
        "leakbench": stamp.leakbench_version,
        "time": stamp.time,
    }
    return f"<sub>{', '.join(f'{key} {_code(fact)}' for key, fact in facts.items() if fact)}</sub>"


def _failures(checks: Iterable[Check]) -> Section:
    failed = [each for each in checks if each.state != "passed"]
    failed.sort(key=lambda each: (each.state == "skipped", -len(each.details)))
    rows = [[Code(each.name), Code(_details(each.details))] for each in failed]
    return Section(f"What did not pass ({len(rows):,})", [Table(["Check", "Why"], rows)])


def _details(details: Sequence[str]) -> str:
    more = [f"and {len(details) - _MOST_DETAILS:,} more"] * (len(details) > _MOST_DETAILS)
    return "; ".join([*details[:_MOST_DETAILS], *more])


def _section(section: Section, most: int, is_open: bool = False) -> list[str]:
    blocks: list[str] = []
    for each in section.blocks:
        if isinstance(each, Table) and each.rows:
            blocks += _table(each, most)
        elif isinstance(each, Bullets) and each.items:
            blocks += filter(None, [_bullets(each.items, each.is_numbered), _prose(each.note)])
    if not (blocks or (section.is_key and section.lead)):
        return []
    opening = f"<details{' open' * is_open}><summary>{escaped(section.title)}</summary>"
    return [opening, *filter(None, [_prose(section.lead)]), *blocks, "</details>"]


def _bullets(items: Iterable[str], is_numbered: bool = False) -> str:
    return "\n".join(
        f"{f'{number}.' if is_numbered else '-'} {_prose(item)}"
        for number, item in enumerate(items, 1)
    )


def _table(table: Table, most: int) -> Iterator[str]:
    rows = table.rows
    head = table.head or [""] * len(rows[0])
    rule = ["---:" if isinstance(cell, int) else "---" for cell in rows[0]]
    lines = [[*map(_cell, head)], rule, *([*map(_cell, row)] for row in rows[:most])]
    if table.title:
        yield f"**{escaped(table.title)}**"
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if len(rows) > most:
        yield f"And {len(rows) - most:,} more."
    if table.note:
        yield _prose(table.note)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Rate) and cell.denominator == 1:
        return f"{cell.numerator} of 1"
    if isinstance(cell, Rate):
        counts = f", {cell.numerator:,} of {cell.denominator:,}" * bool(cell.denominator)
        return escaped(figure(cell) + counts)
    if isinstance(cell, RowLabel | RowName):
        text = _code(cell.text) if isinstance(cell, RowName) else escaped(cell.text)
        return text + f" <sub>{escaped(_shortened(cell.meaning))}</sub>" * bool(cell.meaning)
    if isinstance(cell, Code):
        return _code(cell.text)
    if isinstance(cell, Badge):
        return escaped(cell.word)
    return f"{cell:,}" if isinstance(cell, int) else escaped(_shortened(cell or ""))


def _prose(text: str) -> str:
    """Escape a sentence, in which only what stands between backticks is markup."""
    pieces = re.split(r"`([^`]+)`", text)
    return "".join(_code(piece) if at % 2 else escaped(piece) for at, piece in enumerate(pieces))


def _code(text: str) -> str:
    """Write text as code, in which GitHub makes no link, mention or emoji."""
    text = _shortened(visible(text).strip() or "''")
    could_end_backticks = re.search(r"[\\`|<\[]", text)
    return f"<code>{escaped(text)}</code>" if could_end_backticks else f"`{text}`"


def _shortened(text: str) -> str:
    half = _LONGEST_CELL // 2
    return text if len(text) <= _LONGEST_CELL else f"{text[:half]}…{text[-half:]}"
