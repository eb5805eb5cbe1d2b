import json
import signal
from http.client import HTTPConnection
from pathlib import Path

import pytest

from leakbench.studies.audit.review.marks import open_review
from tests.studies.audit.review.support import audit, command, labels, serving

DONE = json.dumps({"index": 0, "seen": [], "marks": [], "done": True})
ROUTES = [(path, None) for path in ("/", "/overview", "/decisions", "/context")]


@pytest.fixture
def folder():
    return audit("Then ⟦Ada of Leeds⟧ left.")


@pytest.fixture
def server(folder):
    with serving(folder) as server:
        yield server


def ask(server, path, body=None, token=None, index=0, **headers):
    connection = HTTPConnection(*server.server_address)
    address = f"{path}?index={index}&token={server.token if token is None else token}"
    connection.request("GET" if body is None else "POST", address, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode(), reply.headers


def test_it_listens_on_loopback_with_a_new_token_each_time(folder, server):
    with serving(folder, "second") as second:
        assert second.token != server.token and len(server.token) >= 32
    assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    "wrong",
    [
        {"token": ""},
        {"token": "x" * 32},
        {"token": "%C3%A9%FF"},
        {"Host": "example.org"},
        {"Host": "127.0.0.1"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_wrong_token_host_or_origin_reads_and_writes_nothing(folder, server, wrong):
    for path, body in [*ROUTES, ("/decisions", DONE)]:
        status, text, _ = ask(server, path, body, **wrong)
        assert status == 403 and text.startswith("Open the address")
    assert labels(folder) == {}


def test_its_own_origin_may_write(folder, server):
    host = f"localhost:{server.server_address[1]}"
    assert ask(server, "/decisions", DONE, Host=host, Origin=f"http://{host}")[0] == 200
    assert labels(folder) == {"p0": []}


def test_no_reply_may_be_cached_or_framed(server):
    for path, _ in ROUTES:
        status, _, headers = ask(server, path)
        assert (status, headers["Cache-Control"]) == (200, "no-store")
        policy = headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy)


def test_the_page_is_told_only_the_original_text(server):
    passages = json.loads(ask(server, "/overview")[1])["passages"]
    assert passages == [{"text": "Then Ada of Leeds left.", "start": 5, "end": 17}]
    assert ask(server, "/private/sample.json")[0] == 404


def test_a_bad_request_is_refused(folder, server):
    for body in "", "{", "[]", b'"\xff"', DONE.replace("0", "7"), DONE.replace("0", "-1"):
        assert ask(server, "/decisions", body)[0] == 400
    for length in "-1", "many", str(1 << 40):
        assert ask(server, "/decisions", "", **{"Content-Length": length})[0] == 400
    for index in "", "-1", "7":
        assert ask(server, "/context", index=index)[0] == 400
    assert labels(folder) == {}


@pytest.mark.parametrize("name", ["../x", "/x", "a/b", "a\\b", "..", "", "a\n", "a" * 300])
def test_a_name_that_is_no_plain_file_name_is_refused(cli, folder, name):
    before = set(Path().rglob("*"))
    result = cli("audit", "review", folder, "--reviewer", name)
    assert result.code == 2 and "--reviewer" in result.err
    assert set(Path().rglob("*")) == before


def test_a_folder_that_cannot_be_reviewed_is_refused(cli, folder):
    result = cli("audit", "review", "missing")
    assert result.code == 2 and "audit start" in result.err and not Path("missing").exists()
    for name in "scorecard.json", "signature.json":
        (folder / name).write_text("{}")
    result = cli("audit", "review", folder)
    assert result.code == 2 and "is signed" in result.err


def test_one_name_has_one_server(cli, folder):
    with open_review(folder, "reviewer"):
        result = cli("audit", "review", folder)
    assert result.code == 2 and "open in another command" in result.err


def test_a_port_in_use_is_refused(cli, folder, server):
    result = cli("audit", "review", folder, "--reviewer", "b", "--port", server.server_address[1])
    assert result.code == 2 and "--port" in result.err


def test_stopping_the_command_says_how_far_the_review_is(folder):
    with serving(folder, "first") as server:
        ask(server, "/decisions", DONE)
    with command(folder) as (process, _):
        assert "--reviewer: first." in process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert "Stopped with 0 of 1 passages done." in process.stdout.read()
        assert process.wait() == 0
