import csv
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import lucairn
import pytest

import leakbench
from leakbench.targets.lucairn.protocol import MESSAGES
from leakbench.targets.lucairn.signer import KEY_ID
from tests.marked import marked, scorecard, write_lines
from tests.targets.gateways import KEY, stand_in
from tests.targets.support import target

NOTE = "Ada Quill, ada@example.com, SSN 536-90-4399"
JOB = {"prompt_template": "Summarise {note}", "context": {"note": NOTE}}


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("LUCAIRN_API_KEY", KEY)


def sdk(url):
    return lucairn.Lucairn(lucairn.LucairnConfig(api_key=KEY, base_url=url))


def test_the_official_sdk_accepts_jobs_and_certificates():
    labels = [
        {"type": "NAME", "value": "Ada Quill", "start": 0, "end": 9},
        {"type": "EMAIL", "value": "ada@example.com", "start": 11, "end": 26},
    ]
    with stand_in() as server:
        client = sdk(server.url)
        reply = client.messages(JOB)
        assert (reply.status, reply.result) == (
            "JOB_STATUS_COMPLETED",
            "Ada Quill, [EMAIL], SSN [SSN]",
        )
        assert client.messages(JOB | {"relink_response": True}).result == NOTE

        certificate = client.get_certificate(reply.request_id)
        keys = lucairn.VerifyCertificateKeys(KEY_ID, server.signer.public_key)
        assert client.verify_certificate(certificate, keys).request_id == reply.request_id
        assert reply.request_id in client.get_certificate_summary(reply.request_id)
        with pytest.raises(lucairn.LucairnHttpError) as pending:
            client.get_certificate("req_unknown")
        assert pending.value.status == 202

        proving = {"mode": "proving_ground", "activity_id": "a", "ground_truth": {"note": labels}}
        grades = client.messages(JOB | proving).ground_truth_evaluation
    assert (grades["true_positives"], grades["detection_rate"]) == (1, 0.5)
    assert grades["missed"] == [{"field": "note", "type": "NAME", "value": "Ada Quill"}]
    assert grades["extras"] == [{"placeholder": "[SSN_1]", "original": "536-90-4399"}]


def test_bad_requests_are_refused_and_a_failing_target_fails_its_job():
    with stand_in(lambda text: 1 / 0) as server:
        url, key = server.url + MESSAGES, {"x-api-key": KEY}
        with httpx2.Client(trust_env=False) as client:
            assert client.post(url, json=JOB).status_code == 401
            assert client.post(server.url, json=JOB, headers=key).status_code == 404
            assert client.post(url, content=b"{", headers=key).status_code == 400
            for job in ({"context": {}}, JOB | {"mode": "proving_ground"}):
                assert client.post(url, json=job, headers=key).status_code == 400
        assert sdk(server.url).messages(JOB).status == "JOB_STATUS_FAILED"


@pytest.mark.parametrize("spec", ["patterns", "none", "erase"])
def test_plain_mode_gives_the_verdicts_of_the_target_behind_it(spec):
    def verdicts(run):
        rows = map(json.loads, (run.path / "verdicts.jsonl").read_text().splitlines())
        # Where `erase` leaves nothing, the stand-in puts numbered tokens, which are rated too.
        return [row | {"pseudonyms": None} if spec == "erase" else row for row in rows]

    with stand_in(spec) as server:
        run = leakbench.run(None, "lucairn", rows=40, options={"url": server.url})
    assert verdicts(run) == verdicts(leakbench.run(None, spec, rows=40))
    assert not run.scorecard.stamp.self_reported


def test_a_target_with_other_masks_gets_placeholders():
    with (
        stand_in(lambda text: text.replace("Ada", "<name>")) as server,
        target("lucairn", url=server.url) as redactor,
    ):
        assert redactor("a", "Ada met Bo and Ada.\n", {}).text == "[ID_1] met Bo and [ID_1].\n"


def test_the_proving_ground_is_marked_and_has_its_appendix(cli, monkeypatch):
    cases = [
        marked("😀 ⟦EMAIL:ada@example.com⟧", "=1+1"),
        marked("⟦Ada Quill⟧ is at ⟦EMAIL:ada@example.com⟧", "Quill"),
        marked("⟦Ada Quill⟧ wrote", "c"),
        marked("Nobody wrote", "d"),
    ]
    write_lines("suite.jsonl", cases)
    options = ["--option", "mode=proving_ground", "--option", "activity_id_prefix=paper-1"]
    with stand_in() as server:
        monkeypatch.setenv("LUCAIRN_GATEWAY_URL", server.url + "/")
        done = cli("run", "suite.jsonl", "--target", "lucairn", "--out", "run", *options)
    assert done.code == 0 and "self-reported" in done.out.lower()
    assert [scorecard("run")["counts"][name] for name in ("removed", "leaked")] == [2, 2]
    table = Path("run/CERTIFICATES.csv").read_text()
    rows = list(csv.DictReader(table.splitlines()))
    assert [row["overall_verdict"] for row in rows] == ["verified", "partial", "miss", "n/a"]
    assert [row["cert_id"] for row in rows] == list(server.issued)
    assert rows[0]["cert_url"] == f"{server.url}/api/v1/veil/certificate/{rows[0]['cert_id']}"
    assert (rows[0]["case_id"], rows[3]["row_index"]) == ("'=1+1", "3")
    assert rows[0]["activity_id"].startswith("paper-1-") and "Quill" not in table


def test_a_port_in_use_is_bad_input(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "lucairn", "--port", taken.getsockname()[1])
    assert done.code == 2 and "choose another with --port" in done.err


@pytest.mark.slow
def test_the_command_serves_until_it_is_stopped():
    command = [
        sys.executable,
        "-m",
        "leakbench",
        "serve",
        "lucairn",
        "--port=0",
        "--target=redacta",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            assert "[EMAIL_1]" in sdk(url).messages(JOB).result
        finally:
            server.terminate()
        assert server.wait() == 0
