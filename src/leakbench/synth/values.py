"""Makes valid fake values in the formats that people write, from the caller's random generator.

make_value("PHONE", Random(1))                  one value, in one of its formats
make_forms("NAME", random, person).all["last"]  every way to write one value
"""

from functools import lru_cache, partial
from random import Random

from leakbench.errors import LeakbenchError
from leakbench.synth.credentials import CREDENTIAL_MAKERS
from leakbench.synth.generators import MAKERS, Maker, ValueForms, from_shapes
from leakbench.synth.locales import Locale
from leakbench.synth.people import TABLE, Person, make_person
from leakbench.taxonomy import canonical_type


def make_value(type_name: str, random: Random, person: Person | None = None) -> str:
    """Return a valid value of a type, in one of its usual formats."""
    return make_forms(type_name, random, person).pick(random)


def make_forms(
    type_name: str, random: Random, person: Person | None = None, kind: str | None = None
) -> ValueForms:
    """Return the forms of one valid value, as in the person's locale.

    With no `kind`, it is the ordinary one, or else any.
    """
    locale = person.locale if person else None
    makers = _makers(locale).get(canonical_type(type_name))
    if not makers:
        choices = ", ".join(value_types(locale))
        raise LeakbenchError(f"No values of type {type_name}. Use {choices}.")
    maker = makers[kind or pick_kind(type_name, random, locale)]
    return maker(random, person or make_person(random))


def pick_kind(type_name: str, random: Random, locale: Locale | None = None) -> str:
    makers = _makers(locale)[canonical_type(type_name)]
    return "" if "" in makers else random.choice(list(makers))


def first_kind(type_name: str, locale: Locale | None = None) -> str:
    return next(iter(_makers(locale)[canonical_type(type_name)]))


def value_types(locale: Locale | None = None) -> list[str]:
    return sorted(_makers(locale))


def kinds(type_name: str, locale: Locale | None = None) -> list[str]:
    """Return the kinds of value that share a type, such as `vin` and `plate`."""
    return [kind for kind in _makers(locale).get(canonical_type(type_name), ()) if kind]


@lru_cache(maxsize=8)
def _makers(locale: Locale | None) -> dict[str, dict[str, Maker]]:
    """Return the generators by type and then by kind, which is empty for the ordinary one.

    A type that the locale makes has only the locale's kinds.
    """
    if locale:
        from leakbench.synth.local_values import local_makers

        return _makers(None) | _by_type(local_makers(locale))
    shaped = {name: partial(from_shapes, shapes) for name, shapes in TABLE["shapes"].items()}
    return _by_type(MAKERS | CREDENTIAL_MAKERS | shaped)


def _by_type(named: dict[str, Maker]) -> dict[str, dict[str, Maker]]:
    makers: dict[str, dict[str, Maker]] = {}
    for name, maker in named.items():
        type_name, _, kind = name.partition(":")
        makers.setdefault(canonical_type(type_name), {})[kind.lower()] = maker
    return makers
