"""Conversations for the round trip, with different people in different turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from leakbench.model import Case, Identifier
from leakbench.studies.gateway.sample import join_cases
from leakbench.synth.values import make_value, value_types
from leakbench.targets.proxy.positions import WORDING
from leakbench.taxonomy import canonical_type

BETWEEN_TURNS: str = WORDING["between_turns"]


@dataclass(frozen=True, eq=False)
class Conversation:
    """A conversation whose turns are cases. The `judged` ones are the suite's, the rest made up."""

    turns: Sequence[Case]
    judged: Sequence[Case]

    @cached_property
    def whole(self) -> Case:
        """Return the turns as one case, joined as the provider says them back."""
        return join_cases(self.turns, BETWEEN_TURNS)


def make_conversations(cases: Sequence[Case], seed: int, turns_arrive: bool) -> list[Conversation]:
    """Return two for each case with identifiers, or one if earlier turns are never forwarded.

    Between two made-up people with the same types in the same order, its tokens collide if they
    are counted by the turn. After the case before it, they collide even where the detector knows
    only the suite's values. A lone case goes before a made-up person instead, so that it gets a
    wrong value from a shared vault whichever caller wrote last.
    """
    cases = [case for case in cases if case.identifiers]
    if not turns_arrive:
        return [Conversation([case], [case]) for case in cases]
    found = []
    for at, case in enumerate(cases):
        random = Random(f"{seed} {case.id}")
        found.append(Conversation([_other(case, random), case, _other(case, random)], [case]))
        if len(cases) > 1:
            found.append(Conversation([cases[at - 1], case], [cases[at - 1], case]))
        else:
            found.append(Conversation([case, _other(case, random)], [case]))
    return found


def two_callers(cases: Sequence[Case], seed: int, turns_arrive: bool) -> list[Conversation]:
    """Return two conversations that share the cases between them, if there are enough for that."""
    cases = [case for case in cases if case.identifiers]
    if len(cases) < 4 or not turns_arrive:
        return make_conversations(cases, seed, turns_arrive)
    return [Conversation(half, half) for half in (cases[::2], cases[1::2])]


def _other(case: Case, random: Random) -> Case:
    """Return the same text about someone else."""
    text, done = "", 0
    identifiers: list[Identifier] = []
    for each in sorted(case.identifiers, key=lambda each: (each.start, -each.end)):
        if each.start >= done:
            value = case.text[each.start : each.end]
            if canonical_type(each.type) in value_types():
                value = make_value(each.type, random)
            text += case.text[done : each.start]
            identifiers.append(Identifier(start=len(text), end=len(text + value), type=each.type))
            text, done = text + value, each.end
    return Case(id=case.id, text=text + case.text[done:], identifiers=identifiers)
