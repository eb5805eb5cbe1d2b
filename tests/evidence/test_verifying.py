import json
import os
import shutil
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from leakbench.evidence.contents import of_folder
from leakbench.evidence.envelope import seal
from leakbench.evidence.keys import read_private_key
from leakbench.evidence.statement import make_statement
from tests.evidence.support import VALUES, editing, swap

VERIFY = "verify", "run", "--key", "ours.pub"
VERDICTS = Path("run/verdicts.jsonl")


def test_a_sound_run_shows_its_gate_and_no_text(cli):
    result = cli(*VERIFY)
    assert result.code == 0
    for said in ("Signature verified", "Gate: passed", "Vendor bug", "outputs of 3 cases"):
        assert said in result.out
    assert not any(value in result.printed for value in VALUES)


def test_it_needs_no_private_folder_and_says_what_it_could_not_do(cli):
    shutil.rmtree("run/private")
    result = cli(*VERIFY)
    assert result.code == 0 and "not judged again" in result.out


def test_with_no_key_nothing_is_called_verified(cli):
    cli("export", "run", "--out", "run.zip")
    cli("inject", "--profile", "hipaa", "--rows", 1, "--out", "suite.jsonl")
    results = [
        cli("verify", path, "--integrity-only")
        for path in ("run", "run.zip", "suite.jsonl", "unsigned")
    ]
    assert [result.code for result in results] == [0, 0, 0, 1]
    assert not any("verified" in result.printed.lower() for result in results)
    assert "--key" in results[0].out
    assert cli("verify", "suite.jsonl", "--key", "ours.pub").code == 2


def test_evidence_from_the_first_release(cli):
    """The sample is never made again."""
    sample = Path(__file__).with_name("v1")
    result = cli("verify", sample / "evidence.zip", "--key", sample / "signer.pub")
    assert result.code == 0 and "Vendor bug" in result.out


def rows(change):
    VERDICTS.write_bytes(b"".join(change(VERDICTS.read_bytes().splitlines(keepends=True))))


def link_in_place():
    VERDICTS.rename("elsewhere")
    VERDICTS.symlink_to("../elsewhere")


def nested():
    Path("run/figures/private").mkdir(parents=True)
    Path("run/figures/private/x").touch()


def envelope(**fields):
    with editing("run/signature.json") as content:
        content |= fields


def payload(change):
    old = b64decode(json.loads(Path("run/signature.json").read_bytes())["payload"])
    envelope(payload=b64encode(change(old)).decode())


TAMPERINGS = {
    "scorecard.json was edited": lambda: swap("run/scorecard.json", '"leaked": 1', '"leaked": 0'),
    "gate.json was edited": lambda: swap("run/gate.json", "Vendor bug", "Vendor bag"),
    "a row was changed, first at line 3": lambda: swap(VERDICTS, '"leaked"', '"removed"'),
    "a row was dropped, first at line 2": lambda: rows(lambda lines: lines[::2]),
    "3 rows were added, first at line 4": lambda: rows(lambda lines: lines * 2),
    "rows were moved": lambda: rows(reversed),
    "CRLF": lambda: rows(lambda lines: (line[:-1] + b"\r\n" for line in lines)),
    "scorecard.json is missing": Path("run/scorecard.json").unlink,
    "gate-baseline.jsonl is missing": Path("run/gate-baseline.jsonl").unlink,
    "verdicts.jsonl was replaced: it is a symbolic link": link_in_place,
    ".hidden was added": Path("run/.hidden").touch,
    "report.md was added": Path("run/report.md").touch,
    "figures/private/x was added": nested,
    "loop was added": lambda: Path("run/loop").symlink_to("."),
    "pipe was added": lambda: os.mkfifo("run/pipe"),
    r"[b]\x1b\n was added": Path("run/[b]\x1b\n").touch,
    "signature.json is missing": Path("run/signature.json").unlink,
    "not a DSSE envelope": lambda: Path("run/signature.json").write_text("[]"),
    "was edited: it is not a DSSE": lambda: envelope(payload="!"),
    "its signature was removed": lambda: envelope(signatures=[]),
    "its payload type": lambda: envelope(payloadType="application/json"),
    "does not match its statement": lambda: payload(lambda old: old.replace(b"Vendor", b"Our")),
}


@pytest.mark.parametrize("cause", TAMPERINGS)
def test_tampering_fails_and_is_named_with_or_without_a_key(cli, cause):
    TAMPERINGS[cause]()
    for result in (cli(*VERIFY), cli("verify", "run", "--integrity-only")):
        assert result.code == 1 and cause in result.out
        assert "verified" not in result.printed.lower()


def test_a_payload_that_is_no_statement_fails(cli):
    payload(lambda old: b"{}")
    assert (cli(*VERIFY).code, cli("verify", "run", "--integrity-only").code) == (1, 1)


def test_a_forger_cannot_borrow_the_key_id(cli):
    ours = json.loads(Path("run/signature.json").read_bytes())["signatures"][0]["keyid"]
    Path("run/signature.json").unlink()
    cli("sign", "run", "--key", "theirs.key")
    result = cli(*VERIFY)
    assert result.code == 1 and "another key" in result.out
    with editing("run/signature.json") as content:
        content["signatures"][0]["keyid"] = ours
    result = cli(*VERIFY)
    assert result.code == 1 and "does not match" in result.out


def test_a_scorecard_that_was_edited_and_signed_by_other_means_fails(cli):
    shutil.rmtree("run/private")
    swap("run/scorecard.json", '"leaked": 1', '"leaked": 0')
    key, contents = read_private_key(Path("ours.key")), of_folder(Path("run"))
    names = sorted(contents.files.keys() - {"signature.json"})
    statement = make_statement(contents, names, "run", None, key.public_key().public_bytes_raw())
    Path("run/signature.json").write_bytes(seal(statement, key))
    result = cli(*VERIFY)
    assert result.code == 1 and "disagrees with verdicts.jsonl on counts.leaked" in result.out


def test_a_run_is_not_verified_without_a_key(cli):
    result = cli("verify", "run")
    assert (result.code, result.out) == (2, "")
    assert "--key" in result.err and "--integrity-only" in result.err
    assert cli(*VERIFY, "--integrity-only").code == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere"],
        ["run/private", "--integrity-only"],
        ["run", "--key", "ours.key"],
        ["run", "--key", "x"],
    ],
)
def test_bad_usage_is_not_called_tampering(cli, arguments):
    assert cli("verify", *arguments).code == 2
