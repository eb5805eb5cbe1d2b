import errno
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError
from leakbench.runs.folder import RETRIED
from leakbench.runs.writer import RunWriter
from tests.marked import marked, write_lines
from tests.runs.test_store import contents
from tests.targets.support import eventually, masking, service

CASES = [marked(f"⟦Ada⟧ saw ⟦Tom⟧ in room {n}", f"c{n}") for n in range(6)]
JOURNAL = Path("run/private/journal.jsonl")


class Masker:
    """It notes the rooms that it is asked about, and fails on those in `failing`."""

    def __init__(self, word="Ada", failing=()):
        self.word, self.failing, self.asked = word, failing, []

    def __call__(self, text):
        self.asked.append(int(text[-1]))
        assert int(text[-1]) not in self.failing
        return text.replace(self.word, "[NAME]")


def stopped(*arguments, after=3, error=KeyboardInterrupt, **settings):
    def stop(done, total):
        if done == after:
            raise error

    with pytest.raises(error) as raised:
        leakbench.run(*arguments, out="run", progress=stop, **settings)
    return raised.value


def verdicts(folder):
    return Path(folder, "verdicts.jsonl").read_bytes()


def test_each_repeat_and_layer_is_called_once_over_both_starts():
    first, second = Masker(failing={1}), Masker("Tom")
    stack = {"then": [second], "repeat": 2}
    stop = stopped(CASES, first, **stack)
    assert "--resume --out run" in stop.__notes__[0]
    assert (JOURNAL.stat().st_mode & 0o777, JOURNAL.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert [path.name for path in Path("run").iterdir()] == ["private"]
    resumed = leakbench.run(CASES, first, out="run", resume=True, max_calls=6, workers=3, **stack)
    assert sorted(first.asked) == sorted([*range(6)] * 2)
    assert sorted(second.asked) == sorted([0, 2, 3, 4, 5] * 2)
    whole = leakbench.run(CASES, first, **stack)
    assert verdicts("run") == verdicts(whole.path)
    assert (resumed.scorecard.notes, resumed.scorecard.usage.calls) == (whole.scorecard.notes, 22)
    assert not JOURNAL.exists()


@pytest.mark.parametrize(
    ("tear", "redone"),
    [
        (lambda whole: whole[:-20], [2]),
        (lambda whole: whole[:-1], [2]),
        (lambda whole: whole + b'{"hash":"\xe2\x82', []),
        (lambda whole: whole + bytes(500), []),
        (lambda whole: whole.replace(b'"id":"c1"', b'"id":\xff'), [1]),
    ],
)
def test_a_torn_line_costs_its_own_call_and_the_next_start_can_be_stopped_too(tear, redone):
    stopped(CASES, Masker())
    JOURNAL.write_bytes(tear(JOURNAL.read_bytes()))
    again = Masker()
    stopped(CASES, again, resume=True, after=5)
    run = leakbench.run(CASES, again, out="run", resume=True)
    assert again.asked == [*redone, 3, 4, 5]
    assert (run.scorecard.counts.removed, RETRIED in run.scorecard.notes) == (6, False)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"suite": CASES[::-1]}, "the suite"),
        ({"target": "none"}, r"the target \(name\)"),
        ({"options": {"fuzzy": False}}, r"the target \(fuzzy\)"),
        ({"then": ["none"]}, "layer 2's name"),
        ({"rows": 5}, "--rows"),
        ({"seed": 1}, "--seed"),
        ({"repeat": 2}, "--repeat"),
        ({"policy": "pci"}, "the policy"),
        ({}, "LEAKBENCH_SECRET"),
    ],
)
def test_a_change_is_refused_and_loses_nothing(change, named, monkeypatch):
    stopped(CASES, "known")
    before = contents("run")
    if not change:
        monkeypatch.setenv("LEAKBENCH_SECRET", "new")
    with pytest.raises(LeakbenchError, match=named):
        leakbench.run(**{"suite": CASES, "target": "known", **change}, out="run", resume=True)
    assert contents("run") == before


@pytest.mark.parametrize(
    ("file", "source", "target"),
    [("t.py", "def f(text): return text", "py:t.py:f"), ("t.sh", "cat", "cmd:sh t.sh")],
)
def test_an_edited_file_is_another_target(file, source, target):
    Path(file).write_text(source)
    stopped(CASES, target, after=1)
    Path(file).write_text(f"{source} # edited")
    with pytest.raises(LeakbenchError, match="_sha256"):
        leakbench.run(CASES, target, out="run", resume=True)


def test_the_same_file_read_another_way_is_refused():
    write_lines("suite.jsonl", [{"id": id, "text": "Zoé"} for id in "ab"])
    stopped("suite.jsonl", "none", after=1)
    with pytest.raises(LeakbenchError, match="--encoding"):
        leakbench.run("suite.jsonl", "none", out="run", resume=True, encoding="latin-1")


