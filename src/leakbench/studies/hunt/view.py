"""The document of a hunt."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from leakbench.model import Case
from leakbench.report import judged_case, sections
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Code,
    Document,
    Headline,
    Mark,
    Pane,
    RowName,
    Section,
    Table,
)
from leakbench.report.marks import input_marks
from leakbench.report.ranking import Ranking
from leakbench.report.text import listing, plural, target_name
from leakbench.report.wording import study_wording
from leakbench.runs.store import PRIVATE, damaged
from leakbench.runs.stored_cases import CaseReader, Lines, check_labels
from leakbench.studies.hunt.checks import checks, rows
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.records import (
    FINDINGS,
    OVER_REDACTION,
    Fairness,
    HuntScorecard,
    StoredHunt,
)

WORDS = study_wording(__package__)
_MOST_COLUMNS = 30
_FINDS = ("found", "combined")


class _Origin(msgspec.Struct, rename={"others": "with"}):
    """A finding's `meta`."""

    family: str
    others: list[str]
    twin: Case


class _Finding(Case, forbid_unknown_fields=False):
    meta: _Origin  # type: ignore[assignment]


def view(hunt: StoredHunt) -> Document:
    card, stamp, counts = hunt.scorecard, hunt.scorecard.stamp, hunt.scorecard.counts
    untested = {
        "Types that leak even in plain cases": card.not_covered,
        "Types for which there were no calls or no answers": card.untested,
    }
    plain = f"Even plain ones leak: {listing(card.not_covered, 6)}."
    unknown = f"Not tested at all: {plural(len(card.untested), 'type')}."
    harmless = f"Of {plural(counts.harmless_kinds, 'kind')} of harmless text."
    errors = f"{plural(counts.errored_calls, 'call')} errored or timed out. None is a finding."
    return Document(
        scorecard=card,
        title="hunt",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            f"{counts.calls:,} of {plural(counts.budget, 'call')}",
            f"policy {stamp.policy.name}",
        ),
        warnings=[errors] * bool(counts.errored_calls),
        headlines=[
            Headline(
                "Findings",
                f"{counts.findings:,}",
                [f"In {plural(len(card.grid), 'covered type')}."],
            ),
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
            partial(_entries, hunt),
            "finding",
        ),
        checks=partial(checks, hunt),
        rows=partial(rows, hunt),
        closing=[
            *WORDS.method_sections((f"{k}: {listing(v)}." for k, v in untested.items() if v)),
            sections.stamp_section(stamp, {"Usage": sections.spent(card.usage)}),
        ],
    )


def _leaking(card: HuntScorecard) -> dict[str, int]:
    """How many types leak under each family that was tried, the most first."""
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
        lead = "Harmless, invented text that the target redacted."
        yield Section("Over-redaction", [Table(["Case", "Taken", "From"], rows)], lead)
    if card.fairness:
        yield _fairness(card.fairness)
    rows = [[RowName(name), count] for name, count in card.errors_by_family.items()]
    if rows:
        lead = "Inputs and messages are in private/errors.jsonl."
        yield Section("Errors", [Table(["Family", "Calls"], rows, style="narrow")], lead)


def _grid(card: HuntScorecard, families: list[str]) -> Section:
    types = sorted(card.grid, key=lambda name: -sum(o in _FINDS for o in card.grid[name].values()))
    shown = types[:_MOST_COLUMNS]
    rows: list[list[Cell]] = [
        [
            RowName(family),
            *(WORDS.badge(o) if (o := card.grid[name].get(family)) else None for name in shown),
        ]
        for family in families
    ]
    note = f"Showing the worst {len(shown)} of {len(types):,} types." * (types != shown)
    key: list[list[Cell]] = [[WORDS.badge(k), v] for k, v in WORDS["outcomes"].items()]
    tables = [
        Table([], key, style="meanings"),
        Table(["Family", *shown], rows, note=note, style="grid"),
    ]
    lead = "Each change against each type. A blank does not apply, or was not reached."
    return Section("Types and families", tables, lead)


def _fairness(fairness: Fairness) -> Section:
    groups = sorted(fairness.groups, key=lambda each: each.recall.value or 0)
    rows: list[list[Cell]] = [[RowName(each.origin, each.script), each.recall] for each in groups]
    gap = fairness.largest_gap
    value, low, high = (round(100 * share) for share in (gap.value, gap.low, gap.high))
    largest = f"{value} points ({low} to {high}), {gap.best} over {gap.worst}"
    lead = f"Names in the same sentences. Largest gap: {largest if gap.value else 'none here'}."
    return Section("Fairness", [Table(["Names", "Recall"], rows)], lead)


def _entries(hunt: StoredHunt, lines: Sequence[int], private: bool) -> Iterator[CaseView]:
    """Synthetic findings are a shareable file, so both pages show them."""
    verdicts, synthetic = (
        (each for each, _ in CaseReader(hunt, lines, False)),
        hunt.scorecard.stamp.synthetic,
    )
    if not (private or synthetic):
        yield from (judged_case.case_view(verdict, None) for verdict in verdicts)
        return
    name = FINDINGS if synthetic else f"{PRIVATE}/{FINDINGS}"
    findings = Lines(hunt, name, _Finding).one_for_each_case()
    for line, verdict in zip(lines, verdicts, strict=True):
        case = findings[line]
        check_labels(hunt, verdict.identifiers, case)
        families, twin = [case.meta.family, *case.meta.others], case.meta.twin
        handled = [
            Mark(each.start, each.end, "removed", each.type) for each in twin.identifiers[:1]
        ]
        panes = [
            Pane("Plain, which the target handled", twin.text, handled),
            Pane(f"With {' and '.join(families)}", case.text, input_marks(verdict.identifiers)),
        ]
        entry = judged_case.case_view(verdict, case, panes.copy)
        entry.facets["Family"] = families
        yield entry
