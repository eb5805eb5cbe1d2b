"""The profiles of 0.1.0 plant what they planted then. The hashes were taken from that release."""

import hashlib

import msgspec
import pytest

from leakbench.synth.carriers import compose_carriers
from leakbench.synth.planting import plant, splice
from leakbench.synth.profile import load_profile

RELEASED = {
    "hipaa": ("3b86626a", "27e1778f", "60549e15"),
    "glba": ("7e786c8c", "9a72238a", "a94f4d52"),
    "support": ("daaa6c16", "9510a71c", "9cfface0"),
}


def planted_hash(name, mode):
    profile = load_profile(name)
    documents = compose_carriers(name, 30, 7).documents
    cases = [mode(each.id, each.text, profile, 7) for each in documents]
    planted = [(case.text, case.identifiers, case.keep, case.known) for case in cases]
    return hashlib.sha256(msgspec.json.encode(planted)).hexdigest()[:8]


@pytest.mark.parametrize("name", RELEASED)
def test_the_same_seed_plants_the_same_values_in_the_same_text(name):
    found = load_profile(name).sha256[:8], planted_hash(name, plant), planted_hash(name, splice)
    assert found == RELEASED[name]
