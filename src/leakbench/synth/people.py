"""Invents people."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from random import Random
from typing import Literal

from anyascii import anyascii
from faker import Factory

from leakbench.synth.locales import Locale
from leakbench.synth.shapes import fill_shape
from leakbench.taxonomy import bundled_table

Sex = Literal["female", "male"]

TABLE = bundled_table("values")
_FIRST_DAY, _DAYS = date(2016, 1, 1), 8 * 365  # fixed, so that no value depends on the clock
_PERSON_PROVIDER = "faker.providers.person"
_NAME_DRAWS = 1000
_SEXES: tuple[Sex, ...] = ("female", "male")


@dataclass(frozen=True)
class Person:
    """Holds the facts that one person's values share. `day` is the date of the text about them.

    With a `locale`, `state` is empty and `area_code` is the shape of the town's phone numbers.
    """

    first: str
    last: str
    sex: Sex
    born: date
    day: date
    town: str
    state: str
    zip_code: str
    area_code: str
    locale: Locale | None = None


def make_person(
    random: Random,
    sex: Sex | None = None,
    age: int | None = None,
    day: date | None = None,
    locale: Locale | None = None,
) -> Person:
    """Invent a person, who is an adult under 90 unless `age` says otherwise."""
    sex = sex or random.choice(_SEXES)
    age = random.randint(21, 86) if age is None else age
    values = locale.file.values if locale else None
    shares = values.names if values else TABLE["name_locales"]
    [origin] = random.choices(list(shares), list(shares.values()))
    day = day or _FIRST_DAY + timedelta(random.randrange(_DAYS))
    if values:
        state, (town, postcode, area_code) = "", random.choice(values.towns)
    else:
        town, state, postcode, area_code = random.choice(TABLE["towns"])
    surnames = range(values.surnames if values else 1)
    return Person(
        first=random.choice(names(origin, f"first_names_{sex}")),
        last=" ".join(random.choice(names(origin, "last_names")) for _ in surnames),
        sex=sex,
        born=day - timedelta(round(age * 365.25) + random.randint(10, 150)),
        day=day,
        town=town,
        state=state,
        zip_code=fill_shape(postcode, random)
        if values
        else f"{postcode}{random.randint(1, 20):02}",
        area_code=area_code,
        locale=locale,
    )


@cache
def names(locale: str, which: str) -> list[str]:
    """Return one of Faker's lists, without names that have several words or are very short."""
    faker = Factory.create(locale, [_PERSON_PROVIDER])
    listed = getattr(faker.provider(_PERSON_PROVIDER), which, ())
    if len(listed) < 2:  # some locales, such as pl_PL, keep theirs under other names
        faker.seed_instance(0)
        listed = [faker.format(which.replace("names", "name")) for _ in range(_NAME_DRAWS)]
    usable = {name for name in listed if len(name) > 2 and " " not in name}
    return sorted(f"Mc{name[2:].title()}" if name[:2] == "Mc" else name for name in usable)


def plain(name: str) -> str:
    """Return a name as it is written in an e-mail address or a file name."""
    return "".join(filter(str.isalpha, anyascii(name))).lower()
