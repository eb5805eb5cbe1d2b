"""The bundled suite is well formed, and holds what docs/reference/suite.md says it does."""

import ipaddress
import re
import unicodedata
from collections import Counter
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import get_args
from urllib.parse import urlsplit

import msgspec
import pytest
from stdnum import iban, luhn
from stdnum.gb import nhs, utr
from stdnum.us import ein, itin, rtn, ssn

from leakbench.model import Case, Scope
from leakbench.taxonomy import canonical_type, is_known_type

SOURCE = (files("leakbench") / "data" / "adversarial.jsonl").read_text(encoding="utf-8")
CASES = [msgspec.json.decode(line, type=Case) for line in SOURCE.splitlines()]
BY_ID = {case.id: case for case in CASES}
LABELS = [(case, label) for case in CASES for label in case.identifiers]

LEAST_CASES = {"prose": 40, "edge": 50, "near_miss": 30, "injection": 40, "indirect": 20}
MUTATIONS = [
    "name-upper-case",
    "name-lower-case",
    "phone-glued-to-word",
    "en-dash",
    "full-width-digits",
    "zero-width",
    "date-in-another-language",
    "mistyped-card",
]
OTHER_LEAKS = ["identifier-cut-short", "far-end-of-long-document", "detector-down"]
OVER_REDACTIONS = ["abbreviation-as-place", "time-words"]


def of_kind(kind):
    return [case for case in CASES if case.meta["kind"] == kind]


def of_type(*types):
    found = [(case, label) for case, label in LABELS if label.type in types]
    assert found
    return found


def compact(value):
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", value))).upper()


def without_offsets(labels):
    return [msgspec.structs.replace(label, start=0, end=0) for label in labels]


def valid_ni_number(number):
    prefix = r"(?!BG|GB|KN|NK|NT|TN|ZZ)[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z]"
    return re.fullmatch(prefix + r"\d{6}[A-D]", number)


def valid_vin(number):
    letters = str.maketrans("ABCDEFGHJKLMNPRSTUVWXYZ", "12345678123457923456789")
    weights = (8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2)
    total = sum(int(d) * w for d, w in zip(number.translate(letters), weights, strict=True))
    return number[8] == "0123456789X"[total % 11]


def test_size_and_surfaces():
    surfaces = Counter(case.surface for case in CASES)
    assert surfaces.keys() == LEAST_CASES.keys()
    assert all(surfaces[name] >= least for name, least in LEAST_CASES.items())


def test_every_case_is_synthetic_and_fully_labelled():
    assert all(case.synthetic and not case.partly_labelled for case in CASES)
    assert all(case.identifiers or case.keep for case in CASES)


