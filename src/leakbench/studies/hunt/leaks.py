"""Searching for leaks, and shrinking and confirming one for each type and family."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from leakbench.spelling.words import find_words, fold
from leakbench.studies.hunt.draft import Draft, words
from leakbench.studies.hunt.families import Family
from leakbench.studies.hunt.planner import MutationTrial, Planner
from leakbench.studies.hunt.prober import REPEATS_IF_FLAKY, OutOfCallsError, Prober
from leakbench.studies.hunt.seeds import Coverage

_Pair = tuple[str, Family]

_MOST_FAILURES = 3  # errors, or leaks that gave no finding, after which a pair is left alone
_IDLE_DRAWS = 500  # in a row with no call, after which there is nothing left to try
_CALLS_A_STRICT_PROOF = 600
# A case whose verdict changes only after this many answers leaks often, but not always.
_FEWEST_FOR_FLAKY_FAMILY = 5
_SHORT = 200  # characters
_WORD_COUNTS = (0, 1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 100)
_LEAST_WORDS = 3  # beside a value that has no cue, and does not speak for itself


class LeakSearch:
    """Tries what the planner proposes, and shrinks and confirms each leak."""

    def __init__(self, coverage: Coverage, prober: Prober, seed: int) -> None:
        self._coverage, self._prober = coverage, prober
        self.planner = Planner(coverage, self._is_worth_trying, Random(seed))
        self.tried: set[_Pair] = set()
        self.leaked: set[_Pair] = set()
        self.errored: set[_Pair] = set()
        self._found: dict[_Pair, MutationTrial] = {}
        self._failures: Counter[_Pair] = Counter()
        self._flaky: set[Family] = set()

    def findings(self) -> dict[_Pair, MutationTrial]:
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
        is_leak = self._leaks(trial)
        if self._prober.cached(trial.case) is None:
            self._record_error(trial)
            return
        self.tried.update(_pairs(trial))
        if not is_leak:
            return
        simple = trial
        try:
            simple = self._simplify(trial)
            if self._unused_pair(simple):
                self._prove(self._shrink(simple))
        except OutOfCallsError:
            self.leaked.update(_pairs(simple))  # any of these families may be the cause
            raise
        # A family that gave way to a simpler one is held back too.
        blamed = trial if set(simple.families) - set(trial.families) else simple
        self._failures.update(_pairs(blamed))

    def _leaks(self, trial: MutationTrial) -> bool:
        """Return whether part of the identifier is left, other than a mutation's markup."""
        if trial.mutated is None:
            return False
        result = self._prober.ask_if_new(trial.case, trial.names)
        if result is None or result.is_flaky:
            return False
        first = result.verdict.identifiers[0]
        left = (word for span in first.remains or () for word in find_words(trial.case.text, *span))
        is_leak = first.verdict == "leaked"
        if first.verdict == "partial":
            is_leak = not trial.mutated.markup.issuperset(fold(word[0]) for word in left)
        # Even if it gets no proof, this family has not held.
        if is_leak and len(trial.mutations) == 1:
            self.leaked.update(_pairs(trial))
        return is_leak

    def _simplify(self, trial: MutationTrial) -> MutationTrial:
        """Drop each mutation that is not needed, and make the rest as simple as they can be."""
        while simpler := next((each for each in _simpler(trial) if self._leaks(each)), None):
            trial = simpler
        return trial

    def _shrink(self, trial: MutationTrial) -> MutationTrial:
        """Cut the same words from the case and its twin, for as long as the two differ."""
        plain = trial.plain
        left, right = len(words(plain.before)), len(words(plain.after))

        def first_proof(cuts: list[tuple[int, int]], otherwise: tuple[int, int]) -> tuple[int, int]:
            for cut in cuts:
                shorter = MutationTrial(plain.cut(*cut), trial.mutations)
                if (
                    _is_readable(shorter, plain)
                    and self._is_handled(shorter)
                    and self._leaks(shorter)
                ):
                    return cut
            return otherwise

        lefts = [count for count in _WORD_COUNTS if count < left]
        rights = [count for count in _WORD_COUNTS if count < right]
        # What follows a value seldom matters, so the shortest text is first sought without it.
        cut = first_proof([(count, 0) for count in (*lefts, left)], (left, right))
        if cut[1]:
            cut = first_proof([(left, count) for count in rights], cut)
            cut = first_proof([(count, cut[1]) for count in lefts], cut)
        shrunk = trial if cut == (left, right) else MutationTrial(plain.cut(*cut), trial.mutations)
        return self._simplify(shrunk)

    def _is_handled(self, trial: MutationTrial) -> bool:
        result = self._prober.ask_if_new(trial.twin)
        return result is not None and result.is_handled

    def _record_error(self, trial: MutationTrial) -> None:
        if len(trial.mutations) == 1:
            self.errored.update(_pairs(trial))
            self._failures.update(dict.fromkeys(_pairs(trial), _MOST_FAILURES - 1))

    def _unused_pair(self, trial: MutationTrial) -> _Pair | None:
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
        if pair is None:
            return
        self.leaked.add(pair)
        if not _is_short(trial):
            return
        # The first few are repeated as if the target were flaky, to learn whether it is.
        is_early = len(self._found) < prober.budget // prober.cost() // _CALLS_A_STRICT_PROOF
        if self._confirm(trial, REPEATS_IF_FLAKY if is_early else prober.repeats):
            self._found[pair] = trial
            self.planner.follow(trial.mutations)

    def _confirm(self, trial: MutationTrial, times: int) -> bool:
        """Repeat the case and its twin, and return whether their verdicts stay the same.

        The twin is asked between repeats of the case, so a target that is down proves nothing.
        """
        prober = self._prober
        is_confirmed = (
            prober.confirm(trial.case, 0, trial.names)
            and prober.confirm(trial.twin, times)
            and prober.confirm(trial.case, times, trial.names)
            and self._is_handled(trial)
        )
        result = prober.cached(trial.case)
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


def _pairs(trial: MutationTrial) -> list[_Pair]:
    return [(trial.plain.canonical, family) for family in trial.families]


def _simpler(trial: MutationTrial) -> Iterator[MutationTrial]:
    places = range(len(trial.mutations))
    if len(places) > 2:
        yield from (MutationTrial(trial.plain, (each,)) for each in trial.mutations)
    if len(places) > 1:
        yield from map(trial.replacing, reversed(places))
    for at, (family, variant) in enumerate(trial.mutations):
        yield from (trial.replacing(at, other) for other in family.simpler(trial.plain, variant))


def _is_readable(trial: MutationTrial, whole: Draft) -> bool:
    """Return whether a person could still tell what the value is."""
    plain = trial.plain
    if trial.mutated is None:
        return False
    if plain.traits.get("evident") and not any(family.needs_cue for family in trial.families):
        return True
    if whole.has_cue:
        return plain.has_cue
    return len(plain.before) + len(plain.after) >= _LEAST_WORDS


def _is_short(trial: MutationTrial) -> bool:
    """Return whether the case is short, or is long because the leak or its twin needs that."""
    return (
        len(trial.case.text) < _SHORT
        or len(trial.twin.text) >= _SHORT
        or any(family.group == "length" for family in trial.families)
    )
