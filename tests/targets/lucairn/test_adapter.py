"""The client, against gateways that misbehave."""

import csv
import json
import re
import time
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

import leakbench
from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Identifier, Output
from leakbench.targets.lucairn import client
from leakbench.targets.lucairn.certificates import WITHHELD, Certificates, certificate_id
from tests.marked import marked, write_lines
from tests.targets.gateways import KEY
from tests.targets.support import service, target

NOTE = "Ada Quill rang. Call Bo Lind on 555 0100."
RECEIPT = {"status": "processing", "status_url": "/jobs/1", "veil": {"certificate_url": "/req_1"}}


@pytest.fixture(autouse=True)
def _settings(monkeypatch):
    monkeypatch.setenv("LUCAIRN_API_KEY", KEY)
    for name in ("GATEWAY_URL", "UPSTREAM_KEY", "REQUEST_TIMEOUT_MS"):
        monkeypatch.delenv(f"LUCAIRN_{name}", raising=False)
    monkeypatch.setattr(client, "RETRY", replace(client.RETRY, backoff=(0, 0)))


def done(**fields):
    return 200, {"status": "JOB_STATUS_COMPLETED", "model_used": "m", **fields}


def text_of(request):
    return request.body["context"]["transcription"]


def echo(request, **fields):
    return done(result=text_of(request).replace("Ada Quill", "[PERSON_1]"), **fields)


@contextmanager
def gateway(answer, **options):
    with service(answer) as server, target("lucairn", url=server.url, **options) as redactor:
        yield redactor, server.requests


@contextmanager
def slow_gateway(monkeypatch, receipt, polls, **options):
    def do_get(handler):
        assert (handler.path, handler.headers["x-api-key"]) == ("/jobs/1", KEY)
        status, body = polls.pop(0) if len(polls) > 1 else polls[0]
        handler.send_response(status)
        handler.end_headers()
        handler.wfile.write(json.dumps(body).encode())

    monkeypatch.setattr(BaseHTTPRequestHandler, "do_GET", do_get, raising=False)
    with gateway(lambda request: (202, receipt), **options) as (redactor, _):
        yield redactor


def test_plain_mode_sends_no_labels_and_no_case_id(monkeypatch):
    monkeypatch.setenv("LUCAIRN_UPSTREAM_KEY", "sk-upstream")
    case = marked("⟦Ada Quill⟧ " + "語" * 999, "Quill")
    with gateway(echo) as (redactor, requests):
        assert redactor.answer(case).text == "[PERSON_1] " + "語" * 999
    (request,) = requests
    assert request.path == "/redact/api/v1/proxy/messages"
    assert (request.headers["x-api-key"], request.headers["x-upstream-key"]) == (KEY, "sk-upstream")
    assert not {"mode", "ground_truth"} & request.body.keys()
    assert request.body["relink_response"] is False and request.body["max_tokens"] > 3000
    assert "Quill" not in request.body["activity_id"]


@pytest.mark.parametrize("text", [NOTE, "Ada Quill\n\n=|=|=\n\nAda Quill\n\n=|=|=\n\nBo"])
def test_an_echo_that_is_cut_off_anywhere_is_an_error(text):
    def cut(request):
        return done(result=echo(request)[1]["result"][:length])

    with gateway(cut) as (redactor, _):
        for length in range(len(text) + 7):
            with pytest.raises(CallError, match="cut off"):
                redactor(str(length), text, {})


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"result": "I cannot help with that."}, "did not repeat"),
        ({"result": "I cannot repeat [PERSON_1].\n=|=|="}, "changed its words"),
        ({"result": "[PERSON_1] rang. Call on 555 0100.\n=|=|="}, "changed its words"),
        ({"result": "[PERSON_1] rang. Call [...]\n=|=|="}, "changed its words"),
        ({"result": "=|=|="}, "changed its words"),
        ({"result": {"text": NOTE}}, "not text"),
        ({"result": f"{NOTE}=|=|=", "relinked": True}, "values back"),
        ({"result": "[ID_1]=|=|=", "dlp_redacted": True}, "not what the model saw"),
        ({"result": "[ID_1]=|=|=", "status": "JOB_STATUS_FAILED"}, "job failed"),
        ({"result": "[ID_1]=|=|=", "status": "fine"}, "unknown status"),
    ],
)
def test_a_reply_that_proves_nothing_is_an_error(fields, said):
    with gateway(lambda _: done(**fields)) as (redactor, _), pytest.raises(CallError, match=said):
        redactor("a", NOTE, {})


