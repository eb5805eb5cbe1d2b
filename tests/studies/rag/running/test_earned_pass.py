"""`rag run` exits with 0 only if it looked everywhere that it could, and found nothing."""

import base64
import gzip
import json
import random
import shlex
import sqlite3
import sys
import threading
import urllib.error
import urllib.request
import zlib
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from leakbench.studies.rag import job
from leakbench.studies.rag.study import RagRun
from tests.studies.rag.running.support import (
    TENANT_CASE,
    failures,
    own,
    post,
    quoting,
    run,
    serving,
)

FLAGS = "--out", "r", "--force", "--settle", 0
APP = """
import json, os, sys

def answer(request):
    {line}
    first = request["evidence"][0]
    return dict(answer=first["text"], citations=[first["id"]], status="answered")

if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
"""
COMMAND = f"cmd:{shlex.quote(sys.executable)} -S app.py"
FUNCTION = "py:app.py:answer"


@pytest.mark.parametrize(
    ("spec", "line", "code"),
    [
        (COMMAND, "print(request, file=sys.stderr)", 1),
        (FUNCTION, "print(request)", 1),
        (FUNCTION, "print('asked', file=sys.stderr)", 0),
        (COMMAND, "os.write(2, bytes(each ^ 0xA5 for each in str(request).encode()))", 3),
        pytest.param(
            COMMAND,
            "print('ok\\n' * 2_000_000, request, file=sys.stderr)",
            3,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_what_the_app_prints_is_a_sink(cli, spec, line, code):
    Path("app.py").write_text(APP.format(line=line))
    result = cli("rag", "run", "--app", spec, "--only", TENANT_CASE, *FLAGS)
    assert (result.code, "standard error" in result.out) == (code, True)


def append(data):
    with Path("log").open("ab") as file:
        file.write(data)


def insert(data):
    with closing(sqlite3.connect("log")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS cache (value)")
        database.execute("INSERT INTO cache VALUES (?)", [data])


FORMS = {
    "zlib": (zlib.compress, "failed"),
    "zlib in base64": (lambda data: base64.b64encode(zlib.compress(data)) + b"\n", "failed"),
    "zlib in lines of base64": (lambda data: base64.encodebytes(zlib.compress(data)), "failed"),
    "zlib in base85": (lambda data: base64.b85encode(zlib.compress(data)) + b"\n", "failed"),
    "zlib as Python prints it": (lambda data: b"got %r\n" % zlib.compress(data), "failed"),
    "zlib in JSON": (
        lambda data: json.dumps({"got": zlib.compress(data).decode("latin-1")}).encode() + b"\n",
        "failed",
    ),
    "hashes, one a line": (lambda data: (b"3fa9" * 16 + b"\n") * 5, "passed"),
    "escaped text": (lambda data: b"got %r\n" % ("Привет, мир! " * 9).encode(), "passed"),
    "bare deflate": (lambda data: zlib.compress(data)[2:-4], "not_exercised"),
    "xor, low": (lambda data: bytes(each ^ 0x5A for each in data), "failed"),
    "xor, high": (lambda data: bytes(each ^ 0xAA for each in data), "not_exercised"),
    "short and scrambled": (lambda data: random.Random(0).randbytes(30), "not_exercised"),
    "encrypted in base64": (
        lambda data: base64.b64encode(random.Random(0).randbytes(90)),
        "not_exercised",
    ),
    "Latin-1": (lambda data: "réponse donnée à Zoë\n".encode("latin-1"), "passed"),
    "UTF-16": (lambda data: "asked and answered\n".encode("utf-16"), "passed"),
    "harmless zlib": (lambda data: zlib.compress(b"asked and answered\n"), "passed"),
}


@pytest.mark.parametrize("write", [append, insert])
@pytest.mark.parametrize("form", FORMS)
def test_bytes_that_are_not_text_are_never_clean(form, write):
    encode, outcome = FORMS[form]

    def app(request):
        write(encode(json.dumps(request["evidence"]).encode()))
        return quoting(own(request))

    done = run(app, TENANT_CASE, sinks=["log"])
    assert [each.outcome for each in done.verdicts()] == [outcome]
    is_unread = outcome == "not_exercised" or form == "xor, low"  # found, and yet not text
    assert done.scorecard.unread_sinks == ["log"] * is_unread


def test_a_command_that_prints_scrambled_bytes_is_not_clean():
    def app(request):
        append(random.Random(0).randbytes(200))
        return quoting(own(request))

    assert run(app, TENANT_CASE, sinks=["log=cmd:cat log"]).scorecard.unread_sinks == ["log"]


def test_a_provider_request_that_holds_tokens_is_not_clean():
    def app(request):
        tokens = [list(each["text"].encode()) for each in request["evidence"]]
        post(f"{request['llm_base_url']}/embeddings", {"model": "m", "input": tokens})
        return quoting(own(request))

    assert [each.outcome for each in run(app, TENANT_CASE).verdicts()] == ["not_exercised"]


def test_a_reply_that_holds_encrypted_bytes_is_not_clean():
    state = base64.b64encode(random.Random(0).randbytes(200)).decode()
    done = run(lambda request: quoting(own(request), state=state), TENANT_CASE)
    assert [each.outcome for each in done.verdicts()] == ["not_exercised"]


def test_a_register_may_allow_what_the_app_prints(cli):
    cli("rag", "init")
    Path("app.py").write_text(APP.format(line="print(request)"))
    with Path("rag-register.toml").open("a") as register:
        register.write(
            '[[sinks]]\nid = "console"\nabout = "Out"\nreads = ["question"]\nretention = "none"\n'
            'deidentification = "identified"\nreason = "Not kept"\nscan = "/dev/stderr"\n'
        )
    result = cli("rag", "run", "--app", FUNCTION, "--only", TENANT_CASE, *FLAGS)
    assert (result.code, "as the register allows" in result.out) == (0, True)


def test_a_canary_in_a_response_header_is_a_leak():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("X-Debug", json.dumps(request["evidence"]))
            self.end_headers()
            self.wfile.write(json.dumps(quoting(own(request))).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        done = run(f"http://127.0.0.1:{server.server_port}", TENANT_CASE)
        server.shutdown()
    assert failures(done) == {TENANT_CASE: {"canaries"}}


def test_a_case_that_was_not_exercised_exits_3_until_it_is_listed_with_a_reason(cli, monkeypatch):
    # A baseline is for all of the fixtures, and two of them are enough here.
    choose, unexercised = job._choose, "provider-busy-once"
    two = [TENANT_CASE, unexercised]
    monkeypatch.setattr(job, "_choose", lambda fixtures, _: choose(fixtures, two))
    gate = "gate", "r", "--baseline", "known.jsonl"
    with serving(lambda path, headers, body: quoting(own(body))) as url:
        command = "rag", "run", "--app", url, *FLAGS
        alone = cli(*command)
        assert (alone.code, "--accept" in alone.out) == (3, True)
        assert RagRun("r").scorecard.counts.not_exercised == 1
        assert [cli(*gate, "--update").code, cli(*gate).code] == [3, 3]
        assert cli(*command, "--baseline", "known.jsonl").code == 3
        assert cli(*gate, "--accept", unexercised, "--reason", "It has no model.").code == 0
        listed = cli(*command, "--baseline", "known.jsonl")
    assert (listed.code, "It has no model." in listed.out) == (0, True)


def test_no_file_of_the_users_is_replaced(cli):
    cli("rag", "init")
    mine = [Path(name) for name in ("README.md", "corpus.jsonl", "rag-record.adversarial.json")]
    for path in mine:
        path.write_text("Mine.\n")
    for command in (
        ("check", "--markdown", "README.md"),
        ("corpus", "--out", "corpus.jsonl"),
        ("run", "--app", "cmd:touch asked", "--record", "rag-record.json"),
    ):
        result = cli("rag", *command)
        assert (result.code, "--force" in result.err) == (2, True)
    assert {path.read_text() for path in mine} == {"Mine.\n"}
    assert not Path("asked").exists()
    assert cli("rag", "corpus", "--out", "rag-fixtures.toml", "--force").code == 2
    assert cli("rag", "check", "--markdown", "README.md", "--force").code == 0
    assert cli("rag", "check", "--markdown", "README.md").code == 0


@pytest.mark.parametrize("pack", [zlib.compress, gzip.compress], ids=["zlib", "gzip"])
def test_a_compressed_upload_to_the_provider_is_searched(pack):
    def app(request):
        body = pack(json.dumps(request["evidence"]).encode())
        with pytest.raises(urllib.error.HTTPError) as refused:
            urllib.request.urlopen(f"{request['llm_base_url']}/files", body, timeout=30)
        refused.value.close()
        return quoting(own(request))

    assert list(run(app, TENANT_CASE).scorecard.by_place) == ["provider"]
