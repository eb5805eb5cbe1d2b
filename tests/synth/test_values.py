import ipaddress
import re
from random import Random

import pytest
from stdnum import iban, imei, luhn
from stdnum.us import ein, itin, rtn, ssn

from leakbench.errors import LeakbenchError
from leakbench.synth.people import make_person
from leakbench.synth.values import make_forms, make_value, value_types


def digits(value):
    return re.sub(r"\D", "", value)


def is_vin(value):
    worth = dict(zip("ABCDEFGHJKLMNPRSTUVWXYZ", "12345678123457923456789", strict=True))
    weights = [8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2]
    total = sum(
        int(worth.get(it, it.replace("X", "0"))) * by for it, by in zip(value, weights, strict=True)
    )
    return value[8] == "0123456789X"[total % 11]


@pytest.mark.parametrize(
    ("type_name", "kind", "is_valid"),
    [
        ("SSN", None, lambda it: ssn.is_valid(digits(it))),
        ("TAX_ID", "ein", lambda it: ein.is_valid(digits(it))),
        ("TAX_ID", "itin", lambda it: itin.is_valid(digits(it))),
        ("ROUTING_NUMBER", None, lambda it: rtn.is_valid(digits(it))),
        ("IBAN", None, iban.is_valid),
        ("CARD", None, lambda it: luhn.is_valid(digits(it)) and len(digits(it)) in (15, 16)),
        ("DEVICE_ID", "imei", lambda it: imei.is_valid(it) and len(digits(it)) == 15),
        ("VEHICLE_ID", "vin", is_vin),
        ("IP_ADDRESS", None, lambda it: ipaddress.ip_address(it).is_global),
        ("PHONE", None, lambda it: re.fullmatch(r"1?[2-9]\d\d[2-9]\d{6}", digits(it))),
        ("EMAIL", None, lambda it: re.fullmatch(r"[a-z][a-z0-9._]+@[a-z]+\.[a-z]+", it)),
        ("AGE", None, lambda it: int(it) > 89),
    ],
)
def test_every_format_is_valid(type_name, kind, is_valid):
    random = Random(1)
    for _ in range(40):
        for value in make_forms(type_name, random, kind=kind).usual.values():
            assert is_valid(value), value


@pytest.mark.parametrize(
    "type_name", sorted({*value_types()} - {"AGE", "CREDIT_SCORE", "JWT", "PRIVATE_KEY"})
)
def test_a_type_has_several_formats_and_no_telltale_prefix(type_name):
    random = Random(2)
    values = [make_value(type_name, random) for _ in range(40)]
    assert len({re.sub("[A-Za-z]", "a", re.sub(r"\d", "9", it)) for it in values}) > 1
    assert len({it[:2] for it in values}) > 2


def test_the_source_alone_decides_a_value():
    def values():
        return [make_value(name, Random(3)) for name in value_types()]

    assert values() == values()


def test_one_persons_values_agree():
    random = Random(4)
    person = make_person(random, "female", age=52)
    assert (person.day - person.born).days // 365 == 52
    assert make_forms("DOB", random, person).all["iso"] == person.born.isoformat()
    assert make_forms("PHONE", random, person).all["plain"].startswith(person.area_code)
    assert make_forms("ADDRESS", random, person).all["postal"].endswith(person.zip_code)


def test_aliases_work_and_unknown_types_are_refused():
    assert make_value("credit card", Random(5)) == make_value("CARD", Random(5))
    with pytest.raises(LeakbenchError, match=r"No values of type SHOE_SIZE.*PHONE"):
        make_value("SHOE_SIZE", Random(5))
