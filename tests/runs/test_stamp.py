import subprocess
from importlib.metadata import version
from pathlib import Path

import leakbench
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from tests.marked import marked


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def stamp():
    return leakbench.run([marked("⟦Ada⟧")], "none", seed=5, policy="pci").scorecard.stamp


def test_the_stamp_holds_the_callers_commit_and_whether_it_is_dirty():
    assert (stamp().caller_commit, stamp().caller_dirty) == (None, None)
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "start")
    assert (stamp().caller_commit, stamp().caller_dirty) == (git("rev-parse", "HEAD"), False)
    Path("redactor.py").write_text("")
    assert stamp().caller_dirty


def test_the_stamp_holds_the_settings():
    made = stamp()
    assert (made.target.name, made.seed, made.policy.name) == ("none", 5, "pci")
    assert made.leakbench_version == version("leakbench")


def test_a_stamp_made_from_a_stamp_does_not_key_the_hash_twice(monkeypatch):
    monkeypatch.setenv("LEAKBENCH_SECRET", "key")
    first = stamp()
    second = make_stamp(first, Sharing(), first.target, first.policy)
    assert (second.suite_sha256, second.synthetic) == (first.suite_sha256, first.synthetic)
