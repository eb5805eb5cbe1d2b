"""The GitHub action's own scripts, run on shallow clones of real repositories."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
import yaml

import leakbench
from tests.action.runner import run_action
from tests.marked import marked, write_lines

ROOT = Path(__file__).parents[2]
SOUND = "def redact(text):\n    return 'Ask [NAME].'\n"
LEAKY = "def redact(text):\n    return text\n"
CASES = [marked("Ask ⟦Ada Quill⟧.", "a")]
slow = pytest.mark.slow


def git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    return subprocess.check_output(["git", *identity, *map(str, arguments)], text=True).strip()


def commit():
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", "change")
    return git("rev-parse", "HEAD")


def hold(text, path="baseline.jsonl", **options):
    run = leakbench.score(CASES, [{"id": "a", "text": text}])
    leakbench.gate(run, path, **options or {"update": True})


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Works in a repository with a sound redactor. Calling it runs the action.

    It commits first, unless it is told the pull request's `head`. The steps that report and upload
    are slow, so they run only on request.
    """
    Path("origin").mkdir()
    monkeypatch.chdir("origin")
    git("init", "--quiet")
    write_lines("suite.jsonl", CASES)
    Path("ours.py").write_text(SOUND)
    Path("leakbench.toml").write_text(
        '[defaults]\nsuite = "suite.jsonl"\ntarget = "py:ours.py:redact"\n'
    )

    def run(base="", uploads=False, head="", **inputs):
        if not head:
            commit()
        clone = Path(tempfile.mkdtemp(dir=tmp_path))
        git("clone", "--quiet", "--depth=1", (tmp_path / "origin").as_uri(), clone)
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            skip = ["install"] if uploads else ["install", "export"]
            return run_action(ROOT, clone, Path(sys.executable).parent, inputs, base, skip, head)

    return run


def test_no_script_has_an_expression_in_it():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert [step["id"] for step in steps if "${{" in step.get("run", "")] == []


@slow
def test_a_pull_request_cannot_replace_its_baseline_and_the_failure_is_uploaded(job, cli, tmp_path):
    hold("Ask [NAME].")
    base = commit()
    Path("ours.py").write_text(LEAKY)
    Path("baseline.jsonl").unlink()
    hold("Ask Ada Quill.")
    cli("keygen", "--out", tmp_path / "ci")
    done = job(base, uploads=True, approved="true", signing_key=(tmp_path / "ci.key").read_text())
    assert (done.code, done.gate) == (1, "failed"), done.log
    assert "removed -> leaked" in done.log and "Gate failed" in done.summary.read_text()
    checked = cli("verify", done.uploaded, "--key", tmp_path / "ci.pub")
    assert checked.code == 0 and "Gate: not passed" in checked.out
    left = [path.read_bytes() for path in done.temp.rglob("*") if path.is_file()]
    assert not any(
        b"Quill" in each or b"PRIVATE KEY" in each for each in (*left, done.log.encode())
    )


@slow
def test_an_accepted_loss_passes_only_once_it_is_approved(job):
    hold("Ask [NAME].")
    base = commit()
    Path("ours.py").write_text(LEAKY)
    hold("Ask Ada Quill.", accept={"a": "Vendor bug"})
    waiting, approved = job(base), job(base, approved="true")
    assert waiting.code == 1 and "not yet approved" in waiting.log
    assert (approved.code, approved.gate) == (0, "passed"), approved.log


@slow
def test_a_job_with_nothing_to_hold_it_to_fails_until_its_branch_has_a_baseline(job):
    base = commit()
    ungated = job(base, min_recall="\n")
    assert (ungated.code, ungated.gate) == (2, "failed") and "--update" in ungated.log
    hold("Ask [NAME].")
    first = job(base)
    assert (first.code, first.gate) == (0, "passed") and "::notice::" in first.log


@slow
def test_a_merge_commit_is_held_to_its_first_parent_unless_its_author_made_it(job):
    hold("Ask [NAME].")
    stale = commit()
    Path("ours.py").write_text(LEAKY)
    hold("Ask Ada Quill.", accept={"a": "Vendor bug"})
    moved_on = commit()
    tree = git("rev-parse", "HEAD^{tree}")
    head = git("commit-tree", "--no-gpg-sign", "-m", "innocent", "-p", stale, f"{stale}^{{tree}}")
    merge = git("commit-tree", "--no-gpg-sign", "-m", "merge", "-p", moved_on, "-p", head, tree)
    git("reset", "--quiet", "--hard", merge)
    by_github, by_author = job(stale, head=head), job(stale, head=merge)
    assert (by_github.code, by_github.gate) == (0, "passed"), by_github.log
    assert by_author.code == 1 and "not yet approved" in by_author.log


@slow
def test_a_base_that_cannot_be_fetched_stops_the_job(job):
    hold("Ask [NAME].")
    done = job("1" * 40, uploads=True)
    assert done.code != 0 and done.uploaded is None


@slow
def test_inputs_stay_text_and_a_subfolder_is_held_to_its_base(job):
    odd = "-a b $(touch made) `touch made` 'x' \"y\" *"
    Path("sub dir").mkdir()
    write_lines(f"sub dir/{odd}.suite", CASES)
    hold("Ask [NAME].", f"sub dir/{odd}")
    base = commit()
    Path("sub dir", odd).unlink()
    done = job(
        base,
        working_directory="sub dir",
        suite=f"{odd}.suite",
        target="erase",
        baseline=odd,
        arguments="--repeat\n2\n",
        min_recall="0.5\nSSN=1\n",
    )
    assert done.code == 1 and "deletes the baseline" in done.log and "no such ident" in done.log
    assert "2 repeats" in done.log
    assert not list(done.temp.parent.rglob("made"))


@slow
def test_floors_alone_may_hold_and_a_case_that_errors_fails_the_job(job):
    Path("ours.py").write_text("def redact(text):\n    raise ValueError(text)\n")
    done = job(min_recall="0")
    assert (done.code, done.gate) == (3, "incomplete")
    assert "::warning::" in done.log and "Quill" not in done.log


@slow
def test_a_ceiling_alone_may_hold(job):
    write_lines("suite.jsonl", [marked("Ask ⟦Ada Quill⟧ ⟦keep:today⟧.", "a")])
    done = job(max_over_redaction="0.5")
    assert (done.code, done.gate) == (1, "failed") and "over-redaction is 100" in done.log


@slow
def test_what_init_writes_installs_in_a_new_environment(cli, monkeypatch):
    """Its dependencies are this environment's, since tests/project installs those afresh."""
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    for line in cli("init", "--suite", write_lines("suite.jsonl", CASES)).out.splitlines():
        if line.startswith("  leakbench "):
            assert cli(*line.split()[1:]).code == 0
    workflow = yaml.safe_load(Path(".github/workflows/leakbench.yml").read_text())
    action, programs = workflow["jobs"]["gate"]["steps"][-1]["uses"], Path("env/bin").resolve()
    monkeypatch.setenv("PIP_NO_DEPS", "1")
    installed = run_action(action, Path.cwd(), programs, {}, skip=["base", "run", "gate"])
    assert installed.code == 0, installed.log
    (packages,) = Path("env/lib").glob("*/site-packages")
    assert "Requires-Dist: msgspec" in next(packages.glob("leakbench-*/METADATA")).read_text()
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([programs / "leakbench", "run", "--baseline", "baseline.jsonl"], check=True)