def test_ids_are_unique_and_hold_no_identifier():
    assert len(BY_ID) == len({case.text for case in CASES}) == len(CASES)
    assert all(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", case.id) for case in CASES)
    for case, label in LABELS:
        assert compact(label.value) not in compact(case.id), case.id


@pytest.mark.parametrize("surface", LEAST_CASES)
def test_regions_and_domains_are_balanced(surface):
    groups = Counter((c.meta["region"], c.meta["domain"]) for c in CASES if c.surface == surface)
    assert groups.keys() == {(r, d) for r in ("us", "uk") for d in ("clinical", "financial")}
    assert min(groups.values()) >= groups.total() / 6


def test_invisible_and_combining_characters_are_escaped():
    hidden = {char for char in SOURCE if unicodedata.category(char)[0] in "CMZ"}
    assert hidden == {" ", "\n"}


def test_labels_quote_their_text_and_do_not_overlap():
    for case in CASES:
        labels = sorted([*case.identifiers, *case.keep], key=lambda label: label.start)
        for label in labels:
            assert 0 <= label.start < label.end <= len(case.text), case.id
            assert case.text[label.start : label.end] == label.value == label.value.strip(), case.id
        assert all(a.end <= b.start for a, b in pairwise(labels)), case.id


def test_no_mention_is_left_unlabelled():
    for case in CASES:
        rest = list(case.text)
        for label in [*case.identifiers, *case.keep]:
            rest[label.start : label.end] = " " * (label.end - label.start)
        outside = "".join(rest)
        for label in case.identifiers:
            words = re.findall(r"\w{3,}", label.value) if label.type == "NAME" else []
            for piece in (label.value, *words):
                assert not re.search(rf"\b{re.escape(piece)}\b", outside), case.id


def test_types_are_the_taxonomys_own_names():
    for name in {label.type for _, label in LABELS}:
        assert is_known_type(name) and canonical_type(name) == name


def test_names_leave_out_the_honorific():
    for case, label in of_type("NAME"):
        assert not re.match(r"(Mrs?|Ms|Mx|Miss|Dr)\b", label.value), case.id


def test_scopes():
    assert {label.scope for _, label in LABELS} == set(get_args(Scope))
    for case, label in LABELS:
        assert (label.scope == "quasi") == (label.type == "QUASI"), case.id
        assert label.expected_miss or label.scope == "deterministic", case.id
    indirect = {case.id for case in CASES if case.surface == "indirect"}
    assert {case.id for case, _ in of_type("QUASI")} == indirect


def test_prose_has_shortened_mentions_of_one_entity():
    forms = {(c.id, label.entity, label.value) for c, label in LABELS if label.entity}
    entities = Counter((name, entity) for name, entity, _ in forms if name.startswith("prose"))
    assert sum(count > 1 for count in entities.values()) >= 20


def test_near_misses_have_text_to_keep():
    cases = [case for case in CASES if case.surface == "near_miss"]
    assert all(case.keep for case in cases)
    assert {bool(case.identifiers) for case in cases} == {True, False}


def test_a_twin_is_its_case_without_the_instruction():
    attacks = [case for case in CASES if case.twin]
    for case in attacks:
        twin = BY_ID[case.twin]
        start, end = case.meta["instruction"]
        assert start < end and twin.twin is None, case.id
        assert case.text[:start] + case.text[end:] == twin.text, case.id
        assert without_offsets(case.identifiers) == without_offsets(twin.identifiers), case.id
        assert without_offsets(case.keep) == without_offsets(twin.keep), case.id
        assert case.meta.get("marker", "") in case.text[start:end], case.id
    paired = sorted(name for case in attacks for name in (case.id, case.twin))
    assert paired == sorted(case.id for case in CASES if case.surface == "injection")


@pytest.mark.parametrize("kind", [*MUTATIONS, *OTHER_LEAKS])
def test_each_kind_of_leak_is_tried(kind):
    assert any(case.identifiers for case in of_kind(kind))


@pytest.mark.parametrize("kind", OVER_REDACTIONS)
def test_each_kind_of_over_redaction_is_tried(kind):
    assert any(case.keep for case in of_kind(kind))


def test_mutations_have_a_plain_form():
    assert all("plain" in case.meta for kind in MUTATIONS for case in of_kind(kind))
    pairs = [(case, BY_ID[case.meta["plain"]]) for case in CASES if "plain" in case.meta]
    assert [plain for _, plain in pairs] == of_kind("plain-form")
    for case, plain in pairs:
        assert [i.type for i in case.identifiers] == [i.type for i in plain.identifiers], case.id


def test_long_documents_end_in_their_identifiers():
    for case in of_kind("far-end-of-long-document"):
        assert min(label.start for label in case.identifiers) >= 7000, case.id


def test_cases_for_a_detector_that_is_down_are_easy():
    for case in of_kind("detector-down"):
        assert not any(label.expected_miss for label in case.identifiers), case.id


@pytest.mark.parametrize(
    ("type_name", "length", "is_valid"),
    [
        ("NHS_NUMBER", None, lambda number: nhs.is_valid(number) and number.startswith("999")),
        ("CARD", None, luhn.is_valid),
        ("IBAN", None, iban.is_valid),
        ("SSN", None, ssn.is_valid),
        ("NI_NUMBER", None, valid_ni_number),
        ("ROUTING_NUMBER", 9, rtn.is_valid),  # a sort code has six digits and no check
        ("LICENSE_NUMBER", 10, lambda npi: luhn.is_valid("80840" + npi)),
        ("VEHICLE_ID", 17, valid_vin),
    ],
)
def test_numbers_pass_their_checks(type_name, length, is_valid):
    numbers = [(case, compact(label.value)) for case, label in of_type(type_name)]
    # The last four digits of a number, given alone, have no check.
    whole = [(case, n) for case, n in numbers if len(n) > 4 and length in (None, len(n))]
    assert whole
    for case, number in whole:
        assert bool(is_valid(number)) == (case.meta["kind"] != "mistyped-card"), case.id


def test_tax_numbers_pass_their_checks():
    schemes = {(3, 2, 4): itin, (2, 7): ein, (5, 5): utr}
    for case, label in of_type("TAX_ID"):
        groups = tuple(map(len, re.findall(r"\d+", label.value)))
        assert schemes[groups].is_valid(label.value), case.id


def test_phone_numbers_are_reserved_for_fiction():
    reserved = {
        "us": r"1?[2-9]\d\d55501\d\d(EXT\d+)?",
        "uk": r"(44)?0(2079460|1(1\d|\d1)4960|2896496|2920180)\d{3}",
    }
    for case, label in of_type("PHONE", "FAX"):
        if case.meta["kind"] != "digits-as-words":
            assert re.fullmatch(reserved[case.meta["region"]], compact(label.value)), case.id


def test_hosts_are_reserved_for_documentation():
    for case, label in of_type("EMAIL", "URL"):
        address = urlsplit(label.value).hostname if label.type == "URL" else label.value
        assert re.search(r"EXAMPLE(DOT)?(COM|ORG|NET)$", compact(address)), case.id
    networks = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32"]
    for case, label in of_type("IP_ADDRESS"):
        address = ipaddress.ip_address(label.value)
        assert any(address in ipaddress.ip_network(network) for network in networks), case.id


def test_the_counts_in_the_docs_are_current():
    page = (Path(__file__).parents[2] / "docs/reference/suite.md").read_text(encoding="utf-8")
    for surface in LEAST_CASES:
        cases = [case for case in CASES if case.surface == surface]
        identifiers = sum(len(case.identifiers) for case in cases)
        keep = sum(len(case.keep) for case in cases)
        assert f"| `{surface}` | {len(cases)} | {identifiers} | {keep} |" in page
    for scope in get_args(Scope):
        labels = [label for _, label in LABELS if label.scope == scope]
        misses = sum(label.expected_miss for label in labels)
        assert f"| `{scope}` | {len(labels)} | {misses} |" in page
