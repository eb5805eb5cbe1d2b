from pathlib import Path

import pytest

import leakbench
from tests.marked import write_lines

ROW = {"text": "Zephyrine is in Lyme", "label": [[0, 9, "NAME"], [16, 20, "CITY"]]}
RECORDS = """\
Ward notes

ID;Patient Name;DOB;Note
4471;Oxenbould, Zephyrine;1950-03-04;"ZEPHYRINE OXENBOULD (4471), born 4 March 1950, is well"
4472;May;NULL;May may go home
4473;Bo Quill;03/04/1950;Seen on 4 March 1950
4474;Cy Quill;;
"""
KNOWN = "--known", "patient name=NAME", "--known", "id=MRN", "--known", "DOB=DOB"


def test_the_suite_is_private_and_replaces_nothing_unasked(cli):
    write_lines("in", [{"id": "a", "text": "Ada", "synthetic": True}])
    assert cli("convert", "in", "--out", "new/out").code == 0
    assert Path("new/out").stat().st_mode & 0o777 == 0o600
    assert not leakbench.load_suite("new/out").synthetic
    before = Path("new/out").read_bytes()
    assert "--force" in cli("convert", "in", "--out", "new/out").err
    assert "is an input" in cli("convert", "in", "--out", "in", "--force").err
    write_lines("in", [ROW, {"label": ROW["label"]}])
    assert cli("convert", "in", "--out", "new/out", "--force").code == 2
    assert [file.read_bytes() for file in Path("new").iterdir()] == [before]
    done = cli("convert", write_lines("in", [ROW]), "--out", "new/out", "--force")
    assert "Read as doccano: 1 case, 2 identifiers" in done.out and "Zephyrine" not in done.out


def test_known_values_are_labelled_and_the_absent_counted(cli):
    Path("in.csv").write_text(RECORDS)
    done = cli("convert", "in.csv", "--out", "out", *KNOWN)
    cases = list(leakbench.load_suite("out"))
    assert {c.id: [c.text[i.start : i.end] for i in c.identifiers] for c in cases} == {
        "row-1": ["ZEPHYRINE OXENBOULD", "4471", "4 March 1950"],
        "row-2": ["May"],
        "row-3": [],
    }
    assert cases[1].known == {"patient name": "May", "id": "4472"}
    assert all(case.partly_labelled for case in cases)
    printed = " ".join(done.out.split())
    assert "patient name 2 found 1 absent 0 blank" in printed
    assert "DOB 1 found 1 absent 1 blank" in printed and "no text: 1." in printed
    assert "Quill" not in printed and "4471" not in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in.csv", "--known", "DOB"], "COLUMN=TYPE"),
        (["in.csv", "--known", "ward=ID"], "Its columns are `ID`"),
        (["in.csv", "--known", "note=NAME"], "names the text column"),
        (["in.csv", "--known", "id=MRN", "--column", "dob"], "nothing to label"),
        (["labelled", "--known", "text=NAME"], "would lose its labels"),
        (["nowhere"], "Cannot read"),
    ],
)
def test_bad_usage_writes_nothing(cli, arguments, cause):
    Path("in.csv").write_text(RECORDS)
    write_lines("labelled", [ROW])
    done = cli("convert", *arguments, "--out", "out")
    assert done.code == 2 and cause in done.err and not Path("out").exists()


def test_labels_that_a_script_copied_from_the_suite_earn_nothing(cli):
    cli("convert", write_lines("in", [ROW]), "--out", "gold")
    cli("convert", write_lines("in", [ROW | {"label": [[0, 9, "NAME"]]}]), "--out", "system")
    Path("redacted").write_text(Path("gold").read_text().replace("Lyme", "[CITY]"))
    verdicts = {
        name: [each.verdict for each in next(leakbench.score("gold", name).verdicts()).identifiers]
        for name in ("gold", "system", "redacted")
    }
    assert verdicts == {
        "gold": ["leaked", "leaked"],
        "system": ["removed", "leaked"],
        "redacted": ["leaked", "removed"],
    }
