"""The search for leaks: at most one finding for each type and family."""

from collections import Counter
from random import Random

from leakbench.studies.hunt.coverage import Coverage
from leakbench.studies.hunt.families import Family
from leakbench.studies.hunt.planner import Planner
from leakbench.studies.hunt.prober import REPEATS_IF_FLAKY, Prober
from leakbench.studies.hunt.proof import Trial, confirm, is_short, leaks, shrink, simplify

Pair = tuple[str, Family]

_SETBACKS = 3  # errors, or leaks that gave no finding, after which a pair is left alone
_IDLE_DRAWS = 500  # in a row with no call, after which there is nothing left to try
_CALLS_A_STRICT_PROOF = 600
_STREAK = 5  # a case that wavers only after this many answers leaks often, but not always


class Search:
    def __init__(self, coverage: Coverage, prober: Prober, seed: int) -> None:
        self._coverage, self._prober = coverage, prober
        self.planner = Planner(coverage, self._is_open, Random(seed))
        self.tried: set[Pair] = set()
        self.leaked: set[Pair] = set()
        self.errored: set[Pair] = set()
        self._found: dict[Pair, Trial] = {}
        self._setbacks: Counter[Pair] = Counter()
        self._flaky: set[Family] = set()

    def findings(self) -> dict[Pair, Trial]:
        """Those that stand, by all that is now known of the target."""
        return {pair: trial for pair, trial in self._found.items() if self._stands(trial)}

    def run(self) -> None:
        """Until the calls or the things to try run out. It can be run again with more calls."""
        idle, wavered = 0, 0
        while self._coverage.handled and idle < _IDLE_DRAWS:
            calls = self._prober.calls
            if self._prober.wavered > wavered:
                wavered = self._prober.wavered
                self._confirm_again()
            elif trial := self.planner.next_trial():
                self._try(trial)
            idle = idle + 1 if calls == self._prober.calls else 0

    def _is_open(self, type_name: str, family: Family) -> bool:
        pair = type_name, family
        return not (pair in self._found or self._setbacks[pair] >= _SETBACKS)

    def _try(self, trial: Trial) -> None:
        prober = self._prober
        is_leak = leaks(trial, prober)
        if prober.recall(trial.case) is None:
            self._blame_for_error(trial)
            return
        self.tried.update(_pairs(trial))
        if not is_leak:
            return
        self.leaked.update(_pairs(trial) if len(trial.mutations) == 1 else ())
        simple = simplify(trial, prober)
        if self._free_pair(simple):
            self._prove(shrink(simple, prober))
        # A family that gave way to a simpler one is held back too.
        blamed = trial if set(simple.families) - set(trial.families) else simple
        self._setbacks.update(_pairs(blamed))

    def _blame_for_error(self, trial: Trial) -> None:
        if len(trial.mutations) == 1:
            self.errored.update(_pairs(trial))
            self._setbacks.update(dict.fromkeys(_pairs(trial), _SETBACKS - 1))

    def _free_pair(self, trial: Trial) -> Pair | None:
        """Where to file it. A combination is one finding, under one of its families."""
        name, families = trial.plain.canonical, set(trial.families)
        filed = [self._found[pair] for pair in _pairs(trial) if pair in self._found]
        if any(families.issuperset(other.families) for other in filed) or families & self._flaky:
            return None
        return next(((name, f) for f in trial.families if (name, f) not in self._found), None)

    def _prove(self, trial: Trial) -> None:
        pair, prober = self._free_pair(trial), self._prober
        if pair is None or not is_short(trial):
            return
        self.leaked.add(pair)
        # The first few are repeated as if the target were flaky, to learn whether it is.
        is_early = len(self._found) < prober.budget // prober.cost() // _CALLS_A_STRICT_PROOF
        if self._confirm(trial, REPEATS_IF_FLAKY if is_early else prober.repeats):
            self._found[pair] = trial
            self.planner.follow(trial.mutations)

    def _confirm(self, trial: Trial, times: int) -> bool:
        is_confirmed = confirm(trial, self._prober, times)
        result = self._prober.recall(trial.case)
        if result and result.wavered and result.times >= _STREAK:
            self._flaky.update(trial.families)
        return is_confirmed

    def _stands(self, trial: Trial) -> bool:
        return self._flaky.isdisjoint(trial.families) and all(
            map(self._prober.is_confirmed, (trial.case, trial.twin))
        )

    def _confirm_again(self) -> None:
        """The target has changed its answer to some text, so each finding needs more repeats."""
        for pair, trial in list(self._found.items()):
            if not self._stands(trial) and not self._confirm(trial, self._prober.repeats):
                del self._found[pair]


def _pairs(trial: Trial) -> list[Pair]:
    return [(trial.plain.canonical, family) for family in trial.families]
