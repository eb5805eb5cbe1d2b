import itertools
import socket
import ssl
import time
from pathlib import Path

import msgspec
import pytest

from leakbench.config import Config, Limits
from leakbench.errors import BadReplyError, CallError, LeakbenchError
from leakbench.model import Span
from tests.targets.support import masking, service, target

NEXT_TOKEN = "sh -c 'echo >> runs; echo token$(grep -c ^ runs)'"


def call(url, text="a@b.org", **settings):
    with target(url, **settings) as redactor:
        return redactor("a", text, {"name": "Ada"})


def drip():
    while True:
        time.sleep(0.02)
        yield b" "


def test_the_default_body_is_the_id_and_the_text():
    with service() as server:
        call(server.url)
    assert server.requests[0].body == {"id": "a", "text": "a@b.org"}


def test_a_template_never_interprets_the_text():
    text = '"}, {id} {known} \\1 ${HOME}'
    body = {"inputs": [{"content": "Note {id}: {text}", "n": 1}], "who": "{known}", "mask": "{x}"}
    with service(lambda request: (200, {"id": "req-1", "out": [{"clean": "done"}]})) as server:
        assert call(server.url, text, body=body, reply="out.0.clean").text == "done"
    assert server.requests[0].body == {
        "inputs": [{"content": f"Note a: {text}", "n": 1}],
        "who": {"name": "Ada"},
        "mask": "{x}",
    }


@pytest.mark.parametrize("error", ["", "overloaded"])
def test_an_error_beside_the_empty_text_that_a_path_finds_is_an_error(error):
    reply = {"clean": "", "error": error}
    with service(lambda request: (200, reply)) as server, pytest.raises(CallError):
        call(server.url, reply="clean")


def test_the_whole_reply_can_be_a_list_of_spans():
    reply = [{"entity_type": "EMAIL", "start": 0, "end": 7, "score": 1}]
    with service(lambda request: (200, reply)) as server:
        assert call(server.url, reply=".").spans == [Span(0, 7, "EMAIL", 1)]


@pytest.mark.parametrize(
    ("reply", "path"),
    [({"clean": "Quill"}, None), ("Quill", None), ({"a": ["Quill"]}, "a.1"), ({"a": 1}, "a")],
)
def test_a_wrong_shape_is_described_and_not_quoted(reply, path):
    with service(lambda request: (200, reply)) as server, pytest.raises(BadReplyError) as caught:
        call(server.url, reply=path)
    assert "option `reply`" in str(caught.value)
    assert "Quill" not in str(caught.value)


@pytest.mark.parametrize(
    ("fault", "match"),
    [
        ((500, b"broken"), "HTTP 500. broken"),
        ((401, b""), "HTTP 401"),
        ((307, b"", ("Location", "/elsewhere")), "not followed"),
        ((200, b"<html>"), "not JSON"),
        ((200, b'{"text": "a', ("Content-Length", "99")), "request failed"),
        ((200, {"id": "b", "text": ""}), "another case"),
        ((200, {"error": "too long"}), "too long"),
        ((200, itertools.repeat(b"x" * 999)), "Raise `reply_bytes`"),
        ((200, drip()), "--timeout"),
        ((429, b"", ("Retry-After", "100")), "--timeout"),
    ],
)
def test_a_fault_costs_one_case(fault, match):
    config = Config(limits=Limits(reply_bytes=5000))
    with (
        service(lambda request: masking(request) if request.body["text"] else fault) as server,
        target(server.url, config=config, timeout=0.5 if match == "--timeout" else 30) as redactor,
    ):
        with pytest.raises(CallError, match=match) as caught:
            redactor("a", "", {})
        assert not isinstance(caught.value, BadReplyError)
        assert redactor("b", "a@b.org", {}).text == "[EMAIL]"
    assert len(server.requests) == 2


def test_a_busy_service_is_retried():
    statuses = iter([429, 503, 200])
    with service(lambda request: (next(statuses), {"text": "done"})) as server:
        assert call(server.url).text == "done"


def test_a_refused_connection_is_a_call_error():
    with socket.socket() as unused, pytest.raises(CallError, match=r"ConnectError|--timeout"):
        unused.bind(("127.0.0.1", 0))
        call(f"http://127.0.0.1:{unused.getsockname()[1]}/", timeout=0.3)


def test_loopback_never_uses_a_proxy(monkeypatch):
    with service() as server, service() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        call(server.url)
    assert (len(server.requests), len(proxy.requests)) == (1, 0)


def test_an_unknown_authority_gets_no_text(tls):
    with service(tls=tls) as server, pytest.raises(CallError, match="CERTIFICATE_VERIFY_FAILED"):
        call(server.url)
    assert server.requests == []


