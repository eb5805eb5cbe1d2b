"""What to try next."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from random import Random
from typing import NamedTuple

from leakbench.studies.hunt.coverage import Coverage
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families import FAMILIES, Family, Mutation, mutate
from leakbench.studies.hunt.proof import Trial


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
    """Every family on every type, then every variant, then other variants and combinations.

    `is_open` says whether a family is still worth trying on a type.
    """

    def __init__(
        self, coverage: Coverage, is_open: Callable[[str, Family], bool], random: Random
    ) -> None:
        self._coverage, self._is_open, self._random = coverage, is_open, random
        self._tried: Counter[tuple[str, Mutation]] = Counter()
        self._used: Counter[Mutation] = Counter()
        self._met: Counter[tuple[Family, Family]] = Counter()
        self._trials: Counter[str] = Counter()
        self._hits: Counter[Family] = Counter()
        self._leads: deque[tuple[str, Sequence[Mutation]]] = deque()
        self._fitting: dict[tuple[Draft, Family], list[Mutation]] = {}
        self._common: list[str] = []
        self._allowance = 0
        self._plan = self._in_order()

    def suggest(self, mutations: Sequence[Mutation]) -> None:
        self._leads += [(name, mutations) for name in self._coverage.handled]

    def follow(self, mutations: Sequence[Mutation]) -> None:
        """What leaked once is tried on every other type."""
        self.suggest(mutations)
        if len(mutations) == 1:
            self._hits[mutations[0].family] += 1

    def next_trial(self) -> Trial | None:
        """None if this draw gave nothing to try."""
        trial = next(self._plan)
        if trial is None or trial.mutated is None:
            return None
        name = trial.plain.canonical
        if len(trial.mutations) == 1:
            self._count(name, trial.mutations[0])
        self._allowance += _CHARACTERS_A_TRIAL
        if trial.families[-1].group == "length":
            self._allowance -= len(trial.mutated.text)
        self._trials[name] += 1
        if self._trials[name] % _TRIALS_A_SEED == 0:
            self._coverage.widen(name)
        return trial

    def _count(self, name: str, mutation: Mutation) -> None:
        self._tried[name, mutation] += 1
        self._used[mutation] += 1

    def _in_order(self) -> Iterator[Trial | None]:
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
            yield self._lead() or self._draw(types, weights)

    def _lead(self) -> Trial | None:
        while self._leads:
            name, mutations = self._leads.popleft()
            is_new = len(mutations) > 1 or not self._tried[name, mutations[0]]
            if is_new and (trial := self._exactly(name, mutations)):
                return trial
        return None

    def _draw(self, types: list[str], weights: list[int]) -> Trial | None:
        """The more families have leaked alone, the more of the budget goes on those."""
        random = self._random
        if random.random() < len(self._hits) / len(FAMILIES):
            [family] = random.choices(list(self._hits), list(self._hits.values()))
            return self._single(random.choice(types), family)
        [recipe] = random.choices(_RECIPES, [each.share for each in _RECIPES])
        return self._combination(self._seed(*random.choices(types, weights)), recipe)

    def _seed(self, name: str) -> Draft:
        return self._random.choice(self._coverage.handled[name])

    def _exactly(self, name: str, mutations: Sequence[Mutation]) -> Trial | None:
        if not all(self._is_open(name, each.family) for each in mutations):
            return None
        trials = (Trial(seed, tuple(mutations)) for seed in self._coverage.handled[name])
        return next((trial for trial in trials if trial.mutated), None)

    def _single(self, name: str, family: Family) -> Trial | None:
        seed = self._seed(name)
        if not self._is_open(name, family) or not self._fits(seed, family):
            return None
        return Trial(seed, (self._freshest(seed, family)[1],))

    def _fits(self, seed: Draft, family: Family) -> list[Mutation]:
        if (seed, family) not in self._fitting:
            self._fitting[seed, family] = [m for m in family.mutations if mutate(seed, [m])]
        return self._fitting[seed, family]

    def _freshest(self, seed: Draft, family: Family) -> tuple[tuple[int, int], Mutation]:
        """With its rank. Common types get the common variants first, and the others take turns."""
        name = seed.canonical
        is_common = name in self._common
        ranked = (
            ((self._tried[name, each], at if is_common else self._used[each]), each)
            for at, each in enumerate(self._fits(seed, family))
        )
        return min(ranked, key=lambda pair: pair[0])

    def _combination(self, seed: Draft, recipe: _Recipe) -> Trial | None:
        name, random = seed.canonical, self._random
        free = [
            family
            for family in FAMILIES
            if self._is_open(name, family) and self._fits(seed, family)
        ]
        fresh: list[Mutation] = []
        for groups in recipe.fresh:
            ranked = [self._freshest(seed, family) for family in free if family.group in groups]
            fresh += [mutation for _, mutation in sorted(ranked, key=lambda pair: pair[0])[:1]]
        if self._allowance < 0:
            free = [family for family in free if family.group != "length"]
        usual: list[Mutation] = []
        for groups in recipe.usual:
            chosen = [each.family for each in (*fresh, *usual)]
            pool = [family for family in free if family.group in groups and family not in chosen]
            if drawn := random.sample(pool, min(len(pool), _CANDIDATES)):
                least_met = min(drawn, key=lambda family: self._meetings(family, chosen))
                usual.append(self._usual(seed, least_met))
        trial = _combined(seed, [*fresh, *usual])
        for mutation in fresh:
            if mutation in trial.mutations and len(trial.mutations) > 1:
                self._count(name, mutation)
        if not fresh:
            self._met.update(combinations(trial.families, 2))
        return trial if trial.mutations else None

    def _usual(self, seed: Draft, family: Family) -> Mutation:
        """Two times in three, the commonest. Of lengths, any, since the first are the longest."""
        variants = self._fits(seed, family)
        if family.group == "length":
            return self._random.choice(variants)
        return variants[min(int(self._random.expovariate(1.1)), len(variants) - 1)]

    def _meetings(self, family: Family, others: list[Family]) -> int:
        return sum(self._met[family, other] + self._met[other, family] for other in others)


def _combined(seed: Draft, mutations: list[Mutation]) -> Trial:
    """In their proper order, without those that no longer apply or that a later one wipes out."""
    kept: list[Mutation] = []
    draft = seed
    for mutation in sorted(mutations, key=lambda each: _ORDER[each.family]):
        if changed := mutate(draft, [mutation]):
            kept.append(mutation)
            draft = changed
    trial = Trial(seed, tuple(kept))
    for at in reversed(range(len(kept) - 1)):
        without = trial.replacing(at)
        if without.mutated and without.mutated.text == draft.text:
            trial = without
    return trial
