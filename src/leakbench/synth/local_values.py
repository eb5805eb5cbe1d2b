"""Generates the values that differ by country, from a locale's tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from random import Random

import phonenumbers
from msgspec.structs import asdict
from phonenumbers import PhoneNumberFormat

from leakbench.errors import LeakbenchError
from leakbench.synth.checksums import check_shapes, draw_number
from leakbench.synth.generators import (
    DATE_RANGES,
    MAKERS,
    Maker,
    ValueForms,
    draw_date,
    make_email,
)
from leakbench.synth.locales import Locale
from leakbench.synth.people import Person, make_person, names
from leakbench.synth.records import LocaleFile, LocalValues, NumberTable
from leakbench.synth.shapes import fill_shape

_PHONE_DRAWS = 1000
_MOBILE_SHARE = 0.6
_HOUSE_NUMBERS = ("%", "%#", "%#", "1##")
_PHONE_FORMS = {
    "national": PhoneNumberFormat.NATIONAL,
    "international": PhoneNumberFormat.INTERNATIONAL,
    "e164": PhoneNumberFormat.E164,
}


def local_makers(locale: Locale) -> dict[str, Maker]:
    """Return a locale's generators, by `TYPE` or `TYPE:kind`, once its tables are checked."""
    _check(locale)
    file, values = locale.file, locale.file.values
    return {
        "NAME": _name,
        "ADDRESS": partial(_address, values),
        "LOCATION": lambda _, person: ValueForms({"town": person.town}),
        "POSTCODE": lambda _, person: ValueForms({"plain": person.zip_code}),
        "DOB": lambda _, person: _date_forms(values, person.born),
        "PHONE": partial(_phone, file),
        "FAX": partial(_phone, file),
        "EMAIL": partial(make_email, values.mail_domains),
        **{name: partial(_date, values, days) for name, days in DATE_RANGES.items()},
        **{name: partial(_number, table) for name, table in values.numbers.items()},
    }


def _name(random: Random, person: Person) -> ValueForms:
    forms = MAKERS["NAME"](random, person).all
    forms["last_capitals"] = f"{person.first} {person.last.upper()}"
    return ValueForms({"full": forms.pop("full")}, forms)


def _address(values: LocalValues, random: Random, person: Person) -> ValueForms:
    fields = {
        "street": random.choice(values.streets),
        "number": fill_shape(random.choice(_HOUSE_NUMBERS), random),
        "postcode": person.zip_code,
        "town": person.town,
    }
    return ValueForms({name: it.format(**fields) for name, it in asdict(values.addresses).items()})


def _date(values: LocalValues, days: tuple[int, int], random: Random, person: Person) -> ValueForms:
    return _date_forms(values, draw_date(days, random, person))


def _date_forms(values: LocalValues, when: date) -> ValueForms:
    fields = {"date": when, "day": when.day, "month": values.months[when.month - 1]}
    forms = {name: form.format(**fields) for name, form in values.dates.items()}
    return ValueForms(forms, {"iso": when.isoformat()})


def _phone(file: LocaleFile, random: Random, person: Person) -> ValueForms:
    is_mobile = random.random() < _MOBILE_SHARE
    shape = random.choice(file.values.mobiles) if is_mobile else person.area_code
    number = _valid_phone(shape, file.region, random)
    forms = {name: phonenumbers.format_number(number, it) for name, it in _PHONE_FORMS.items()}
    return ValueForms(forms | {"plain": "".join(filter(str.isdigit, forms["national"]))})


def _valid_phone(shape: str, region: str, random: Random) -> phonenumbers.PhoneNumber:
    for _ in range(_PHONE_DRAWS):
        number = phonenumbers.parse(fill_shape(shape, random), region)
        if phonenumbers.is_valid_number_for_region(number, region):
            return number
    raise LeakbenchError(f"the shape {shape!r} gives no valid phone number for {region}.")


def _number(table: NumberTable, random: Random, person: Person) -> ValueForms:
    number = draw_number(_own_shapes(table, person), table.checksum, random)
    return ValueForms({"spaces": number, "plain": number.replace(" ", "")})


def _own_shapes(table: NumberTable, person: Person) -> list[str]:
    """Return the shapes with the person's sex and birth date in them, as some numbers have."""
    sex = 1 if person.sex == "male" else 2
    return [shape.format(sex=sex, born=person.born) for shape in table.shapes]


def _check(locale: Locale) -> None:
    """Try every table once, so that a fault is named before anything is written."""
    file, values, random = locale.file, locale.file.values, Random(0)
    if file.region not in phonenumbers.SUPPORTED_REGIONS:
        raise locale.error("region", "give the country's two capitals, such as DE.")
    for name in values.names:
        try:
            lists = [names(name, f"first_names_{sex}") for sex in ("female", "male")]
            lists.append(names(name, "last_names"))
        except AttributeError:
            lists = [[]]
        if not all(len(each) > 1 for each in lists):
            raise locale.error("values.names", f"Faker has no usable names for {name!r}.")
    person = make_person(random, locale=locale)
    for key, shapes in (("mobiles", values.mobiles), ("towns", [it[2] for it in values.towns])):
        with _at(locale, key):
            for shape in shapes:
                _valid_phone(shape, file.region, random)
    with _at(locale, "addresses"):
        _address(values, random, person)
    with _at(locale, "dates"):
        _date_forms(values, person.born)
    for name, table in values.numbers.items():
        with _at(locale, f"numbers.{name}"):
            check_shapes(_own_shapes(table, person), table.checksum)


@contextmanager
def _at(locale: Locale, key: str) -> Iterator[None]:
    try:
        yield
    except (LeakbenchError, phonenumbers.NumberParseException) as error:
        raise locale.error(f"values.{key}", str(error)) from None
    except (LookupError, ValueError, AttributeError, TypeError) as error:
        cause = f"a field in braces is wrong ({error}). Compare it with a bundled locale."
        raise locale.error(f"values.{key}", cause) from None
