"""Choosing which mutations to try next."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from random import Random
from typing import NamedTuple

from leakbench.model import Case
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families import FAMILIES, Family, Mutation, mutate
from leakbench.studies.hunt.seeds import Coverage


@dataclass(frozen=True)
class MutationTrial:
    """A plain draft, and the mutations to make to it."""

    plain: Draft
    mutations: tuple[Mutation, ...]

    @cached_property
    def mutated(self) -> Draft | None:
        return mutate(self.plain, self.mutations)

    @cached_property
    def case(self) -> Case:
        assert self.mutated
        return self.mutated.case("mutated")

    @cached_property
    def twin(self) -> Case:
        return self.plain.case("twin")

    @property
    def families(self) -> list[Family]:
        return [each.family for each in self.mutations]

    @property
    def names(self) -> list[str]:
        return [family.name for family in self.families]

    def replacing(self, at: int, *others: Mutation) -> "MutationTrial":
        return MutationTrial(self.plain, (*self.mutations[:at], *others, *self.mutations[at + 1 :]))


class _Recipe(NamedTuple):
    """A kind of combination. Each string is one mutation, and names the groups it may come from.

    A `fresh` one is a variant that the type has not had. A `usual` one is a common variant of a
    family that has seldom met the others. A value with more than two respellings is hard to read.
    """

    share: int
    fresh: tuple[str, ...]
    usual: tuple[str, ...]


_RECIPES = (
    _Recipe(7, fresh=("value spelling",), usual=("format",)),
    _Recipe(5, fresh=("cue neighbours length", "format"), usual=()),
    _Recipe(5, fresh=(), usual=("spelling", "spelling", "format", "cue neighbours length")),
    _Recipe(2, fresh=(), usual=("spelling", "length", "format")),
    _Recipe(1, fresh=(), usual=("value", "spelling", "cue", "neighbours", "format", "format")),
)
_CANDIDATES = 4  # families drawn for each usual mutation
_COMMON_TYPES, _COMMON_WEIGHT = 5, 12
_TRIALS_A_SEED = 60
_CHARACTERS_A_TRIAL = 270  # long texts cost time and tokens, so they have an allowance
_ORDER = {family: at for at, family in enumerate(FAMILIES)}


class Planner:
    """Tries every family on every type, then every variant, then more variants and combinations.

    `is_worth_trying` says whether a family still needs trying on a type.
    """

    def __init__(
        self, coverage: Coverage, is_worth_trying: Callable[[str, Family], bool], random: Random
    ) -> None:
        self._coverage, self._is_worth_trying, self._random = coverage, is_worth_trying, random
        self._tried: Counter[tuple[str, Mutation]] = Counter()
        self._used: Counter[Mutation] = Counter()
        self._combined_with: Counter[tuple[Family, Family]] = Counter()
        self._trials: Counter[str] = Counter()
        self._leaks_by_family: Counter[Family] = Counter()
        self._suggestions: deque[tuple[str, Sequence[Mutation]]] = deque()
        self._applicable_by_seed: dict[tuple[Draft, Family], list[Mutation]] = {}
        self._common: list[str] = []
        self._spare_characters = 0
        self._plan = self._in_order()

    def suggest(self, mutations: Sequence[Mutation]) -> None:
        self._suggestions += [(name, mutations) for name in self._coverage.handled]

    def follow(self, mutations: Sequence[Mutation]) -> None:
        """Queue mutations that leaked on one type for every other type."""
        self.suggest(mutations)
        if len(mutations) == 1:
            self._leaks_by_family[mutations[0].family] += 1

    def next_trial(self) -> MutationTrial | None:
        """Return the next trial, or None if this draw gave nothing to try."""
        trial = next(self._plan)
        if trial is None or trial.mutated is None:
            return None
        name = trial.plain.canonical
        if len(trial.mutations) == 1:
            self._count(name, trial.mutations[0])
        self._spare_characters += _CHARACTERS_A_TRIAL
        if trial.families[-1].group == "length":
            self._spare_characters -= len(trial.mutated.text)
        self._trials[name] += 1
        if self._trials[name] % _TRIALS_A_SEED == 0:
            self._coverage.add_seed(name)
        return trial

    def _count(self, name: str, mutation: Mutation) -> None:
        self._tried[name, mutation] += 1
        self._used[mutation] += 1

    def _in_order(self) -> Iterator[MutationTrial | None]:
        types = list(self._coverage.handled)
        self._common = types[:_COMMON_TYPES]
        families = self._random.sample(FAMILIES, len(FAMILIES))
        # Along the grid's diagonals, so that a small budget still meets every family.
        for lap in range(len(types)):
            for at, family in enumerate(families):
                if trial := self._single(types[(at + lap) % len(types)], family):
                    yield trial
        names_last = sorted(types, key=lambda name: name == "NAME")
        for family in families:
            for mutation in (*family.mutations, *map(family.mutation, family.costly)):
                trials = (self._exactly(name, [mutation]) for name in names_last)
                if not self._used[mutation] and (trial := next(filter(None, trials), None)):
                    yield trial
        weights = [_COMMON_WEIGHT if name in self._common else 1 for name in types]
        while True:
            yield self._suggested() or self._draw(types, weights)

    def _suggested(self) -> MutationTrial | None:
        while self._suggestions:
            name, mutations = self._suggestions.popleft()
            is_new = len(mutations) > 1 or not self._tried[name, mutations[0]]
            if is_new and (trial := self._exactly(name, mutations)):
                return trial
        return None

    def _draw(self, types: list[str], weights: list[int]) -> MutationTrial | None:
        """Draw a random trial. Families that have leaked alone get more of the draws."""
        random = self._random
        if random.random() < len(self._leaks_by_family) / len(FAMILIES):
            [family] = random.choices(
                list(self._leaks_by_family), list(self._leaks_by_family.values())
            )
            return self._single(random.choice(types), family)
        [recipe] = random.choices(_RECIPES, [each.share for each in _RECIPES])
        return self._combination(self._seed(*random.choices(types, weights)), recipe)

    def _seed(self, name: str) -> Draft:
        return self._random.choice(self._coverage.handled[name])

    def _exactly(self, name: str, mutations: Sequence[Mutation]) -> MutationTrial | None:
        if not all(self._is_worth_trying(name, each.family) for each in mutations):
            return None
        trials = (MutationTrial(seed, tuple(mutations)) for seed in self._coverage.handled[name])
        return next((trial for trial in trials if trial.mutated), None)

    def _single(self, name: str, family: Family) -> MutationTrial | None:
        seed = self._seed(name)
        if not self._is_worth_trying(name, family) or not self._applicable(seed, family):
            return None
        return MutationTrial(seed, (self._least_tried(seed, family)[1],))

    def _applicable(self, seed: Draft, family: Family) -> list[Mutation]:
        if (seed, family) not in self._applicable_by_seed:
            self._applicable_by_seed[seed, family] = [
                m for m in family.mutations if mutate(seed, [m])
            ]
        return self._applicable_by_seed[seed, family]

    def _least_tried(self, seed: Draft, family: Family) -> tuple[tuple[int, int], Mutation]:
        """Return the family's least tried variant, with its rank.

        Common types get the common variants first, and the other types take turns.
        """
        name = seed.canonical
        is_common = name in self._common
        ranked = (
            ((self._tried[name, each], at if is_common else self._used[each]), each)
            for at, each in enumerate(self._applicable(seed, family))
        )
        return min(ranked, key=lambda pair: pair[0])

    def _combination(self, seed: Draft, recipe: _Recipe) -> MutationTrial | None:
        name, random = seed.canonical, self._random
        free = [
            family
            for family in FAMILIES
            if self._is_worth_trying(name, family) and self._applicable(seed, family)
        ]
        fresh: list[Mutation] = []
        for groups in recipe.fresh:
            ranked = [self._least_tried(seed, family) for family in free if family.group in groups]
            fresh += [mutation for _, mutation in sorted(ranked, key=lambda pair: pair[0])[:1]]
        if self._spare_characters < 0:
            free = [family for family in free if family.group != "length"]
        usual: list[Mutation] = []
        for groups in recipe.usual:
            chosen = [each.family for each in (*fresh, *usual)]
            pool = [family for family in free if family.group in groups and family not in chosen]
            if drawn := random.sample(pool, min(len(pool), _CANDIDATES)):
                least_combined = min(drawn, key=lambda family: self._times_combined(family, chosen))
                usual.append(self._usual(seed, least_combined))
        trial = _combined(seed, [*fresh, *usual])
        for mutation in fresh:
            if mutation in trial.mutations and len(trial.mutations) > 1:
                self._count(name, mutation)
        if not fresh:
            self._combined_with.update(combinations(trial.families, 2))
        return trial if trial.mutations else None

    def _usual(self, seed: Draft, family: Family) -> Mutation:
        """Draw a variant, which is the commonest two times in three.

        Lengths are drawn evenly, since the first of them are the longest.
        """
        variants = self._applicable(seed, family)
        if family.group == "length":
            return self._random.choice(variants)
        return variants[min(int(self._random.expovariate(1.1)), len(variants) - 1)]

    def _times_combined(self, family: Family, others: list[Family]) -> int:
        return sum(
            self._combined_with[family, other] + self._combined_with[other, family]
            for other in others
        )


def _combined(seed: Draft, mutations: list[Mutation]) -> MutationTrial:
    """Combine mutations in order, without any that no longer apply or that a later one undoes."""
    kept: list[Mutation] = []
    draft = seed
    for mutation in sorted(mutations, key=lambda each: _ORDER[each.family]):
        if changed := mutate(draft, [mutation]):
            kept.append(mutation)
            draft = changed
    trial = MutationTrial(seed, tuple(kept))
    for at in reversed(range(len(kept) - 1)):
        without = trial.replacing(at)
        if without.mutated and without.mutated.text == draft.text:
            trial = without
    return trial
