import hashlib
import shutil
from pathlib import Path

import pytest

from leakbench.synth.manifest import manifest_path, verify_suite

SAMPLE = Path(__file__).with_name("sample-v1.jsonl")
SUITE, MANIFEST = Path("suite.jsonl"), Path("suite.jsonl.manifest.json")


@pytest.fixture(autouse=True)
def _copy(_own_folder):
    shutil.copy(SAMPLE, SUITE)
    shutil.copy(manifest_path(SAMPLE), MANIFEST)


def test_the_stored_sample_of_version_1_verifies(cli):
    result = cli("verify", SAMPLE)
    assert (result.code, "3 cases" in result.out) == (0, True)
    assert verify_suite(SAMPLE).manifest.schema == 1


def test_the_stored_sample_of_version_2_verifies_only_with_its_secret(cli, monkeypatch):
    sample = SAMPLE.with_name("sample-v2.jsonl")
    unchecked = cli("verify", sample)
    assert unchecked.code == 2 and "LEAKBENCH_SECRET" in unchecked.err
    monkeypatch.setenv("LEAKBENCH_SECRET", "the sample's secret")
    assert cli("verify", sample).code == 0


def test_the_manifest_of_private_text_holds_no_plain_hash(cli):
    Path("notes.csv").write_text("text\nThe patient was born on 1961-04-17.\n")
    assert cli("inject", "notes.csv", "--profile", "hipaa", "--out", SUITE, "--force").code == 0
    for file in SUITE, Path("notes.csv"):
        assert hashlib.sha256(file.read_bytes()).hexdigest()[:12] not in MANIFEST.read_text()
    assert cli("verify", SUITE).code == 0
    SUITE.write_text(SUITE.read_text().replace("1961", "1962"))
    assert "Line 1 was changed" in cli("verify", SUITE).out


def swap(old, new):
    return lambda content: content.replace(old, new, 1)


def lines(*order):
    return lambda content: b"".join(content.splitlines(keepends=True)[at] for at in order)


@pytest.mark.parametrize(
    ("file", "edit", "cause"),
    [
        (SUITE, swap(b'"text":"', b'"text":"x'), "Line 1: the `value` of identifiers[0]"),
        (SUITE, swap(b'"synthetic":true', b'"synthetic":false'), "Line 1 was changed"),
        (SUITE, swap(b"{", b""), "Line 1 is not a valid case"),
        (SUITE, swap(b'"text":"', b'"text":"\xff'), "Line 1 is not a valid case"),
        (SUITE, lambda it: it + b"\n", "It has 4 lines, not 3"),
        (SUITE, lambda it: it[:-1], "Line 3 was changed"),
        (SUITE, lambda it: it.replace(b"\n", b"\r\n"), "line ends became CRLF"),
        (SUITE, lines(0, 2), "dropped, repeated or moved, from line 2"),
        (SUITE, lines(1, 0, 2), "from line 1"),
        (SUITE, lines(), "It has 0 lines"),
        (MANIFEST, swap(b'"seed": 0', b'"seed": 1'), "its own checksum"),
        (MANIFEST, swap(b'"seed"', b'"sead"'), "fields were edited"),
        (MANIFEST, swap(b'"schema": 1', b'"schema": 3'), "newer leakbench"),
        (MANIFEST, swap(b'  "schema": 1,\n', b""), "layout"),
        (MANIFEST, lambda it: it + b" ", "layout"),
        (MANIFEST, lambda it: b"", "not valid JSON"),
    ],
)
def test_an_edit_fails_with_its_cause(cli, file, edit, cause):
    file.write_bytes(edit(file.read_bytes()))
    result = cli("verify", SUITE)
    assert result.code == 1
    assert cause in result.out


@pytest.mark.parametrize("file", [SUITE, MANIFEST])
def test_any_flipped_bit_is_found(file):
    content = file.read_bytes()
    for at in range(0, len(content), len(content) // 150):
        file.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        assert verify_suite(SUITE).faults


@pytest.mark.parametrize(("file", "cause"), [(SUITE, "There is no"), (MANIFEST, "no manifest")])
def test_a_missing_file_is_bad_input(cli, file, cause):
    file.unlink()
    result = cli("verify", SUITE)
    assert (result.code, cause in result.err) == (2, True)
