import re
from pathlib import Path

import pytest

from leakbench.errors import LeakbenchError
from leakbench.synth.planting import plant, splice
from leakbench.synth.profile import BUNDLED, load_profile, profile_path
from leakbench.taxonomy import categories, category

NAME = '[types.NAME]\nweight = 1\ncued = ["I am {NAME}."]\n'


def written(text):
    Path("mine.toml").write_text(text, encoding="utf-8")
    return "mine.toml"


@pytest.mark.parametrize(("regime", "count"), [("hipaa", 18), ("glba", 17)])
def test_a_profile_covers_its_regime_in_both_modes(regime, count):
    profile = load_profile(regime.upper())
    assert (profile.name, profile.regime, len(categories(regime))) == (regime, regime, count)
    assert {category(regime, name) for name in profile.sentences} == {*categories(regime)}
    assert {each.type for each in profile.splice} == {*categories(regime)}
    assert sum(each.weight for each in profile.splice) == 100


@pytest.mark.parametrize("name", BUNDLED)
def test_each_half_has_cued_and_uncued_templates_of_every_type(name):
    whole, odd, even = (load_profile(name, half) for half in ("all", "odd", "even"))
    for type_name, templates in whole.sentences.items():
        assert len({each.parts for each in templates}) == len(templates)
        assert len(templates) >= (4 if whole.locale else 8)
        halves = [{*half.sentences[type_name]} for half in (odd, even)]
        assert halves[0] | halves[1] == {*templates}
        assert not halves[0] & halves[1]
        assert all({each.cued for each in half} == {True, False} for half in halves)


def test_a_users_own_type_gets_values_from_its_shapes():
    own = '[types.Badge]\nweight = 1\nshapes = ["B-##?"]\ncued = ["Badge {badge} {{sic}}."]'
    profile = load_profile(written(own))
    case = plant("a", "Hello there.", profile, 0, density=0.01)
    assert re.fullmatch(r"Hello there\. Badge B-\d\d[A-Z] \{sic\}\.", case.text)
    assert (profile.name, profile.regime, case.identifiers[0].type) == ("mine", None, "BADGE")
    assert re.fullmatch(r"B-\d\d[A-Z]", splice("a", "Hi", profile, 0).identifiers[0].value)


def test_a_profile_saved_on_windows_is_the_same_profile():
    text = profile_path("support").read_text(encoding="utf-8")
    Path("mine.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_profile("mine.toml").sha256 == load_profile("support").sha256


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[types.NAME\n", "line 1"),
        ("", "missing required field `types`"),
        ("[types]", "at least one type"),
        ("identifiers = [9, 3]\n" + NAME, "smaller number first"),
        ('regime = "gdpr"\n' + NAME, "'gdpr' at `regime`"),
        (NAME.replace("weight", "wieght"), "types.NAME: .*unknown field `wieght`"),
        (NAME.replace("= 1", "= -1"), "types.NAME: .*at `weight`"),
        (NAME.replace("= 1", "= nan"), "types.NAME: .*at `weight`"),
        (NAME.replace("I am {NAME}.", " "), "text that is not blank"),
        (NAME.replace("{NAME}", "{NAEM}"), r"NAME.cued.1: there are no values for \{NAEM\}"),
        (NAME.replace("{NAME}", "{NAME"), "NAME.cued.1: it has an unmatched {"),
        (NAME.replace("{NAME}", "{}"), "is not a slot"),
        (NAME.replace("{NAME}", "{NAME:nick}"), "form that NAME lacks. Use full, middle"),
        (NAME.replace("{NAME}", "{NAME}s"), "touches a word"),
        (NAME.replace("{NAME}", "{PHONE}"), r"no \{NAME\} slot"),
        ("[types.NAME]\nweight = 1", "types.NAME: it has no template"),
        (NAME + NAME.replace("types.NAME", "types.PERSON"), "NAME has a table already"),
        (NAME + '[keep]\ndose = ["Take 5 mg."]', r"keep.dose.1: it needs text in \[\["),
        (NAME + '[known]\nname = "{WHO}"', "known.name: there are no values"),
    ],
)
def test_a_mistake_in_a_profile_is_named(text, message):
    with pytest.raises(LeakbenchError, match=f"^mine.toml.*{message}"):
        load_profile(written(text))


def test_capitals_and_quoted_numbers_are_understood():
    profile = load_profile(written('regime = "HIPAA"\n' + NAME.replace("= 1", '= "2"')))
    assert (profile.regime, profile.types["NAME"].weight) == ("hipaa", 2)


def test_a_half_with_no_template_is_refused():
    with pytest.raises(LeakbenchError, match="no even-numbered template"):
        load_profile(written(NAME), "even")
