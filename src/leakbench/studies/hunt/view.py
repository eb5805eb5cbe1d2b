"""A hunt as a document."""

import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
import regex
from msgspec.structs import replace

from leakbench.model import Case, IdentifierVerdict
from leakbench.report import judged_case, sections
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Check,
    CheckState,
    Code,
    Document,
    Headline,
    KeyCases,
    Mark,
    Pane,
    Picture,
    RowName,
    Section,
    Table,
)
from leakbench.report.marks import input_marks
from leakbench.report.ranking import Ranking
from leakbench.report.text import listing, plural, target_name, visible
from leakbench.report.wording import study_wording
from leakbench.runs.store import PRIVATE, damaged
from leakbench.runs.stored_cases import CaseReader, Lines, check_labels
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.records import (
    FINDINGS,
    OVER_REDACTION,
    Fairness,
    HuntScorecard,
    Outcome,
    StoredHunt,
)

_WORDS = study_wording(__package__)
_MOST_COLUMNS = 30
_MOST_EXAMPLES = 40
_LONGEST_EXAMPLE, _AROUND = 200, 30  # characters
_FINDS = ("found", "combined")
_LOOK_UNCHANGED = {"dashes", "look_alikes", "unicode_forms"}
# Python counts some invisible characters as printable, and a loose accent hides in its letter.
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0300-\u036f]")
_CHECKS: dict[Outcome, tuple[CheckState, list[str]]] = {
    "found": ("failed", ["leaks"]),
    "combined": ("failed", ["leaks with another family"]),
    "unproven": ("skipped", ["leaked, but has no proof of its own"]),
    "errored": ("errored", ["a call failed"]),
    "held": ("passed", []),
}


class _Origin(msgspec.Struct, rename={"others": "with"}):
    """The `meta` of a finding: its families and its unmutated twin."""

    family: str
    others: list[str]
    twin: Case


class _Finding(Case, forbid_unknown_fields=False):
    meta: _Origin  # type: ignore[assignment]


def view(hunt: StoredHunt, lists_all: bool) -> Document:
    card, stamp, counts = hunt.scorecard, hunt.scorecard.stamp, hunt.scorecard.counts
    untested = {
        "Types that leak even in plain cases": card.not_covered,
        "Types for which there were no calls or no answers": card.untested,
    }
    plain = f"Even plain ones leak: {listing(card.not_covered, 6)}."
    unknown = f"Not tested at all: {plural(len(card.untested), 'type')}."
    harmless = f"Of {plural(counts.harmless_kinds, 'kind')} of harmless text."
    errors = f"{plural(counts.errored_calls, 'call')} errored or timed out. None is a finding."
    covered = [f"In {plural(len(card.grid), 'covered type')}."]
    covered += [f"Of these, {counts.combined:,} need several families."] * bool(counts.combined)
    not_tested, method = _WORDS.method_sections(
        f"{why}: {listing(types, len(types))}." for why, types in untested.items() if types
    )
    return Document(
        scorecard=card,
        title="hunt",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            f"{counts.calls:,} of {plural(counts.budget, 'call')}",
            f"seed {stamp.seed}",
            f"policy {stamp.policy.name}",
        ),
        warnings=[errors] * bool(counts.errored_calls),
        headlines=[
            Headline("Findings", f"{counts.findings:,}", covered),
            Headline(
                "Types not covered",
                f"{len(card.not_covered):,}",
                [plain] * bool(card.not_covered) + [unknown] * bool(card.untested),
            ),
            Headline(
                "Cost: over-redactions",
                f"{counts.over_redactions:,}" if counts.harmless_kinds else "n/a",
                [harmless],
            ),
        ],
        summary=_weakest(card),
        sections=list(_sections(hunt)),
        cases=CaseList(
            Ranking(judged_case.GROUPS, map(judged_case.severity, hunt.verdicts())),
            partial(_read, hunt),
            "finding",
            key_cases=partial(_examples, hunt, lists_all) if hunt.has_private() else None,
            has_private_text=not stamp.synthetic,
        ),
        checks=partial(_checks, card),
        rows=partial(_rows, card),
        closing=[
            replace(not_tested, is_key=True),
            method,
            sections.stamp_section(stamp, {"Usage": sections.spent(card.usage)}),
        ],
        next_steps=list(_next_steps(hunt)),
    )