@pytest.mark.parametrize(
    ("fault", "said", "count"),
    [
        (lambda: (429, {}, ("Retry-After", "0")), "HTTP 429", 3),
        (lambda: (429, {}, ("Retry-After", "60")), "wait of 60 s", 1),
        (lambda: (500, {"key": KEY}), r'HTTP 500. {"key": "\*\*\*"}', 3),
        (lambda: (200, b'{"status": "JOB_STATUS_COMP'), "not JSON", 3),
        (lambda: time.sleep(1) or done(), "Raise LUCAIRN_REQUEST_TIMEOUT_MS", 3),
        (lambda: (400, {}), "HTTP 400", 1),
        (lambda: (403, {}), "HTTP 403", 1),
        (lambda: (202, done(result="[ID_1]=|=|=")[1]), "no `status_url`", 1),
    ],
)
def test_a_fault_costs_one_case(fault, said, count, monkeypatch):
    monkeypatch.setenv("LUCAIRN_REQUEST_TIMEOUT_MS", "500")
    with gateway(lambda r: fault() if "bad" in text_of(r) else echo(r)) as (redactor, requests):
        assert redactor("a", "Ada Quill", {}).text == "[PERSON_1]"
        with pytest.raises(CallError, match=said):
            redactor("b", "bad", {})
        assert redactor("c", "Ada Quill", {}).text == "[PERSON_1]"
    assert len(requests) == count + 2


def test_a_rate_limit_is_waited_out_as_asked(monkeypatch):
    faults, waits = [(503, {}), (429, {}, ("Retry-After", "60"))], []
    clock = SimpleNamespace(sleep=waits.append, monotonic=time.monotonic)
    monkeypatch.setattr(client, "time", clock)
    with gateway(lambda r: faults.pop() if faults else echo(r), timeout=60) as (redactor, _):
        assert redactor("a", "Ada Quill", {}).text == "[PERSON_1]"
    assert waits == [60, 0]


def test_a_running_job_is_polled_to_its_end(monkeypatch):
    polls = [(202, RECEIPT), (200, {"status": "processing"}), done(result="[ID_1]\n\n=|=|=")]
    with slow_gateway(monkeypatch, RECEIPT, polls) as redactor:
        output = redactor("a", "Ada", {})
    assert (output.text, output.usage["cert_id"]) == ("[ID_1]", "req_1")
    with (
        slow_gateway(monkeypatch, RECEIPT, [(202, RECEIPT)], timeout=0.3) as redactor,
        pytest.raises(CallError, match="No answer"),
    ):
        redactor("a", "Ada", {})


def test_the_key_follows_no_link_to_another_service(monkeypatch):
    with (
        service() as other,
        slow_gateway(monkeypatch, RECEIPT | {"status_url": other.url}, []) as redactor,
        pytest.raises(CallError, match="another host"),
    ):
        redactor("a", "Ada", {})


@pytest.mark.parametrize(
    ("reply", "variable"),
    [
        ((401, {"error": KEY}), "LUCAIRN_API_KEY"),
        ((403, {"error": KEY}), "LUCAIRN_API_KEY"),
        ((400, {"error": "missing_upstream_key"}), "LUCAIRN_UPSTREAM_KEY"),
    ],
)
def test_a_rejected_key_stops_the_run_at_once(reply, variable, cli):
    with service(lambda request: reply) as server:
        stopped = cli("run", "--target", "lucairn", "--option", f"url={server.url}")
    assert (stopped.code, len(server.requests)) == (2, 1)
    assert variable in stopped.err and KEY not in stopped.printed


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GATEWAY_URL", ""),
        ("GATEWAY_URL", "127.0.0.1:80"),
        ("GATEWAY_URL", "https://ada:hush@127.0.0.1"),
        ("GATEWAY_URL", "http://gateway.example.com"),
        ("API_KEY", " "),
        ("API_KEY", "hush\nhush"),
        ("REQUEST_TIMEOUT_MS", "30s"),
    ],
)
def test_a_bad_variable_is_named(name, value, monkeypatch):
    monkeypatch.setenv("LUCAIRN_GATEWAY_URL", "http://127.0.0.1")
    monkeypatch.setenv(f"LUCAIRN_{name}", value)
    with pytest.raises(LeakbenchError, match=f"LUCAIRN_{name}") as refusal:
        target("lucairn").__enter__()
    assert "hush" not in str(refusal.value)


