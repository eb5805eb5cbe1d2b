"""The view of a case that the judge has given verdicts on."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from leakbench.judging import REASONS
from leakbench.judging.spans import output_text
from leakbench.model import (
    SOURCE_ID,
    Case,
    CaseVerdict,
    IdentifierVerdict,
    Output,
    PseudonymCheck,
    Range,
)
from leakbench.report.document import CaseView, Cell, Code, Mark, Pane, Table
from leakbench.report.marks import output_marks
from leakbench.report.ranking import Severity
from leakbench.report.text import clipped, listing, plural
from leakbench.report.wording import badge
from leakbench.spelling.json_text import path_at
from leakbench.taxonomy import canonical_type

GROUPS = ("leaked", "partial", "errored", "broken JSON", "pseudonyms", "over-redacted", "clean")
ERROR = ": error"  # ends the title of a pane that has no output
_MOST_FINDINGS = 25
_MOST_MENTIONS = 4
BROKEN_JSON = "the output is no longer JSON with the same keys"
_BROKEN = {
    "consistency": "one value got different replacements",
    "distinctness": "different entities got the same replacement",
    "intervals_kept": "the dates are no longer as many days apart",
}


def severity(verdict: CaseVerdict) -> Severity:
    """Return the case's place among `GROUPS`, for a `Ranking`."""
    if verdict.errored:
        return "errored", len(verdict.identifiers), ()
    if left := [each for each in verdict.identifiers if each.verdict != "removed"]:
        leaked = [each.verdict for each in left].count("leaked")
        return "leaked" if leaked else "partial", leaked + len(left), [each.type for each in left]
    if has_broken_json(verdict):
        return "broken JSON", 0, ()
    if verdict.pseudonyms and (failed := failed_pseudonyms(verdict)):
        return "pseudonyms", len(failed), ()
    damaged = sum(not each.kept for each in verdict.keep) if verdict.keep else 0
    if damaged or (verdict.lost and not verdict.partly_labelled):
        lost = sum(end - start for start, end in verdict.lost)
        return "over-redacted", damaged + lost / (lost + 1), ()
    return "clean", 0, ()


def has_broken_json(verdict: CaseVerdict) -> bool:
    """Return whether the target answered a case that is JSON with something of another shape."""
    return bool(verdict.structure and not verdict.structure.kept and not verdict.errored)


def failed_pseudonyms(verdict: CaseVerdict) -> list[PseudonymCheck]:
    """Return the checks of pseudonyms that did not pass, if the output was seen to hold any."""
    checks = verdict.pseudonyms or []
    is_seen = any(each.outcome != "unknown" for each in checks)
    return [each for each in checks if is_seen and each.outcome != "kept"]


def needless(verdict: CaseVerdict) -> list[Range]:
    """Return the ranges that were masked for no reason.

    Where a case is partly labelled, only a harmless phrase shows that.
    """
    if verdict.errored:
        return []
    if verdict.partly_labelled:
        return [(each.start, each.end) for each in verdict.keep if not each.kept]
    return verdict.lost


def case_view(
    verdict: CaseVerdict, case: Case | None, panes: Callable[[], Iterable[Pane]] = list
) -> CaseView:
    """Build a case's view. Without the `case`, it has offsets in place of text."""
    left = [each for each in verdict.identifiers if each.verdict != "removed"]
    left.sort(key=lambda each: each.verdict != "leaked")
    damaged = [(e.start, e.end) for e in verdict.keep if not (e.kept or verdict.errored)]
    lost = [] if verdict.partly_labelled else needless(verdict)
    words: list[str] = [*(each.verdict for each in left), *["errored"] * verdict.errored]
    failed = failed_pseudonyms(verdict)
    words += ["broken JSON"] * has_broken_json(verdict)
    words += ["pseudonyms"] * bool(failed) + ["over-redacted"] * bool(damaged or lost)
    types = [canonical_type(each.type) for each in left]
    characters = sum(end - start for start, end in lost)
    summary = {
        f"{len(left):,} of {len(verdict.identifiers):,} not removed: {listing(types, 4)}": left,
        BROKEN_JSON: has_broken_json(verdict),
        f"fails {listing(each.rate for each in failed)}": failed,
        f"{plural(len(damaged), 'harmless phrase')} damaged": damaged,
        f"{plural(characters, 'character')} lost": lost and not damaged,
    }
    rows = [_identifier_row(each, case) for each in left]
    if has_broken_json(verdict):
        rows.append([badge("broken"), "structure", None, None, None, BROKEN_JSON])
    rows += [_pseudonym_row(each, case) for each in failed]
    rows += [_range_row("damaged", "harmless phrase", each, case) for each in damaged]
    return CaseView(
        verdict.id,
        [badge(word) for word in dict.fromkeys(words or ["clean"])],
        "; ".join(filter(summary.get, summary)),
        {"Type not removed": types},
        _verdict_table(rows),
        lambda: [*panes(), *_other_verdicts(verdict, case, set(damaged))],
    )


