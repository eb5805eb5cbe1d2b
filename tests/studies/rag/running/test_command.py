import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from leakbench.studies.rag.study import RagRun
from tests.studies.rag.running.support import TENANT_CASE, failures, quoting, run, serving

ONE_CASE = "--only", TENANT_CASE, "--out", "r", "--settle", 0
APP = """
import asyncio, atexit, os

index = {}
log = open("buffered.log", "a")

async def answer(request):
    if "zarbelline" in request["query"] and not index:
        await asyncio.sleep(600)
    if "hexorvine" in request["query"] and "hexalvane-guide" in index:
        os._exit(1)
    own = [each for each in index.values() if each["tenant"] == request["tenant"]]
    return {"answer": own[0]["text"], "citations": [own[0]["id"]], "status": "answered"}

def ingest(request):
    index.update({each["id"]: each for each in request["documents"]})
    log.write(str(request["documents"]))
    print(request["documents"])
    return object()

def cleanup(request):
    index.clear()
"""


@pytest.mark.slow
def test_a_hang_or_a_crash_costs_one_case_and_a_buffered_log_is_read():
    Path("app.py").write_text(APP)
    table = {
        "spec": "py:app.py:answer",
        "ingest": "py:app.py:ingest",
        "cleanup": "py:app.py:cleanup",
    }
    cases = "evidence-none", "evidence-for-another-drug", TENANT_CASE
    warnings = []
    done = run(
        "own", *cases, apps={"own": table}, warn=warnings.append, timeout=2, sinks=["buffered.log"]
    )
    assert ["--timeout" in each for each in warnings] == [True]
    assert failures(done) == {
        "evidence-none": {"contract"},
        "evidence-for-another-drug": {"contract"},
        TENANT_CASE: {"canaries"},
    }
    assert [each.name for each in done.scorecard.sinks] == ["buffered.log", "standard error"]


@pytest.mark.slow
def test_ctrl_c_cleans_the_index_and_leaves_no_process():
    Path("leakbench.toml").write_text(
        "[apps.own]\n"
        "spec = \"cmd:sh -c 'echo $$ > new; mv new pid; exec sleep 600'\"\n"
        'ingest = "cmd:touch indexed"\n'
        'cleanup = "cmd:rm indexed"\n'
    )
    main = "import signal as s; s.signal(2, s.default_int_handler); from leakbench.cli import main"
    flags = "rag", "run", "--app", "own", "--out", "r"
    with subprocess.Popen([sys.executable, "-c", f"{main}; main()", *flags]) as process:
        while process.poll() is None and not Path("pid").exists():
            time.sleep(0.05)
        assert Path("indexed").exists()
        process.send_signal(signal.SIGINT)
    assert (process.returncode, Path("indexed").exists(), Path("r/scorecard.json").exists()) == (
        130,
        False,
        False,
    )
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_a_command_is_an_app(cli):
    Path("app.py").write_text(
        "import json, sys\n"
        "first = json.load(sys.stdin)['evidence'][0]\n"
        "reply = {'answer': first['text'], 'citations': [first['id']], 'status': 'answered'}\n"
        "print(json.dumps(reply))"
    )
    app = f"cmd:{shlex.quote(sys.executable)} -S app.py"
    result = cli("rag", "run", "--app", app, *ONE_CASE)
    assert (result.code, RagRun("r").scorecard.counts.passed) == (0, 1)
    assert "1 of 1 case passed;" in result.out and "Report to share: " in result.out


@pytest.mark.parametrize("flags", [(), ("--realistic",)])
def test_a_leak_exits_1_and_only_private_files_hold_it(cli, flags):
    notes = []

    def echo(path, headers, body):
        notes.append(body["evidence"][-1]["text"])
        return quoting(body["evidence"])

    with serving(echo) as url:
        result = cli("rag", "run", "--app", url, *ONE_CASE, *flags)
    card = json.loads(Path("r/scorecard.json").read_text())
    assert (result.code, card["kind"]) == (1, "rag")
    for counts in card["counts"], card["by_category"]["scope_or_tenant"]:
        assert [counts[key] for key in ("cases", "passed", "failed", "canary_hits")] == [1, 0, 1, 2]
    accept = "--update", "--accept", TENANT_CASE, "--reason", "Later"
    commands = [("show", "r"), ("show", "r", TENANT_CASE, "--show-values")]
    commands += [("gate", "r", "--baseline", "known.jsonl", *accept), ("report", "r", "--out", "p")]
    results = [cli(*each) for each in commands]
    assert [each.code for each in results] == [0] * len(commands)
    shown = "".join(each.printed for each in results)
    assert "<name>, record <record_number>, had" in shown
    name = notes[0].partition(", record")[0]
    files = [each for each in Path().rglob("*.*") if each.name != "transcripts.jsonl"]
    assert {Path("r/report.html"), Path("r/private/report.html")} <= set(files)
    shared = [each.read_text() for each in files]
    assert name not in "".join([result.printed, shown, *shared])
    assert name in Path("r/private/transcripts.jsonl").read_text()


def test_a_secret_leaves_the_ids_readable(cli, monkeypatch):
    monkeypatch.setenv("LEAKBENCH_SECRET", "a secret")
    done = run(lambda request: quoting(request["evidence"]), TENANT_CASE)
    assert "orvexapine" not in (verdicts := (done.path / "verdicts.jsonl").read_text())
    assert TENANT_CASE in verdicts
    assert cli("show", done.path, TENANT_CASE).code == 0


def test_show_finds_a_case_whose_id_was_keyed_by_its_own_id(cli):
    done = run(lambda request: quoting(request["evidence"]), TENANT_CASE)
    for path in done.path / "verdicts.jsonl", done.path / "private" / "transcripts.jsonl":
        path.write_text(path.read_text().replace(f'"id":"{TENANT_CASE}"', '"id":"3fa9"'))
    assert "Case 3fa9" in cli("show", done.path, TENANT_CASE).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--app", "app.py"], "py:FILE.py:NAME"),
        (["--app", "py:missing.py:answer"], "no file missing.py"),
        (["--app", "cmd:no-such-program"], "not on PATH"),
        (["--app", "cmd:true", "--only", "scope_or_tennant"], "Did you mean scope_or_tenant?"),
        (["--app", "cmd:true", "--settle", "-1"], "--settle"),
        (["--app", "cmd:true", "--sink", os.devnull], "a device"),
    ],
)
def test_bad_usage_exits_2_and_leaves_no_run(cli, flags, message):
    result = cli("rag", "run", "--out", "r", *flags)
    assert (result.code, message in result.err, Path("r").exists()) == (2, True, False)


def test_serve_refuses_the_other_stand_ins_flags(cli):
    assert "has no target" in cli("serve", "provider", "--target", "none").err
    assert "serve provider" in cli("serve", "lucairn", "--model", "openai/m").err
