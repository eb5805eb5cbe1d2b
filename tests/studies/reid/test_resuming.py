import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.llm.provider import Fault, provider
from tests.marked import scorecard
from tests.studies.reid.conftest import NOTES, PEOPLE
from tests.studies.reid.test_attacker import MODEL, reads_well

COMMAND = "reid", "run", "--population", "people.csv", *MODEL
OUTPUTS = {"a": "[NAME] is from Akron.", "b": "[NAME] is a baker."}


@pytest.fixture
def server(scored, monkeypatch):
    """A provider that reads well, but gives call number N to `faults[N]`."""

    def script(request):
        return faults.get(len(started.requests), reads_well)(request)

    scored(OUTPUTS)
    faults = {}
    with provider(script) as started:
        started.use(monkeypatch)
        yield started.requests, faults


@pytest.fixture
def stopped(cli, server):
    """Stop after two of the four answers, with a rejected key, and return the requests."""
    requests, faults = server
    faults[3] = lambda request: Fault(401)
    done = cli(*COMMAND, "--out", "out")
    assert done.code == 2 and "kept so far: 2" in done.err and "--resume" in done.err
    return requests


def verdicts(folder):
    return Path(folder, "verdicts.jsonl").read_text()


def test_a_resumed_attack_asks_only_what_has_no_answer(cli, stopped):
    assert cli(*COMMAND, "--out", "out", "--resume", "--max-calls", 2).code == 0
    assert len(stopped) == 5 and scorecard("out")["attacker"]["usage"]["calls"] == 4
    assert cli(*COMMAND, "--out", "whole").code == 0
    assert verdicts("out") == verdicts("whole")


@pytest.mark.parametrize(
    "flags",
    [("--model", "openai/other"), ("--line-up", 3), ("--seed", 1), ("--as", "job=ignore")],
)
def test_another_setting_is_refused_by_name(cli, stopped, flags):
    done = cli(*COMMAND, "--out", "out", "--resume", *flags)
    assert done.code == 2 and f"{flags[0]} has changed" in done.err and len(stopped) == 3


@pytest.mark.parametrize(
    ("outputs", "people", "cause"),
    [
        (OUTPUTS | {"a": NOTES["a"]}, PEOPLE, "an output of the run"),
        (OUTPUTS, PEOPLE.replace("Toledo", "Canton"), "the population"),
    ],
    ids=["outputs", "table"],
)
def test_other_inputs_are_refused_by_name(cli, stopped, scored, outputs, people, cause):
    scored(outputs, people=people)
    done = cli(*COMMAND, "--out", "out", "--resume")
    assert done.code == 2 and f"{cause} has changed" in done.err


def test_a_finished_folder_is_no_fresh_pass(cli, server):
    command = *COMMAND, "--out", "out", "--resume", "--min-k"
    assert cli(*command, 2).code == 0
    again = cli(*command, 2)
    assert again.code == 3 and "nothing was run" in again.out
    assert cli(*command, 7).code == 2 and len(server[0]) == 4


def test_workers_ask_at_once_and_give_the_same_verdicts(cli, scored, monkeypatch):
    scored(OUTPUTS)
    barriers = [threading.Barrier(2, timeout=10)]

    def in_pairs(request):
        for barrier in barriers:
            barrier.wait()
        return reads_well(request)

    with provider(in_pairs) as server:
        server.use(monkeypatch)
        assert cli(*COMMAND, "--out", "two", "--workers", 2).code == 0
        barriers.clear()
        assert cli(*COMMAND, "--out", "one").code == 0
        assert "--workers" in cli(*COMMAND, "--workers", 0).err
    assert verdicts("two") == verdicts("one") and len(server.requests) == 8


@pytest.mark.slow
def test_after_a_kill_only_the_call_in_flight_is_redone(cli, server):
    requests, faults = server
    faults[3] = lambda request: process.kill() or reads_well(request)
    with subprocess.Popen([sys.executable, "-m", "leakbench", *COMMAND, "--out", "out"]) as process:
        assert process.wait() == -signal.SIGKILL
    assert cli(*COMMAND, "--out", "out", "--resume").code == 0 and len(requests) == 5
    assert cli(*COMMAND, "--out", "whole").code == 0
    assert verdicts("out") == verdicts("whole")
