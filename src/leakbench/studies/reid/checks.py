"""A test of re-identification."""

from collections.abc import Iterator

from leakbench.model import Rate
from leakbench.report.document import Check, CsvValue
from leakbench.report.sections import check_of
from leakbench.report.text import percent
from leakbench.runs.gate import Change
from leakbench.runs.gate_view import gated_checks
from leakbench.studies.reid.records import FloorResult, ReidVerdict, StoredReid


def checks(reid: StoredReid) -> Iterator[Check]:
    card, each_case = reid.scorecard, map(_check, reid.verdicts())
    return (
        gated_checks(each_case, _changes(card.gate, card.metrics.singled_out))
        if card.gate
        else each_case
    )


def _check(verdict: ReidVerdict) -> Check:
    if verdict.errored:
        return check_of(verdict.id, [], errored=True)
    if verdict.k is None:
        return check_of(verdict.id, ["k is not known, which counts as 1"])
    return check_of(verdict.id, [f"k = 1, by {', '.join(verdict.linked)}"] * (verdict.k == 1))


def _changes(result: FloorResult, singled_out: Rate) -> list[Change]:
    changes = [Change("loss", id, "under the floor") for id in result.failing]
    most, share = result.floors.max_singled_out, singled_out.value or 0
    if most is not None and share > most:
        changes.insert(0, Change("floor", "singled out", f"{percent(share)}, over {percent(most)}"))
    return changes


def rows(reid: StoredReid) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "k", "unredacted_k", "matched_by", "linked", "errored", "pick"
    for each in reid.verdicts():
        linked = ", ".join(each.linked)
        yield each.id, each.k, each.unredacted_k, each.matched_by, linked, each.errored, each.pick
