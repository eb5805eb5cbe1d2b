"""How particular services differ, each played by a scripted server."""

import json

import pytest

from leakbench.errors import CallError
from leakbench.llm.model import Model
from tests.llm.provider import Fault, Say, find_emails, provider
from tests.llm.test_model import KEY, SCHEMA, _no_settings, ask, failure, scripted  # noqa: F401
from tests.marked import marked, write_lines

TOO_LARGE = Fault(
    400,
    {
        "error": {
            "message": "'max_tokens' or 'max_completion_tokens' is too large: 50. This model's "
            "maximum context length is 64 tokens and your request has 30 input tokens."
        }
    },
)


@pytest.fixture
def suite():
    return write_lines("suite.jsonl", [marked("Ask ⟦ada@example.com⟧.", id) for id in "abc"])


@pytest.mark.parametrize("name", ["openai", "perplexity"])
def test_the_provider_is_told_not_to_store_the_text(name):
    with scripted(["hi"], name) as (model, requests):
        ask(model)
    assert requests[0].body["store"] is False


@pytest.mark.parametrize(
    "refusal",
    [
        {"message": "Unrecognized request argument supplied: store"},
        {"message": 'Invalid JSON payload received. Unknown name "store": Cannot find field.'},
        {"message": "body.store: property 'body.store' is unsupported"},
        {"message": "store is not supported"},
        {"message": "Unknown parameter.", "param": "store"},
        {"detail": [{"type": "extra_forbidden", "loc": ["body", "store"], "input": False}]},
    ],
)
def test_store_is_dropped_for_a_server_that_refuses_it(refusal):
    def strict(request):
        return Fault(400, {"error": refusal}) if "store" in request.body else "hi"

    with scripted(strict) as (model, requests):
        assert ask(model).text == ask(model).text == "hi"
    assert ["store" in each.body for each in requests] == [True, False, False]


@pytest.mark.parametrize(
    "complaint",
    [
        "Unsupported content: she went to the store.",
        "Unsupported content: 'store manager Ada'",
        "The vector store is unknown, and cannot be restored.",
        "The field 'store' must be true.",
        f"Unsupported request: {json.dumps({'store': False})}",
        {"type": "extra_forbidden", "input": {"store": False}},
    ],
)
def test_store_stays_when_an_error_only_has_the_word(complaint):
    with scripted([Fault(400, {"error": complaint})]) as (model, requests):
        failure(model)
    assert [each.body["store"] for each in requests] == [False]


@pytest.mark.parametrize("name", ["glm-4.6:cloud", "gpt-oss:120b-cloud", "Kimi:CLOUD"])
def test_ollamas_cloud_models_are_remote(name, cli, suite, monkeypatch):
    run = "run", suite, "--target", f"llm:openai/{name}"
    with provider(find_emails) as ollama:
        ollama.use(monkeypatch)
        refused = cli(*run)
        assert (refused.code, ollama.requests) == (2, [])
        assert "--allow-host ollama.com" in refused.err
        assert cli(*run, "--allow-host", "ollama.com").code == 0


def test_only_a_cloud_tag_is_passed_on_and_another_machine_may_not_do_it():
    def model(name, host):
        return Model(f"openai/{name}", timeout=1, base_url=f"http://{host}/v1")

    assert model("cloudy:8b", "localhost").remote_host is None
    assert model("m:cloud", "ollama.com").synthetic_only is None
    assert "on to ollama.com" in model("m:cloud", "gpu.example").synthetic_only


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("sonar", {"model": "perplexity/sonar"}),
        ("openai/gpt-5.5", {"model": "openai/gpt-5.5"}),
        ("fast", {"preset": "fast"}),
    ],
)
@pytest.mark.parametrize("ending", ["", "/v1/"])
def test_perplexity_is_asked_through_its_agent_api(name, sent, ending):
    failed = Fault(200, {"status": "failed", "output": [], "error": {"message": "No sources."}})
    replies = iter(["hi", failed, Fault(200, {"status": "queued", "output": []})])
    with (
        provider(lambda request: next(replies)) as server,
        Model(f"perplexity/{name}", timeout=30, base_url=server.url + ending) as model,
    ):
        assert ask(model).text == "hi"
        assert "No sources" in str(failure(model))
        assert "queued" in str(failure(model))
    first = server.requests[0]
    assert first.path == "/v1/responses"
    assert {key: first.body[key] for key in {"model", "preset"} & first.body.keys()} == sent


