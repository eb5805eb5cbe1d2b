"""A test of re-identification."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.model import Rate
from leakbench.report.console import percent, plural
from leakbench.report.csv import Value
from leakbench.report.folders import ReidFolder
from leakbench.report.summaries.summary import Cell, Check, Gate, Name, Summary, Table, check
from leakbench.runs.gate import Change, Status
from leakbench.studies.reid.records import FloorResult, ReidScorecard, ReidVerdict


def summarise(path: Path) -> Summary:
    reid = ReidFolder(path)
    card = reid.scorecard
    rates = {
        "Singled out": card.metrics.singled_out,
        "Singled out, unredacted": card.metrics.unredacted_singled_out,
    }
    if card.attacker:
        rates["The attacker's accuracy"] = card.attacker.accuracy
        rates["The attacker's accuracy, unredacted"] = card.attacker.unredacted_accuracy
    columns: list[list[Cell]] = [[Name(name), rate] for name, rate in card.by_column.items()]
    return Summary(
        folder=reid,
        headline=list(_headline(card)),
        rates=rates,
        tables=[Table("Outputs that link on each column", ["Column", "Outputs"], columns)],
        checks=[_check(verdict) for verdict in reid.verdicts()],
        rows=_rows(reid),
        gate=_gate(card.gate, card.metrics.singled_out, card.status) if card.gate else None,
    )


def _headline(card: ReidScorecard) -> Iterator[str]:
    counts = card.counts
    yield (
        f"{counts.singled_out:,} of {plural(counts.cases, 'output')} fit only one person in a "
        f"table of {card.population.rows:,}."
    )
    if unknown := card.metrics.singled_out.numerator - counts.singled_out:
        yield f"Another {unknown:,} could not be measured, and count the same."
    if card.illustrative:
        yield "Illustrative: the table is synthetic."


def _check(verdict: ReidVerdict) -> Check:
    if verdict.errored:
        return check(verdict.id, [], errored=True)
    if verdict.k is None:
        return check(verdict.id, ["k is not known, which counts as 1"])
    return check(verdict.id, [f"k = 1, by {', '.join(verdict.linked)}"] * (verdict.k == 1))


def _gate(result: FloorResult, singled_out: Rate, status: Status) -> Gate:
    changes = [Change("loss", id, "under the floor") for id in result.failing]
    most, share = result.floors.max_singled_out, singled_out.value or 0
    if most is not None and share > most:
        changes.insert(0, Change("floor", "singled out", f"{percent(share)}, over {percent(most)}"))
    return Gate(status, changes)


def _rows(reid: ReidFolder) -> Iterator[tuple[Value, ...]]:
    yield "case", "k", "unredacted_k", "matched_by", "linked", "errored", "pick"
    for each in reid.verdicts():
        linked = ", ".join(each.linked)
        yield each.id, each.k, each.unredacted_k, each.matched_by, linked, each.errored, each.pick
