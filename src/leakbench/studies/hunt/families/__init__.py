"""The mutations: things that happen to real text, and leave an identifier readable."""

from leakbench.studies.hunt.families import characters, context, layout, length, values
from leakbench.studies.hunt.families.family import Family, Mutation, mutate

__all__ = ["FAMILIES", "Family", "Mutation", "mutate"]

# In the order in which they are applied when combined: from the value outwards.
FAMILIES: list[Family] = [
    *values.FAMILIES,
    characters.TYPO,
    *layout.REGROUPING,
    *characters.FAMILIES,
    *layout.INSERTING,
    *context.FAMILIES,
    *length.FAMILIES,
]
