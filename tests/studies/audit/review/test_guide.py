import pytest

from leakbench.studies.audit.review.guide import guide_for
from leakbench.synth.profile import BUNDLED, load_profile
from leakbench.taxonomy import canonical_type, is_known_type


@pytest.mark.parametrize("profile", [*BUNDLED, None])
def test_each_type_has_a_key_of_its_own_that_is_no_command(profile):
    buttons = guide_for(profile).types
    keys = {each.key for each in buttons}
    assert len(keys) == len(buttons) and not keys & {"", "w", "x", "z"}
    assert all(is_known_type(it.type) and canonical_type(it.type) == it.type for it in buttons)
    assert "ID" in [each.type for each in buttons]


@pytest.mark.parametrize("profile", BUNDLED)
def test_a_bundled_profile_has_its_own_rules_and_all_its_types(profile):
    guide = guide_for(profile)
    assert guide.rules != guide_for(None).rules
    assert {each.type for each in guide.types} == {*load_profile(profile).types, "ID"}
