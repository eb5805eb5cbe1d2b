"""A judged case in the explorer, as runs and hunts have them."""

from collections.abc import Sequence

from leakbench.judging.spans import output_text
from leakbench.model import Case, CaseVerdict, IdentifierVerdict, Output, Range
from leakbench.report.console import plural
from leakbench.report.document import Cell, Code, Entry, Pane, Table
from leakbench.report.html.highlighting import Mark, clipped, pane
from leakbench.report.marks import output_marks
from leakbench.report.ranking import Harm
from leakbench.report.sections import badge, listing
from leakbench.taxonomy import canonical_type

GROUPS = ("leaked", "partial", "errored", "over-redacted", "clean")
_MOST_FINDINGS = 25


def harm(verdict: CaseVerdict) -> Harm:
    if verdict.errored:
        return "errored", len(verdict.identifiers), ()
    if left := [each for each in verdict.identifiers if each.verdict != "removed"]:
        leaked = [each.verdict for each in left].count("leaked")
        return "leaked" if leaked else "partial", leaked + len(left), [each.type for each in left]
    damaged = sum(not each.kept for each in verdict.keep) if verdict.keep else 0
    if damaged or (verdict.lost and not verdict.partly_labelled):
        lost = sum(end - start for start, end in verdict.lost)
        return "over-redacted", damaged + lost / (lost + 1), ()
    return "clean", 0, ()


def needless(verdict: CaseVerdict) -> list[Range]:
    """Where a case is partly labelled, only a keep label shows that a mask was needless."""
    if verdict.errored:
        return []
    if verdict.partly_labelled:
        return [(each.start, each.end) for each in verdict.keep if not each.kept]
    return verdict.lost


def entry(verdict: CaseVerdict, case: Case | None, panes: Sequence[Pane] = ()) -> Entry:
    left = [each for each in verdict.identifiers if each.verdict != "removed"]
    left.sort(key=lambda each: each.verdict != "leaked")
    damaged = [(e.start, e.end) for e in verdict.keep if not (e.kept or verdict.errored)]
    lost = [] if verdict.partly_labelled else needless(verdict)
    words: list[str] = [*(each.verdict for each in left), *["errored"] * verdict.errored]
    words += ["over-redacted"] * bool(damaged or lost)
    types = [canonical_type(each.type) for each in left]
    characters = sum(end - start for start, end in lost)
    summary = {
        f"{len(left):,} of {len(verdict.identifiers):,} not removed: {listing(types, 4)}": left,
        f"{plural(len(damaged), 'keep label')} damaged": damaged,
        f"{plural(characters, 'character')} lost": lost and not damaged,
    }

    rows = [_identifier_row(each, case) for each in left[:_MOST_FINDINGS]]
    rows += [_cost_row("damaged", "keep label", each, case) for each in damaged[:_MOST_FINDINGS]]
    others = sorted(set(lost).difference(damaged))
    rows += [_cost_row("lost", "other text", each, case) for each in others[:_MOST_FINDINGS]]
    return Entry(
        verdict.id,
        [badge(word) for word in dict.fromkeys(words or ["clean"])],
        "; ".join(filter(summary.get, summary)),
        {"Type not removed": types},
        findings(["Verdict", "Type", "Offsets"], rows, len(left) + len(damaged) + len(others)),
        list(panes),
    )


def findings(head: list[str], rows: list[list[Cell]], total: int) -> Table:
    """A row has one more cell than `head`, for its text, which is None if it may not be shown."""
    shown = [row if row[-1] else row[:-1] for row in rows[:_MOST_FINDINGS]]
    note = f"And {total - len(shown):,} more. `leakbench show` lists them all."
    return Table(
        [*head, "Text"][: len(shown[0]) if shown else 0], shown, note=note * (total > len(shown))
    )


def quote(case: Case | None, whole: Range, remains: Sequence[Range] | None = None) -> Code | None:
    if case is None:
        return None
    value = clipped(case.text[slice(*whole)])
    left = clipped(" … ".join(case.text[start:end] for start, end in remains or ()))
    return Code(f"{value} → {left}" if left else value)


def output_pane(title: str, case: Case, marks: Sequence[Mark], output: Output | None) -> Pane:
    if output is None or output.error is not None:
        missing = "The outputs have no row for this case."
        return pane(f"{title}: error", missing if output is None else output.error or "")
    text = output_text(case.text, output)
    made = ", made from its spans" if output.text is None else ""
    return pane(title + made, text, output_marks(case.text, marks, text))


def _identifier_row(each: IdentifierVerdict, case: Case | None) -> list[Cell]:
    remarks = ["expected miss"] * each.expected_miss
    if each.runs and len(each.runs) > 1:
        remarks.append(f"in {each.runs.get(each.verdict)} of {sum(each.runs.values())} repeats")
    name = clipped(each.type) + f" ({', '.join(remarks)})" * bool(remarks)
    text = quote(case, (each.start, each.end), each.remains)
    return [badge(each.verdict), name, f"{each.start}-{each.end}", text]


def _cost_row(word: str, name: str, span: Range, case: Case | None) -> list[Cell]:
    return [badge(word), name, f"{span[0]}-{span[1]}", quote(case, span)]
