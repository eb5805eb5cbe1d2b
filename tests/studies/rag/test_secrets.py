"""A secret scanner finds nothing in the bundled data, the baselines, or what `rag init` writes."""

import re
import shutil
from pathlib import Path

import pytest
from detect_secrets import SecretsCollection
from detect_secrets.settings import default_settings

ROOT = Path(__file__).parents[3]
# What the scanner takes for a secret and is none: a case's content hash, and the name of our own
# secret types in a template's slot or a table's key. Nothing else on such a line is excused.
HARMLESS = re.compile(r'"hash":"[0-9a-f]{32}"|\bSECRET:(?:password|pin|key)\b|\{PRIVATE_KEY:')


def secrets_in(paths, scratch):
    found = SecretsCollection()
    with default_settings():
        for number, path in enumerate(paths):
            copy = scratch / f"{number}-{path.name}"
            copy.write_text(HARMLESS.sub("", path.read_text(encoding="utf-8")), encoding="utf-8")
            found.scan_file(str(copy))
    return [f"{Path(name).name}:{each.line_number}: {each.type}" for name, each in found]


@pytest.mark.heavy
def test_bundled_data_and_baselines_hold_no_secret(tmp_path):
    folders = *(ROOT / "src" / "leakbench").rglob("data"), ROOT / "baselines"
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert {"fixtures.toml", "patterns.jsonl"} <= {path.name for path in paths}
    assert secrets_in(paths, tmp_path) == []


def test_a_first_record_holds_no_secret(cli, tmp_path):
    shutil.copy(Path(__file__).with_name("small.toml"), "rag-fixtures.toml")
    cli("rag", "init")
    assert secrets_in([Path("rag-record.json")], tmp_path) == []


def test_the_scanner_sees_a_key_beside_a_hash(tmp_path):
    digits = "0f1e2d3c4b5a6978" + "8a9b7c6d5e4f3021"
    Path("baseline.jsonl").write_text(f'{{"hash":"{digits}","note":"{digits[::-1]}"}}\n')
    assert len(secrets_in([Path("baseline.jsonl")], tmp_path)) == 1
