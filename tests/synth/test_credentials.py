import json
import re
from base64 import b64decode, urlsafe_b64decode
from functools import cache
from random import Random
from uuid import UUID

import pytest
from cryptography.hazmat.primitives import serialization
from detect_secrets.core.scan import scan_line
from detect_secrets.settings import default_settings

import leakbench
from leakbench.model import Case, Identifier, Output, Span
from leakbench.synth.carriers import compose_carriers
from leakbench.synth.planting import plant
from leakbench.synth.profile import load_profile
from leakbench.synth.values import kinds, make_forms

TYPES = "CLOUD_KEY", "VENDOR_KEY", "JWT", "PRIVATE_KEY", "DATABASE_PASSWORD", "AUTH_TOKEN"


def made(type_name, kind=None, form="plain", count=8):
    random = Random(1)
    return [make_forms(type_name, random, kind=kind).all[form] for _ in range(count)]


def verdicts(type_name, value, left):
    """Return the verdicts on a value of which `left` remains, as text and as spans."""
    text = f"It is {value} now."
    label = Identifier(start=6, end=6 + len(value), type=type_name)
    case = Case(id="a", text=text, identifiers=[label])
    start, end = left
    output = Output(text=f"It is {value[:start]}[REDACTED]{value[end:]} now.")
    spans = Output(spans=[Span(start=6 + start, end=6 + end)])
    return {leakbench.judge(case, each).identifiers[0].verdict for each in (output, spans)}


@cache
def planted():
    profile = load_profile("secrets")
    documents = compose_carriers("secrets", 40, 0).documents
    return [plant(each.id, each.text, profile, 0) for each in documents]


@pytest.mark.parametrize(
    ("type_name", "kind", "detector"),
    [
        ("CLOUD_KEY", "aws_id", "AWS Access Key"),
        ("VENDOR_KEY", "github", "GitHub Token"),
        ("VENDOR_KEY", "gitlab", "GitLab Token"),
        ("VENDOR_KEY", "slack", "Slack Token"),
        ("VENDOR_KEY", "sendgrid", "SendGrid API Key"),
        ("VENDOR_KEY", "stripe", "Stripe Access Key"),
        ("JWT", None, "JSON Web Token"),
        ("PRIVATE_KEY", None, "Private Key"),
    ],
)
def test_a_scanner_knows_the_shape(type_name, kind, detector):
    with default_settings():
        for value in made(type_name, kind, count=4):
            assert detector in {each.type for each in scan_line(value)}


@pytest.mark.parametrize("kind", ["ec", "pkcs8", "openssh"])
def test_a_private_key_loads(kind):
    loaders = {"openssh": serialization.load_ssh_private_key}
    for value in made("PRIVATE_KEY", kind):
        assert loaders.get(kind, serialization.load_pem_private_key)(f"{value}\n".encode(), None)


def test_an_rsa_key_states_its_own_length():
    for value in made("PRIVATE_KEY", "rsa"):
        der = b64decode("".join(value.splitlines()[1:-1]))
        assert der[:2] == b"\x30\x82" and int.from_bytes(der[2:4]) == len(der) - 4 > 1180


def test_a_jwt_decodes():
    for value in made("JWT"):
        header, claims = (json.loads(urlsafe_b64decode(f"{it}==")) for it in value.split(".")[:2])
        assert header["typ"] == "JWT" and claims["exp"] > claims["iat"]


@pytest.mark.parametrize("type_name", TYPES)
def test_a_copy_leaks_and_half_a_credential_is_not_removed(type_name):
    for kind in kinds(type_name) or [None]:
        for value in made(type_name, kind, count=3):
            assert verdicts(type_name, value, (0, len(value))) == {"removed"}
            assert "removed" not in verdicts(type_name, value, (0, len(value) // 2))
            assert "removed" not in verdicts(type_name, value, (len(value) // 2, len(value)))


@pytest.mark.parametrize(
    ("type_name", "kind", "prefix"),
    [
        ("CLOUD_KEY", "aws_id", "A.IA"),
        ("CLOUD_KEY", "google", "AIzaSy"),
        ("CLOUD_KEY", "digitalocean", "dop_v1_"),
        ("VENDOR_KEY", "openai", "sk-(proj-)?"),
        ("VENDOR_KEY", "anthropic", "sk-ant-api03-"),
        ("VENDOR_KEY", "github", "ghp_"),
        ("VENDOR_KEY", "gitlab", "glpat-"),
        ("VENDOR_KEY", "npm", "npm_"),
        ("VENDOR_KEY", "slack", "xoxb-"),
        ("VENDOR_KEY", "stripe", ".k_live_"),
        ("VENDOR_KEY", "sendgrid", r"SG\."),
    ],
)
def test_a_vendors_prefix_alone_is_no_residue(type_name, kind, prefix):
    for value in made(type_name, kind):
        size = re.match(prefix, value).end()
        assert verdicts(type_name, value, (size, len(value))) == {"removed"}
        assert verdicts(type_name, value, (size + 6, len(value))) == {"partial"}


@pytest.mark.parametrize("form", ["plain", "escaped", "indented"])
@pytest.mark.parametrize("kind", kinds("PRIVATE_KEY"))
def test_a_pem_block_is_judged_on_its_body(kind, form):
    for value in made("PRIVATE_KEY", kind, form, count=2):
        breaks = [each.span() for each in re.finditer(r"\n *|\\n", value)]
        first, last = breaks[0][1], breaks[-1][0]
        assert verdicts("PRIVATE_KEY", value, (first, last)) == {"removed"}
        for left in ((breaks[1][1], len(value)), (0, breaks[-3][0]), (0, first)):
            assert "removed" not in verdicts("PRIVATE_KEY", value, left)


def test_a_copy_removes_nothing_and_a_perfect_redactor_everything():
    assert {label.type for case in planted() for label in case.identifiers} == {*TYPES, "SECRET"}
    for case in planted():
        text = case.text
        for label in reversed(case.identifiers):
            assert text[label.start : label.end] == label.value
            text = f"{text[: label.start]}[{label.type}]{text[label.end :]}"
        for output, expected in ((case.text, "leaked"), (text, "removed")):
            verdict = leakbench.judge(case, Output(text=output))
            assert {each.verdict for each in verdict.identifiers} == {expected}
            assert all(each.kept for each in verdict.keep) and not verdict.lost


def test_hashes_and_uuids_are_new_keep_labels_each_time():
    kept = [(case.text, label) for case in planted() for label in case.keep]
    assert len({label.value for _, label in kept}) == len(kept)
    for text, label in kept:
        assert text[label.start : label.end] == label.value
        assert re.fullmatch("[0-9a-f]+", label.value) or UUID(label.value).version == 4
