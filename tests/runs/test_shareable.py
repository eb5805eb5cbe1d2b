import hashlib
import shutil
from pathlib import Path

import pytest

import leakbench
from leakbench.runs.shareable import Sharing
from leakbench.spelling.words import squash
from tests.marked import marked, write_lines

SECRETS = ["Zephyrine", "Oxenbould", "7731902", "marzipan"]
TARGET = """
import sys

def redact(text):
    print(text)
    print(text, file=sys.stderr)
    if "fails" in text:
        raise ValueError(text)
    found = [{"value": text, "type": text}]
    return {"text": text.replace("Zephyrine", "[NAME]").replace("marzipan", ""), "found": found}
"""


@pytest.fixture
def suite():
    cases = [
        marked("⟦Zephyrine Oxenbould⟧ likes ⟦keep:marzipan⟧.", "visit-oxenbould"),
        marked("Record ⟦MRN:7731902⟧ fails.", "7731902", known={"name": "Zephyrine"}),
        marked("Record ⟦MRN:7731902⟧ stays.", "third", meta={"note": "Oxenbould"}),
    ]
    cases[0].identifiers[0].entity = "Zephyrine"
    Path("target.py").write_text(TARGET)
    return write_lines("suite.jsonl", cases)


def test_a_planted_value_appears_nowhere_outside_private(cli, suite):
    results = [
        cli("run", suite, "--target", "erase", "--out", "out/first"),
        cli("gate", "out/first", "--baseline", "out/baseline.jsonl", "--update"),
        cli(
            *("run", suite, "--target", "py:target.py:redact", "--out", "out/run"),
            *("--baseline", "out/baseline.jsonl", "--convention", "gauntlet"),
        ),
        cli("show", "out/run"),
        *(cli("show", "out/run", id) for id in ("visit-oxenbould", "7731902", "third")),
    ]
    assert [result.code for result in results] == [0, 0, 1, 0, 0, 0, 0]
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    shared = [path.read_text() for path in files if "private" not in path.parts]
    private = [path.read_text() for path in files if "private" in path.parts]
    for secret in map(squash, SECRETS):
        assert secret in squash("".join(private))
        assert secret not in squash("".join(shared + [result.printed for result in results]))


def test_show_values_opts_in(cli, suite):
    result = cli("run", suite, "--target", "py:target.py:redact", "--out", "run", "--show-values")
    assert '"Oxenbould" remains' in result.out
    assert "ValueError" in cli("show", "run", "7731902", "--show-values").out
    shutil.rmtree("run/private")
    assert "MRN" in cli("show", "run", "third", "--show-values").out


@pytest.mark.parametrize(
    ("case_id", "replaced"),
    [
        ("ada_quill", True),
        ("noteQuill2", True),
        ("adaquill", True),
        ("mrn-44-10293", True),
        ("x4410293", True),
        ("row-10293", True),
        ("王小明-1", True),
        ("case-93", False),
        ("bank-7", False),
        ("canada", False),
    ],
)
def test_an_id_that_holds_an_identifier_is_replaced(case_id, replaced):
    source = "⟦Ada Quill⟧ ⟦王小明⟧ ⟦MRN:44-10293⟧ ⟦AGE:93⟧ ⟦ORG:Orlin Bank⟧"
    assert (Sharing(b"key").id(marked(source, case_id)) != case_id) is replaced


def test_a_secret_keys_ids_and_hashes(cli, suite, monkeypatch):
    def shared(secret, out):
        monkeypatch.setenv("LEAKBENCH_SECRET", secret)
        cli("run", suite, "--target", "none", "--out", out)
        return Path(out, "verdicts.jsonl").read_text(), Path(out, "scorecard.json").read_text()

    own, first, again, other = (
        shared("", "a"),
        shared("k1", "b"),
        shared("k1", "c"),
        shared("k2", "d"),
    )
    assert first[0] == again[0] != other[0]
    sha256 = hashlib.sha256(Path(suite).read_bytes()).hexdigest()
    assert own[0] == shared("", "e")[0] != first[0]
    for verdicts, scorecard in own, first:
        assert "third" in verdicts and sha256 not in scorecard
    assert cli("show", "b", "third").code == 0


@pytest.mark.parametrize(
    ("value", "name", "is_shared"),
    [
        ("Ada Quill", "Ada Quill", False),
        ("7731902", "mrn_7731902", False),
        ("rose", "prose", True),
        ("45", "WARD 45", True),
    ],
)
def test_a_type_or_surface_that_quotes_an_identifier_is_withheld(value, name, is_shared):
    labels = [{"value": value, "type": name}]
    case = {"id": "a", "text": f"See {value}.", "identifiers": labels, "surface": name}
    run = leakbench.run([case], "none", conventions=["exact"])
    shared = "".join(path.read_text() for path in run.path.glob("*.json*"))
    assert (name.lower() in shared.lower()) == is_shared
    assert [each.leaked for each in run.scorecard.by_surface.values()] == [1]
