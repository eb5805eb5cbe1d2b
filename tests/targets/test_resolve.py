"""Specs, named targets, options, entry points and the list of targets."""

from pathlib import Path

import msgspec
import pytest

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.targets import TargetListing, list_targets
from leakbench.targets.catalogue import built_in_kinds
from tests.targets.support import target

CONFIG = Config(
    targets={
        "presidio": {"threshold": 0.4, "thresholds": {"PERSON": 0.7}},
        "strict": {"spec": "redacta", "safe_harbor": True},
        "service": {"spec": "https://ada:hunter2@127.0.0.1/"},
        "specless": {},
        "numbered": {"spec": 3},
    }
)


@pytest.mark.parametrize(
    ("spec", "settings", "match"),
    [
        ("presido", {}, "Did you mean presidio"),
        ("stict", {}, "Did you mean strict"),
        ("htps://ada:hunter2@127.0.0.1", {}, "Did you mean https:"),
        ("mine.py:redact", {}, "Did you mean py:mine.py:NAME"),
        ("", {}, "Unknown target"),
        (3, {}, "not int"),
        ("cmd: ", {}, "cmd:COMMAND"),
        ("none:x", {}, "no colon"),
        ("py:mine.py", {}, "py:FILE.py:NAME"),
        ("specless", {}, "needs a `spec`"),
        ("numbered", {}, "must be a string"),
        ("none", {"colour": 1}, "`colour`. It takes no options"),
        ("redacta", {"safe_harbour": True}, "`safe_harbour`.*safe_harbor"),
        ("presidio", {"threshold": 2}, "<= 1.*threshold"),
        ("presidio", {"allow_list": "absent.txt"}, "Cannot read absent.txt"),
        ("cmd:cat", {"python": Path("python")}, "--python is for"),
        (str.upper, {"python": Path("python")}, "--python is for"),
    ],
)
def test_bad_usage_is_refused_before_loading(spec, settings, match):
    with pytest.raises(LeakbenchError, match=match) as caught:
        target(spec, config=CONFIG, **settings)
    assert "hunter2" not in str(caught.value)


def test_a_table_configures_its_namesake_and_options_override_it():
    stamp = target("presidio", config=CONFIG, threshold=0.9).info.config
    assert (stamp["thresholds"], stamp["threshold"]) == ({"PERSON": 0.7}, 0.9)


def test_a_named_target_is_stamped_with_its_spec():
    info = target("strict", config=CONFIG).info
    assert (info.name, info.config) == ("strict", {"spec": "redacta", "safe_harbor": True})


def test_a_target_must_be_entered():
    with pytest.raises(LeakbenchError, match="`with` block"):
        target("none")("a", "text", {})


def test_a_plugin_gets_the_rest_of_the_spec_and_the_options(plugin):
    with target("acme:x:y", times=2, key="hunter2", load_timeout=60) as redactor:
        assert redactor("a", "a@b.org", {}).text == "x:yx:y"
    assert redactor.info.version == "2.5"
    assert redactor.info.config["options"] == {"times": 2, "key": "***"}
    assert b"hunter2" not in msgspec.json.encode(redactor.info)


def test_a_plugin_that_cannot_load_shows_why(plugin):
    with pytest.raises(LeakbenchError, match="no such profile"), target("acme:broken"):
        pass


def test_the_list_has_built_in_added_and_named_targets(plugin):
    listings = {listing.spec: listing for listing in list_targets(CONFIG)}
    assert {"patterns", "py:MODULE:NAME", "cmd:COMMAND", "service"} <= set(listings)
    assert listings["acme"] == TargetListing("acme", "added by acme", True, "2.5", None)
    assert listings["redacta"].installed
    assert listings["strict"].version == listings["redacta"].version is not None
    assert not listings["specless"].installed
    assert "hunter2" not in repr(listings)


def test_the_list_gives_the_install_command_of_a_missing_engine(monkeypatch):
    monkeypatch.setattr("sys.path", [])
    listing = next(item for item in list_targets(Config()) if item.spec == "redacta")
    assert (listing.installed, listing.version) == (False, None)
    assert listing.install == "pip install redacta"


def test_every_built_in_target_is_documented(pytestconfig):
    page = (pytestconfig.rootpath / "docs/reference/targets.md").read_text()
    assert [kind for kind in built_in_kinds() if f"`{kind}" not in page] == []