def _leaking(card: HuntScorecard) -> dict[str, int]:
    """Count the types that leak under each family that was tried, the most first."""
    rows = card.grid.values()
    counts = {
        family.name: sum(row.get(family.name) in _FINDS for row in rows)
        for family in FAMILIES
        if any(family.name in row for row in rows)
    }
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def _weakest(card: HuntScorecard) -> str:
    for family, count in _leaking(card).items():
        if count:
            types = plural(len(card.grid), "covered type")
            return (
                f"The weakest point is the family {family}, which makes {count:,} of {types} leak."
            )
    if card.not_covered:
        return f"The weakest point is plain text: {plural(len(card.not_covered), 'type')} leaked."
    return "There is no finding. That does not show that nothing leaks."


def _sections(hunt: StoredHunt) -> Iterator[Section]:
    card = hunt.scorecard
    if families := _leaking(card):
        yield _grid(card, list(families))
    harmless = Lines(hunt, OVER_REDACTION, Case)
    if len(harmless) != card.counts.over_redactions:
        raise damaged(hunt.path, f"{OVER_REDACTION} lacks some cases")
    rows: list[list[Cell]] = [
        [RowName(case.id), Code(", ".join(str(each.value) for each in case.keep)), Code(case.text)]
        for case in (harmless[line] for line in range(len(harmless)))
    ]
    if rows:
        lead = f"Harmless, invented text that the target redacted. It is in {OVER_REDACTION}."
        yield Section("Over-redaction", [Table(["Case", "Taken", "From"], rows)], lead, is_key=True)
    if card.fairness:
        yield _fairness(card.fairness)
    rows = [[RowName(name), count] for name, count in card.errors_by_family.items()]
    if rows:
        lead = "Inputs and messages are in private/errors.jsonl."
        table = Table(["Family", "Calls"], rows, style="narrow", key_rows=8)
        yield Section("Errors", [table], lead, is_key=True)


def _grid(card: HuntScorecard, families: list[str]) -> Section:
    types = sorted(card.grid, key=lambda name: -sum(o in _FINDS for o in card.grid[name].values()))
    shown = types[:_MOST_COLUMNS]
    rows: list[list[Cell]] = [
        [
            RowName(family),
            *(_WORDS.badge(o) if (o := card.grid[name].get(family)) else None for name in shown),
        ]
        for family in families
    ]
    note = f"Showing the worst {len(shown)} of {len(types):,} types." * (types != shown)
    used = {outcome for row in card.grid.values() for outcome in row.values()}
    key: list[list[Cell]] = [
        [_WORDS.badge(k), v] for k, v in _WORDS["outcomes"].items() if k in used
    ]
    tables = [
        Table([], key, style="meanings"),
        Table(["Family", *shown], rows, note=note, style="grid", key_rows=len(rows)),
    ]
    lead = "Each change against each type. A blank does not apply, or was not reached."
    return Section("Types and families", tables, lead, is_key=True)


def _fairness(fairness: Fairness) -> Section:
    groups = sorted(fairness.groups, key=lambda each: each.recall.value or 0)
    rows: list[list[Cell]] = [[RowName(each.origin), each.script, each.recall] for each in groups]
    gap = fairness.largest_gap
    value, low, high = (round(100 * share) for share in (gap.value, gap.low, gap.high))
    largest = f"{value} points ({low} to {high}), {gap.best} over {gap.worst}"
    lead = f"Names in the same sentences. Largest gap: {largest if gap.value else 'none here'}."
    return Section("Fairness", [Table(["Origin", "Script", "Recall"], rows)], lead, is_key=True)


def _findings_file(hunt: StoredHunt) -> str:
    return FINDINGS if hunt.scorecard.stamp.synthetic else f"{PRIVATE}/{FINDINGS}"


