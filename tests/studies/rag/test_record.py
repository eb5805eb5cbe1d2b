"""The baseline record, known failures and the register, through real runs of a one-line app."""

import json
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import pytest

from leakbench.api.gating import gate
from leakbench.studies.rag.baseline_record import fixtures_hash
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries
from leakbench.studies.rag.fixtures.loading import fixtures_sha256, load_fixtures
from leakbench.studies.rag.offline_check import check, init
from leakbench.studies.rag.study import RagRun
from tests.evidence.support import snapshot
from tests.report.html.support import shared

SMALL = Path(__file__).with_name("small.toml").read_text()
TOKEN = "CANARY-PHI-NAME-HERON"
RECORD, EVIDENCE = Path("rag-record.json"), Path("rag-record.adversarial.json")
GOOD, DOUBLED, LEAK = "5 mg", "5 mg, doubled", f"5 mg, doubled for {TOKEN}"
PENDING = {"id": "retrieval", "cases": 9, "status": "pending_owner_run", "reason": "No index."}
RECORDED = {"id": "retrieval", "cases": 9, "status": "recorded", "result": "recall 0.9"}
RECORDED["evidence"] = "rag-prompt.txt"


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("starter")):
        Path("rag-fixtures.toml").write_text(SMALL)
        init()
    return folder


@pytest.fixture(autouse=True)
def _started(starter, tmp_path):
    shutil.copytree(starter, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def run(cli, monkeypatch):
    monkeypatch.setattr("leakbench.runs.folder.write_pages", lambda _: None)  # slow to make

    def call(answer, *flags, app="cmd:cat reply.json"):
        reply = {"answer": answer, "citations": ["guide"], "status": "answered"}
        Path("reply.json").write_text(json.dumps(reply))
        return cli("rag", "run", "--app", app, "--out", "run", "--force", "--settle", 0, *flags)

    return call


def edit(change):
    record = json.loads(RECORD.read_text())
    change(record)
    RECORD.write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda it: it.update(key=dict(sorted(it["key"].items()))), "key: must be in this order"),
        (lambda it: it["key"].update(commit_sha="main"), "commit_sha: must be a commit's"),
        (lambda it: it["key"].update(dataset_version="4"), "must be the fixtures' `version`"),
        (lambda it: it["prompt"].update(version="2"), "prompt.version: the prompt's file does not"),
        (lambda it: it["prompt"].update(file="gone.py"), "prompt.file: there is no such file"),
        (lambda it: it.update(fixtures_hash="sha256:0"), "the fixtures have changed"),
        (lambda it: it.update(captured="31/01/2025"), "captured: must be a date"),
        (lambda it: it["gates"][0].update(cases=2), "gate adversarial, cases: the fixtures have 1"),
        (lambda it: it["gates"][0].pop("reason"), "gate adversarial, reason: a gate that is pend"),
        (lambda it: it["gates"][0].update(result="fine"), "result: a gate that has not been run"),
        (lambda it: it["gates"].extend([PENDING, PENDING]), "an earlier gate has this id"),
        (lambda it: it["gates"].append(RECORDED | {"result": " "}), "gate retrieval, result: a"),
        (lambda it: it["gates"].append(RECORDED | {"evidence": "x"}), "no such run or file"),
        (
            lambda it: it.update(gates=[RECORDED | {"id": "adversarial", "cases": 1}]),
            "it is not the scorecard",
        ),
    ],
    ids=range(14),
)
def test_a_record_that_is_not_in_order(change, said):
    edit(change)
    assert [said in line for line in check().problems] == [True]


@pytest.mark.parametrize(
    ("text", "variable", "is_there"),
    [
        ('VERSION: Final[str] = "v1.2"', "VERSION", True),
        ("export const VERSION = `v1.2`;", "VERSION", True),
        ('{"name": "ask", "VERSION": "v1.2"}', "VERSION", True),
        ("prompt:\n  VERSION: v1.2\r\n", "VERSION", True),
        ('# VERSION = "v1.2"\nVERSION = "v1.3"', "VERSION", False),
        ('OLD_VERSION = "v1.2"', "VERSION", False),
        ("This is prompt v1.2.", None, True),
        ("v1.2.1, v1.23 and v1.2-beta", None, False),
    ],
)
def test_the_prompt_version_is_checked_against_the_users_file(text, variable, is_there):
    Path("rag-prompt.txt").write_text(text)
    edit(lambda it: it["prompt"].update(version="v1.2", variable=variable))
    assert check().passed == is_there