def test_a_client_certificate_is_presented(tls, authority):
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(tls)
    client = authority.issue_cert("client")
    client.cert_chain_pems[0].write_to_path("client.pem")
    client.private_key_pem.write_to_path("client.key")
    files = {"ca_bundle": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    with service(tls=tls) as server:
        assert call(server.url, **files).text == "[EMAIL]"
        with pytest.raises(CallError):
            call(server.url, ca_bundle="ca.pem")
    assert len(server.requests) == 1


def test_the_token_command_is_rerun_once_on_401(tls):
    def answer(request):
        is_valid = request.headers["Authorization"] == "Bearer token2" and request.body["text"]
        return masking(request) if is_valid else (401, request.headers["Authorization"].encode())

    with (
        service(answer, tls) as server,
        target(server.url, ca_bundle="ca.pem", token_command=NEXT_TOKEN) as redactor,
    ):
        assert [redactor("a", text, {}).text for text in "xy"] == ["x", "y"]
        with pytest.raises(CallError, match=r"^HTTP 401. \*\*\*$"):
            redactor("a", "", {})
    tokens = [request.headers["Authorization"][-1] for request in server.requests]
    assert tokens == ["1", "2", "2", "2", "3"]


def test_secrets_reach_the_service_and_nothing_else(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2-key")
    options = {
        "headers": {"X-Key": "key ${KEY}", "X-Token": "${token}"},
        "token_command": "echo hunter2-token",
        "body": {"text": "{text}", "key": "hunter2-body"},
    }
    with service(lambda request: (403, f"{request.path} {request.headers}".encode())) as server:
        url = server.url.replace("//", "//ada:hunter2-word@") + "?key=hunter2-query#hunter2"
        with target(url, **options) as redactor, pytest.raises(CallError) as caught:
            redactor("a", "text", {})

    (request,) = server.requests
    assert request.path == "/redact?key=hunter2-query"
    assert request.headers["X-Key"] == "key hunter2-key"
    assert request.headers["X-Token"] == "hunter2-token"
    assert redactor.info.name == server.url
    assert "hunter2" not in f"{msgspec.json.encode(redactor.info)} {caught.value}"
    assert request.headers["Authorization"].removeprefix("Basic ") not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"headers": {"X-Key": "${UNSET_KEY}"}}, "variable UNSET_KEY"),
        ({"headers": {"X-Key": "hunter2\nx"}}, "one line"),
        ({"headers": {"X-Key": "hunter2$"}}, "stray"),
        ({"headers": {"X-Key: hunter2": ""}}, "name is not valid"),
        ({"token_command": "sh -c 'exit 2' hunter2"}, "`token_command` failed.*status 2"),
        ({"token_command": "true"}, "print the token"),
        ({"token_command": "echo a", "headers": {"authorization": "b"}}, "{token}"),
        ({"body": {"key": "hunter2"}}, "no place for the text"),
        ({"ca_bundle": "absent.pem"}, "`ca_bundle` does not name a file"),
        ({"client_cert": "hunter2" * 99}, "`client_cert` does not name a file"),
        ({"ca_bundle": "junk.pem"}, "PEM"),
        ({"client_cert": "junk.pem"}, "PEM"),
        ({"client_key": "junk.pem"}, "needs `client_cert`"),
    ],
)
def test_bad_settings_are_load_errors(options, match, tls):
    Path("junk.pem").write_text("hunter2")
    with service(tls=tls) as server, pytest.raises(LeakbenchError, match=match) as caught:
        call(server.url, **options)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["http://", "http:hunter2", "http://ada:hunter2/", "http://a:99999"]
)
def test_a_bad_url_is_refused_and_not_quoted(url):
    with pytest.raises(LeakbenchError, match="URL is not valid") as caught:
        target(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("authority", "host"),
    [
        ("LOCALHOST:80", None),
        ("127.0.0.2", None),
        ("[::1]:80", None),
        ("Redactor.invalid:8443", "redactor.invalid"),
        ("localhost@redactor.invalid", "redactor.invalid"),
        ("127.0.0.1.redactor.invalid", "127.0.0.1.redactor.invalid"),
    ],
)
def test_the_remote_host_is_known_without_connecting(authority, host):
    assert target(f"https://{authority}/").remote_host == host


@pytest.mark.parametrize(
    ("span", "fields"),
    [
        ({"BeginOffset": 4, "EndOffset": 7, "Type": "NAME", "Score": 0.5}, None),
        (
            {"offset": 4, "length": 3, "category": "NAME", "score": 0.5, "start": 0},
            {"start": "offset", "length": "length", "type": "category"},
        ),
        (
            {"at": {"from": "4", "to": "7"}, "kind": {"name": "NAME"}, "p": 0.5},
            {"start": "at.from", "end": "at.to", "type": "kind.name", "score": "p"},
        ),
    ],
)
def test_a_services_own_span_fields_are_read(span, fields):
    with (
        service(lambda request: (200, {"found": [span]})) as server,
        target(server.url, reply="found", span_fields=fields) as redactor,
    ):
        (read,) = redactor("a", "Ask Ada.", {}).spans
    assert (read.start, read.end, read.type, read.score) == (4, 7, "NAME", 0.5)


@pytest.mark.parametrize(
    "span", [{"end": 7}, {"from": "Ada", "end": 7}, {"from": 4.5, "end": 7}, 4]
)
def test_a_span_without_its_mapped_offset_is_refused(span):
    with (
        service(lambda request: (200, {"spans": [span]})) as server,
        target(server.url, span_fields={"start": "from"}) as redactor,
        pytest.raises(CallError, match="no whole number at from"),
    ):
        redactor("a", "Ask Ada.", {})
