"""Generates values of each type that needs more than a shape. Call it through `values`."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache, partial
from random import Random
from textwrap import wrap
from threading import get_ident

from faker import Faker
from stdnum import iban, luhn
from stdnum.us import ein, itin, rtn, ssn

from leakbench.synth.people import TABLE, Person, names, plain
from leakbench.synth.shapes import MARKS, fill_shape

# Not from `calendar`, which follows the machine's locale.
_MONTHS = "January February March April May June July August September October November December"
# The fewest and most days after the date of the text.
DATE_RANGES = {"DATE": (-200, -1), "DATE:today": (0, 0), "DATE:future": (5, 90)}


@dataclass(frozen=True)
class ValueForms:
    """Holds the ways to write one value, by name. Only the `usual` ones fit any sentence."""

    usual: dict[str, str]
    special: dict[str, str] = field(default_factory=dict)

    @property
    def all(self) -> dict[str, str]:
        return self.usual | self.special

    def pick(self, random: Random) -> str:
        return random.choice(list(self.usual.values()))


Maker = Callable[[Random, Person], ValueForms]


def from_shapes(shapes: Sequence[str], random: Random, _: Person) -> ValueForms:
    return ValueForms({"plain": fill_shape(random.choice(shapes), random)})


def _faker(random: Random) -> Faker:
    faker = _faker_of_thread(get_ident())
    faker.seed_instance(random.getrandbits(64))
    return faker


@cache
def _faker_of_thread(_: int) -> Faker:
    return Faker("en_US")


def _valid(shape: str, is_valid: Callable[[str], bool], random: Random) -> str:
    while not is_valid(number := fill_shape(shape, random)):
        pass
    return number


def _grouped(*groups: str) -> dict[str, str]:
    return {"dashes": "-".join(groups), "spaces": " ".join(groups), "plain": "".join(groups)}


def _name(random: Random, person: Person) -> ValueForms:
    first, last = person.first, person.last
    return ValueForms(
        {"full": f"{first} {last}", "middle": f"{first} {fill_shape('?', random)}. {last}"},
        {
            "reversed": f"{last}, {first}",
            "capitals": f"{first} {last}".upper(),
            "lower": f"{first} {last}".lower(),
            "first": first,
            "last": last,
            "initial": f"{first[0]}. {last}",
        },
    )


def _address(random: Random, person: Person) -> ValueForms:
    number = fill_shape(random.choice(["%#", "%##", "%###"]), random)
    road = f"{number} {random.choice(names('en_US', 'last_names'))}"
    word, short = random.choice(list(TABLE["streets"].items()))
    flat = fill_shape(random.choice(["", "", "", " Apt %", " Unit %##"]), random)
    street = f"{road} {word}{flat}"
    return ValueForms(
        {
            "street": street,
            "short": f"{road} {short}{flat}",
            "town": f"{street}, {person.town}",
            "state": f"{road} {short}{flat}, {person.town}, {person.state}",
            "postal": f"{street}, {person.town}, {person.state} {person.zip_code}",
        }
    )


def _location(_: Random, person: Person) -> ValueForms:
    return ValueForms({"town": person.town, "state": f"{person.town}, {person.state}"})


def _postcode(random: Random, person: Person) -> ValueForms:
    code = person.zip_code
    return ValueForms({"plain": code, "long": fill_shape(f"{code}-%###", random)})


def _date_forms(when: date) -> dict[str, str]:
    year, month, day = when.year, when.month, when.day
    name = _MONTHS.split()[month - 1]
    return {
        "slashes": f"{month:02}/{day:02}/{year}",
        "short": f"{month}/{day}/{year % 100:02}",
        "dashes": f"{month:02}-{day:02}-{year}",
        "iso": when.isoformat(),
        "words": f"{name} {day}, {year}",
        "abbreviated": f"{name[:3]} {day}, {year}",
        "day_first": f"{day} {name} {year}",
    }


def draw_date(days: tuple[int, int], random: Random, person: Person) -> date:
    return max(person.day + timedelta(random.randint(*days)), person.born)


def _date(days: tuple[int, int], random: Random, person: Person) -> ValueForms:
    forms = _date_forms(draw_date(days, random, person))
    return ValueForms(forms | {"no_year": forms["words"].partition(",")[0]})


def _phone(random: Random, person: Person) -> ValueForms:
    area, line = person.area_code, fill_shape("####", random)
    office = _valid("%##", lambda it: it[0] != "1" and it[1:] != "11" and it != "555", random)
    return ValueForms(
        _grouped(area, office, line)
        | {
            "brackets": f"({area}) {office}-{line}",
            "dots": f"{area}.{office}.{line}",
            "international": f"+1 {area} {office} {line}",
        }
    )


def _handle(random: Random, person: Person) -> str:
    first, last = plain(person.first), plain(person.last)
    stems = [f"{first}.{last}", first[0] + last, f"{first}_{last[0]}", last + first[0]]
    return random.choice(stems) + fill_shape(random.choice(["%", "%#", "%##"]), random)


def make_email(domains: Sequence[str], random: Random, person: Person) -> ValueForms:
    address = f"{_handle(random, person)}@{random.choice(domains)}"
    return ValueForms({"plain": address}, {"capitals": address.upper()})


def _username(random: Random, person: Person) -> ValueForms:
    word = random.choice(TABLE["password_words"]).lower()
    nickname = fill_shape(f"{word}_{plain(person.first)[:3]}%#", random)
    handle = random.choice([_handle(random, person), nickname])
    return ValueForms({"plain": handle}, {"at": f"@{handle}"})


def _url(random: Random, person: Person) -> ValueForms:
    page = fill_shape(random.choice(TABLE["pages"]), random).format(_handle(random, person))
    return ValueForms({"https": f"https://{page}", "www": f"www.{page}", "plain": page})


def _photo(random: Random, person: Person) -> ValueForms:
    name = fill_shape(random.choice(TABLE["photos"]), random).format(plain(person.last))
    return ValueForms({"plain": name})


def _password(random: Random, _: Person) -> ValueForms:
    one, two = random.sample(TABLE["password_words"], 2)
    mark, number = random.choice("!@$&_-"), random.randint(10, 9999)
    noise = "".join(random.choices(string.ascii_letters + string.digits, k=9))
    styles = [f"{one}{mark}{number}", f"{one}{two}{number}", f"{noise[:5]}{mark}{noise[5:]}"]
    return ValueForms({"plain": random.choice(styles)})


def _key(random: Random, _: Person) -> ValueForms:
    alphabet = random.choice([MARKS["^"], string.ascii_letters + string.digits])
    return ValueForms({"plain": "".join(random.choices(alphabet, k=random.choice([24, 32, 40])))})


def _taxpayer(shape: str, is_valid: Callable[[str], bool], random: Random, _: Person) -> ValueForms:
    groups = _valid(shape, is_valid, random).split("-")
    return ValueForms(_grouped(*groups), {"last4": groups[-1][-4:]})


def _routing(random: Random, _: Person) -> ValueForms:
    district = random.choice([*range(1, 13), *range(21, 33)])
    number = fill_shape(f"{district:02}######", random)
    number += rtn.calc_check_digit(number)
    return ValueForms({"plain": number, "dashes": "-".join(wrap(number, 4))})


def _iban(country: str, shape: str, random: Random, _: Person) -> ValueForms:
    account = fill_shape(shape, random)
    number = country + iban.calc_check_digits(f"{country}00{account}") + account
    return ValueForms({"plain": number, "spaces": iban.format(number)})


def _with_luhn(shapes: Sequence[str], random: Random) -> list[str]:
    groups = fill_shape(random.choice(shapes), random).split()
    groups[-1] += luhn.calc_check_digit("".join(groups))
    return groups


def _card(shapes: Sequence[str], random: Random, _: Person) -> ValueForms:
    groups = _with_luhn(shapes, random)
    return ValueForms(_grouped(*groups), {"last4": groups[-1][-4:]})


def _expiry(random: Random, person: Person) -> ValueForms:
    month, year = random.randint(1, 12), person.day.year + random.randint(2, 5)
    return ValueForms(
        {
            "short": f"{month:02}/{year % 100}",
            "long": f"{month:02}/{year}",
            "words": f"{_MONTHS.split()[month - 1]} {year}",
        }
    )


def _balance(random: Random, _: Person) -> ValueForms:
    amount = random.randrange(10_000, random.choice([300_000, 4_000_000])) / 100
    return ValueForms(
        {"dollars": f"${amount:,.2f}", "plain": f"${amount:.2f}", "code": f"{amount:,.2f} USD"}
    )


def _mac(random: Random, _: Person) -> ValueForms:
    pairs = wrap(_faker(random).mac_address().replace(":", ""), 2)
    return ValueForms({"colons": ":".join(pairs), "dashes": "-".join(pairs).upper()})


def _one_form(make: Callable[[Random], object]) -> Maker:
    return lambda random, _: ValueForms({"plain": str(make(random))})


MAKERS: dict[str, Maker] = {
    "NAME": _name,
    "ADDRESS": _address,
    "LOCATION": _location,
    "POSTCODE": _postcode,
    **{name: partial(_date, days) for name, days in DATE_RANGES.items()},
    "DOB": lambda _, person: ValueForms(_date_forms(person.born)),
    "AGE": _one_form(lambda random: random.randint(90, 103)),  # younger ages identify nobody
    "PHONE": _phone,
    "FAX": _phone,
    "EMAIL": partial(make_email, TABLE["mail_domains"]),
    "USERNAME": _username,
    "URL": _url,
    "PHOTO": _photo,
    "SECRET:password": _password,
    "SECRET:key": _key,
    "IP_ADDRESS:v4": _one_form(lambda random: _faker(random).ipv4_public()),
    "IP_ADDRESS:v6": _one_form(partial(fill_shape, "260#:%^^^:%^^:%^^^:%^^^:%^:%^^^:%^^^")),
    "SSN": partial(_taxpayer, "###-##-####", ssn.is_valid),
    "TAX_ID:ein": partial(_taxpayer, "##-#######", ein.is_valid),
    "TAX_ID:itin": partial(_taxpayer, "9##-##-####", itin.is_valid),
    "ROUTING_NUMBER": _routing,
    "IBAN:de": partial(_iban, "DE", "%" + "#" * 17),
    "IBAN:gb": partial(_iban, "GB", "????" + "#" * 14),
    "IBAN:nl": partial(_iban, "NL", "????0" + "#" * 9),
    "CARD:visa": partial(_card, ["4### #### #### ###"]),
    "CARD:mastercard": partial(_card, [f"5{digit}## #### #### ###" for digit in "12345"]),
    "CARD:amex": partial(_card, ["34## ###### ####", "37## ###### ####"]),
    "CARD:discover": partial(_card, ["6011 #### #### ###"]),
    "CARD_EXPIRATION": _expiry,
    "ACCOUNT_BALANCE": _balance,
    "CREDIT_SCORE": _one_form(lambda random: random.randint(300, 850)),
    "VEHICLE_ID:vin": _one_form(lambda random: _faker(random).vin()),
    "DEVICE_ID:mac": _mac,
    "DEVICE_ID:imei": lambda random, _: ValueForms(
        _grouped(*_with_luhn(["35 ###### ######"], random))
    ),
}
