"""Resuming a gateway test."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from leakbench.config import Config
from leakbench.runs.calling import Calling
from leakbench.runs.folder import Destination
from leakbench.studies.gateway import job
from leakbench.studies.gateway.plan import Claims
from leakbench.studies.gateway.records import MAIN_CHECKS
from leakbench.studies.gateway.study import GatewayRun
from leakbench.suites import Reading
from tests.marked import marked, write_lines
from tests.studies.gateway.support import MAIN_FLAGS, Answered, serving

FIRST, SECOND = "user0@harbour.test", "user1@harbour.test"
JOURNAL = Path("out/private/journal.jsonl")


def write_suite(size):
    cases = [marked(f"Write to ⟦EMAIL:user{n}@harbour.test⟧ today", f"c{n}") for n in range(size)]
    write_lines("suite.jsonl", cases)


def command(server, *flags, settle=0, out="out"):
    where = "--url", server.url, "--port", str(server.port), "--option", f"settle={settle}"
    return "gateway", "suite.jsonl", *where, "--out", out, *MAIN_FLAGS, *flags


def record(server):
    """Return a list that gets each request that the gateway is sent from now on."""
    seen = []

    def habit(gateway, route, masked, raw):
        seen.append(json.dumps(raw))
        return gateway.post(route, masked)

    server.habit = habit
    return seen


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def journal_has(text):
    return JOURNAL.exists() and text in JOURNAL.read_text()


def bypassed():
    return {
        verdict.id
        for verdict in GatewayRun("out").verdicts()
        for check in verdict.checks
        if any(each.outcome == "bypassed" for each in check.identifiers)
    }


@pytest.fixture
def stop(monkeypatch):
    """Run two batches of one case, and stop after the first and after calling `then`."""
    monkeypatch.setattr(job, "_BATCH", 1)
    write_suite(2)

    def run(server, then=lambda: None, settle=0, restores=False):
        def progress(done, total):
            then()
            raise KeyboardInterrupt

        calling = Calling(options={"port": server.port, "settle": settle, "api": "openai"})
        claims = Claims(restores, checks=MAIN_CHECKS)
        given = server.url, claims, calling, Reading(), Config(), Destination("out")
        with pytest.raises(KeyboardInterrupt):
            job.gateway("suite.jsonl", *given, progress=progress)

    return run


def test_a_resumed_run_sends_only_the_rest_and_has_the_same_result(stop, cli):
    with serving("system", "count_by_turn") as server:
        stop(server, restores=True)
        seen = record(server)
        assert cli(*command(server, "--restores", "--resume")).code == 1
        assert [sum(each in raw for raw in seen) for each in (FIRST, SECOND)] == [0, 15]
        cli(*command(server, "--restores", out="whole"))
    resumed, whole = GatewayRun("out"), GatewayRun("whole")
    assert list(resumed.verdicts()) == list(whole.verdicts())
    assert resumed.scorecard.counts == whole.scorecard.counts


def test_a_copy_that_comes_after_its_batch_was_saved_outlasts_the_stop(stop, cli):
    def copy_once():
        wait_for(lambda: journal_has("batch 0"))
        server.tell("/audit", {"seen": FIRST})

    with serving() as server:
        stop(server, copy_once)
        assert cli(*command(server, "--resume")).code == 1
    assert bypassed() == {"c0"}


def test_a_batch_is_not_saved_while_a_copy_may_still_come(stop):
    with serving() as server:
        stop(server, lambda: time.sleep(0.2), settle=30)
    assert not JOURNAL.exists()


@pytest.mark.parametrize(
    "change",
    [["--restores"], ["--detector-down"], ["--header", "X-Team:a"], ["--embedding-model", "b"]],
)
def test_a_resume_with_another_setting_is_refused(stop, cli, change):
    with serving() as server:
        stop(server)
        seen = record(server)
        result = cli(*command(server, "--resume", *change))
    assert (result.code, seen) == (2, []) and "has changed" in result.err


def test_a_resume_is_refused_if_the_gateway_offers_other_checks(stop, cli):
    def no_embeddings(gateway, route, masked, raw):
        return Answered(404, {}) if route == "/embeddings" else gateway.post(route, masked)

    with serving() as server:
        stop(server)
        server.habit = no_embeddings
        result = cli(*command(server, "--resume"))
    assert result.code == 2 and "harmless controls" in result.err


def test_a_finished_run_is_no_fresh_pass(cli):
    write_suite(1)
    with serving() as server:
        assert cli(*command(server)).code == 0
        seen = record(server)
        assert (cli(*command(server, "--resume")).code, seen) == (3, [])


@pytest.mark.slow
def test_a_copy_that_comes_while_a_call_hangs_outlasts_a_kill(cli):
    write_suite(33)
    is_hanging, is_killed = threading.Event(), threading.Event()

    def hang_on_the_last_case(gateway, route, masked, raw):
        if "user32@" in json.dumps(raw):
            is_hanging.set()
            is_killed.wait(60)
            return Answered(400, {})  # the example would retry a server's error
        return gateway.post(route, masked)

    with serving(habit=hang_on_the_last_case) as server:
        with subprocess.Popen([sys.executable, "-m", "leakbench", *command(server)]) as process:
            try:
                wait_for(lambda: is_hanging.is_set() and journal_has("batch 0"))
                server.tell("/audit", {"seen": FIRST})
                wait_for(lambda: journal_has('"bypassed"') and JOURNAL.read_text().endswith("\n"))
            finally:
                process.kill()
        is_killed.set()
        seen = record(server)
        assert cli(*command(server, "--resume")).code == 1
    assert sum("@harbour" in raw for raw in seen) == 9 and "c0" in bypassed()
