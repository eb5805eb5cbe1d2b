"""Turning what a hunt's searches found into its scorecard and its suite of findings."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from leakbench.model import Case, CaseVerdict, Stamp
from leakbench.studies.hunt.coverage import Coverage
from leakbench.studies.hunt.fairness import FairnessTest
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.over_redaction import OverRedactionSearch
from leakbench.studies.hunt.prober import ERRORS_IN_A_ROW, Prober
from leakbench.studies.hunt.records import HuntCounts, HuntScorecard, Outcome
from leakbench.studies.hunt.search import LeakSearch


def make_scorecard(
    stamp: Stamp,
    prober: Prober,
    coverage: Coverage,
    search: LeakSearch,
    fairness: FairnessTest,
    harmless: OverRedactionSearch,
) -> HuntScorecard:
    found = search.findings()
    errors = Counter(" + ".join(each.families) or "unmutated" for each in prober.failures)
    return HuntScorecard(
        stamp=stamp,
        counts=HuntCounts(
            budget=prober.budget,
            calls=prober.calls,
            errored_calls=len(prober.failures),
            findings=len(found),
            combined=sum(len(trial.mutations) > 1 for trial in found.values()),
            over_redactions=len(harmless.findings()),
            harmless_kinds=len(harmless.tried),
            wavered=prober.flaky_texts,
        ),
        grid=_grid(coverage, search),
        not_covered=coverage.not_covered,
        untested=coverage.untested,
        errors_by_family=dict(errors.most_common()),
        fairness=fairness.result(),
        usage=prober.usage.usage(),
        notes=list(_notes(prober, coverage, fairness)),
    )


def findings(
    prober: Prober, coverage: Coverage, search: LeakSearch
) -> Iterator[tuple[Case, CaseVerdict]]:
    """Yield each finding as a case with its verdict, in the order of the grid."""
    found = search.findings()
    for type_name in coverage.handled:
        for family in FAMILIES:
            if (trial := found.get((type_name, family))) and (result := prober.cached(trial.case)):
                id = f"{type_name}-{family.name}"
                meta = {
                    "family": family.name,
                    "with": [name for name in trial.names if name != family.name],
                    "twin": msgspec.to_builtins(trial.plain.case(f"{id}-twin")),
                }
                if trial.plain.source:
                    meta["source"] = trial.plain.source.id
                yield replace(trial.case, id=id, meta=meta), result.verdict


def _grid(coverage: Coverage, search: LeakSearch) -> dict[str, dict[str, Outcome]]:
    found = search.findings()
    # A later outcome is worse, and replaces an earlier one.
    outcomes: dict[object, Outcome] = dict.fromkeys(search.tried, "held")
    outcomes |= dict.fromkeys(search.errored, "errored")
    outcomes |= dict.fromkeys(search.leaked, "unproven")
    for pair, trial in found.items():
        outcomes[pair] = "found" if len(trial.mutations) == 1 else "combined"
    return {
        name: {each.name: outcomes[name, each] for each in FAMILIES if (name, each) in outcomes}
        for name in coverage.handled
    }


def _notes(prober: Prober, coverage: Coverage, fairness: FairnessTest) -> Iterator[str]:
    if prober.has_given_up:
        yield f"The hunt stopped early, after {ERRORS_IN_A_ROW} errors in a row."
    if prober.flaky_texts:
        yield (
            "The target is flaky: it gave one text different verdicts. Only what repeated "
            f"{prober.repeats} times is a finding, so there may be many more leaks."
        )
    if coverage.not_covered and not coverage.handled:
        yield "The target removed no plain identifier. It may be misconfigured."
    if result := fairness.result():
        yield (
            f"Fairness rests on {result.groups[0].recall.denominator} invented names a "
            "group, and an origin is only a rough grouping of them. The largest of many gaps "
            "overstates the true one, and its interval does not allow for that."
        )
    elif not prober.has_given_up:
        least = fairness.least_budget
        yield f"Fairness was not measured. It needs a --budget of {least:,} or more."
