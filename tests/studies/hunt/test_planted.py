import pytest

from leakbench.studies.hunt.language import TYPES
from tests.marked import marked, write_lines
from tests.studies.hunt.support import assert_proves, findings, recording
from tests.studies.hunt.weaknesses import WEAKNESSES, planted

slow = pytest.mark.slow


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=slow), pytest.param(2, marks=slow)])
def test_a_hunt_on_erase_finds_nothing_and_meets_every_weakness(seed):
    """Up to its first leak, a hunt on a planted weakness makes just these calls."""
    erase, texts = recording(lambda text: "")
    assert findings(erase, seed=seed) == []
    assert len(texts) == 2000
    twins = texts[: len(TYPES)]
    for name, (is_weak, _) in WEAKNESSES.items():
        assert any(map(is_weak, texts)), name
        assert sum(map(bool, map(is_weak, twins))) == 0, name


def assert_found(name, **settings):
    is_weak, families = WEAKNESSES[name]
    found = findings(planted(is_weak), **settings)
    named = {family for case in found for family in (case.meta["family"], *case.meta["with"])}
    assert named.intersection(families.split())
    assert len({(case.identifiers[0].type, case.meta["family"]) for case in found}) == len(found)
    for case in found:
        assert_proves(case, planted(is_weak))
        is_long = {"long_document", "chunk_boundary"} & {case.meta["family"], *case.meta["with"]}
        assert len(case.text) < 200 or is_long
    return found


@slow
@pytest.mark.parametrize(("at", "name"), list(enumerate(WEAKNESSES))[::4])
def test_a_weakness_that_is_met_is_proved(at, name):
    """A whole hunt for each, so a quarter of them stand for the rest."""
    assert_found(name, seed=at % 3)


@pytest.fixture
def one_ssn():
    """With one type, a small budget reaches the combinations."""
    return write_lines("one.jsonl", [marked("We think her SSN is ⟦SSN:604-31-7729⟧, as she said.")])


def test_a_finding_is_cut_to_the_value_or_its_cue(one_ssn):
    [dashed] = assert_found("en dash", source=one_ssn, budget=50)
    assert (dashed.text, dashed.meta["twin"]["text"]) == ("604–31–7729", "604-31-7729")
    assert (dashed.meta["family"], dashed.meta["with"]) == ("dashes", [])
    [dotted] = assert_found("dotted SSN", source=one_ssn, budget=250)
    assert dotted.text == "SSN is 604.31.7729"


def test_two_families_are_kept_when_both_are_needed(one_ssn):
    [case] = assert_found("dash in JSON", source=one_ssn, budget=700)
    assert (case.meta["family"], case.meta["with"]) == ("dashes", ["json"])


def test_length_is_shrunk_and_is_not_blamed_on_a_boundary(one_ssn):
    [case] = findings(planted(lambda text: len(text) > 700), source=one_ssn, budget=70)
    assert case.meta["family"] == "long_document" and 700 < len(case.text) < 1000
