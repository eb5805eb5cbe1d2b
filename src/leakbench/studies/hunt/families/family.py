"""`Family` and `Mutation`, and applying mutations to a draft."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from leakbench.studies.hunt.draft import Draft

Group = Literal["value", "spelling", "cue", "neighbours", "format", "length"]


@dataclass(frozen=True, eq=False)
class Family:
    """One kind of change to a draft, with its variants.

    `change` takes a draft and a variant, and returns the draft as it was if it does not apply. With
    `needs_cue`, the changed value reads as an identifier only beside its cue. `simpler` gives the
    mutations to blame instead, if one of them leaks too. `costly` variants are tried only once.
    """

    name: str
    group: Group
    change: Callable[[Draft, Any], Draft]
    variants: Sequence[Any]
    needs_cue: bool = False
    simpler: Callable[[Draft, Any], Iterable["Mutation"]] = lambda draft, variant: ()
    costly: Sequence[Any] = ()

    @cached_property
    def mutations(self) -> list["Mutation"]:
        return [self.mutation(variant) for variant in self.variants]

    def mutation(self, variant: Any) -> "Mutation":
        return Mutation(self, tuple(variant) if isinstance(variant, list) else variant)


class Mutation(NamedTuple):
    family: Family
    variant: Any


def mutate(draft: Draft, mutations: Iterable[Mutation]) -> Draft | None:
    """Apply the mutations in order, or return None if any of them changes nothing."""
    for family, variant in mutations:
        changed = family.change(draft, variant)
        if changed is draft or changed.text == draft.text:
            return None
        draft = changed
    return draft
