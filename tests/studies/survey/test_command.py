import json
import sys
from pathlib import Path

import pytest

from leakbench.config import Config
from leakbench.runs.calling import Calling
from leakbench.runs.folder import Destination
from leakbench.studies.survey.job import survey
from leakbench.suites import Reading
from leakbench.targets.controls import Unchanged
from leakbench.taxonomy import categories

NOTES = """id,text
1,Write to ada.quill@example.org or to bo@example.org about the results.
2,Her SSN is 219-09-9999 and she is doing well.
3,Mrs Quill is doing well and Quill will call.
4,
5,Mrs Quill is doing well and Quill will call.
"""


@pytest.fixture(autouse=True)
def _notes(_own_folder):
    Path("notes.csv").write_text(NOTES)


def scorecard(folder="out"):
    return json.loads(Path(folder, "scorecard.json").read_text())


def by_type(redact):
    card = survey(
        Path("notes.csv"), redact, Calling(), Reading(), Config(), Destination()
    ).scorecard
    return {name: each.detections for name, each in card.by_type.items()}


def test_it_counts_detections_by_type_and_category_and_claims_no_recall(cli):
    result = cli("survey", "notes.csv", "--target", "patterns", "--out", "out", "--seed", 3)
    card = scorecard()
    assert (result.code, card["kind"]) == (0, "survey")
    stamp = card["stamp"]
    assert (stamp["target"]["name"], stamp["seed"], stamp["synthetic"]) == ("patterns", 3, False)
    assert card["source"]["skipped"] == {"empty": 1, "repeated": 1}
    assert "Skipped: 1 empty, 1 repeated." in result.out
    counts = card["counts"]
    assert (counts["cases"], counts["errored_cases"], counts["documents_with_detection"]) == (
        3,
        0,
        3,
    )
    email = card["by_type"]["EMAIL"]
    assert (email["detections"], email["documents"]["numerator"]) == (2, 1)
    assert email["documents"]["low"] < 1 / 3 < email["documents"]["high"]
    for regime in "hipaa", "glba":
        table = card["by_category"][regime]
        assert list(table) == [*categories(regime), "UNMAPPED"]
        assert sum(each["detections"] for each in table.values()) == counts["detections"]
        assert table["SSN"]["detections"] == 1
    shared = result.printed + "".join(path.read_text() for path in Path("out").glob("*.json*"))
    assert "recall" not in shared.lower()
    assert "quill" not in shared.lower() and "9999" not in result.printed


@pytest.mark.parametrize(("profile", "regimes"), [("glba", ["glba"]), ("support", [])])
def test_a_profile_chooses_the_categories(cli, profile, regimes):
    cli("survey", "notes.csv", "--target", "patterns", "--profile", profile, "--out", "out")
    assert (scorecard()["profile"], list(scorecard()["by_category"])) == (profile, regimes)


def test_it_takes_the_rows_that_inject_takes(cli):
    rows = "notes.csv", "--rows", 2, "--seed", 5, "--profile", "hipaa"
    assert cli("survey", *rows, "--target", "none", "--out", "out").code == 0
    assert cli("inject", *rows, "--out", "suite.jsonl").code == 0
    surveyed, injected = (
        {json.loads(line)["id"] for line in Path(name).read_text().splitlines()}
        for name in ("out/private/cases.jsonl", "suite.jsonl")
    )
    assert surveyed == injected and len(surveyed) == 2
    assert "doc-" not in Path("out/verdicts.jsonl").read_text()


@pytest.mark.parametrize(
    ("mask", "name"),
    [
        ("[PERSON_1]", "NAME"),
        ("<first name>", "NAME"),
        ("[REDACTED_EMAIL]", "EMAIL"),
        ("[IPV4]", "IP_ADDRESS"),
        ("[BADGE_2]", "BADGE"),
        ("[REDACTED]", "UNTYPED"),
        ("*****", "UNTYPED"),
        ("Brown", "UNTYPED"),
    ],
)
def test_a_target_that_gives_only_text_has_the_types_of_its_masks(mask, name):
    assert by_type(lambda text: text.replace("Quill", mask)) == {name: 2}


def test_a_found_value_counts_once_for_each_mention():
    def redact(text):
        found = [{"value": "Quill", "type": "PERSON"}] * 2 + [{"value": "Mr", "type": "TITLE"}]
        return {"text": text.replace("Quill", "*"), "found": found if "Mrs" in text else []}

    assert by_type(redact) == {"NAME": 2, "TITLE": 1}


@pytest.mark.parametrize(
    "name", ["Quill", "NAME_QUILL", "PersonQuill", "219-09-9999x", "a b c d e"]
)
def test_a_type_that_could_quote_a_document_is_withheld(name):
    assert by_type(lambda text: [{"start": 0, "end": 3, "type": name}]) == {"WITHHELD": 3}


def test_an_errored_case_stays_in_the_denominator_and_its_error_is_private(cli):
    Path("fails.py").write_text(
        "import sys\ntext = sys.stdin.read()\n"
        "sys.exit(text) if 'Quill' in text else print('[NAME] ' + text.partition(' ')[2], end='')"
    )
    target = f"cmd:'{sys.executable}' -S fails.py"
    result = cli("survey", "notes.csv", "--target", target, "--out", "out")
    rate = scorecard()["metrics"]["documents_with_detection"]
    assert (result.code, scorecard()["counts"]["errored_cases"]) == (3, 1)
    assert (rate["numerator"], rate["denominator"]) == (2, 3)
    assert "Quill" not in result.printed + Path("out/scorecard.json").read_text()


def test_refusals_leave_no_folder_and_a_survey_is_replaced_only_by_force(cli):
    command = "survey", "notes.csv", "--out", "out"
    assert "--target" in cli(*command).err
    assert "too few usable rows: 3, not 4" in cli(*command, "--target", "none", "--rows", 4).err
    assert not Path("out").exists()
    assert "may be misconfigured" in cli(*command, "--target", "none").out
    assert cli(*command, "--target", "none").code == 2
    assert cli(*command, "--target", "none", "--force").code == 0


def test_its_text_is_never_synthetic_so_a_remote_host_must_be_allowed(cli, monkeypatch):
    monkeypatch.setattr(Unchanged, "remote_host", "redactor.invalid")
    command = "survey", "notes.csv", "--target", "none"
    assert "--allow-host redactor.invalid" in cli(*command).err
    assert cli(*command, "--allow-host", "redactor.invalid").code == 0
