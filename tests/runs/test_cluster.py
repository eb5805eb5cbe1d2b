"""A real Dask scheduler and real worker processes, all on 127.0.0.1."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import leakbench
from leakbench import LeakbenchError
from leakbench.transport import cluster as transport
from tests.marked import marked, write_lines
from tests.targets.support import eventually

pytest.importorskip("distributed", reason="Dask is not installed; run `make test-tools`")
pytestmark = pytest.mark.slow

CASES = [marked(f"⟦Ada⟧ saw ⟦Tom⟧ in room {n}", f"c{n}") for n in range(60)]
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
# It notes the Dask worker that loaded it, and each call.
REDACTOR = """
import os, time

def note(name, line):
    with open(os.path.join(os.path.dirname(__file__), name), "a") as file:
        print(line, file=file)

note("loads", os.getppid())

def redact(text):
    note("calls", text.split()[-1])
    time.sleep(0.02)
    assert not text.endswith(" 7")
    return text.replace("Ada", "[NAME]") if int(text[-1]) % 3 else text
"""


class Dask:
    def __init__(self, folder):
        self.folder, self._processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        assert any(eventually(lambda: file.exists() and "}" in file.read_text()) for _ in range(3))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count, *flags):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            wanted = len(client.nthreads()) + count
            flags = "--nthreads", "1", "--local-directory", self.folder, *flags
            workers = [self._start("worker", self.address, *flags) for _ in range(count)]
            client.wait_for_workers(wanted, timeout=90)
        return workers

    def _start(self, command, *flags):
        self._processes.append(
            subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{command}", *flags, *LOOPBACK],
                cwd=self.folder,
                env=os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"},
                stderr=(self.folder / "log").open("a"),
                start_new_session=True,
            )
        )
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """Two workers, each with a nanny that starts it again if it dies."""
    with closing(Dask(tmp_path_factory.mktemp("dask"))) as cluster:
        cluster.add_workers(2)
        yield cluster


@pytest.fixture
def target():
    Path("t.py").write_text(REDACTOR)
    return "py:t.py:redact"


def lines(name):
    return Path(name).read_text().split()


def verdicts(run):
    return (run.path / "verdicts.jsonl").read_bytes()


def test_a_run_has_the_same_files_and_each_worker_loads_once(dask, target, cli, monkeypatch):
    monkeypatch.setattr(transport, "_LOOK_SECONDS", 0.002)  # so that looks fall amid fetches
    monkeypatch.setattr("leakbench.studies.run.cluster_judge._CASES_A_TASK", 7)
    flags = "--then", "patterns", "--repeat", 2, "--convention", "exact"
    run = "run", write_lines("suite.jsonl", CASES), "--target", target, *flags
    with monkeypatch.context() as patch:
        patch.setattr(
            "leakbench.studies.run.scoring.Judge", None
        )  # the workers must do the judging
        assert cli(*run, "--out", "there", "--cluster", dask.address, "--batch", 4).code == 3
    workers = lines("loads")
    assert len(workers) == len(set(workers)) == 2
    assert eventually(lambda: not any(psutil.Process(int(pid)).children() for pid in workers))
    assert cli(*run, "--out", "here").code == 3
    here, there = leakbench.Run("here"), leakbench.Run("there")
    assert verdicts(here) == verdicts(there)
    for part in "counts", "metrics", "by_type", "conventions":
        assert getattr(here.scorecard, part) == getattr(there.scorecard, part)
    assert here.scorecard.stamp.target == there.scorecard.stamp.target
    assert {path.name for path in here.path.rglob("*")} == {p.name for p in there.path.rglob("*")}
    assert "Ada" not in (dask.folder / "log").read_text()


def test_a_stopped_run_is_resumed_with_little_redone(dask, target):
    def stop(done, total):
        if done == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        leakbench.run(CASES, target, out="run", cluster=dask.address, progress=stop)
    assert len(lines("calls")) < len(CASES)
    run = leakbench.run(CASES, target, out="run", cluster=dask.address, resume=True)
    assert len(lines("calls")) <= len(CASES) + 4  # two tasks for each worker's thread
    assert verdicts(run) == verdicts(leakbench.run(CASES, target))


def test_the_scheduler_and_the_workers_are_each_held_to_allow_host(dask, target, monkeypatch):
    monkeypatch.setattr("leakbench.transport.urls.is_loopback", lambda host: False)
    address = dask.address.replace("127.0.0.1", "localhost")
    for allowed, missing in ([], "localhost"), (["localhost"], "127.0.0.1"):
        with pytest.raises(LeakbenchError, match=f"--allow-host {missing}"):
            leakbench.run(CASES, target, cluster=address, allow_hosts=allowed)
    assert not Path("loads").exists()
    leakbench.run(CASES[:2], "none", cluster=address, allow_hosts=["localhost", "127.0.0.1"])
    leakbench.run([marked("⟦Ada⟧", synthetic=True)], "none", cluster=address)


def test_a_worker_on_another_host_gets_nothing(dask, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE_SECONDS", 0.5)
    with transport.connect(dask.address) as cluster:
        cluster.keep_to(["a-host-with-no-workers"])
        with pytest.raises(LeakbenchError, match="no workers"):
            cluster.call(Path("called").absolute().touch)
    assert not Path("called").exists()


def test_what_a_worker_refuses_reaches_the_user(dask):
    with pytest.raises(LeakbenchError, match=r"On a worker.*no file absent.py"):
        leakbench.run(CASES, "py:absent.py:f", out="run", cluster=dask.address)
    assert not Path("run").exists()


def test_a_case_that_kills_workers_costs_that_case(dask):
    def deadly(text):
        if text.endswith(" 2"):
            os._exit(1)
        return ""

    run = leakbench.run(CASES[:8], deadly, cluster=dask.address)
    assert [each.id for each in run.verdicts() if each.errored] == ["c2"]


def test_a_killed_worker_costs_nothing_and_an_empty_or_lost_cluster_is_named(
    tmp_path, target, monkeypatch
):
    def run(out, victim):
        def kill(done, total):
            if done == 10:
                victim.kill()

        return leakbench.run(CASES, target, out=out, cluster=dask.address, progress=kill)

    with closing(Dask(tmp_path)) as dask:
        with monkeypatch.context() as patch, pytest.raises(LeakbenchError, match="dask worker"):
            patch.setattr(transport, "PATIENCE_SECONDS", 1)
            run("empty", None)
        first, _ = dask.add_workers(2, "--no-nanny")
        survived = run("survived", first)
        assert first.wait() == -signal.SIGKILL and str(first.pid) in lines("loads")
        assert Counter(Counter(lines("calls")).values())[1] >= len(CASES) - 2
        with pytest.raises(LeakbenchError, match=r"scheduler at \S+ was lost.*--resume"):
            run("lost", dask.scheduler)
    assert verdicts(survived) == verdicts(leakbench.run(CASES, target, out="lost", resume=True))


def test_an_address_where_nothing_listens(monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        with pytest.raises(LeakbenchError, match="No Dask scheduler"):
            leakbench.run(CASES, "none", cluster=f"127.0.0.1:{own.getsockname()[1]}")
