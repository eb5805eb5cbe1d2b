"""Conversations for the round trip, with different people in different turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from random import Random

from msgspec.structs import replace

from leakbench.model import Case, Identifier
from leakbench.synth.values import make_value, value_types
from leakbench.targets.proxy.requests import WORDING
from leakbench.taxonomy import canonical_type

BETWEEN_TURNS: str = WORDING["between_turns"]


@dataclass(frozen=True, eq=False)
class Conversation:
    """A conversation whose turns are cases. The `judged` ones are the suite's, the rest made up."""

    turns: Sequence[Case]
    judged: Sequence[Case]

    @cached_property
    def offsets(self) -> list[int]:
        lengths = (len(turn.text) + len(BETWEEN_TURNS) for turn in self.turns[:-1])
        return list(accumulate(lengths, initial=0))

    @cached_property
    def whole(self) -> Case:
        """Return the turns as one case, joined as the provider says them back."""
        identifiers = [
            replace(
                each,
                start=each.start + offset,
                end=each.end + offset,
                entity=each.entity and f"{number} {each.entity}",
            )
            for number, (turn, offset) in enumerate(zip(self.turns, self.offsets, strict=True))
            for each in turn.identifiers
        ]
        text = BETWEEN_TURNS.join(turn.text for turn in self.turns)
        return Case(id="conversation", text=text, identifiers=identifiers)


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
