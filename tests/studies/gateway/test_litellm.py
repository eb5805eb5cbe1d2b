"""A real LiteLLM proxy with real Presidio, as `examples/litellm/start.py` runs them."""

import os
from types import SimpleNamespace

import pytest

from leakbench.errors import LeakbenchError
from leakbench.studies.gateway.plan import Claims
from tests.studies.gateway.support import examine, faults_of, identifiers_in
from tests.targets.support import target

pytestmark = pytest.mark.heavy

ADDRESS = "ada.quill@example.com"
SUITE = [
    {
        "id": "a",
        "text": f"Mail {ADDRESS} soon",
        "identifiers": [{"type": "EMAIL", "value": ADDRESS}],
    }
]


@pytest.fixture
def litellm():
    if "LITELLM_URL" not in os.environ:
        pytest.skip("LiteLLM is not running; run `make test-litellm`")
    return SimpleNamespace(
        url=os.environ["LITELLM_URL"], port=int(os.environ["LITELLM_PROVIDER_PORT"])
    )


def test_it_shows_the_two_bypasses_the_unrestored_tool_call_and_the_wrong_person(litellm):
    run = examine(litellm, Claims(restores=True), SUITE, timeout=120)
    assert faults_of(run) == {
        ("tool_call", "bypassed"),
        ("tool_description", "bypassed"),
        ("round_trip.tool_call", "unrestored"),
        ("round_trip.whole", "wrong"),
        ("round_trip.streamed", "wrong"),
    }
    assert [identifier.whose for identifier in identifiers_in(run, "round_trip.whole")] == [
        "conversation"
    ]
    assert [each.removed for each in run.scorecard.by_position.values()] == [1, 1, 1, 1, 0, 1, 0, 1]
    assert run.scorecard.counts.errored_cases == 0


def test_a_wrong_key_does_not_pass_for_a_stopped_detector(litellm, monkeypatch):
    monkeypatch.setenv("LEAKBENCH_GATEWAY_KEY", "sk-wrong")
    with pytest.raises(LeakbenchError, match="rejected the key"):
        examine(litellm, Claims(detector_down=True), SUITE, timeout=120)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "claude-sonnet-5-5"])
@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_it_is_a_target_whichever_api_it_speaks_on_each_side(litellm, api, model):
    options = {"port": litellm.port, "api": api, "model": model}
    with target(f"proxy:{litellm.url}", timeout=120, **options) as redactor:
        assert redactor("a", SUITE[0]["text"], {}).text == "Mail <EMAIL_ADDRESS_1> soon"
