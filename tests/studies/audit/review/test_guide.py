from pathlib import Path

import pytest

from leakbench.studies.audit.review.guide import guide_for
from leakbench.synth.profile import BUNDLED, load_profile
from leakbench.taxonomy import canonical_type, is_known_type
from tests.studies.audit.review.support import serving


@pytest.mark.parametrize("profile", [*BUNDLED, None])
def test_each_type_has_a_key_of_its_own_that_is_no_command(profile):
    buttons = guide_for(profile, list(load_profile(profile).types) if profile else []).types
    keys = {each.key for each in buttons}
    assert len(keys) == len(buttons) and not keys & {"", "w", "x", "z"}
    assert all(is_known_type(it.type) and canonical_type(it.type) == it.type for it in buttons)
    assert "ID" in [each.type for each in buttons]


def test_each_bundled_profile_has_rules_of_its_own():
    profiles = [*BUNDLED, "mine", None]
    assert len({tuple(guide_for(each, []).rules) for each in profiles}) == len(profiles)


def test_more_types_than_keys_still_get_buttons():
    keys = [each.key for each in guide_for("mine", [f"T{n}" for n in range(40)]).types]
    assert len(keys) == 41 and len(set(keys) - {""}) == len(keys) - keys.count("") == 32


def test_the_page_offers_the_types_of_the_users_own_profile(cli):
    Path("staff.toml").write_text(
        '[types.BADGE_NO]\nweight = 1\nshapes = ["B###"]\ncued = ["Badge {BADGE_NO}."]\n'
    )
    Path("notes.jsonl").write_text('{"id": "a", "text": "Badge B123 was lost."}\n')
    flags = ["--target", "patterns", "--profile", "staff.toml", "--out", "audit"]
    assert cli("audit", "start", "notes.jsonl", *flags).code == 0
    Path("staff.toml").unlink()
    with serving(Path("audit")) as server:
        assert server.guide.title == "the profile staff"
        assert [(it.type, it.key) for it in server.guide.types] == [("BADGE_NO", "1"), ("ID", "i")]
