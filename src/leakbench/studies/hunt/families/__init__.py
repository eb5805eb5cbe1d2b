"""The mutations: things that happen to real text, and leave an identifier readable."""

from leakbench.studies.hunt.families import context, length, spelling, values
from leakbench.studies.hunt.families.family import Family, Mutation, mutate

__all__ = ["FAMILIES", "Family", "Mutation", "mutate"]

# In the order in which they are applied when combined: from the value outwards.
FAMILIES = [*values.FAMILIES, *spelling.FAMILIES, *context.FAMILIES, *length.FAMILIES]
