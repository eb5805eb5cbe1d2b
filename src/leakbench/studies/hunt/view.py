"""The page of a hunt."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from leakbench.model import Case
from leakbench.report import judged_case, sections
from leakbench.report.console import plural
from leakbench.report.document import (
    Cases,
    Cell,
    Code,
    Entry,
    Name,
    Page,
    Section,
    Table,
    Tile,
    wording,
)
from leakbench.report.facts import target_name
from leakbench.report.folders import HuntFolder
from leakbench.report.html.highlighting import Mark, pane
from leakbench.report.marks import input_marks
from leakbench.report.ranking import Ranking
from leakbench.report.sections import badge
from leakbench.runs.store import PRIVATE
from leakbench.runs.stored_cases import Lines, check_labels, verdicts_at
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.records import FINDINGS, OVER_REDACTION, Fairness, HuntScorecard
from leakbench.studies.run.checked import damaged

_MOST_COLUMNS = 30
_FINDS = ("found", "combined")


class _Origin(msgspec.Struct, rename={"others": "with"}):
    """A finding's `meta`."""

    family: str
    others: list[str]
    twin: Case


class _Finding(Case, forbid_unknown_fields=False):
    meta: _Origin  # type: ignore[assignment]


def hunt_page(path: Path) -> Page:
    hunt = HuntFolder(path)
    card, stamp, counts = hunt.scorecard, hunt.scorecard.stamp, hunt.scorecard.counts
    untested = {
        "Types that leak even in plain cases": card.not_covered,
        "Types for which there were no calls or no answers": card.untested,
    }
    plain = f"Even plain ones leak: {sections.listing(card.not_covered, 6)}."
    unknown = f"Not tested at all: {plural(len(card.untested), 'type')}."
    harmless = f"Of {plural(counts.harmless_kinds, 'kind')} of harmless text."
    errors = f"{plural(counts.errored_calls, 'call')} errored or timed out. None is a finding."
    return Page(
        kind="hunt",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            f"{counts.calls:,} of {plural(counts.budget, 'call')}",
            f"policy {stamp.policy.name}",
        ),
        warnings=[errors] * bool(counts.errored_calls),
        tiles=[
            Tile(
                "Findings",
                f"{counts.findings:,}",
                [f"In {plural(len(card.grid), 'covered type')}."],
            ),
            Tile(
                "Types not covered",
                f"{len(card.not_covered):,}",
                [plain] * bool(card.not_covered) + [unknown] * bool(card.untested),
            ),
            Tile(
                "Cost: over-redactions",
                f"{counts.over_redactions:,}" if counts.harmless_kinds else "n/a",
                [harmless],
            ),
        ],
        weakest=_weakest(card),
        notes=card.notes,
        sections=list(_sections(hunt)),
        cases=Cases(
            Ranking(judged_case.GROUPS, map(judged_case.harm, hunt.verdicts())),
            partial(_entries, hunt),
            "finding",
        ),
        closing=[
            *sections.method(
                "hunt", (f"{k}: {sections.listing(v)}." for k, v in untested.items() if v)
            ),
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


def _sections(hunt: HuntFolder) -> Iterator[Section]:
    card = hunt.scorecard
    if families := _leaking(card):
        yield _grid(card, list(families))
    harmless = Lines(hunt, OVER_REDACTION, Case)
    if len(harmless) != card.counts.over_redactions:
        raise damaged(hunt.path, f"{OVER_REDACTION} lacks some cases")
    rows: list[list[Cell]] = [
        [Name(case.id), Code(", ".join(str(each.value) for each in case.keep)), Code(case.text)]
        for case in (harmless[line] for line in range(len(harmless)))
    ]
    if rows:
        lead = "Harmless, invented text that the target redacted."
        yield Section("Over-redaction", [Table(["Case", "Taken", "From"], rows)], lead)
    if card.fairness:
        yield _fairness(card.fairness)
    rows = [[Name(name), count] for name, count in card.errors_by_family.items()]
    if rows:
        lead = "Inputs and messages are in private/errors.jsonl."
        yield Section("Errors", [Table(["Family", "Calls"], rows, style="narrow")], lead)


def _grid(card: HuntScorecard, families: list[str]) -> Section:
    types = sorted(card.grid, key=lambda name: -sum(o in _FINDS for o in card.grid[name].values()))
    shown = types[:_MOST_COLUMNS]
    rows: list[list[Cell]] = [
        [
            Name(family),
            *(badge(o) if (o := card.grid[name].get(family)) else None for name in shown),
        ]
        for family in families
    ]
    note = f"Showing the worst {len(shown)} of {len(types):,} types." * (types != shown)
    key: list[list[Cell]] = [[badge(k), v] for k, v in wording()["hunt"]["outcomes"].items()]
    tables = [Table([], key, style="key"), Table(["Family", *shown], rows, note=note, style="grid")]
    lead = "Each change against each type. A blank does not apply, or was not reached."
    return Section("Types and families", tables, lead)


def _fairness(fairness: Fairness) -> Section:
    groups = sorted(fairness.groups, key=lambda each: each.recall.value or 0)
    rows: list[list[Cell]] = [[Name(each.origin, each.script), each.recall] for each in groups]
    gap = fairness.largest_gap
    value, low, high = (round(100 * share) for share in (gap.value, gap.low, gap.high))
    largest = f"{value} points ({low} to {high}), {gap.best} over {gap.worst}"
    lead = f"Names in the same sentences. Largest gap: {largest if gap.value else 'none here'}."
    return Section("Fairness", [Table(["Names", "Recall"], rows)], lead)


def _entries(hunt: HuntFolder, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    """Synthetic findings are a shareable file, so both pages show them."""
    verdicts, synthetic = verdicts_at(hunt, lines), hunt.scorecard.stamp.synthetic
    if not (private or synthetic):
        yield from (judged_case.entry(verdict, None) for verdict in verdicts)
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
            pane("Plain, which the target handled", twin.text, handled),
            pane(f"With {' and '.join(families)}", case.text, input_marks(verdict.identifiers)),
        ]
        entry = judged_case.entry(verdict, case, panes)
        entry.facets["Family"] = families
        yield entry
