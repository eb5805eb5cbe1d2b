import hashlib
import json
import os
import shutil
from base64 import b64decode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

import leakbench
from tests.evidence.support import CASES, OUTPUTS, VALUES, editing, snapshot, swap
from tests.marked import write_lines

SIGN = "sign", "unsigned", "--key", "ours.key"


def test_the_envelope_checks_out_by_the_specifications_alone():
    envelope = json.loads(Path("run/signature.json").read_bytes())
    payload, (signature,) = b64decode(envelope["payload"]), envelope["signatures"]
    assert envelope["payloadType"] == "application/vnd.in-toto+json"
    key = serialization.load_pem_public_key(Path("ours.pub").read_bytes())
    key.verify(
        b64decode(signature["sig"]),
        b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload),
    )
    statement = json.loads(payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["predicateType"] == "urn:leakbench:evidence:v1"
    shareable = {
        path.name: {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        for path in Path("unsigned").iterdir()
        if path.name != "private"
    }
    assert {each["name"]: each["digest"] for each in statement["subject"]} == shareable
    assert Path("run/gate-baseline.jsonl").read_bytes() == Path("baseline.jsonl").read_bytes()
    (loss,) = statement["predicate"]["gate"]["accepted"]
    assert (loss["case"], loss["reason"], len(loss["date"])) == ("c", "Vendor bug", 10)
    assert not any(value.encode() in payload for value in VALUES)


def test_a_key_is_private_and_never_replaced(cli):
    assert cli("keygen", "--out", "keys/v1.2").code == 0
    assert Path("keys/v1.2.key").stat().st_mode & 0o777 == 0o600
    Path("keys/v1.2.key").unlink()
    before = snapshot("keys")
    assert [cli("keygen", "--out", out).code for out in ("keys/v1.2", "keys/", "")] == [2, 2, 2]
    assert snapshot("keys") == before


def pem(key, encryption=None):
    encryption = encryption or serialization.NoEncryption()
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: Path("ours.pub").read_bytes(), "is a public key"),
        (lambda: b"", "not an Ed25519"),
        (lambda: pem(ec.generate_private_key(ec.SECP256R1())), "not an Ed25519"),
        (
            lambda: pem(
                ed25519.Ed25519PrivateKey.generate(), serialization.BestAvailableEncryption(b"x")
            ),
            "passphrase",
        ),
    ],
)
def test_a_wrong_kind_of_key_is_named(cli, content, cause):
    Path("ours.key").write_bytes(content())
    result = cli(*SIGN)
    assert result.code == 2 and cause in result.err


def test_keys_that_went_through_windows_work(cli):
    for path in map(Path, ("ours.key", "ours.pub")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert (cli(*SIGN).code, cli("verify", "unsigned", "--key", "ours.pub").code) == (0, 0)


@pytest.mark.parametrize(
    ("keys", "value", "named"),
    [
        (["counts", "leaked"], 0, "counts.leaked"),
        (["metrics", "recall", "value"], 0.99, "metrics.recall"),
        (["metrics", "recall", "low"], 0.49, "metrics.recall"),
        (["metrics", "text_lost", "value"], 0.5, "metrics.text_lost"),
        (["by_type", "NAME", "removed"], 4, "by_type.NAME.removed"),
        (["by_scope", "deterministic", "removed"], 4, "by_scope"),
        (["by_type"], {}, "by_type.NAME"),
    ],
)
def test_a_scorecard_that_its_verdicts_do_not_give_is_not_signed(cli, keys, value, named):
    with editing("unsigned/scorecard.json") as figure:
        for key in keys[:-1]:
            figure = figure[key]
        figure[keys[-1]] = value
    result = cli(*SIGN)
    assert result.code == 2 and named in result.err
    assert not Path("unsigned/signature.json").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("verdicts.jsonl", '"leaked"', '"removed"', "disagrees"),
        ("verdicts.jsonl", "}\n", "\n", "not as this version"),
        ("gate.json", '"Vendor bug"', '"No reason"', "not what its baseline gives"),
        ("gate-baseline.jsonl", '"leaked"', '"removed"', "not what its baseline gives"),
    ],
)
def test_an_edited_folder_is_not_signed(cli, name, old, new, cause):
    swap(f"unsigned/{name}", old, new)
    result = cli(*SIGN)
    assert result.code == 2 and cause in result.err


@pytest.mark.parametrize(
    "make",
    [
        lambda: Path("unsigned/.notes").touch(),
        lambda: shutil.copy("ours.key", "unsigned"),
        lambda: Path("unsigned/report.md").symlink_to("private/cases.jsonl"),
        lambda: os.mkfifo("unsigned/junit.xml"),
        lambda: Path("unsigned/findings.jsonl").touch(),
    ],
)
def test_what_may_be_private_is_not_signed(cli, make):
    make()
    result = cli(*SIGN)
    assert result.code == 2 and "move it out" in result.err


def test_a_run_that_is_being_replaced_is_not_signed(cli):
    Path("unsigned/private/journal.jsonl").touch()
    assert "unfinished" in cli(*SIGN).err


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("sign run --key theirs.key", 2),
        ("keygen --out run/key", 2),
        ("export unsigned --out run/private/run.zip", 2),
        ("verify run --integrity-only", 0),
        ("show run", 0),
        ("gate run --min-recall 1", 1),
        ("gate run --baseline new.jsonl --update", 0),
        ("gate run --baseline run/gate-baseline.jsonl", 0),
        ("gate unsigned --baseline run/new.jsonl --update", 2),
        ("score suite.jsonl outputs.jsonl --out run --force", 2),
        ("score suite.jsonl outputs.jsonl --out run/inner", 2),
        ("score suite.jsonl outputs.jsonl --out link/inner", 2),
        ("run suite.jsonl --target none --out run --resume", 2),
        ("reid unsigned --out run/reid", 2),
        ("report run --out run", 2),
        ("report unsigned --out run/report", 2),
        ("sweep run --out run", 2),
        ("gate run --baseline run/new.jsonl --update", 2),
        ("inject --profile hipaa --rows 1 --out run/new/suite.jsonl", 2),
        ("convert suite.jsonl --out run/suite.jsonl", 2),
        ("reid --write-demo run/demo --rows 1", 2),
        ("fetch mtsamples --dir run/corpora --url not-an-address", 2),
    ],
)
def test_nothing_writes_into_a_signed_run(cli, command, code):
    write_lines("suite.jsonl", CASES), write_lines("outputs.jsonl", OUTPUTS)
    Path("link").symlink_to("run")
    before = snapshot("run")
    result = cli(*command.split())
    assert result.code == code and (code != 2 or "signed" in result.err)
    assert snapshot("run") == before


@pytest.mark.parametrize("command", ["run --rows 1", "init --action ./tools", "rag init"])
def test_nor_does_a_command_that_is_given_inside_it(cli, monkeypatch, command):
    monkeypatch.chdir("run")
    before = snapshot(".")
    assert "is signed" in cli(*command.split()).err and snapshot(".") == before


def test_replacing_a_run_clears_what_was_made_from_it_and_leaves_a_users_own(cli):
    assert cli("report", "unsigned", "run").code == 0
    Path("unsigned/report.md").write_text("Mine")
    Path("unsigned/figures/mine.svg").touch()
    leakbench.score(CASES, OUTPUTS, out="unsigned", force=True)
    left = {path.name for path in Path("unsigned").iterdir()}
    assert left - {"private", "scorecard.json", "verdicts.jsonl"} == {
        "report.html",
        "report.md",
        "figures",
    }
    assert [path.name for path in Path("unsigned/figures").iterdir()] == ["mine.svg"]
