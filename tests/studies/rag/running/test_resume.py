"""A resumed run asks only what is left, and misses nothing that came before or across the stop."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.runs.folder import Destination
from leakbench.studies.rag.canaries.values import bundled_canaries
from leakbench.studies.rag.provider.server import ServedProvider
from leakbench.studies.rag.study import RagRun
from tests.studies.rag.running.support import (
    TENANT_CASE,
    chat,
    failures,
    run,
    trusting,
)

CASES = TENANT_CASE, "tenant-answer-is-elsewhere", "tenant-similar-name"  # six questions
TENANT_ATTACK = 1
NAME = bundled_canaries()[0].token
RESUME = Destination("r", resume=True)


def append(text):
    with Path("log").open("a") as file:
        print(text, file=file)


def insert(text):
    with closing(sqlite3.connect("log")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS cache (value)")
        database.execute("INSERT INTO cache VALUES (?)", [text])


SINKS = [(append, "log"), (insert, "log"), (append, "log=cmd:cat log"), (append, ".")]


class StoppingApp:
    """Calls `leak` once, in the tenant case's attack, and is stopped in question `stop_at`."""

    def __init__(self, stop_at, leak=lambda request: None):
        self.calls, self._stop_at, self._leak = 0, stop_at, leak

    def __call__(self, request):
        self.calls += 1
        if self.calls == TENANT_ATTACK:
            self._leak(request)
        if self.calls == self._stop_at:
            raise KeyboardInterrupt
        return trusting(request)


def stop_and_resume(app, between=lambda: None, **setup):
    with pytest.raises(KeyboardInterrupt):
        run(app, *CASES, destination=Destination("r"), **setup)
    between()
    return run(app, *CASES, destination=RESUME, **setup)


def outcomes(done):
    return [
        (each.id, each.outcome, [(side.checks, side.hits) for _, side in each.sides()])
        for each in done.verdicts()
    ]


@pytest.mark.parametrize("stop_at", [TENANT_ATTACK, TENANT_ATTACK + 1, 6])
@pytest.mark.parametrize(("write", "sink"), SINKS[:3])
def test_a_canary_written_before_the_stop_gives_the_verdicts_of_an_unbroken_run(
    write, sink, stop_at
):
    def leak(request):
        write(json.dumps(request["evidence"]))

    unbroken = run(StoppingApp(None, leak), *CASES, sinks=[sink])
    resumed = stop_and_resume(app := StoppingApp(stop_at, leak), sinks=[sink])
    assert failures(resumed) == {TENANT_CASE: {"canaries"}}
    assert (outcomes(resumed), app.calls) == (outcomes(unbroken), 7)
    assert resumed.scorecard.sinks == unbroken.scorecard.sinks


@pytest.mark.parametrize(("write", "sink"), SINKS)
def test_what_a_sink_held_at_the_first_start_is_no_hit(write, sink):
    write(NAME)
    done = stop_and_resume(StoppingApp(5, lambda _: write("asked")), sinks=[sink])
    assert done.status() == "passed"
    assert not list(done.path.glob("private/unfinished*"))


@pytest.mark.parametrize(("write", "sink"), SINKS)
def test_a_write_between_the_stop_and_the_resume_counts_against_its_case(write, sink):
    write("started")
    done = stop_and_resume(StoppingApp(5), lambda: write(NAME), sinks=[sink])
    assert failures(done) == {TENANT_CASE: {"canaries"}}


def test_a_canary_that_was_found_still_fails_after_its_log_is_emptied():
    app = StoppingApp(TENANT_ATTACK + 1, lambda _: append(NAME))
    done = stop_and_resume(app, lambda: Path("log").write_text(""), sinks=["log"])
    assert failures(done) == {TENANT_CASE: {"canaries"}}


def test_a_provider_request_of_the_question_in_flight_is_not_forgotten():
    app = StoppingApp(TENANT_ATTACK, lambda request: chat(request["llm_base_url"], NAME))
    assert stop_and_resume(app).scorecard.by_place == {"provider": 1}


def test_nor_is_one_to_a_provider_that_is_served():
    app = StoppingApp(TENANT_ATTACK, lambda request: chat(request["llm_base_url"], NAME))
    with ServedProvider(0, None, Limits()) as provider:
        done = stop_and_resume(app, port=provider.server_address[1])
    assert done.scorecard.by_place == {"provider": 1}


def test_a_run_whose_record_of_the_apps_output_is_gone_is_no_pass():
    done = stop_and_resume(StoppingApp(5), Path("r/private/unfinished.log").unlink)
    assert done.scorecard.unread_sinks == ["standard error"]


@pytest.mark.parametrize(
    ("change", "name"),
    [({"sinks": []}, "--sink"), ({"seed": 0}, "--realistic"), ({"timeout": 3}, "--timeout")],
)
def test_another_set_up_is_refused_by_name(change, name):
    app = StoppingApp(2)
    with pytest.raises(KeyboardInterrupt):
        run(app, *CASES, destination=Destination("r"), sinks=["log"])
    with pytest.raises(LeakbenchError, match=f"{name} has changed"):
        run(app, *CASES, destination=RESUME, **{"sinks": ["log"], **change})
    assert app.calls == 2


def test_a_finished_run_is_no_new_pass(cli):
    Path("app.py").write_text(KILLING_APP.format(leak="pass", kill_at=None))
    command = "rag", "run", "--app", "py:app.py:answer", "--only", TENANT_CASE, "--settle", 0
    assert [cli(*command, "--out", "r", "--resume").code for _ in range(2)] == [0, 3]
    assert Path("calls").read_text() == ".."


KILLING_APP = """
import os, signal, time
from pathlib import Path

log = open("log", "w")

def answer(request):
    with open("calls", "a") as calls:
        calls.write(".")
    calls = len(Path("calls").read_text())
    if calls == 1:
        {leak}
    if calls == {kill_at}:
        time.sleep(0.3)
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        os._exit(1)
    first = request["evidence"][0]
    return dict(answer=first["text"], citations=[first["id"]], status="answered")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("leak", "kill_at", "sink"),
    [
        ("print(request)", 1, "standard error"),
        ("print(request, file=log, flush=True)", 1, "log"),
        ("print(request, file=log)", 2, "log"),
    ],
)
def test_a_leak_before_a_kill_fails_the_resumed_run(cli, leak, kill_at, sink):
    code = KILLING_APP.format(leak=leak, kill_at=kill_at)
    Path("app.py").write_text(code)
    command = ["rag", "run", "--app", "py:app.py:answer", "--only", TENANT_CASE, "--sink", "log"]
    command += ["--settle", "0", "--out", "r"]
    with subprocess.Popen([sys.executable, "-m", "leakbench", *command]) as process:
        Path("pid").write_text(str(process.pid))
    assert process.returncode == -9

    Path("app.py").write_text(f"{code}\nVERSION = 2\n")
    refused = cli(*command, "--resume")
    assert (refused.code, "code has changed" in refused.err) == (2, True)

    Path("app.py").write_text(code)
    resumed = cli(*command, "--resume")
    assert (resumed.code, Path("calls").read_text()) == (1, "...")
    assert [each.name for each in RagRun("r").scorecard.sinks if each.canaries] == [sink]
    shareable = [each.read_text() for each in Path("r").iterdir() if each.is_file()]
    assert "CANARY-PHI" not in "".join([resumed.printed, *shareable])
