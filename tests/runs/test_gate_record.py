import json
import os
from pathlib import Path

import pytest

import leakbench
from tests.evidence.support import CASES, OUTPUTS, snapshot
from tests.report.html.support import write_pages

PAGES = "report.html", "private/report.html", "report.md", "junit.xml"


@pytest.fixture(autouse=True)
def _run(_own_folder):
    leakbench.gate(leakbench.score(CASES, OUTPUTS, out="run"), "baseline.jsonl", update=True)


def test_no_report_shows_an_earlier_gate(cli):
    cli("report", "run")
    before = snapshot("run")
    assert cli("gate", "run", "--min-recall", 1).code == 1
    gated = snapshot("run")
    assert all(gated[Path("run", name)] != before[Path("run", name)] for name in PAGES)
    cli("report", "run")
    assert snapshot("run") == gated
    assert json.loads(Path("run/gate.json").read_text())["passed"] is False
    assert not Path("run/gate-baseline.jsonl").exists()


def test_an_edited_scorecard_is_neither_gated_nor_drawn(cli):
    card = json.loads(Path("run/scorecard.json").read_text())
    recall = card["metrics"]["recall"]
    recall |= {"value": 1.0, "numerator": recall["denominator"]}
    Path("run/scorecard.json").write_text(json.dumps(card))
    before = snapshot("run")
    done = cli("gate", "run", "--min-recall", 1)
    assert done.code == 2 and "disagrees with verdicts.jsonl on metrics.recall" in done.err
    assert snapshot("run") == before


def test_a_run_that_was_just_written_is_not_recounted(cli, monkeypatch):
    monkeypatch.delattr("leakbench.api.gating.check_figures")
    done = cli("run", "--rows", 3, "--target", "none", "--min-recall", 1)
    assert done.code == 1 and "Gate failed: recall is 0.00%" in done.out


def test_the_users_own_files_of_the_same_names_are_left_alone():
    own = [Path("run", name) for name in ("report.html", "report.md", "junit.xml")]
    for path in own:
        path.write_text("ours")
    leakbench.gate("run", min_recall=1)
    assert [path.read_text() for path in own] == ["ours"] * 3


def test_pages_that_cannot_be_renewed_are_removed():
    write_pages("run")
    Path("run/private/cases.jsonl").write_text("torn")
    assert leakbench.gate("run", "baseline.jsonl").passed
    assert not list(Path("run").rglob("report.html"))


def test_a_read_only_folder_is_gated(cli, monkeypatch):
    Path("run").chmod(0o555)
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    before = snapshot("run")
    result = cli("gate", "run", "--min-recall", 1)
    assert result.code == 1 and "read-only" in result.out
    assert snapshot("run") == before