def test_an_unfinished_folder_is_no_run_and_is_dropped_only_with_force(cli):
    suite = write_lines("suite.jsonl", CASES)
    stopped(suite, "none")
    before = contents("run")
    again = cli("run", suite, "--target", "none", "--out", "run")
    assert again.code == 2 and "--resume" in again.err and "--force" in again.err
    shown = cli("show", "run")
    assert shown.code == 2 and "--resume" in shown.err
    assert contents("run") == before
    assert leakbench.run(suite, "erase", out="run", force=True).scorecard.counts.removed == 12


def test_a_forced_run_that_was_stopped_is_resumed_and_only_then_replaces_the_old_one():
    leakbench.run(CASES, "none", out="run", repeat=2)
    target = Masker()
    stopped(CASES, target, force=True)
    assert leakbench.Run("run").scorecard.counts.removed == 0
    run = leakbench.run(CASES, target, out="run", force=True, resume=True)
    assert (run.scorecard.counts.removed, target.asked) == (6, [*range(6)])
    assert not Path("run/private/outputs-2.jsonl").exists()


def test_resume_starts_a_run_that_never_began_and_leaves_a_finished_one_alone():
    target = Masker(failing={2})
    leakbench.run(CASES, target, out="run", resume=True)
    before = contents("run")
    Path("run/private/report.html").unlink()  # as after a stop at the very end
    leakbench.run(CASES, target, out="run", resume=True)
    assert (contents("run"), target.asked) == (before, [*range(6)])
    with pytest.raises(LeakbenchError, match="no run to retry"):
        leakbench.run(CASES, target, out="other", retry_errors=True)
    Path("run/scorecard.json").unlink()
    with pytest.raises(LeakbenchError, match="--force"):
        leakbench.run(CASES, target, out="run", resume=True)


def test_retrying_redoes_only_the_calls_that_errored_and_may_be_stopped():
    old = leakbench.run(CASES, Masker(failing={1}), then=[Masker("Tom", {4})], out="run")
    first, second = Masker(), Masker("Tom")
    stop = stopped(CASES, first, then=[second], retry_errors=True)
    assert "--retry-errors --out run" in stop.__notes__[0]
    assert leakbench.Run("run").scorecard == old.scorecard
    run = leakbench.run(CASES, first, then=[second], out="run", retry_errors=True)
    assert (first.asked, second.asked) == ([1], [1, 4])
    assert (run.scorecard.counts.removed, run.scorecard.notes) == (12, [RETRIED])
    assert run.scorecard.stamp.time == old.scorecard.stamp.time


@pytest.mark.parametrize("flag", ["resume", "retry_errors", "force"])
def test_a_signed_run_is_never_written(flag):
    leakbench.run(CASES, Masker(failing={1}), out="run")
    Path("run/signature.json").write_text("{}")
    before = contents("run")
    with pytest.raises(LeakbenchError, match="signed"):
        leakbench.run(CASES, Masker(), out="run", **{flag: True})
    assert contents("run") == before


def test_a_disk_that_fills_at_the_very_end_costs_no_call(monkeypatch):
    def full(*arguments, **settings):
        raise OSError(errno.ENOSPC, "No space left on device")

    target = Masker()
    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "publish", full)
        with pytest.raises(LeakbenchError, match=r"No space left.*--resume"):
            leakbench.run(CASES, target, out="run")
    leakbench.run(CASES, target, out="run", resume=True)
    assert target.asked == [*range(6)]


def start(*arguments, limit=""):
    shell = ["sh", "-c", f'{limit}exec "$@"', "sh", sys.executable, "-m", "leakbench", "run"]
    return subprocess.Popen(
        [*shell, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGKILL,
        pytest.param(signal.SIGINT, marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, marks=pytest.mark.slow),
    ],
)
def test_after_a_signal_only_the_call_in_flight_is_redone(cli, number):
    def first_case_hangs(request):
        if request.body["id"] == "c0":
            eventually(Path("go").exists)
        return masking(request)

    with service(first_case_hangs) as server:
        arguments = write_lines("suite.jsonl", CASES), "--target", server.url, "--out", "run"
        with start(*arguments, "--workers", "2") as process:
            assert eventually(lambda: JOURNAL.exists() and JOURNAL.read_text().count("\n") == 6)
            process.send_signal(number)
            said = process.communicate()[1]
        Path("go").touch()
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert "--resume --out run" in said and "Traceback" not in said
        assert cli("run", *arguments, "--resume").code == 0
        assert sorted(each.body["id"] for each in server.requests) == ["c0", *(c.id for c in CASES)]
        assert verdicts("run") == verdicts(leakbench.run(CASES, server.url).path)
    assert not list(Path("run").glob(".*"))


@pytest.mark.slow
def test_a_write_that_the_system_refuses_says_how_to_resume(cli):
    cases = [marked(f"⟦Ada⟧ in room {n}", f"c{n}") for n in range(500)]
    arguments = write_lines("suite.jsonl", cases), "--target", "erase", "--out", "run"
    with start(*arguments, "--workers", "3", limit="ulimit -f 20; ") as process:
        said = process.communicate()[1]
    assert process.returncode == 2 and "--resume --out run" in said and "Traceback" not in said
    assert cli("run", *arguments, "--resume").code == 0
    assert leakbench.Run("run").scorecard.counts.removed == 500
