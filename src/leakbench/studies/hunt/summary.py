"""A hunt. Its checks are the cells of its grid."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.report.console import plural
from leakbench.report.folders import HuntFolder
from leakbench.report.summaries.summary import Cell, Check, Name, State, Summary, Table
from leakbench.studies.hunt.records import HuntScorecard, Outcome

_OUTCOMES: dict[Outcome, tuple[State, list[str]]] = {
    "found": ("failed", ["leaks"]),
    "combined": ("failed", ["leaks with another family"]),
    "unproven": ("skipped", ["leaked, but has no proof of its own"]),
    "errored": ("errored", ["a call failed"]),
    "held": ("passed", []),
}


def summarise(path: Path) -> Summary:
    hunt = HuntFolder(path)
    card = hunt.scorecard
    findings = sum(1 for _ in hunt.verdicts())
    cells = [(name, *cell) for name, row in card.grid.items() for cell in row.items()]
    checks = [Check(f"{name} {family}", *_OUTCOMES[outcome]) for name, family, outcome in cells]
    checks += [Check(name, "failed", ["even plain ones leak"]) for name in card.not_covered]
    checks += [Check(name, "skipped", ["not tested"]) for name in card.untested]
    return Summary(
        folder=hunt,
        headline=list(_headline(card, findings)),
        rates={},
        tables=[_fairness(card)],
        checks=checks,
        rows=[
            ("type", "family", "outcome"),
            *cells,
            *((name, None, "not_covered") for name in card.not_covered),
            *((name, None, "untested") for name in card.untested),
        ],
    )


def _headline(card: HuntScorecard, findings: int) -> Iterator[str]:
    counts = card.counts
    yield (
        f"{plural(findings, 'finding')} in {plural(len(card.grid), 'covered type')}, from "
        f"{plural(counts.calls, 'call')}."
    )
    if not findings:
        yield "That does not show that nothing leaks."
    if card.not_covered:
        yield f"Not covered, since even plain ones leak: {plural(len(card.not_covered), 'type')}."
    if card.untested:
        yield f"Not tested at all: {plural(len(card.untested), 'type')}."
    if counts.over_redactions:
        kinds = plural(counts.harmless_kinds, "kind")
        yield f"Harmless text that was redacted: {counts.over_redactions:,} of {kinds}."
    if counts.errored_calls:
        yield f"{plural(counts.errored_calls, 'call')} errored or timed out."


def _fairness(card: HuntScorecard) -> Table:
    groups = card.fairness.groups if card.fairness else []
    rows: list[list[Cell]] = [
        [Name(each.origin), Name(each.script), each.recall] for each in groups
    ]
    return Table("Recall on names in the same sentences", ["Origin", "Script", "Recall"], rows)
