"""Shrinking a leak to the fewest mutations on the shortest text, and confirming it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from leakbench.model import Case
from leakbench.spelling.words import find_words, fold
from leakbench.studies.hunt.draft import Draft, words
from leakbench.studies.hunt.families import Family, Mutation, mutate
from leakbench.studies.hunt.prober import Prober

SHORT = 200  # characters
_WORD_COUNTS = (0, 1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 100)
_LEAST_WORDS = 3  # beside a value that has no cue, and does not speak for itself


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


def leaks(trial: MutationTrial, prober: Prober) -> bool:
    """Return whether part of the identifier is left, other than markup that a mutation added."""
    if trial.mutated is None:
        return False
    result = prober.ask_if_new(trial.case, trial.names)
    if result is None or result.is_flaky:
        return False
    first = result.verdict.identifiers[0]
    if first.verdict != "partial":
        return first.verdict == "leaked"
    left = (word for span in first.remains or () for word in find_words(trial.case.text, *span))
    return not trial.mutated.markup.issuperset(fold(word[0]) for word in left)


def simplify(trial: MutationTrial, prober: Prober) -> MutationTrial:
    """Drop each mutation that is not needed, and make each of the rest as simple as it can be."""
    while simpler := next((each for each in _simpler(trial) if leaks(each, prober)), None):
        trial = simpler
    return trial


def _simpler(trial: MutationTrial) -> Iterator[MutationTrial]:
    places = range(len(trial.mutations))
    if len(places) > 2:
        yield from (MutationTrial(trial.plain, (each,)) for each in trial.mutations)
    if len(places) > 1:
        yield from map(trial.replacing, reversed(places))
    for at, (family, variant) in enumerate(trial.mutations):
        yield from (trial.replacing(at, other) for other in family.simpler(trial.plain, variant))


def shrink(trial: MutationTrial, prober: Prober) -> MutationTrial:
    """Cut the same words from the case and its twin, for as long as the two still differ."""
    plain = trial.plain
    left, right = len(words(plain.before)), len(words(plain.after))

    def first_proof(cuts: list[tuple[int, int]], otherwise: tuple[int, int]) -> tuple[int, int]:
        for cut in cuts:
            shorter = MutationTrial(plain.cut(*cut), trial.mutations)
            if (
                _is_readable(shorter, plain)
                and _is_handled(shorter, prober)
                and leaks(shorter, prober)
            ):
                return cut
        return otherwise

    lefts = [count for count in _WORD_COUNTS if count < left]
    rights = [count for count in _WORD_COUNTS if count < right]
    # What follows a value seldom matters, so the cheapest way to the shortest text is without it.
    cut = first_proof([(count, 0) for count in (*lefts, left)], (left, right))
    if cut[1]:
        cut = first_proof([(left, count) for count in rights], cut)
        cut = first_proof([(count, cut[1]) for count in lefts], cut)
    shrunk = trial if cut == (left, right) else MutationTrial(plain.cut(*cut), trial.mutations)
    return simplify(shrunk, prober)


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


def _is_handled(trial: MutationTrial, prober: Prober) -> bool:
    result = prober.ask_if_new(trial.twin)
    return result is not None and result.is_handled


def is_short(trial: MutationTrial) -> bool:
    """Return whether the case is short, or is long because the leak or its twin needs that."""
    return (
        len(trial.case.text) < SHORT
        or len(trial.twin.text) >= SHORT
        or any(family.group == "length" for family in trial.families)
    )


def confirm(trial: MutationTrial, prober: Prober, times: int) -> bool:
    """Repeat the case and its twin, and return whether their verdicts stay the same.

    The twin is asked between repeats of the case, so a target that is down proves nothing.
    """
    return (
        prober.confirm(trial.case, 0, trial.names)
        and prober.confirm(trial.twin, times)
        and prober.confirm(trial.case, times, trial.names)
        and _is_handled(trial, prober)
    )