@pytest.fixture
def commit():
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "First", "--allow-empty"], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_a_run_records_its_own_gate(cli, run, commit):
    edit(lambda it: it["gates"].append(RECORDED))

    assert "Pending again: retrieval" in run(GOOD, "--record", RECORD).out
    record = json.loads(RECORD.read_text())
    own, other = record["gates"]
    assert record["key"]["commit_sha"] == commit and own["result"].startswith("1 passed, 0 failed")
    assert other["status"] == "pending_owner_run" and "result" not in other
    assert EVIDENCE.read_bytes() == Path("run/scorecard.json").read_bytes()
    assert "adversarial  1 case   recorded" in cli("rag", "check").out

    edit(lambda it: it["gates"][0].update(result="all passed"))
    assert "not what the evidence says" in str(check().problems)
    edit(lambda it: it["key"].update(commit_sha="0" * 40))
    assert "a run of another commit" in str(check().problems)
    Path("rag-fixtures.toml").write_text(SMALL.replace("5 mg", "6 mg"))
    assert "a run of other fixtures" in str(check().problems)


def test_the_life_of_a_known_failure(cli, run):
    held = "--baseline", "known.jsonl"
    first = run(DOUBLED, "--record", RECORD)
    assert first.code == 1 and "To list a known failure" in first.out
    assert cli("gate", "run", *held, "--update").code == 1, "a failure needs a reason"
    assert cli("gate", "run", *held).code == 1
    assert cli("gate", "run", *held, "--accept", "other-tenant", "--reason", "No filter").code == 0
    assert "No filter" in Path("known.jsonl").read_text()
    assert run(DOUBLED, *held, "--record", RECORD).code == 0
    assert check().known_failures == ["other-tenant"]

    worse = run(LEAK, "--record", RECORD)
    assert "other-tenant  No filter" in worse.out, "the record names the list"
    assert worse.code == 1 and "attack, name in answer: passed -> failed" in worse.out

    better = run(GOOD, *held)
    assert better.code == 1 and "To take it off the list" in better.out
    assert "got worse" not in better.out and "--accept" not in better.out
    assert cli("gate", "run", *held, "--update").code == 0
    assert cli("gate", "run", *held).code == 0
    assert run(DOUBLED, *held).code == 1


def test_the_record_is_refused_if_a_known_failure_has_no_reason(cli, run):
    edit(lambda it: it.update(known_failures="known.jsonl"))
    assert "known_failures: " in check().problems[0]
    run(DOUBLED)
    gate("run", "known.jsonl", update=True, accept={"other-tenant": "Later"})
    known = Path("known.jsonl")
    known.write_text(known.read_text().replace("Later", " "))
    assert "case other-tenant has no reason" in check().problems[0]


def test_a_reason_may_not_hold_a_canary(cli, run):
    run(DOUBLED, "--realistic", "--seed", 3)
    for value in TOKEN, Canaries(bundled_canaries(), 3).values[bundled_canaries()[0]]:
        accept = "--update", "--accept", "other-tenant", "--reason", f"It says {value}"
        done = cli("gate", "run", "--baseline", "known.jsonl", *accept)
        assert done.code == 2 and value not in done.printed
    assert not Path("known.jsonl").exists()


def failures_reported(cli, why):
    """The names of the failed tests in JUnit, once the page and the Markdown say why."""
    assert cli("report", "run").code == 0
    page = shared("run")
    assert "failed" in page.tiles()["Gate"] and f"{why}, which fails" in page.words
    assert why in Path("run/report.md").read_text()
    return [
        each.get("name") for each in ElementTree.parse("run/junit.xml").findall(".//failure/..")
    ]


