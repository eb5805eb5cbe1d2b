"""A whole hunt: sharing out the budget, and gathering the results."""

from collections import Counter
from typing import NamedTuple

import msgspec

from leakbench.model import Case, CaseVerdict, Stamp
from leakbench.studies.hunt.cost import CostSearch
from leakbench.studies.hunt.coverage import Coverage
from leakbench.studies.hunt.fairness import FEWEST_CALLS, FairnessTest
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.prober import ERRORS_IN_A_ROW, Prober
from leakbench.studies.hunt.proof import Trial
from leakbench.studies.hunt.records import HuntCounts, HuntScorecard, Outcome
from leakbench.studies.hunt.search import Pair, Search
from leakbench.studies.hunt.seeds import Seeds

_FAIRNESS_PERCENT, _COST_PERCENT = 12, 8


class Finding(NamedTuple):
    case: Case
    verdict: CaseVerdict


class Results(NamedTuple):
    scorecard: HuntScorecard
    findings: list[Finding]
    over_redactions: list[Case]


def run_hunt(seeds: Seeds, prober: Prober, stamp: Stamp) -> Results:
    budget = prober.budget
    coverage = Coverage(seeds, prober)
    search = Search(coverage, prober, stamp.seed)
    fairness, cost = FairnessTest(prober, stamp.seed), CostSearch(prober)
    for_cost = budget * _COST_PERCENT // 100

    with prober.spending(budget - for_cost):
        coverage.find()
        fairness.run(budget * _FAIRNESS_PERCENT // 100)
        for renaming in fairness.missed.values():
            search.planner.suggest([renaming])
        search.run()
    # After the search, which shows whether the target is flaky. What it leaves goes back.
    with prober.spending(budget):
        cost.run()
        search.run()

    found, over_redactions = search.findings(), cost.findings()
    grid = {name: _outcomes(name, found, search) for name in coverage.handled}
    pairs = [(name, family) for name in grid for family in FAMILIES]
    errors = Counter(" + ".join(each.families) or "unmutated" for each in prober.failures)
    scorecard = HuntScorecard(
        stamp=stamp,
        counts=HuntCounts(
            budget=budget,
            calls=prober.calls,
            errored_calls=len(prober.failures),
            findings=len(found),
            combined=sum(len(trial.mutations) > 1 for trial in found.values()),
            over_redactions=len(over_redactions),
            harmless_kinds=len(cost.tried),
            wavered=prober.wavered,
        ),
        grid=grid,
        not_covered=coverage.not_covered,
        untested=coverage.untested,
        errors_by_family=dict(errors.most_common()),
        fairness=fairness.result(),
        usage=prober.usage.usage(),
        notes=[],
    )
    scorecard.notes = _notes(scorecard, prober)
    findings = [_finding(pair, found[pair], prober) for pair in pairs if pair in found]
    return Results(scorecard, findings, over_redactions)


def _outcomes(type_name: str, found: dict[Pair, Trial], search: Search) -> dict[str, Outcome]:
    worst_first: list[tuple[Outcome, set[Pair]]] = [
        ("found", {pair for pair, trial in found.items() if len(trial.mutations) == 1}),
        ("combined", set(found)),
        ("unproven", search.leaked),
        ("errored", search.errored),
        ("held", search.tried),
    ]
    return {
        family.name: outcomes[0]
        for family in FAMILIES
        if (outcomes := [name for name, pairs in worst_first if (type_name, family) in pairs])
    }


def _finding(pair: Pair, trial: Trial, prober: Prober) -> Finding:
    type_name, family = pair
    id = f"{type_name}-{family.name}"
    meta = {
        "family": family.name,
        "with": [name for name in trial.names if name != family.name],
        "twin": msgspec.to_builtins(trial.plain.case(f"{id}-twin")),
    }
    if trial.plain.source:
        meta["source"] = trial.plain.source.id
    result = prober.recall(trial.case)
    assert result
    case = msgspec.structs.replace(trial.case, id=id, meta=meta)
    return Finding(case, msgspec.structs.replace(result.verdict, id=id))


def _notes(card: HuntScorecard, prober: Prober) -> list[str]:
    notes = []
    if prober.has_given_up:
        notes.append(f"The hunt stopped early, after {ERRORS_IN_A_ROW} errors in a row.")
    if prober.wavered:
        notes.append(
            "The target is flaky: it gave one text different verdicts. Only what repeated "
            f"{prober.repeats} times is a finding, so there may be many more leaks."
        )
    if card.not_covered and not card.grid:
        notes.append("The target removed no plain identifier. It may be misconfigured.")
    if card.fairness:
        notes.append(
            f"Fairness rests on {card.fairness.groups[0].recall.denominator} invented names a "
            "group, and an origin is only a rough grouping of them. The largest of many gaps "
            "overstates the true one, and its interval does not allow for that."
        )
    elif not prober.has_given_up:
        least = -(-FEWEST_CALLS * prober.cost() * 100 // _FAIRNESS_PERCENT)
        notes.append(f"Fairness was not measured. It needs a --budget of {least:,} or more.")
    return notes
