"""Searching for leaks, with at most one finding for each type and family."""

from collections import Counter
from random import Random

from leakbench.studies.hunt.coverage import Coverage
from leakbench.studies.hunt.families import Family
from leakbench.studies.hunt.planner import Planner
from leakbench.studies.hunt.prober import REPEATS_IF_FLAKY, Prober
from leakbench.studies.hunt.proof import MutationTrial, confirm, is_short, leaks, shrink, simplify

Pair = tuple[str, Family]

_MOST_FAILURES = 3  # errors, or leaks that gave no finding, after which a pair is left alone
_IDLE_DRAWS = 500  # in a row with no call, after which there is nothing left to try
_CALLS_A_STRICT_PROOF = 600
# A case whose verdict changes only after this many answers leaks often, but not always.
_FEWEST_FOR_FLAKY_FAMILY = 5


class LeakSearch:
    """Tries what the planner proposes, and shrinks and confirms each leak."""

    def __init__(self, coverage: Coverage, prober: Prober, seed: int) -> None:
        self._coverage, self._prober = coverage, prober
        self.planner = Planner(coverage, self._is_worth_trying, Random(seed))
        self.tried: set[Pair] = set()
        self.leaked: set[Pair] = set()
        self.errored: set[Pair] = set()
        self._found: dict[Pair, MutationTrial] = {}
        self._failures: Counter[Pair] = Counter()
        self._flaky: set[Family] = set()

    def findings(self) -> dict[Pair, MutationTrial]:
        """Return the findings that are confirmed, given all that is now known of the target."""
        return {pair: trial for pair, trial in self._found.items() if self._is_confirmed(trial)}

    def run(self) -> None:
        """Search until the calls or the trials run out. It can be run again with more calls."""
        idle, flaky_texts = 0, 0
        while self._coverage.handled and idle < _IDLE_DRAWS:
            calls = self._prober.calls
            if self._prober.flaky_texts > flaky_texts:
                flaky_texts = self._prober.flaky_texts
                self._confirm_again()
            elif trial := self.planner.next_trial():
                self._try(trial)
            idle = idle + 1 if calls == self._prober.calls else 0

    def _is_worth_trying(self, type_name: str, family: Family) -> bool:
        pair = type_name, family
        return not (pair in self._found or self._failures[pair] >= _MOST_FAILURES)

    def _try(self, trial: MutationTrial) -> None:
        prober = self._prober
        is_leak = leaks(trial, prober)
        if prober.cached(trial.case) is None:
            self._record_error(trial)
            return
        self.tried.update(_pairs(trial))
        if not is_leak:
            return
        self.leaked.update(_pairs(trial) if len(trial.mutations) == 1 else ())
        simple = simplify(trial, prober)
        if self._unused_pair(simple):
            self._prove(shrink(simple, prober))
        # A family that gave way to a simpler one is held back too.
        blamed = trial if set(simple.families) - set(trial.families) else simple
        self._failures.update(_pairs(blamed))

    def _record_error(self, trial: MutationTrial) -> None:
        if len(trial.mutations) == 1:
            self.errored.update(_pairs(trial))
            self._failures.update(dict.fromkeys(_pairs(trial), _MOST_FAILURES - 1))

    def _unused_pair(self, trial: MutationTrial) -> Pair | None:
        """Return the type and family to file a finding under, if it adds something new.

        A combination is one finding, under one of its families.
        """
        name, families = trial.plain.canonical, set(trial.families)
        filed = [self._found[pair] for pair in _pairs(trial) if pair in self._found]
        if any(families.issuperset(other.families) for other in filed) or families & self._flaky:
            return None
        return next(((name, f) for f in trial.families if (name, f) not in self._found), None)

    def _prove(self, trial: MutationTrial) -> None:
        pair, prober = self._unused_pair(trial), self._prober
        if pair is None or not is_short(trial):
            return
        self.leaked.add(pair)
        # The first few are repeated as if the target were flaky, to learn whether it is.
        is_early = len(self._found) < prober.budget // prober.cost() // _CALLS_A_STRICT_PROOF
        if self._confirm(trial, REPEATS_IF_FLAKY if is_early else prober.repeats):
            self._found[pair] = trial
            self.planner.follow(trial.mutations)

    def _confirm(self, trial: MutationTrial, times: int) -> bool:
        is_confirmed = confirm(trial, self._prober, times)
        result = self._prober.cached(trial.case)
        if result and result.is_flaky and result.times >= _FEWEST_FOR_FLAKY_FAMILY:
            self._flaky.update(trial.families)
        return is_confirmed

    def _is_confirmed(self, trial: MutationTrial) -> bool:
        return self._flaky.isdisjoint(trial.families) and all(
            map(self._prober.is_confirmed, (trial.case, trial.twin))
        )

    def _confirm_again(self) -> None:
        """Give each finding more repeats, now that the target is known to be flaky."""
        for pair, trial in list(self._found.items()):
            if not self._is_confirmed(trial) and not self._confirm(trial, self._prober.repeats):
                del self._found[pair]


def _pairs(trial: MutationTrial) -> list[Pair]:
    return [(trial.plain.canonical, family) for family in trial.families]
