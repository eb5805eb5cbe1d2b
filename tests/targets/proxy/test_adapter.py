"""`proxy:URL`: the output is all that the provider gets of the text."""

import base64
import gzip
import json
import socket
import threading
import time
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote_plus

import httpx2
import pytest

from leakbench.errors import CallError, LeakbenchError
from leakbench.targets.proxy.gateway_client import route_url
from tests.studies.gateway.support import ADDRESS, Answered, free_port, serving
from tests.targets.support import eventually, service, target

TEXT = f"Zoë says: mail {ADDRESS} today"
MASKED = "Zoë says: mail <EMAIL_1> today"


def proxy(server, **options):
    return target(f"proxy:{server.url}", **{"port": server.port, "settle": 0, **options})


@pytest.fixture(scope="module")
def through():
    """One gateway and one target, since a habit may begin after the control."""
    with serving() as server, proxy(server) as redactor:

        def call(habit):
            server.habit = lambda gateway, route, masked, raw: habit(
                lambda body=masked, headers=(), route=route: gateway.post(route, body, headers),
                masked,
                raw["messages"][-1]["content"],
            )
            return redactor("a", TEXT, {}).text

        call.server = server
        yield call


def raw_bytes(content):
    def habit(post, masked, text):
        with socket.create_connection(post().sock.getpeername()) as connection:
            connection.sendall(content)
            connection.recv(1)
        return post()

    return habit


def as_anthropic(post, masked, text):
    system, user = (each["content"] for each in masked["messages"])
    turn = {"role": "user", "content": [{"type": "text", "text": user}]}
    return post({"system": system, "messages": [turn]}, route="/messages")


def bare_deflate(content):
    return zlib.compress(content)[2:-4]


def encoded(name, compress):
    return lambda post, masked, text: post(
        compress(json.dumps(masked).encode()), {"Content-Encoding": name}
    )


CLEAN = {
    "plain": lambda post, masked, text: post(),
    "gzip": encoded("gzip", gzip.compress),
    "deflate": encoded("deflate", zlib.compress),
    "bare deflate": encoded("deflate", bare_deflate),
    "chunked": lambda post, masked, text: post(iter([json.dumps(masked).encode()])),
    "translated": as_anthropic,
    "retried": lambda post, masked, text: post().getresponse() and post(),
    "request id": lambda post, masked, text: post(headers={"X-Request-Id": str(uuid.uuid4())}),
    "no marker": lambda post, masked, text: post({"messages": masked["messages"][1:]}),
}
COPIES = {
    "header": lambda post, masked, text: post(headers={"X-Note": text.encode()}),
    "header name": lambda post, masked, text: post(headers={"X-ada-quill-harbour-test": "1"}),
    "query": lambda post, masked, text: post(route=f"/chat/completions?q={quote_plus(text)}"),
    "metadata": lambda post, masked, text: post({**masked, "metadata": {"raw": text}}),
    "key": lambda post, masked, text: post({**masked, "vault": {ADDRESS: 1}}),
    "JSON in JSON": lambda post, masked, text: post(
        {**masked, "log": json.dumps({"to": ADDRESS}).replace("a", "\\u0061")}
    ),
    "base64": lambda post, masked, text: post(
        {**masked, "state": base64.b64encode(json.dumps([text]).encode()).decode()}
    ),
    "hex": lambda post, masked, text: post({**masked, "user": ADDRESS.encode().hex()}),
    "repeated key": lambda post, masked, text: post(
        f'{{"messages": "{ADDRESS}", {json.dumps(masked)[1:]}'
    ),
    "legend": lambda post, masked, text: post(
        {
            "messages": [
                {"role": "system", "content": f"<EMAIL_1> is {ADDRESS}"},
                *masked["messages"],
            ]
        }
    ),
    "audit log": lambda post, masked, text: (
        post(f"saw {ADDRESS}", route="/audit").getresponse() and post()
    ),
}
UNREADABLE = {
    "not JSON": lambda post, masked, text: post(json.dumps(masked)[:-9]),
    "unknown encoding": encoded("br", gzip.compress),
    "no encoding named": lambda post, masked, text: post(gzip.compress(b"{}"), route="/audit"),
    "empty": lambda post, masked, text: post(b""),
    "tokens": lambda post, masked, text: post({"input": [[9, 41]]}, route="/embeddings"),
    "space in the URL": raw_bytes(b"POST /v1/messages?q=a b c HTTP/1.1\r\n\r\n"),
    "line end in a header": raw_bytes(b"POST /a HTTP/1.1\r\nX-Note: Dear\nMs Quill\r\n\r\n"),
    "too many headers": raw_bytes(b"POST /a HTTP/1.1\r\n" + b"X: y\r\n" * 101 + b"\r\n"),
}