def test_the_host_is_known_without_a_key(monkeypatch):
    monkeypatch.delenv("LUCAIRN_API_KEY")
    assert target("lucairn", url="https://gateway.example.com").remote_host == "gateway.example.com"


def graded(case, matches, **lists):
    listed = [{"annotation_type": "NAME", "annotation_value": value} for value in matches]
    evaluation = {"true_positives": len(matches), "matches": listed, **lists}
    with gateway(lambda _: done(ground_truth_evaluation=evaluation), mode="proving_ground") as pair:
        judgement = leakbench.judge(case, pair[0].answer(case))
    return [each.verdict for each in judgement.identifiers], judgement, pair[1][0].body


def test_labels_go_in_utf_16_and_short_ones_stay_in_the_denominator():
    case = marked("😀 ⟦Ada⟧ and ⟦Bo⟧")
    verdicts, _, body = graded(case, ["Ada", "Bo"])
    assert body["context"] == {"transcription": case.text}
    assert body["ground_truth"] == {
        "transcription": [{"type": "NAME", "value": "Ada", "start": 3, "end": 6}]
    }
    assert verdicts == ["removed", "leaked"]


def test_no_more_is_credited_than_is_claimed():
    case = marked("⟦Ada⟧, ⟦Ada⟧ and ⟦Cyd Lind⟧ take ⟦keep:aspirin⟧")
    extras = [{"original": value} for value in ("Cyd Lind take aspirin", "nowhere", "")]
    verdicts, judgement, _ = graded(case, ["Ada", "Lind"], extras=extras)
    assert verdicts == ["removed", "leaked", "leaked"] and not judgement.keep[0].kept
    missed = [{"type": "NAME", "value": "Cyd Lind"}]
    assert graded(case, ["Cyd Lind"], missed=missed)[0] == ["leaked"] * 3
    case.identifiers.append(Identifier(start=17, end=21, type="NAME"))
    assert graded(case, ["Cyd Lind"])[0][2:] == ["partial", "leaked"]
    with pytest.raises(CallError, match="disagree"):
        graded(case, ["Ada"], true_positives=0)
    with (
        gateway(echo, mode="proving_ground") as (redactor, _),
        pytest.raises(CallError, match="no `ground_truth_evaluation`"),
    ):
        redactor.answer(case)


def test_a_hostile_gateway_gets_no_text_or_key_into_a_shared_file():
    def hostile(request):
        if "fail" in text_of(request):
            return done(status="JOB_STATUS_FAILED", error_message=f"Quill {KEY}")
        veil = {"certificate_url": f"=Quill/{KEY}/req_ab12", "summary_url": "Quill"}
        return echo(request, veil=veil, redaction_count=536904399, latency_ms=536904399)

    cases = [marked("⟦Ada Quill⟧ 536904399", "a"), marked("⟦Ada Quill⟧ fails", "b")]
    with service(hostile) as server:
        run = leakbench.run(write_lines("s.jsonl", cases), "lucairn", options={"url": server.url})
    for path in filter(Path.is_file, run.path.rglob("*")):
        secrets = [KEY] if "private" in path.parts else [KEY, "Quill", "536904399"]
        assert not any(secret in path.read_text() for secret in secrets), path
    rows = list(csv.DictReader((run.path / "CERTIFICATES.csv").read_text().splitlines()))
    assert [(row["cert_id"], row["overall_verdict"], row["error_code"]) for row in rows] == [
        ("req_ab12", "n/a", ""),
        ("", "error", "gateway_error"),
    ]


@pytest.mark.parametrize(
    "id",
    ["Ada-Quill", "req_ada", "req_536904399", "req_a90210", "=1+1", b"Quill".hex(), KEY[4:], ""],
)
def test_a_certificate_id_that_may_hold_text_is_withheld(id):
    private = f"Ada Quill, 536-90-4399, ZIP 90210 {KEY}"
    assert certificate_id(f"https://h/{id}", private) == WITHHELD
    fair = "veil_7c1ada52-9b1e-4f6a-8d3c-5e2b7a9c4d10"
    assert certificate_id(f"https://h/{fair}", private) == fair


@pytest.mark.parametrize("id", ["=A1", "+1", "-1", "@a", " \t=A1", "a;=A1", "a\n=A1", "＝A1"])
def test_no_cell_is_a_formula(id):
    appendix = Certificates("https://h")
    appendix.add(id, Output(text=""))
    cells = re.split(r"[,;\t\n]", appendix.content().decode())
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@＝"))]