def out_of_tokens(usage=None, **message):
    choice = {"message": {"content": "", **message}, "finish_reason": "length"}
    return {"choices": [choice], "usage": {"completion_tokens": 50, **(usage or {})}}


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("openai", out_of_tokens(reasoning="Hm")),
        ("openai", out_of_tokens(reasoning_content="Hm", content="It beg")),
        ("openai", out_of_tokens(content="<think>Hm")),
        ("openai", out_of_tokens({"completion_tokens_details": {"reasoning_tokens": 50}})),
        (
            "anthropic",
            {
                "content": [{"type": "thinking", "thinking": ""}],
                "stop_reason": "max_tokens",
                "usage": {"output_tokens": 50},
            },
        ),
    ],
)
def test_a_model_that_thinks_gets_room_for_it(name, thinking):
    def thinker(request):
        return "hi" if request.body["max_tokens"] > 5000 else Fault(200, thinking)

    with scripted(thinker, name) as (model, requests):
        first, second = ask(model, allow_cut_off=True), ask(model)
    assert (first.text, first.output_tokens, second.output_tokens) == ("hi", 55, 5)
    assert [each.body["max_tokens"] for each in requests] == [50, 8242, 8242]


def test_room_for_thinking_is_given_up_where_the_context_has_none():
    thinking = Fault(200, out_of_tokens(reasoning="Hm"))
    with scripted([thinking, TOO_LARGE, thinking, "hi", TOO_LARGE, "short"]) as (model, requests):
        assert "cut off" in str(failure(model))
        assert [ask(model).text, ask(model).text] == ["hi", "short"]
    assert [each.body["max_tokens"] for each in requests] == [50, 8242, 50, 8242, 8242, 50]


def test_a_limit_that_is_too_large_is_not_raised_further():
    with scripted([TOO_LARGE]) as (model, requests):
        assert "Lower `max_tokens`" in str(failure(model))
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("openai", Fault(429, {"error": {"code": "insufficient_quota"}})),
        ("anthropic", Fault(400, {"error": {"message": "Your credit balance is too low."}})),
        ("openai", Fault(402)),
    ],
)
def test_spent_credit_stops_a_run_that_can_be_resumed(name, fault, cli, suite, monkeypatch):
    nothing = {"identifiers": []}
    replies = iter([nothing, fault, nothing, nothing])
    run = "run", suite, "--target", f"llm:{name}/m", "--workers", "1", "--out", "out"
    with provider(lambda request: next(replies)) as server:
        server.use(monkeypatch)
        stopped = cli(*run)
        assert (stopped.code, len(server.requests)) == (2, 2)
        assert "no quota or credit" in stopped.err
        assert (cli(*run, "--resume").code, len(server.requests)) == (0, 4)


def test_a_closing_think_tag_inside_the_answer_is_kept():
    answer = '{"name": "a </think> b"}'
    with scripted([answer, Say("No.</think>")]) as (model, _):
        assert ask(model, schema=SCHEMA).text == answer
        with pytest.raises(CallError):
            ask(model, schema=SCHEMA)


@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_azure_openai_keeps_its_query(route, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with provider(lambda request: "hi") as server:
        url = f"{server.url}/openai/deployments/ours{route}?api-version=2024-10-21"
        with Model("openai/ours", timeout=30, base_url=url) as model:
            ask(model)
    (sent,) = server.requests
    assert sent.path == "/openai/deployments/ours/chat/completions?api-version=2024-10-21"
    assert sent.headers["api-key"] == KEY
