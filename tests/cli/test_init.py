import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml

import leakbench
from leakbench.config import load_config
from tests.evidence.support import snapshot
from tests.marked import marked, write_lines

ROOT = Path(__file__).parents[2]
WORKFLOW = Path(".github/workflows/leakbench.yml")
ELSEWHERE = "init", "--action", "./tools/leakbench"


def action_step(root=Path()):
    return yaml.safe_load((root / WORKFLOW).read_text())["jobs"]["gate"]["steps"][-1]


def test_the_workflow_uses_a_copy_of_this_leakbench(cli):
    assert cli("init").code == 0
    assert load_config().defaults.target == "patterns"
    action = Path(action_step()["uses"])
    assert (action / "action.yml").read_bytes() == (ROOT / "action.yml").read_bytes()
    with zipfile.ZipFile(next(action.glob("*.whl"))) as wheel:
        assert "leakbench/data/adversarial.jsonl" in wheel.namelist()
    before = snapshot(".")
    again = cli("init")
    assert (again.code, "Wrote" in again.out, snapshot(".")) == (0, False, before)


def test_the_settings_work_as_written_whatever_they_quote(cli):
    suite = write_lines('my "$suite" é.jsonl', [marked("⟦Ada⟧")])
    assert cli(*ELSEWHERE, "--target", "erase", "--suite", suite).code == 0
    assert leakbench.run().scorecard.counts.removed == 1
    assert action_step()["uses"] == "./tools/leakbench"
    assert not Path(".github/actions").exists()


def test_settings_that_exist_are_kept_and_their_baseline_is_used(cli):
    Path("leakbench.toml").write_text('[defaults]\nbaseline = "ci/held.jsonl"\n')
    before = Path("leakbench.toml").read_bytes()
    assert (cli(*ELSEWHERE, "--target", "none").code, cli(*ELSEWHERE).code) == (2, 0)
    assert Path("leakbench.toml").read_bytes() == before
    assert action_step()["with"]["baseline"] == "ci/held.jsonl"


def test_in_a_subfolder_the_workflow_goes_to_the_top(cli, monkeypatch):
    Path(".git").mkdir()
    Path("services/api").mkdir(parents=True)
    monkeypatch.chdir("services/api")
    cli(*ELSEWHERE)
    assert Path("leakbench.toml").exists()
    assert action_step(Path("../.."))["with"]["working-directory"] == "services/api"


@pytest.mark.parametrize("flags", [["--action", "leakbench"], ["--suite", "nowhere.jsonl"]])
def test_bad_usage_writes_nothing(cli, flags):
    assert (cli("init", *flags).code, snapshot(".")) == (2, {})


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", ["notes.jsonl", "data/my [1] #notes*.jsonl"])
def test_git_ignores_a_suite_that_is_not_synthetic(cli, name):
    git("init")
    Path("data").mkdir()
    Path("data/.gitignore").write_text("!*.jsonl")
    write_lines(name, [marked("⟦Ada⟧")])
    done = cli(*ELSEWHERE, "--suite", name)
    assert done.code == 0 and "LEAKBENCH_SECRET" in done.out and "Fetch" in done.out
    assert "Fetch it here" in WORKFLOW.read_text() and action_step()["env"]["LEAKBENCH_SECRET"]
    git("add", "--all")
    assert "notes" not in git("ls-files") and "leakbench.toml" in git("ls-files")
    assert Path("data/.gitignore").read_text().splitlines()[0] == "!*.jsonl"
    before = snapshot("data"), snapshot(".github")
    assert "Added" not in cli(*ELSEWHERE).out
    assert before == (snapshot("data"), snapshot(".github"))


def test_a_synthetic_suite_may_be_committed(cli):
    write_lines("suite.jsonl", [marked("⟦Ada⟧", synthetic=True)])
    assert "LEAKBENCH_SECRET" not in cli(*ELSEWHERE, "--suite", "suite.jsonl").out
    assert not Path(".gitignore").exists()


def test_a_private_suite_that_git_already_tracks_is_named(cli):
    git("init")
    git("add", write_lines("suite.jsonl", [marked("⟦Ada⟧")]))
    assert "git rm -r --cached -- suite.jsonl" in cli(*ELSEWHERE, "--suite", "suite.jsonl").out
