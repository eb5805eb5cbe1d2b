"""Valid fake values, in the formats that people write. All chance comes from the caller's source.

make_value("PHONE", Random(1))                  one value, in one of its formats
make_forms("NAME", random, person).all["last"]  every way to write one value
"""

from functools import cache, partial
from random import Random

from leakbench.errors import LeakbenchError
from leakbench.synth.generators import MAKERS, Maker, ValueForms, fill_shape, from_shapes
from leakbench.synth.people import TABLE, Person, make_person
from leakbench.taxonomy import canonical_type

__all__ = [
    "ValueForms",
    "fill_shape",
    "from_shapes",
    "kinds",
    "make_forms",
    "make_value",
    "pick_kind",
    "value_types",
]


def make_value(type_name: str, random: Random, person: Person | None = None) -> str:
    """A valid value of a type, in one of its usual formats."""
    return make_forms(type_name, random, person).pick(random)


def make_forms(
    type_name: str, random: Random, person: Person | None = None, kind: str | None = None
) -> ValueForms:
    """One valid value. With no `kind`, it is of the type's ordinary kind, or else of any."""
    makers = _makers().get(canonical_type(type_name))
    if not makers:
        raise LeakbenchError(f"No values of type {type_name}. Use {', '.join(value_types())}.")
    return makers[kind or pick_kind(type_name, random)](random, person or make_person(random))


def pick_kind(type_name: str, random: Random) -> str:
    makers = _makers()[canonical_type(type_name)]
    return "" if "" in makers else random.choice(list(makers))


def value_types() -> list[str]:
    return sorted(_makers())


def kinds(type_name: str) -> list[str]:
    """The different things that share a type, such as `vin` and `plate`."""
    return [kind for kind in _makers().get(canonical_type(type_name), ()) if kind]


@cache
def _makers() -> dict[str, dict[str, Maker]]:
    """By type, then by kind, which is empty for the ordinary one."""
    shaped = {name: partial(from_shapes, shapes) for name, shapes in TABLE["shapes"].items()}
    makers: dict[str, dict[str, Maker]] = {}
    for name, maker in (MAKERS | shaped).items():
        type_name, _, kind = name.partition(":")
        makers.setdefault(type_name, {})[kind] = maker
    return makers