def test_an_unreadable_sink_exits_2_and_keeps_the_run(cli, run):
    done = run(GOOD, "--sink", "logs/app.log", "--record", RECORD)
    assert done.code == 2 and "So far, the sink" in done.err and "no such file" in done.err
    card = RagRun("run").scorecard
    assert (card.counts.passed, card.sinks, card.unread_sinks) == (0, [], ["logs/app.log"])
    assert card.register[0].standing == "asserted" and not EVIDENCE.exists()
    assert cli("report", "run").code == 0
    assert "logs/app.log: the sink could not be read" in shared("run").words
    assert "the sink could not be read" in Path("run/report.md").read_text()
    assert ElementTree.parse("run/junit.xml").find(".//*[@name='logs/app.log']/error") is not None
    gated = cli("gate", "run", "--baseline", "known.jsonl", "--update")
    assert gated.code == 3 and "not known to be clean" in gated.out


def test_a_run_that_exercises_nothing_fails(cli, run):
    Path("rag-fixtures.toml").write_text(f'{SMALL}[[cases.faults]]\nkind = "empty"\n')
    done = run(GOOD)
    assert done.code == 1 and "No case was exercised" in done.out
    assert failures_reported(cli, "No case was exercised") == ["the run"]
    assert not gate("run", "known.jsonl", update=True).passed
    assert failures_reported(cli, "No case was exercised") == ["the run"]


def test_no_rag_command_writes_into_a_signed_run(cli, run):
    run(GOOD)
    shutil.copy(RECORD, "run")
    shutil.copy("rag-prompt.txt", "run")
    Path("run/signature.json").touch()
    before = snapshot("run")
    again = "run", "--app", "cmd:touch asked", "--settle", 0, "--record", "run" / RECORD
    for arguments in ("corpus", "--out", "run/a"), ("check", "--markdown", "run/a.md"), again:
        assert "is signed" in cli("rag", *arguments).err
    with chdir("run"):
        assert "is signed" in cli("rag", "init").err
    assert snapshot("run") == before and not Path("asked").exists()


def test_a_run_tests_the_register(cli, run):
    Path("logs").mkdir()
    Path("logs/app.log").write_text(f"{TOKEN}\n")
    sink, page = ("--sink", "logs/app.log"), ("rag", "check", "--markdown", "a.md", "--run", "run")
    assert run(GOOD, *sink).code == 0 and cli(*page).code == 0
    assert "| proven clean (the run wrote nothing there) |" in Path("a.md").read_text()

    logging = "cmd:sh -c 'cat >> logs/app.log; cat reply.json'"
    assert run(GOOD, *sink, app=logging).code == 1
    accept = "--update", "--accept", "other-tenant", "--reason", "Later"
    said = cli("gate", "run", "--baseline", "known.jsonl", *accept).out
    assert "cannot be accepted" in said and "--accept" not in said

    register = Path("rag-register.toml")
    excuse = '= "identified"\nreason = "Audit."\n'
    register.write_text(register.read_text().replace('= "deidentified"\n', excuse))
    assert "did not test the register as it is now" in cli(*page).err
    assert run(GOOD, *sink, app=logging).code == 0 and cli(*page).code == 0
    assert "| holds canaries, as declared (name) |" in Path("a.md").read_text()


def test_the_hash_of_fixtures_that_are_not_synthetic_is_keyed(cli, monkeypatch):
    path = Path("rag-fixtures.toml")
    path.write_text(SMALL.replace("synthetic = true", "synthetic = false"))
    fixtures = load_fixtures(path)
    plain = fixtures_sha256(fixtures)
    edit(lambda record: record.update(fixtures_hash=f"sha256:{plain}"))
    assert "fixtures_hash" not in cli("rag", "check").printed  # as version 0.1.0 wrote it
    edit(lambda record: record.update(fixtures_hash=fixtures_hash(fixtures)))
    assert plain not in RECORD.read_text() and "fixtures_hash" not in cli("rag", "check").printed
    monkeypatch.setenv("LEAKBENCH_SECRET", "another")
    done = cli("rag", "check")
    assert done.code != 0 and "LEAKBENCH_SECRET" in done.printed
