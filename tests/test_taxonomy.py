import json
from pathlib import Path

import pytest

import leakbench
from leakbench.taxonomy import category

I2B2_TYPES = """
    PATIENT DOCTOR USERNAME PROFESSION HOSPITAL STREET CITY STATE COUNTRY ZIP LOCATION-OTHER AGE
    DATE PHONE FAX EMAIL URL IPADDR SSN MEDICALRECORD HEALTHPLAN ACCOUNT LICENSE VEHICLE DEVICE
    BIOID IDNUM
"""


@pytest.mark.parametrize("name", I2B2_TYPES.split())
def test_i2b2_types_have_a_hipaa_category(name):
    assert category("hipaa", name)


def test_a_hospital_counts_as_a_place_and_other_organisations_do_not():
    labels = [{"value": "Mercy General", "type": "Hospital"}, {"value": "Acme", "type": "ORG"}]
    case = {"id": "a", "text": "Mercy General billed Acme.", "identifiers": labels}
    card = leakbench.score([case], [{"id": "a", "text": "[X] billed Acme."}]).scorecard
    (place,) = card.by_category["hipaa"].values()
    assert (list(card.by_category["hipaa"]), place.identifiers) == (["GEO_SUBDIVISION"], 1)
    assert (place.removed, card.by_type["ORG"].identifiers) == (1, 2)


def test_a_run_of_a_judge_that_did_not_know_a_name_still_opens(cli):
    case = {"id": "a", "text": "Print 88-1.", "identifiers": [{"value": "88-1", "type": "BIOID"}]}
    leakbench.run([case], "none", out="run")
    path = Path("run/scorecard.json")
    card = json.loads(path.read_text())
    card["by_type"]["BIOID"] = card["by_type"].pop("BIOMETRIC_ID")
    path.write_text(json.dumps(card))
    assert "disagrees" in cli("report", "run").err
    card["stamp"]["judge_version"] = 1
    path.write_text(json.dumps(card))
    assert cli("report", "run").code == 0
