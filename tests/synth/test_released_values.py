"""The profiles of 0.1.0 plant what they planted then. The hashes were taken from that release."""

import hashlib
import re

import msgspec
import pytest

from leakbench.synth.carriers import compose_carriers
from leakbench.synth.planting import plant, splice
from leakbench.synth.profile import load_profile

RELEASED = {
    "hipaa": ("3b86626a", "95ce5a2a", "6fbe6d12"),
    "glba": ("7e786c8c", "252a0124", "1d6f085a"),
    "support": ("daaa6c16", "3a4842dc", "ffeb44c9"),
}


def planted(case):
    """Return what was planted. MAC addresses are left out, as Faker's versions differ in them."""
    text = case.text
    for label in case.identifiers:
        if re.fullmatch(r"(\w\w[:-]){5}\w\w", label.value):
            text = text.replace(label.value, "")
    labels = [(it.type, it.scope, it.entity, it.meta) for it in case.identifiers]
    return text, labels, [label.value for label in case.keep], case.known


def planted_hash(name, mode):
    profile = load_profile(name)
    documents = compose_carriers(name, 30, 7).documents
    cases = [planted(mode(each.id, each.text, profile, 7)) for each in documents]
    return hashlib.sha256(msgspec.json.encode(cases)).hexdigest()[:8]


@pytest.mark.parametrize("name", RELEASED)
def test_the_same_seed_plants_the_same_values_in_the_same_text(name):
    found = load_profile(name).sha256[:8], planted_hash(name, plant), planted_hash(name, splice)
    assert found == RELEASED[name]
