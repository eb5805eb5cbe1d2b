import asyncio
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from leakbench.config import Limits
from leakbench.errors import BadReplyError, CallError, LeakbenchError
from leakbench.llm.model import Model, ModelReply
from tests.llm.provider import PROVIDERS, Fault, Say, provider

KEY = "sk-test/Zq81hV0pLw3xT7uB5nRc"
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}},
    "required": ["name"],
    "additionalProperties": False,
}
both_apis = pytest.mark.parametrize("name", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in PROVIDERS:
        monkeypatch.delenv(f"{name.upper()}_API_KEY", raising=False)
        monkeypatch.delenv(f"{name.upper()}_BASE_URL", raising=False)


@contextmanager
def scripted(script, name="openai", timeout=30, **settings):
    """A list as a script is played in order, and its last reply repeats."""
    replies = list(script) if isinstance(script, list) else None

    def play(request):
        return replies.pop(0) if len(replies) > 1 else replies[0]

    with provider(play if replies else script) as server:
        url = server.base_url(name)
        with Model(f"{name}/org/small:8b", timeout=timeout, base_url=url, **settings) as model:
            yield model, server.requests


def ask(model, **settings):
    return model.ask("the rules", "the note", max_tokens=50, **settings)


def failure(model, **settings):
    with pytest.raises(CallError) as caught:
        ask(model, **settings)
    assert not isinstance(caught.value, BadReplyError)
    return caught.value


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_question_and_its_answer(name, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", f" {KEY}\n")
    with scripted([{"name": "Ada"}], name) as (model, requests):
        assert ask(model, schema=SCHEMA) == ModelReply('{"name": "Ada"}', 10, 5, False)
    (sent,) = requests
    assert (sent.system, sent.user, sent.schema) == ("the rules", "the note", SCHEMA)
    assert sent.body["model"] == "org/small:8b"
    assert sent.body["max_output_tokens" if name == "perplexity" else "max_tokens"] == 50
    assert not sent.body.get("stream")
    assert KEY in (sent.headers["X-Api-Key"] or sent.headers["Authorization"])


def test_hosts_are_known_without_a_key_or_an_sdk():
    script = (
        "import sys; from leakbench.llm.model import Model\n"
        f"print([Model(name + '/m', timeout=1).remote_host for name in {PROVIDERS}])\n"
        "print({'openai', 'anthropic'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "['api.openai.com', 'api.anthropic.com', 'api.perplexity.ai']\nset()\n"


@pytest.mark.parametrize("spec", ["gpt", "openai/", "ollama/llama3", "/m"])
def test_a_bad_spec_shows_the_form(spec):
    with pytest.raises(LeakbenchError, match="PROVIDER/MODEL"):
        Model(spec, timeout=1)


@pytest.mark.parametrize("url", ["localhost:11434", "ftp://localhost", "http://localhost:99999"])
def test_a_bad_url_names_its_variable(url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(LeakbenchError, match="OPENAI_BASE_URL is not a valid URL"):
        Model("openai/m", timeout=1)


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_remote_host_needs_a_key(name, monkeypatch):
    monkeypatch.setattr("leakbench.llm.model.is_loopback", lambda host: False)
    with pytest.raises(LeakbenchError, match=f"Set {name.upper()}_API_KEY"), scripted(["hi"], name):
        pass


def test_a_key_that_cannot_be_a_header_is_not_quoted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n“more”")
    with pytest.raises(LeakbenchError, match=r"^OPENAI_API_KEY must be"), scripted(["hi"]):
        pass


def test_a_missing_sdk_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(LeakbenchError, match="pip install openai"), scripted(["hi"]):
        pass


@both_apis
@pytest.mark.parametrize("status", [401, 403])
def test_a_rejected_key_stops_at_once(name, status, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    with (
        scripted([Fault(status, {"error": f"Bad key {KEY}"})], name) as (model, requests),
        pytest.raises(LeakbenchError, match=f"{name.upper()}_API_KEY") as caught,
    ):
        ask(model)
    assert len(requests) == 1
    assert KEY not in str(caught.value)


def test_403_and_404_are_about_the_settings_only_until_the_first_answer():
    with scripted([Fault(404), "hi", Fault(403), Fault(404), Fault(401)]) as (model, _):
        with pytest.raises(LeakbenchError, match="no model org/small:8b"):
            ask(model)
        ask(model)
        assert "HTTP 403" in str(failure(model))
        assert "HTTP 404" in str(failure(model))
        with pytest.raises(LeakbenchError, match="Set OPENAI_API_KEY"):
            ask(model)


@both_apis
def test_an_echoed_key_is_hidden(name, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    echoes = [
        Fault(400, {"error": {"message": f"Bearer {KEY} is odd"}}),
        Fault(400, json.dumps({"error": KEY}).replace("/", "\\/").encode()),
        Fault(400, f"key {KEY[:20]}... is odd".encode()),
        Fault(400, ("." * 470 + KEY).encode()),
        Fault(200, {"error": KEY}),
        Say(f"No, {KEY}", refused=True),
    ]
    with scripted([*echoes, f"Your key is {KEY}"], name) as (model, _):
        for _ in echoes:
            message = str(failure(model))
            assert "***" in message and "Zq81" not in message
        assert ask(model).text == "Your key is ***"


def test_a_placeholder_key_is_not_taken_out_of_replies(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    with scripted(["ollama@example.com"]) as (model, _):
        assert ask(model).text == "ollama@example.com"


def test_perplexity_gets_nothing_that_is_meant_for_openai(monkeypatch):
    for variable in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{variable}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: Bearer {KEY}")
    with scripted(["hi"], "perplexity") as (model, requests):
        ask(model)
    assert KEY not in str(requests[0].headers)


@both_apis
def test_a_rate_limit_is_waited_out_as_asked(name):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return Fault(429, headers={"Retry-After": "0.6"}) if len(times) == 1 else "hi"

    with scripted(limited, name) as (model, _):
        assert ask(model).text == "hi"
    assert times[1] - times[0] >= 0.6


@both_apis
@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_lasting_fault_is_retried_three_times(name, status):
    with scripted([*[Fault(status)] * 4, "hi"], name) as (model, requests):
        assert f"HTTP {status}" in str(failure(model))
        assert len(requests) == 4
        assert ask(model).text == "hi"


@both_apis
def test_the_time_out_covers_waits_and_slow_replies(name):
    done = threading.Event()

    def trickle():
        while not done.wait(0.02):
            yield b" "

    script = ["hi", Fault(429, headers={"Retry-After": "50"}), Fault(200, trickle()), "hi"]
    with scripted(script, name, timeout=0.5) as (model, _):
        ask(model)
        assert "The rate limit lasted longer than 0.5 s" in str(failure(model))
        assert "No answer in 0.5 s" in str(failure(model))
        done.set()
        assert ask(model).text == "hi"


@both_apis
def test_a_server_that_is_down_is_not_retried(name):
    with provider(lambda request: "hi") as server:
        url = server.base_url(name)
    # Retries would outlast this time-out.
    with Model(f"{name}/m", timeout=2, base_url=url) as model:
        assert "Cannot connect" in str(failure(model))


@both_apis
def test_no_redirect_is_followed_and_no_proxy_is_used(name, monkeypatch):
    with provider(lambda request: "elsewhere") as other:
        for variable in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(variable, other.url)
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        with scripted([Fault(307, headers={"Location": other.url}), "hi"], name) as (model, _):
            assert "Redirects are not followed" in str(failure(model))
            assert ask(model).text == "hi"
    assert other.requests == []


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_refusal_a_cut_off_or_a_blank_is_an_error_that_cost_tokens(name):
    script = [Say("{}", refused=True), Say("{}", cut_off=True), Say(" "), Say("", cut_off=True)]
    with scripted([*script, Say("It beg", cut_off=True)], name) as (model, _):
        errors = [failure(model), failure(model), failure(model)]
        errors.append(failure(model, allow_cut_off=True))
        assert ask(model, allow_cut_off=True) == ModelReply("It beg", 10, 5, True)
    for error, cause in zip(errors, ["refused", "cut off", "empty", "cut off"], strict=True):
        assert cause in str(error)
        assert error.usage == {"input_tokens": 10, "output_tokens": 5}


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_body_of_the_wrong_shape_is_an_error(name):
    filtered = {"choices": [{"message": {"content": "{}"}, "finish_reason": "content_filter"}]}
    bodies = [b"", b"<html>", b'{"choices": [{"mess', b"\xff", [], {}, {"choices": []}, filtered]
    with scripted([Fault(200, body) for body in bodies], name) as (model, requests):
        for _ in bodies:
            failure(model)
    assert len(requests) == len(bodies)


def test_a_reply_over_the_limit_names_the_setting():
    with scripted(["x" * 2000], limits=Limits(reply_bytes=1000)) as (model, _):
        assert "reply_bytes" in str(failure(model))


def test_json_is_taken_from_fences_and_from_after_thoughts():
    answer = '{"name": "```"}'
    good = [
        f"```json\n{answer}\n```",
        f"```\r\n{answer}```\n",
        f"Here it is:\n```JSON\n{answer}\n```\nDone.",
        f'<think>Is it ```{{"name": "Bo"}}```?</think>\n{answer}',
        f'It may be {{"name": "Bo"}}.\n</think>\n\n{answer}',
        f"No name.</think>{answer}",
        f"</think> ```json\n{answer}\n```",
        answer,
    ]
    bad = ["I cannot help.", answer[:-1], 'I will not.\n```json\n{"names": []}\n```', "<think>{}"]
    with scripted([*good, *bad]) as (model, _):
        assert [ask(model, schema=SCHEMA).text for _ in good] == [answer] * len(good)
        assert all(failure(model, schema=SCHEMA).usage for _ in bad)


def test_usage_is_optional_and_cached_input_counts():
    odd = {"choices": [{"message": {"content": "hi"}}], "usage": {"prompt_tokens": "many"}}
    with scripted([Say("hi", usage=None), Fault(200, odd)]) as (model, _):
        assert ask(model) == ask(model) == ModelReply("hi", None, None, False)
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "hi"}]
    usage = {"input_tokens": 1, "cache_read_input_tokens": 34, "output_tokens": 0}
    with scripted([Fault(200, {"content": blocks, "usage": usage})], "anthropic") as (model, _):
        assert ask(model) == ModelReply("hi", 35, 0, False, thought=True)


def test_parameters_that_a_reasoning_model_refuses_are_dropped_once():
    def reasoning(request):
        for refused in ("max_tokens", "temperature"):
            if refused in request.body:
                return Fault(400, {"error": {"message": "Unsupported.", "param": refused}})
        return "hi"

    with scripted(reasoning) as (model, requests):
        assert ask(model).text == ask(model).text == "hi"
    assert len(requests) == 4
    assert requests[0].body["temperature"] == 0
    assert requests[-1].body["max_completion_tokens"] > 50


@both_apis
def test_a_server_that_refuses_schemas_gets_it_in_the_prompt(name):
    refusal = Fault(400, {"error": {"message": "json_schema is not supported"}})
    with scripted(lambda request: refusal if request.schema else "{}", name) as (model, requests):
        assert ask(model, schema=SCHEMA).text == "{}"
    assert json.dumps(SCHEMA) in requests[-1].system


def test_a_complaint_about_one_case_changes_nothing_for_the_next():
    odd = Fault(400, {"error": {"message": "Cannot read: her temperature was 38."}})
    with scripted([odd, odd, "hi"]) as (model, requests):
        assert "Cannot read" in str(failure(model))
        ask(model)
    assert requests[-1].body["temperature"] == 0


def test_it_works_under_a_running_event_loop_and_only_while_entered():
    async def notebook_cell():
        with scripted(["hi"]) as (model, _):
            assert ask(model).text == "hi"
        return model

    with pytest.raises(LeakbenchError, match="not loaded"):
        ask(asyncio.run(notebook_cell()))


@pytest.mark.heavy
@both_apis
def test_a_real_model_answers_and_is_cut_off(name, local_llm):
    url = f"{local_llm}/v1" if name == "openai" else local_llm
    question = ("You tell stories.", "Tell a long story about a fox.")
    with Model(f"{name}/local", timeout=300, base_url=url) as model:
        reply = model.ask(*question, max_tokens=4, allow_cut_off=True)
        with pytest.raises(CallError, match="cut off"):
            model.ask(*question, max_tokens=4)
    assert reply.text and reply.cut_off
    assert reply.input_tokens > 10 and reply.output_tokens == 4
