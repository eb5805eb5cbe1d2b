"""All that the commands write into a folder of each kind can be signed, exported and checked."""

import shutil
import zipfile
from pathlib import Path

import pytest

import leakbench
from leakbench.config import Config
from leakbench.runs.calling import Calling
from leakbench.runs.folder import Destination
from leakbench.studies import STUDIES
from leakbench.studies.downstream.job import Pipeline, downstream
from leakbench.studies.reid.job import PopulationOptions, reid
from leakbench.studies.survey.job import survey
from leakbench.suites import Reading
from leakbench.taxonomy import REGIMES
from tests.evidence.support import editing
from tests.llm.provider import provider
from tests.marked import marked, scorecard, write_lines
from tests.studies.files import support as files
from tests.studies.gateway import support as gateway
from tests.studies.hunt.support import hunt
from tests.studies.rag.running import support as rag
from tests.targets.gateways import KEY, stand_in

NOTE = "⟦Ada Quill⟧, ⟦AGE:54⟧, of ⟦CITY:Leeds⟧ ⟦keep:paid⟧ by ⟦CREDIT_CARD:4111 1111 1111 1111⟧."
CASES = [marked(NOTE, "a"), marked(NOTE.replace("Ada", "Eve"), "b")]


def halfway(text):
    return text.replace("Ada", "[NAME]")


def a_run(cli, patch):
    """With a sweep, and reported beside a stack and itself."""
    spans = [{"start": 0, "end": 3, "type": "NAME", "score": 0.5}]
    leakbench.score(CASES, [{"id": case.id, "spans": spans} for case in CASES], out="folder")
    leakbench.run(CASES, halfway, then=[str.strip], out="stack")
    assert cli("sweep", "folder").code == 0
    return ["stack"]


def a_lucairn_run(cli, patch):
    patch.setenv("LUCAIRN_API_KEY", KEY)
    with stand_in() as server:
        leakbench.run(CASES, "lucairn", options={"url": server.url}, out="folder")


def a_downstream(cli, patch):
    with provider(lambda request: request.user) as server:
        server.use(patch)
        pipeline = Pipeline(halfway, "openai/any", 50)
        downstream(CASES, pipeline, Reading(), Config(), Destination("folder"), rows=1)


def a_survey(cli, patch):
    Path("notes.csv").write_text("text\nAda Quill came in on Monday about her knee.\n")
    survey(Path("notes.csv"), halfway, Calling(), Reading(), Config(), Destination("folder"))


def a_reid(cli, patch):
    reid(leakbench.run(CASES, str.strip).path, PopulationOptions(), Config(), Destination("folder"))


def a_hunt(cli, patch):
    hunt("patterns", budget=40, out="folder")


def a_hunt_from_private_cases(cli, patch):
    suite = write_lines("suite.jsonl", [marked("Mail ⟦EMAIL:Quill@harbour.test⟧ today.")])
    hunt("patterns", source=suite, budget=40, out="folder")


def a_rag_run(cli, patch):
    rag.run(lambda request: rag.quoting(request["evidence"]), rag.TENANT_CASE).path.rename("folder")


def a_gateway_run(cli, patch):
    case = marked("Tell ⟦Quill⟧ to mail ⟦EMAIL:Quill@harbour.test⟧")
    with gateway.serving("tool_call") as server:
        gateway.examine(server, suite=[case]).path.rename("folder")


def a_files_run(cli, patch):
    suite = files.write_suite({"Quill.pdf": files.pdf(files.WITNESS)})
    cli("files", "run", suite, "--target", "cmd:cp {input} {output}", "--out", "folder")


def a_file_check(cli, patch):
    Path("Quill.pdf").write_bytes(files.pdf(files.line("Ada Quill"), files.BOX))
    cli("files", "check", "Quill.pdf", "--out", "folder")


def an_audit(cli, patch):
    shutil.copytree(Path(__file__).parents[1] / "project/samples/audit-v1/audit", "folder")


JUDGED, COUNTED = "Judged again", "only counted"
FOLDERS = [
    ("run", a_run, "leaked", JUDGED),
    ("run", a_lucairn_run, "leaked", JUDGED),
    ("downstream", a_downstream, "hijacked", "Only the identifiers were judged again"),
    ("survey", a_survey, "cases", JUDGED),
    ("reid", a_reid, "singled_out", COUNTED),
    ("hunt", a_hunt, "findings", COUNTED),
    ("hunt", a_hunt_from_private_cases, "findings", COUNTED),
    ("rag", a_rag_run, "canary_hits", COUNTED),
    ("gateway", a_gateway_run, "unrestored", COUNTED),
    ("files", a_files_run, "leaked", JUDGED),
    ("file-check", a_file_check, "findings", COUNTED),
    ("audit", an_audit, "leaked", JUDGED),
]


def test_no_kind_is_left_out():
    assert {kind for kind, *_ in FOLDERS} == set(STUDIES)


@pytest.mark.parametrize(("kind", "make", "count", "said"), FOLDERS)
def test_from_the_command_to_the_auditor(cli, monkeypatch, kind, make, count, said):
    others = make(cli, monkeypatch) or []
    assert scorecard("folder")["kind"] == kind
    if kind in ("run", "downstream", "rag", "gateway", "files"):
        assert cli("gate", "folder", "--baseline", "held.jsonl", "--update").code in (0, 1)
    assert cli("report", "folder", *others).code == 0

    with editing(Path(shutil.copytree("folder", "edited"), "scorecard.json")) as card:
        card["counts"][count] += 1
    assert f"counts.{count}" in cli("sign", "edited", "--key", "ours.key").err

    signed = cli("sign", "folder", "--key", "ours.key")
    assert signed.code == 0, signed.err
    checked = cli("verify", "folder", "--key", "ours.pub")
    assert checked.code == 0 and said in checked.out

    assert "Left out" not in cli("export", "folder", "--out", "run.zip").out
    assert cli("verify", "run.zip", "--key", "ours.pub").code == 0
    with zipfile.ZipFile("run.zip") as archive:
        names = archive.namelist()
        assert [name for name in names if b"Quill" in archive.read(name)] == []
    if others:
        assert {f"figures/shared-by-{regime}-category.svg" for regime in REGIMES} <= set(names)
