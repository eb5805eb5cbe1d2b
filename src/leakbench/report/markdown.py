"""Markdown for a pull request. Users' text never becomes markup, a link or a mention."""

import re
from collections.abc import Iterator, Mapping, Sequence

from leakbench.model import Rate
from leakbench.report import facts
from leakbench.report.console import percent, visible
from leakbench.report.summaries.summary import Cell, Gate, Name, Summary, Table
from leakbench.studies.run.compare import Comparison
from leakbench.studies.run.comparison_view import difference_text, finding, p_text

LONGEST = 60_000  # bytes; GitHub refuses a comment of more than 65,536 characters
_ROWS = (40, 20, 10, 5, 1)  # of each table: the most that fit
_LONGEST_CELL = 200
_MARKUP = re.compile(r"[\\`*_~\[\]&|$#@]|<(?![ \d])|>(?!\d)|:(?!\s)|(?<=www)\.", re.IGNORECASE)
_CHANGES = {
    "floor": "Floors that are not met",
    "ceiling": "Ceilings that are not met",
    "loss": "Losses",
    "errored": "Not checked",
    "flaky": "Flaky: these do not repeat",
    "unguarded": "Cases that errored in the baseline too, where any leak would pass",
    "caught": "Expected misses that are now caught",
    "improved": "Improvements",
    "added": "Added cases",
}


def as_markdown(summaries: Mapping[str, Summary], comparison: Comparison | None) -> str:
    for most in _ROWS:
        blocks = list(_comparison(comparison, most)) if comparison else []
        for name, summary in summaries.items():
            blocks += _section(name, summary, most)
        text = "\n\n".join(blocks) + "\n"
        if len(text.encode()) <= LONGEST:
            break
    return text


def _section(name: str, summary: Summary, most: int) -> Iterator[str]:
    card, gate = summary.folder.scorecard, summary.gate
    stamp = card.stamp
    yield f"## leakbench {summary.folder.kind}: {_code(name)}"
    if stamp.self_reported:
        yield f"**{facts.SELF_REPORTED}**"
    result = [f"**Gate {gate.status}.**"] if gate else []
    result += [facts.NOTHING_COMPARED] if gate and gate.compared_nothing else []
    result += map(_prose, gate.notes if gate else ())
    errored = getattr(card.counts, "errored_cases", 0)
    errors = [facts.errored(errored)] if errored else []
    yield " ".join([*result, *map(_prose, summary.headline), *errors])
    rates: list[list[Cell]] = [
        [label, rate, f"{rate.numerator:,} of {rate.denominator:,}"]
        for label, rate in summary.rates.items()
        if rate.denominator
    ]
    if rates:
        yield _table(["Measure", "Value (95% interval)", "Count"], rates, len(rates))
    for table in _gate_tables(gate) if gate else ():
        is_cause = table.title in [
            _CHANGES[kind] for kind in ("floor", "ceiling", "loss", "errored")
        ]
        yield from _folded(table, most, is_open=is_cause)
    for table in (*summary.tables, _failures(summary)):
        yield from _folded(table, most)
    if card.notes:
        yield "\n".join(f"- {_prose(note)}" for note in card.notes)
    stamped = {
        "Target": facts.target_name(stamp.target),
        "policy": stamp.policy.name,
        "suite": stamp.suite_sha256[:12],
        "commit": stamp.caller_commit
        and stamp.caller_commit[:12] + "-dirty" * bool(stamp.caller_dirty),
        "leakbench": stamp.leakbench_version,
        "time": stamp.time,
    }
    yield f"<sub>{', '.join(f'{key} {_code(fact)}' for key, fact in stamped.items() if fact)}</sub>"


def _gate_tables(gate: Gate) -> Iterator[Table]:
    for kind, title in _CHANGES.items():
        rows = [[Name(each.case), Name(each.detail)] for each in gate.changes if each.kind == kind]
        yield Table(
            title, [kind.title() if kind in ("floor", "ceiling") else "Case", "Change"], rows
        )
    accepted: list[list[Cell]] = [
        [Name(each.case), each.date, Name(each.reason), _details(each.losses)]
        for each in gate.accepted
    ]
    yield Table("Accepted losses", ["Case", "Date", "Reason", "Loss"], accepted)