def source_record(case: Case | None) -> str:
    """Name the record that a case was made from, if its private text may be shown."""
    own_id = case.meta.get(SOURCE_ID) if case else None
    return f"(record {clipped(str(own_id))})" if own_id else ""


def findings_table(head: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Table:
    """Tabulate a case's findings, without the columns that are empty in every row."""
    used = [at for at in range(len(head)) if any(row[at] for row in rows)]
    kept = [[row[at] for at in used] for row in rows]
    return Table([head[at] for at in used], kept, limit=_MOST_FINDINGS)


def quote(case: Case | None, whole: Range, remains: Sequence[Range] | None = None) -> Code | None:
    """Quote a value and what remains of it, if the case's text may be shown."""
    if case is None:
        return None
    value = clipped(case.text[slice(*whole)])
    left = clipped(" … ".join(case.text[start:end] for start, end in remains or ()))
    return Code(f'"{left}" remains of "{value}"' if left else value)


def output_pane(title: str, case: Case, marks: Sequence[Mark], output: Output | None) -> Pane:
    """Show an output, or its error, with the input's `marks` placed in it."""
    if output is None or output.error is not None:
        missing = "The outputs have no row for this case."
        return Pane(title + ERROR, missing if output is None else output.error or "")
    text = output_text(case.text, output)
    made = ", made from its spans" if output.text is None else ""
    return Pane(title + made, text, output_marks(case.text, marks, text))


def _other_verdicts(
    verdict: CaseVerdict, case: Case | None, damaged: set[Range]
) -> Iterator[Table]:
    if verdict.errored:
        return
    lost = _verdict_table(
        [_range_row("lost", "other text", e, case) for e in verdict.lost if e not in damaged]
    )
    lost.title, lost.on_page = "Text lost outside identifiers", not verdict.partly_labelled
    yield lost
    rows = [_identifier_row(e, case) for e in verdict.identifiers if e.verdict == "removed"]
    rows += [
        _range_row("kept", "harmless phrase", (e.start, e.end), case)
        for e in verdict.keep
        if e.kept
    ]
    right = _verdict_table(rows)
    right.title, right.on_page = "Handled rightly", False
    yield right


def _verdict_table(rows: Sequence[Sequence[Cell]]) -> Table:
    return findings_table(["Verdict", "Type", "Path", "Offsets", "Text", "Why"], rows)


def _identifier_row(each: IdentifierVerdict, case: Case | None) -> list[Cell]:
    remarks = ["known miss"] * (each.expected_miss and each.verdict != "removed")
    if each.runs and len(each.runs) > 1:
        remarks.append(f"in {each.runs.get(each.verdict)} of {sum(each.runs.values())} repeats")
    name = clipped(each.type) + f" ({', '.join(remarks)})" * bool(remarks)
    offsets = f"{each.start}-{each.end}"
    if each.remains and case is None:
        left = listing((f"{start}-{end}" for start, end in each.remains), 4)
        offsets = f"{left} remains of {offsets}"
    text = quote(case, (each.start, each.end), each.remains)
    # Where the text may be shown, so may the keys that the verdict withholds.
    path = ".".join(map(str, path_at(case.text, each.start))) if case and each.path else each.path
    why = each.reason and REASONS[each.reason]
    return [
        badge(each.verdict),
        name,
        Code(clipped(path, 80)) if path else None,
        offsets,
        text,
        why,
    ]


def _pseudonym_row(check: PseudonymCheck, case: Case | None) -> list[Cell]:
    name: str = check.rate
    if check.runs and len(check.runs) > 1:
        name += f" (in {check.runs.get(check.outcome)} of {sum(check.runs.values())} repeats)"
    spans = check.mentions or []
    offsets = listing((f"{start}-{end}" for start, end in spans), _MOST_MENTIONS)
    values = dict.fromkeys(clipped(case.text[slice(*e)]) for e in spans[:_MOST_MENTIONS] if case)
    why = _BROKEN[check.rate] if check.outcome == "broken" else "a replacement could not be found"
    return [
        badge(check.outcome),
        name,
        None,
        offsets,
        Code(" | ".join(values)) if case else None,
        why,
    ]


def _range_row(word: str, name: str, span: Range, case: Case | None) -> list[Cell]:
    return [badge(word), name, None, f"{span[0]}-{span[1]}", quote(case, span), None]
