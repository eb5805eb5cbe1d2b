"""Makes valid fake values in the formats that people write, from the caller's random generator.

make_value("PHONE", Random(1))                  one value, in one of its formats
make_forms("NAME", random, person).all["last"]  every way to write one value
"""

from functools import cache, partial
from random import Random

from leakbench.errors import LeakbenchError
from leakbench.synth.credentials import CREDENTIAL_MAKERS
from leakbench.synth.generators import MAKERS, Maker, ValueForms, from_shapes
from leakbench.synth.people import TABLE, Person, make_person
from leakbench.taxonomy import canonical_type


def make_value(type_name: str, random: Random, person: Person | None = None) -> str:
    """Return a valid value of a type, in one of its usual formats."""
    return make_forms(type_name, random, person).pick(random)


def make_forms(
    type_name: str, random: Random, person: Person | None = None, kind: str | None = None
) -> ValueForms:
    """Return the forms of one valid value. With no `kind`, it is the ordinary one, or else any."""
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
    """Return the kinds of value that share a type, such as `vin` and `plate`."""
    return [kind for kind in _makers().get(canonical_type(type_name), ()) if kind]


@cache
def _makers() -> dict[str, dict[str, Maker]]:
    """Return the generators by type and then by kind, which is empty for the ordinary one."""
    shaped = {name: partial(from_shapes, shapes) for name, shapes in TABLE["shapes"].items()}
    makers: dict[str, dict[str, Maker]] = {}
    for name, maker in (MAKERS | CREDENTIAL_MAKERS | shaped).items():
        type_name, _, kind = name.partition(":")
        makers.setdefault(type_name, {})[kind] = maker
    return makers
