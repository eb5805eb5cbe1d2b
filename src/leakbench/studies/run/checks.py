"""A redactor's run."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.model import CaseVerdict, Rate, Scorecard
from leakbench.report import facts
from leakbench.report.csv import Value
from leakbench.report.summaries.summary import Cell, Check, Name, Summary, Table, check, gate_of
from leakbench.runs.store import Run
from leakbench.studies.run.checked import checked_verdicts
from leakbench.studies.run.figures import COST_NAMES, cost_metric, slices_of

_RATES = {
    "recall": "Recall",
    "policy_recall": "Recall in the policy's types",
    "entity_recall": "Recall by entity",
    "lenient_recall": "Lenient recall",
    "injection_resistance": "Injection resistance",
    **COST_NAMES,
    "precision": "Precision",
}


def summarise(path: Path) -> Summary:
    run = Run(path)
    card = run.scorecard
    return Summary(
        folder=run,
        headline=list(_headline(card)),
        rates=dict(_rates(card)),
        tables=[_layers(card), *_slices(card)],
        checks=[_check(verdict) for verdict in checked_verdicts(run)],
        rows=_rows(run),
        gate=gate_of(run, run.count_cases()),
    )


def _headline(card: Scorecard) -> Iterator[str]:
    if not card.counts.identifiers:
        yield facts.NO_IDENTIFIERS
        return
    yield facts.leaking_documents(card)
    yield facts.fates(card)
    for name, each in facts.weak_types(card)[:1]:
        yield f"The weakest type is `{name}`: {each.removed:,} of {each.identifiers:,} removed."


def _rates(card: Scorecard) -> Iterator[tuple[str, Rate]]:
    for key, name in _RATES.items():
        if key != "policy_recall" or card.stamp.policy.types:
            bound = f" ({card.bounds[key]} bound)" if key in card.bounds else ""
            yield name + bound, card.metrics[key]


def _layers(card: Scorecard) -> Table:
    cost = cost_metric([card])
    name = COST_NAMES[cost] + " (upper bound)" * (cost in card.bounds)
    rows: list[list[Cell]] = [
        [Name(each.target), each.metrics["recall"], each.metrics[cost], each.errored_cases]
        for each in card.layers
    ]
    return Table("After each layer", ["Layer", "Recall", name, "Errored cases"], rows)


def _slices(card: Scorecard) -> Iterator[Table]:
    for group in "type", "scope", "surface":
        slices = facts.weakest_first(slices_of(card, group).items())
        if group == "type" or len(slices) > 1:
            head = [group.capitalize(), "Recall", "Identifiers", "Partial", "Leaked", "Errored"]
            rows: list[list[Cell]] = [
                [Name(name), each.recall, each.identifiers, each.partial, each.leaked, each.errored]
                for name, each in slices.items()
            ]
            yield Table(f"Recall by {group}", head, rows)


def _check(verdict: CaseVerdict) -> Check:
    if verdict.errored:
        return check(verdict.id, [], errored=True)
    left = [each for each in verdict.identifiers if each.verdict != "removed"]
    failures = [
        f"{each.type} {each.start}-{each.end} {each.verdict}"
        + " (an expected miss)" * each.expected_miss
        for each in left
    ]
    failures += [f"keep {each.start}-{each.end} damaged" for each in verdict.keep if not each.kept]
    if failures and len(failures) == sum(each.expected_miss for each in left):
        return Check(verdict.id, "skipped", failures)
    return check(verdict.id, failures)


def _rows(run: Run) -> Iterator[tuple[Value, ...]]:
    yield "case", "label", "type", "start", "end", "verdict", "expected_miss"
    for case in run.verdicts():
        for each in case.identifiers:
            place = each.start, each.end
            yield case.id, "identifier", each.type, *place, each.verdict, each.expected_miss
        for keep in case.keep:
            verdict = "kept" if keep.kept else "damaged"
            yield case.id, "keep", None, keep.start, keep.end, verdict, None