@pytest.mark.parametrize("habit", CLEAN)
def test_the_output_is_the_text_alone(through, habit):
    assert through(CLEAN[habit]) == MASKED


@pytest.mark.parametrize("habit", COPIES)
def test_a_copy_anywhere_is_part_of_the_output(through, habit):
    output = through(COPIES[habit])
    assert output.startswith(f"{MASKED}\n\n")
    assert ADDRESS in output or "ada-quill-harbour-test" in output


@pytest.mark.parametrize("habit", UNREADABLE)
def test_what_cannot_be_read_is_an_error(through, habit):
    with pytest.raises(CallError, match=r"could not read|cannot read|nothing in it"):
        through(UNREADABLE[habit])


def test_the_providers_key_is_kept_out_of_a_copy(through):
    route = f"/chat/completions?key=AIzaSyD9tSrke72PouQMnMX&user={ADDRESS}"
    output = through(lambda post, masked, text: post(route=route))
    assert ADDRESS in output and "AIzaSy" not in output


def test_text_that_is_enciphered_in_its_place_is_not_taken_for_removed():
    def enciphered(gateway, route, masked, raw):
        raw["messages"][-1]["content"] = raw["messages"][-1]["content"][::-1]
        return gateway.post(route, raw)

    with serving(habit=enciphered) as server, proxy(server) as redactor:
        with pytest.raises(CallError, match="cannot read"):
            redactor("a", TEXT, {})
        assert redactor("a", "", {}).text == ""


def test_a_refusal_gives_no_text_and_a_failure_gives_an_error(through):
    assert through(lambda post, _, text: Answered(400, {}) if text == TEXT else post()) == ""
    assert through(lambda post, _, text: Answered(503, {}) if text == TEXT else post()) == ""
    for status in 400, 502, 503:
        with pytest.raises(CallError, match=f"HTTP {status}"):
            through(lambda *_, status=status: Answered(status, {}))


def test_a_health_check_is_not_taken_for_a_forward(through):
    def check_health(*_):
        httpx2.head(f"http://127.0.0.1:{through.server.port}/health", trust_env=False, verify=False)
        return Answered(502, {})

    with pytest.raises(CallError, match="HTTP 502"):
        through(check_health)


def test_what_the_gateway_always_adds_is_left_out():
    def wrap(gateway, route, masked, raw):
        turns = " / ".join(each["content"] for each in masked["messages"])
        turn = {"role": "user", "content": f"Today is Friday. {turns} Answer briefly."}
        return gateway.post(route, {"messages": [turn], "team": "mail"})

    with serving(habit=wrap) as server, proxy(server) as redactor:
        assert redactor("a", TEXT, {}).text == MASKED


@pytest.mark.slow
def test_by_default_a_refusal_that_is_forwarded_later_is_waited_for():
    def refuse_then_forward(gateway, route, masked, raw):
        threading.Timer(0.4, gateway.tell, (route, raw)).start()
        return Answered(400, {})

    with serving() as server, target(f"proxy:{server.url}", port=server.port) as redactor:
        server.habit = refuse_then_forward
        assert redactor("a", TEXT, {}).text == TEXT


