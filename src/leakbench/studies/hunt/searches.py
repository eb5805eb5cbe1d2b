"""Sharing a hunt's budget among its searches, and adding up what they found."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from leakbench.model import Case, CaseVerdict, Stamp
from leakbench.studies.hunt.fairness import FairnessTest
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.language import Language
from leakbench.studies.hunt.leaks import LeakSearch
from leakbench.studies.hunt.over_redaction import OverRedactionSearch
from leakbench.studies.hunt.prober import ERRORS_IN_A_ROW, Prober
from leakbench.studies.hunt.records import HuntCounts, HuntScorecard, Outcome
from leakbench.studies.hunt.seeds import Coverage, Seeds

_OVER_REDACTION_PERCENT = 8  # of the budget


class Searches:
    """The searches of one hunt, which all call the target through one prober."""

    def __init__(self, seeds: Seeds, prober: Prober, seed: int, language: Language) -> None:
        self._language = language
        self.prober, self.coverage = prober, Coverage(seeds, prober)
        self.leaks = LeakSearch(self.coverage, prober, seed)
        self.fairness = FairnessTest(prober, seed, language.name_sentences)
        self.harmless = OverRedactionSearch(prober, language.harmless)

    def run(self) -> None:
        budget = self.prober.budget
        with self.prober.limited_to(budget - budget * _OVER_REDACTION_PERCENT // 100):
            self.coverage.find()
            self.fairness.run()
            for renaming in self.fairness.missed.values():
                self.leaks.planner.suggest([renaming])
            self.leaks.run()
        # Harmless text comes after the search, which shows whether the target is flaky.
        with self.prober.limited_to(budget):
            self.harmless.run()
            self.leaks.run()

    def scorecard(self, stamp: Stamp) -> HuntScorecard:
        found = self.leaks.findings()
        errors = Counter(" + ".join(each.families) or "unmutated" for each in self.prober.failures)
        return HuntScorecard(
            stamp=stamp,
            counts=HuntCounts(
                budget=self.prober.budget,
                calls=self.prober.calls,
                errored_calls=len(self.prober.failures),
                findings=len(found),
                combined=sum(len(trial.mutations) > 1 for trial in found.values()),
                over_redactions=len(self.harmless.findings()),
                harmless_kinds=len(self.harmless.tried),
                wavered=self.prober.flaky_texts,
            ),
            grid=self._grid(),
            not_covered=self.coverage.not_covered,
            untested=self.coverage.untested,
            errors_by_family=dict(errors.most_common()),
            fairness=self.fairness.result(),
            usage=self.prober.usage.usage(),
            notes=list(self._notes()),
        )

    def findings(self) -> Iterator[tuple[Case, CaseVerdict]]:
        """Yield each finding as a case with its verdict, in the order of the grid."""
        found = self.leaks.findings()
        for type_name in self.coverage.handled:
            for family in FAMILIES:
                trial = found.get((type_name, family))
                if trial and (result := self.prober.cached(trial.case)):
                    id = f"{type_name}-{family.name}"
                    meta = {
                        "family": family.name,
                        "with": [name for name in trial.names if name != family.name],
                        "twin": msgspec.to_builtins(trial.plain.case(f"{id}-twin")),
                    }
                    if trial.plain.source:
                        meta["source"] = trial.plain.source.id
                    yield replace(trial.case, id=id, meta=meta), result.verdict

    def _grid(self) -> dict[str, dict[str, Outcome]]:
        found = self.leaks.findings()
        # A later outcome is worse, and replaces an earlier one.
        outcomes: dict[object, Outcome] = dict.fromkeys(self.leaks.tried, "held")
        outcomes |= dict.fromkeys(self.leaks.errored, "errored")
        outcomes |= dict.fromkeys(self.leaks.leaked, "unproven")
        for pair, trial in found.items():
            outcomes[pair] = "found" if len(trial.mutations) == 1 else "combined"
        return {
            name: {each.name: outcomes[name, each] for each in FAMILIES if (name, each) in outcomes}
            for name in self.coverage.handled
        }

    def _notes(self) -> Iterator[str]:
        if locale := self._language.locale:
            yield (
                f"The locale is {locale.name}. The words that some families add, such as those "
                "of a log line, are English."
            )
        if self.prober.has_given_up:
            yield f"The hunt stopped early, after {ERRORS_IN_A_ROW} errors in a row."
        if self.prober.flaky_texts:
            yield (
                "The target is flaky: it gave one text different verdicts. Only what repeated "
                f"{self.prober.repeats} times is a finding, so there may be many more leaks."
            )
        if self.coverage.not_covered and not self.coverage.handled:
            yield "The target removed no plain identifier. It may be misconfigured."
        if result := self.fairness.result():
            yield (
                f"Fairness rests on {result.groups[0].recall.denominator} invented names a "
                "group, and an origin is only a rough grouping of them. The largest of many gaps "
                "overstates the true one, and its interval does not allow for that."
            )
        elif not self.prober.has_given_up:
            least = self.fairness.least_budget
            yield f"Fairness was not measured. It needs a --budget of {least:,} or more."
