"""The positions, held to the request types of the official SDKs."""

import base64
import json
from fnmatch import fnmatchcase

import pytest

from leakbench.targets.proxy.positions import positions_of
from leakbench.targets.proxy.requests import APIS
from leakbench.targets.proxy.strings import body_strings
from leakbench.taxonomy import bundled_table
from tests.targets.proxy.sdk_fields import fields_holding, text_fields

TEXT = "zqzqzq"
NOT_SENT = [pattern for each in bundled_table("gateway/not_sent").values() for pattern in each]


def unsent(api, positions):
    spellings = TEXT, base64.b64encode(TEXT.encode()).decode()
    sent = {e for each in positions for e in fields_holding(api, each.fill(TEXT, ""), spellings)}
    left = text_fields(api) - sent
    return sorted(e for e in left if not any(fnmatchcase(e, pattern) for pattern in NOT_SENT))


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
def test_every_string_field_of_the_sdk_is_sent_or_has_a_reason(api):
    assert unsent(api, positions_of(api).values()) == []


def test_a_field_that_loses_its_position_is_noticed():
    rest = [each for name, each in positions_of("anthropic").items() if "thinking" not in name]
    assert unsent("anthropic", rest) == ["ThinkingBlockParam.thinking"]


@pytest.mark.parametrize("api", APIS)
def test_each_position_has_the_text_as_it_is_in_one_place_of_its_own(api):
    text = 'Zoë said "<b> {marker}" \\ @tools\n'
    bodies = {name: each.fill(text, "calm") for name, each in positions_of(api).items()}
    for name, body in bodies.items():
        strings = [each.text for each in body_strings(json.dumps(body).encode())]
        spelling = json.dumps(text, ensure_ascii=False)[1:-1] if name.endswith(".json") else text
        assert sum(spelling in each for each in strings) == 1 + (name == "history"), name
        assert any("calm" in each for each in strings) or name == "embedding.list", name
    routes = {json.dumps([name.startswith("count_tokens"), body]) for name, body in bodies.items()}
    assert len(routes) == len(bodies) - 1  # `user.joined` is `user` with a longer text
