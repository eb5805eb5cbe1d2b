"""What users stored with each format version still opens. The samples are never regenerated."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import leakbench
from leakbench.studies.run.sweep import Sweep

V1 = Path(__file__).parent / "samples" / "v1"


@pytest.fixture
def v1():
    return Path(shutil.copytree(V1, "v1"))


def test_a_run_opens_whole(cli, v1):
    run = leakbench.Run(v1 / "run")
    verdicts = [[each.verdict for each in case.identifiers] for case in run.verdicts()]
    assert verdicts == [["partial", "removed"], ["removed"], ["leaked"]]
    assert [layer.target for layer in run.scorecard.layers] == ["known", "patterns"]
    assert "Thale" in cli("show", run.path, "visit").out
    assert leakbench.compare(run, run, exact=True).different == []


def test_a_baseline_still_holds_its_run(v1):
    before = (v1 / "baseline.jsonl").read_bytes()
    assert leakbench.gate(v1 / "run", v1 / "baseline.jsonl").changes == []
    assert (v1 / "baseline.jsonl").read_bytes() == before


def test_an_update_migrates_a_baseline_and_keeps_its_reasons(v1):
    assert leakbench.gate(v1 / "run", v1 / "baseline.jsonl", update=True).changes == []
    migrated = (v1 / "baseline.jsonl").read_text()
    assert migrated.startswith('{"schema":2,') and '"remains":{"NAME at 0-12":[[7,12]]}' in migrated
    assert migrated.count("A sample of an accepted loss") == 2


def test_a_version_2_baseline_and_gate_record_open(cli, v1):
    v2 = V1.with_name("v2")
    shutil.copy(v2 / "gate.json", v1 / "run")
    assert cli("report", v1 / "run").code == 0
    assert "Ceiling (over-redaction 50%): met" in (v1 / "run" / "report.html").read_text()
    result = leakbench.gate(v1 / "run", v2 / "baseline.jsonl")
    assert (result.passed, result.changes, result.notes) == (True, [], [])


def test_a_suite_and_its_outputs_give_the_same_cases(v1):
    run = leakbench.score(v1 / "suite.jsonl", v1 / "run" / "private" / "outputs.jsonl")
    stored = leakbench.Run(v1 / "run")
    assert [case.hash for case in run.verdicts()] == [case.hash for case in stored.verdicts()]


def test_a_downstream_run_and_its_baseline_open(cli, v1):
    assert cli("show", v1 / "downstream").code == 0
    assert leakbench.gate(v1 / "downstream", v1 / "downstream-baseline.jsonl").changes == []


@pytest.mark.parametrize("form", ["whole", "shared", "zip"])
def test_a_signed_run_verifies(cli, v1, form):
    if form == "shared":
        shutil.rmtree(v1 / "signed" / "private")
    path = v1 / ("signed.zip" if form == "zip" else "signed")
    done = cli("verify", path, "--key", v1 / "team.pub")
    assert done.code == 0 and "Signature verified" in done.out
    assert "Gate: passed" in done.out and "Names need a model" in done.out


def test_a_baseline_keeps_its_accepted_loss(v1):
    baseline = v1 / "signed" / "gate-baseline.jsonl"
    assert leakbench.gate(v1 / "signed", baseline).passed


@pytest.mark.parametrize(
    ("folder", "said"),
    [
        ("signed", "Names need a model"),
        ("hunt", "## leakbench hunt"),
        ("reid", "Gate failed."),
        ("survey", "## leakbench survey"),
        ("rag/run", "No tenant filter yet"),
        ("gateway", "Bypassed: 1."),
    ],
)
def test_a_folder_is_recounted_and_reported(cli, v1, folder, said):
    assert cli("report", v1 / folder, "--out", "out").code == 0
    assert said in Path("out/report.md").read_text()


def test_a_hunts_findings_are_a_suite(v1):
    run = leakbench.run(v1 / "hunt" / "findings.jsonl", lambda text: text)
    assert run.scorecard.counts.cases == 4


def test_a_sweep_opens_whole(v1):
    stored = (v1 / "sweep.json").read_bytes()
    sweep = msgspec.json.decode(stored, type=Sweep)
    assert sweep.cases == 3 and json.loads(stored).keys() <= set(sweep.__struct_fields__)


def test_rag_fixtures_their_register_and_their_record_still_agree(cli, v1, monkeypatch):
    monkeypatch.chdir(v1 / "rag")
    done = cli("rag", "check", "--json")
    stored = json.loads(Path("rag-check.json").read_bytes())
    assert done.code == 0 and stored.items() <= json.loads(done.out).items()
    assert cli("rag", "check", "--markdown", "flows.md", "--run", "run").code == 0
    assert "proven clean" in Path("flows.md").read_text()


def test_a_rag_run_and_its_known_failure_open(cli, v1):
    run = v1 / "rag" / "run"
    assert "5 mg, doubled" in cli("show", run, "other-tenant").out
    result = leakbench.gate(run, v1 / "rag" / "rag-known.jsonl")
    assert result.passed and result.changes == []


def test_a_gateway_run_and_its_baseline_open(cli, v1):
    shown = cli("show", v1 / "gateway", "plain").out
    assert "bypassed" in shown and "the provider got" in shown
    result = leakbench.gate(v1 / "gateway", v1 / "gateway-baseline.jsonl")
    assert result.passed and result.changes == []