def _failures(summary: Summary) -> Table:
    failed = [each for each in summary.checks if each.state != "passed"]
    failed.sort(key=lambda each: (each.state == "skipped", -len(each.details)))
    rows = [[Name(each.name), _details(each.details)] for each in failed]
    return Table("What did not pass", ["Check", "Why"], rows)


def _details(details: Sequence[str], most: int = 3) -> Name:
    more = [f"and {len(details) - most:,} more"] * (len(details) > most)
    return Name("; ".join([*details[:most], *more]))


def _comparison(comparison: Comparison, most: int) -> Iterator[str]:
    yield "## leakbench: runs side by side"
    rows: list[list[Cell]] = [
        [
            Name(run.run + " (self-reported)" * run.self_reported),
            _rate(run.metrics["recall"]) + ", at most" * ("recall" in run.bounds),
            run.metrics["over_redaction"],
            _rate(run.metrics["text_lost"]) + ", at most" * ("text_lost" in run.bounds),
            f"{run.errored_cases:,} of {run.cases:,}",
        ]
        for run in comparison.runs
    ]
    yield _table(["Run", "Recall", "Over-redaction", "Text lost", "Errored cases"], rows, len(rows))
    pairs: list[list[Cell]] = [
        [
            *(Name(pair.a), Name(pair.b)),
            *(difference_text(pair), p_text(pair), finding(pair, "B")),
            *(_by_type(pair.fixed), _by_type(pair.broken)),
        ]
        for pair in comparison.pairs
        if pair.recall_difference.value is not None
    ]
    if pairs:
        yield _table(["A", "B", "Recall, B minus A", "Test", "", "Fixed", "Broken"], pairs, most)
    if len(comparison.pairs) > 1:
        yield f"Each p-value is corrected for {len(comparison.pairs):,} pairs."
    if not comparison.is_one_suite:
        yield "Runs on different cases are set side by side, with no test."
        shared: list[list[Cell]] = [
            [Name(name), *rates] for name, rates in comparison.shared["type"].items()
        ]
        head = ["Type", *(Name(run.run) for run in comparison.runs)]
        yield from _folded(Table("Recall by shared type", head, shared), most)


def _by_type(counts: Mapping[str, int]) -> Cell:
    return _details([f"{name} {n:,}" for name, n in counts.items()], 8) if counts else "none"


def _folded(table: Table, most: int, is_open: bool = False) -> Iterator[str]:
    if table.rows:
        yield f"<details{' open' * is_open}><summary>{table.title} ({len(table.rows):,})</summary>"
        yield _table(table.head, table.rows, most)
        yield "</details>"


def _table(head: Sequence[str], rows: Sequence[Sequence[Cell]], most: int) -> str:
    rule = ["---:" if isinstance(cell, int) else "---" for cell in rows[0]]
    lines = [[*map(_cell, head)], rule, *([*map(_cell, row)] for row in rows[:most])]
    more = f"\n\nAnd {len(rows) - most:,} more." if len(rows) > most else ""
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + more


def _cell(cell: Cell) -> str:
    if isinstance(cell, Rate):
        return escaped(_rate(cell))
    if isinstance(cell, Name):
        return _code(cell)
    return f"{cell:,}" if isinstance(cell, int) else escaped(cell)


def _rate(rate: Rate) -> str:
    if rate.value is None:
        return "n/a"
    return f"{percent(rate.value)} ({percent(rate.low)} to {percent(rate.high)})"


def _prose(text: str) -> str:
    """Only what stands between backticks is taken as markup."""
    pieces = re.split(r"`([^`]+)`", text)
    return "".join(_code(piece) if at % 2 else escaped(piece) for at, piece in enumerate(pieces))


def _code(text: str) -> str:
    """GitHub makes no link, mention or emoji in code. Backticks are for what cannot end them."""
    text = visible(text).strip() or "''"
    if len(text) > _LONGEST_CELL:
        text = f"{text[: _LONGEST_CELL // 2]}…{text[-_LONGEST_CELL // 2 :]}"
    is_plain = not re.search(r"[\\`|<\[]", text)
    return f"`{text}`" if is_plain else f"<code>{escaped(text)}</code>"


def escaped(text: str) -> str:
    """An address or a mention is found even in entities, so it is split by an empty element."""
    return _MARKUP.sub(
        lambda mark: f"&#{ord(mark[0])};" + "<wbr>" * (mark[0] in "@#"), visible(text)
    )
