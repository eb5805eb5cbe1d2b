"""Resuming a downstream run, and its workers."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from leakbench.config import Config
from leakbench.runs.folder import Destination
from leakbench.studies.downstream.job import Pipeline, downstream
from leakbench.suites import Reading
from tests.llm.provider import provider

COMMAND = "downstream", "--target", "patterns", "--model", "openai/any", "--rows", "6"


def verdicts(folder):
    return Path(folder, "verdicts.jsonl").read_text()


@pytest.fixture
def stopped(model):
    """Stop a run in `out` after two of its six notes."""

    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    given = None, Pipeline("patterns", "openai/any", 512), Reading(), Config(), Destination("out")
    with pytest.raises(KeyboardInterrupt):
        downstream(*given, rows=6, progress=stop)
    model.requests.clear()


def test_a_resumed_run_asks_only_what_is_left(stopped, cli, model):
    assert cli(*COMMAND, "--out", "out", "--resume", "--max-calls", 4).code == 0
    assert len(model.requests) == 4
    assert cli(*COMMAND, "--out", "whole", "--workers", 3).code == 0
    assert verdicts("out") == verdicts("whole")


@pytest.mark.parametrize(
    "change", [("--model", "openai/other"), ("--max-tokens", 9), ("--prompt", "prompt.txt")]
)
def test_a_resume_with_another_setting_is_refused(stopped, cli, model, change):
    Path("prompt.txt").write_text("Be brief.")
    result = cli(*COMMAND, "--out", "out", "--resume", *change)
    assert (result.code, model.requests) == (2, [])
    assert f"{change[0]} has changed" in result.err


def test_a_resume_on_another_host_is_refused(stopped, cli, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url.replace("127.0.0.1", "localhost"))
    assert "host or SDK has changed" in cli(*COMMAND, "--out", "out", "--resume").err


@pytest.mark.slow
def test_a_killed_run_repeats_only_the_call_in_flight(cli, monkeypatch):
    is_asked, is_killed = threading.Event(), threading.Event()

    def hang_on_the_fourth(request):
        if len(server.requests) == 4:
            is_asked.set()
            is_killed.wait(60)
        return request.user

    with provider(hang_on_the_fourth) as server:
        server.use(monkeypatch)
        with subprocess.Popen([sys.executable, "-m", "leakbench", *COMMAND, "--out", "out"]) as job:
            is_asked.wait(60)
            job.kill()
        is_killed.set()
        assert cli(*COMMAND, "--out", "out", "--resume").code == 0
        assert len(server.requests) == 6 + 1
        cli(*COMMAND, "--out", "whole")
    assert verdicts("out") == verdicts("whole")