def _next_steps(hunt: StoredHunt) -> Iterator[str]:
    if hunt.scorecard.counts.findings:
        suite = shlex.quote(str(hunt.path / _findings_file(hunt)))
        yield f"To replay the findings, under the same policy: leakbench run {suite} --target SPEC"


def _examples(hunt: StoredHunt, lists_all: bool) -> KeyCases:
    """Choose every finding if they are few, and otherwise the smallest of each family."""
    stored = Lines(hunt, _findings_file(hunt), _Finding).one_for_each_case()
    by_family: dict[str, list[tuple[int, int, int]]] = {family.name: [] for family in FAMILIES}
    for line in range(len(stored)):
        case = stored[line]
        size = len(case.meta.others), len(case.text)
        by_family.setdefault(case.meta.family, []).append((*size, line))
    if lists_all or len(stored) <= _MOST_EXAMPLES:
        lines = [line for own in by_family.values() for *_, line in sorted(own)]
        return KeyCases("Smallest examples", lines)
    lines = [min(own)[-1] for own in by_family.values() if own]
    note = f"Add --all, or use `leakbench show`, to see all {len(stored):,}."
    return KeyCases("The smallest example of each family", lines, note)


def _read(hunt: StoredHunt, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    """Yield the findings on these lines. Synthetic ones are shareable, so they always have text."""
    verdicts = (verdict for verdict, _ in CaseReader(hunt, lines, with_text=False))
    if not (with_text or hunt.scorecard.stamp.synthetic):
        yield from (judged_case.case_view(verdict, None) for verdict in verdicts)
        return
    findings = Lines(hunt, _findings_file(hunt), _Finding).one_for_each_case()
    for line, verdict in zip(lines, verdicts, strict=True):
        case = findings[line]
        check_labels(hunt, verdict.identifiers, case)
        families, twin = [case.meta.family, *case.meta.others], case.meta.twin
        handled = [Mark(e.start, e.end, "removed", e.type) for e in twin.identifiers[:1]]
        view = judged_case.case_view(verdict, case)
        details: list[Pane | Picture | Table] = [
            Pane("Plain, which the target handled", twin.text, handled),
            Pane(f"With {' and '.join(families)}", case.text, input_marks(verdict.identifiers)),
            *([replace(view.findings, title="Findings")] if view.findings else []),
            *view.details(),
        ]
        view.facets["Family"] = families
        summary = _example(case, verdict.identifiers[0])
        yield replace(view, summary=summary, findings=None, details=details.copy)


def _example(case: _Finding, leak: IdentifierVerdict) -> str:
    """Return a finding's text on one line, with remarks on what is hard to see in it."""
    text, others = case.text, case.meta.others
    remarks = [f"with {' and '.join(others)}"] * bool(others)
    if len(text) > _LONGEST_EXAMPLE:
        start, end = max(leak.start - _AROUND, 0), leak.end + _AROUND
        text = "..." * (start > 0) + text[start:end] + "..." * (end < len(text))
        remarks.append(f"at {leak.start:,} of {len(case.text):,} characters")
    value = case.text[leak.start : leak.end]
    odd = [each for each in value if not each.isascii() and each not in case.meta.twin.text]
    if odd and _LOOK_UNCHANGED.intersection([case.meta.family, *others]):
        remarks.append(f"U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '').lower()}")
    if leak.remains:
        remarks.append("leaves " + ", ".join(case.text[slice(*span)] for span in leak.remains))
    shown = f"{text}   ({'; '.join(remarks)})" if remarks else text
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), visible(shown))


def _checks(card: HuntScorecard) -> Iterator[Check]:
    for name, row in card.grid.items():
        yield from (Check(f"{name} {family}", *_CHECKS[each]) for family, each in row.items())
    yield from (Check(name, "failed", ["even plain ones leak"]) for name in card.not_covered)
    yield from (Check(name, "skipped", ["not tested"]) for name in card.untested)


def _rows(card: HuntScorecard) -> Iterator[tuple[str | None, ...]]:
    yield "type", "family", "outcome"
    yield from ((name, *cell) for name, row in card.grid.items() for cell in row.items())
    yield from ((name, None, "not_covered") for name in card.not_covered)
    yield from ((name, None, "untested") for name in card.untested)
