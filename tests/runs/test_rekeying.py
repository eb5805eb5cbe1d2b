"""Baselines and runs of private text, from version 0.1.0 and from today, gate one another."""

import json
import shutil
from pathlib import Path

import pytest

import leakbench
from leakbench.judging import JUDGE_VERSION
from leakbench.secret import secret_path
from tests.marked import marked

SAMPLES = Path(__file__).parents[1] / "project" / "samples" / "v1-private"
SECRET = "the sample's secret"


@pytest.fixture(params=["plain", "keyed"])
def old(request, monkeypatch):
    """The name of a run that version 0.1.0 made. Its baseline is that name with `.jsonl`."""
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    if request.param == "keyed":
        monkeypatch.setenv("LEAKBENCH_SECRET", SECRET)
    return request.param


def scored(swap=("", ""), out="new"):
    Path("changed.jsonl").write_text(Path("outputs.jsonl").read_text().replace(*swap))
    return leakbench.score("suite.jsonl", "changed.jsonl", out=out, force=True)


def plain_hashes():
    lines = (SAMPLES / "plain.jsonl").read_text().splitlines()[1:]
    return [json.loads(line)["hash"] for line in lines]


def assert_private(*paths):
    text = "".join(Path(path).read_text() for path in paths).lower()
    assert not [each for each in ("quill", *plain_hashes()) if each in text]


def test_an_old_baseline_gates_a_new_run_and_is_left_alone(old):
    baseline = Path(f"{old}.jsonl")
    before = baseline.read_bytes()
    result = leakbench.gate(scored(), baseline)
    assert result.passed and result.changes == []
    assert_private("new/gate.json", "new/gate-baseline.jsonl")
    worse = leakbench.gate(scored(("[EMAIL]", "ivo@thale.example")), baseline)
    assert [(each.kind, each.case) for each in worse.changes] == [("loss", "note-3")]
    assert baseline.read_bytes() == before


def test_update_keys_an_old_baseline_and_keeps_its_reasons(cli, old):
    scored()
    done = cli("gate", "new", "--baseline", f"{old}.jsonl", "--update")
    assert done.code == 0 and ("LEAKBENCH_SECRET" in done.out) == (old == "plain")
    assert_private(f"{old}.jsonl")
    text = Path(f"{old}.jsonl").read_text()
    assert "No rule for records yet" in text and '"note-3"' in text
    shutil.rmtree("new/private")
    assert leakbench.gate("new", f"{old}.jsonl").changes == []
    assert leakbench.gate(old, f"{old}.jsonl").changes == []


def test_a_baseline_made_from_an_old_run_is_keyed():
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    assert leakbench.gate("plain", "fresh.jsonl", update=True).written
    assert_private("fresh.jsonl")
    assert leakbench.gate(scored(), "fresh.jsonl").changes == []


@pytest.mark.parametrize("edit", [("Her record", "The record"), ("Ada Quill-2", "second")])
def test_a_changed_or_dropped_case_fails_and_stays_private(cli, old, edit):
    for name in "suite.jsonl", "outputs.jsonl":
        Path(name).write_text(Path(name).read_text().replace(*edit))
    scored()
    done = cli("gate", "new", "--baseline", f"{old}.jsonl", "--update")
    assert done.code == 1 and "quill" not in done.printed.lower()
    assert_private(f"{old}.jsonl", "new/gate.json", "new/gate-baseline.jsonl")


def test_a_pull_request_may_migrate_the_baseline(old):
    shutil.copy(f"{old}.jsonl", "own.jsonl")
    leakbench.gate(scored(), "own.jsonl", update=True)
    assert leakbench.gate("new", "own.jsonl", base_baseline=f"{old}.jsonl").passed
    worse = scored(("[EMAIL]", "ivo@thale.example"))
    assert not leakbench.gate(worse, "own.jsonl", base_baseline=f"{old}.jsonl").passed


def test_old_and_new_runs_compare(old):
    card = Path(old, "scorecard.json")  # runs of different judges are never compared
    card.write_text(
        card.read_text().replace('"judge_version": 1', f'"judge_version": {JUDGE_VERSION}')
    )
    comparison = leakbench.compare(old, scored(), exact=True)
    assert comparison.different == [] and len(comparison.pairs) == 1


@pytest.mark.parametrize("flags", [[], ["--update"], ["--accept", "*", "--reason", "Why not"]])
def test_without_the_secret_the_gate_answers_a_right_and_a_wrong_guess_alike(
    cli, monkeypatch, tmp_path, flags
):
    def guess(date):
        case = marked(f"Born ⟦DOB:{date}⟧.")
        return leakbench.run([case], "erase", out="run", force=True, policy="strict")

    leakbench.gate(leakbench.run([marked("Born ⟦DOB:1961-04-17⟧.")], "none"), "b", update=True)
    before, secret = Path("b").read_bytes(), secret_path().read_text()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another user"))
    right, wrong = (
        cli("gate", guess(date).path, "--baseline", "b", *flags)
        for date in ("1961-04-17", "1961-04-18")
    )
    assert (right.code, right.printed) == (wrong.code, wrong.printed) and right.code == 2
    assert "gh secret set LEAKBENCH_SECRET" in " ".join(right.printed.split())
    assert secret not in right.printed and Path("b").read_bytes() == before


def test_ci_needs_only_the_secret(cli, monkeypatch, tmp_path):
    cases = [marked("Born ⟦DOB:1961-04-17⟧.")]
    leakbench.gate(leakbench.run(cases, "patterns"), "b", update=True)
    monkeypatch.setenv("LEAKBENCH_SECRET", secret_path().read_text())
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "ci"))
    assert leakbench.gate(leakbench.run(cases, "patterns"), "b").passed
    assert not (tmp_path / "ci").exists()


def test_a_plain_baseline_cannot_test_a_guess_at_an_exported_run(cli):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    shutil.rmtree(scored().path / "private")
    done = cli("gate", "new", "--baseline", "plain.jsonl")
    assert done.code == 2 and "private/" in done.printed


def test_an_old_baseline_gates_where_no_secret_can_be_saved(cli, monkeypatch):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("suite.jsonl").resolve()))
    assert leakbench.gate(scored(), "plain.jsonl").passed
    done = cli("gate", "new", "--baseline", "plain.jsonl", "--update")
    assert done.code == 2 and "LEAKBENCH_SECRET" in done.printed
    assert Path("plain.jsonl").read_bytes() == (SAMPLES / "plain.jsonl").read_bytes()


def test_a_case_keeps_its_entry_when_another_case_makes_its_id_and_type_telling():
    first, second = marked("Ring ⟦QUILL:7731902⟧.", "quill-1"), marked("Hi ⟦Ada Quill⟧.", "b")
    leakbench.gate(leakbench.run([first], "none"), "b", update=True)
    result = leakbench.gate(leakbench.run([first, second], "none"), "b", update=True)
    assert result.passed and {each.case for each in result.changes} == {"b"}
    assert_private("b")


def test_a_synthetic_baseline_that_was_keyed_still_gates(monkeypatch):
    monkeypatch.setenv("LEAKBENCH_SECRET", SECRET)
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    suite = Path("suite.jsonl")
    suite.write_text(suite.read_text().replace('{"id"', '{"synthetic":true,"id"'))
    assert leakbench.gate(scored(), "keyed.jsonl").changes == []
