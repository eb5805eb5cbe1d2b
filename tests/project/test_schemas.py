import base64
import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

import leakbench
from scripts.schemas import FOLDER, RECORDS, schema

V1 = Path(__file__).parent / "samples" / "v1"
KINDS = {"downstream": "downstream", "reid": "reid", "rag": "rag/run", "gateway": "gateway"}
SAMPLES = {
    "suite": ["suite.jsonl", "*/private/cases.jsonl", "hunt/findings.jsonl"],
    "outputs": ["*/private/*outputs*.jsonl"],
    "scorecard": ["run/scorecard.json", "signed/scorecard.json"],
    "verdicts": [f"{folder}/verdicts.jsonl" for folder in ("run", "signed", "hunt", "survey")],
    **{f"{kind}-scorecard": [f"{folder}/scorecard.json"] for kind, folder in KINDS.items()},
    **{f"{kind}-verdicts": [f"{folder}/verdicts.jsonl"] for kind, folder in KINDS.items()},
    "hunt-scorecard": ["hunt/scorecard.json"],
    "survey-scorecard": ["survey/scorecard.json"],
    "audit-scorecard": ["../audit-v1/audit/scorecard.json"],
    "audit-verdicts": ["../audit-v1/audit/verdicts.jsonl"],
    "audit-sample": ["../audit-v1/audit/private/sample.json"],
    "rag-fixtures": ["rag/rag-fixtures.toml"],
    "rag-register": ["rag/rag-register.toml"],
    "rag-baseline-record": ["rag/rag-record.json"],
    "rag-check": ["rag/rag-check.json"],
    "manifest": ["../../../synth/sample-v1.jsonl.manifest.json"],
    "gate": ["**/gate.json"],
    "sweep": ["sweep.json"],
    "signature": ["signed/signature.json"],
}


def validator(name):
    return jsonschema.Draft202012Validator(json.loads((FOLDER / f"{name}.json").read_bytes()))


@pytest.mark.parametrize("name", RECORDS)
def test_the_published_schema_is_that_of_its_record(name):
    assert (FOLDER / f"{name}.json").read_bytes() == schema(RECORDS[name]), "run `make docs`"


def test_what_a_run_writes_fits_the_schemas():
    run = leakbench.run(out="run", rows=30, repeat=2, conventions=["gauntlet"])
    leakbench.gate(run, "baseline.jsonl", update=True)
    header, *entries = Path("baseline.jsonl").read_bytes().splitlines()
    documents = {
        "scorecard": [Path("run/scorecard.json").read_bytes()],
        "verdicts": Path("run/verdicts.jsonl").read_bytes().splitlines(),
        "suite": Path("run/private/cases.jsonl").read_bytes().splitlines(),
        "outputs": Path("run/private/outputs.jsonl").read_bytes().splitlines(),
        "baseline-header": [header],
        "baseline-case": entries,
    }
    for name, contents in documents.items():
        assert contents and all(map(validator(name).is_valid, map(json.loads, contents))), name


def records(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".toml":
        return [tomllib.loads(text)]
    return [*map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text])]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_fit_the_schemas(name):
    for pattern in SAMPLES[name]:
        found = [record for path in V1.glob(pattern) for record in records(path)]
        assert found, pattern
        for record in found:
            validator(name).validate(record)


def test_the_sample_baselines_and_statement_fit_the_schemas():
    for path in (V1 / "rag" / "rag-known.jsonl", *V1.glob("**/*baseline.jsonl")):
        header, *entries = records(path)
        validator("baseline-header").validate(header)
        assert entries and all(map(validator("baseline-case").is_valid, entries)), path
    (envelope,) = records(V1 / "signed" / "signature.json")
    validator("statement").validate(json.loads(base64.b64decode(envelope["payload"])))


def test_the_schemas_refuse_what_the_readers_refuse():
    assert not validator("suite").is_valid(
        {"id": "a", "text": "x", "identifiers": [{"type": "ID"}]}
    )
    assert not validator("outputs").is_valid({"id": "a"})