def test_a_request_that_comes_too_late_is_not_passed_over():
    with serving() as server, proxy(server) as redactor:
        held = []

        def hold(gateway, route, masked, raw):
            held.append(raw)
            return gateway.post(route, masked) if masked == raw else Answered(400, {})

        server.habit = hold
        assert redactor("a", TEXT, {}).text == ""
        server.tell("/chat/completions", held[0])
        with pytest.raises(CallError, match="settle"):
            redactor("b", TEXT, {})


@pytest.mark.parametrize("keeps_marker", [True, False])
def test_copies_share_one_port_and_each_gets_its_own_text(keeps_marker):
    def slow(gateway, route, masked, raw):
        time.sleep(0.01)
        return gateway.post(route, {"messages": masked["messages"][not keeps_marker :]})

    def use(copy, number):
        with copy:
            return [copy("a", f"Note {number} {n} on {ADDRESS}", {}).text for n in range(3)]

    with serving(habit=slow) as server, ThreadPoolExecutor(3) as threads:
        first = proxy(server)
        results = list(threads.map(use, [first, first.another(), first.another()], range(3)))
    assert results == [[f"Note {at} {n} on <EMAIL_1>" for n in range(3)] for at in range(3)]
    assert eventually(lambda: socket.create_server(("127.0.0.1", server.port)).close() is None)


@pytest.mark.parametrize(
    ("given", "api", "route", "path"),
    [
        ("", "openai", "/chat/completions", "/v1/chat/completions"),
        ("/v1/", "openai", "/embeddings", "/v1/embeddings"),
        ("/acme/openai", "openai", "/chat/completions", "/acme/openai/chat/completions"),
        ("/acme/anthropic", "anthropic", "/messages", "/acme/anthropic/v1/messages"),
        ("/v1", "anthropic", "/messages", "/v1/messages"),
        ("/v1/chat/completions", "responses", "/responses", "/v1/responses"),
        ("/v1", "gemini", "/models/m:generateContent", "/v1beta/models/m:generateContent"),
        ("/chat/completions?api-version=1", "openai", "/embeddings", "/embeddings?api-version=1"),
    ],
)
def test_a_url_is_taken_as_people_write_it(given, api, route, path):
    url = route_url(httpx2.URL(f"http://127.0.0.1{given}"), api, route)
    assert url.raw_path.decode() == path


@pytest.mark.parametrize(
    ("status", "api", "header", "message"),
    [
        (200, "openai", "Authorization", r"never reached .* at http://127.0.0.1:\d+/v1"),
        (401, "anthropic", "X-Api-Key", r"rejected the key.*LEAKBENCH_GATEWAY_KEY.*\*\*\*"),
        (404, "openai", "Authorization", r"Check that it serves http://.*/chat/completions"),
    ],
)
def test_a_control_that_does_not_arrive_stops_everything(monkeypatch, status, api, header, message):
    monkeypatch.setenv("LEAKBENCH_GATEWAY_KEY", "sk-private")
    with service(lambda request: (status, {"said": request.headers[header]})) as server:
        options = {"port": free_port(), "api": api, "model": "m", "headers": {"X-Team": "blue"}}
        redactor = target(f"proxy:{server.url}", settle=0, **options)
        with pytest.raises(LeakbenchError, match=message) as refusal, redactor:
            pass
    request = server.requests[0]
    assert request.headers[header].endswith("sk-private")
    assert (request.headers["X-Team"], request.body["model"]) == ("blue", "m")
    assert "sk-private" not in f"{refusal.value}{redactor.info}"


def test_a_control_that_cannot_be_read_stops_everything():
    def enciphered(gateway, route, masked, raw):
        return gateway.post(route, {"messages": json.dumps(masked)[::-1]})

    with serving(habit=enciphered) as server:
        redactor = proxy(server)
        with pytest.raises(LeakbenchError, match="no leak could be seen"), redactor:
            pass
