from pathlib import Path

import pytest

import leakbench
from leakbench.runs.identifier_index import IdentifierIndex
from tests.marked import marked

CASES = [
    marked("⟦Ada Quill⟧ and ⟦Zoë Müller-Oxenbould⟧ and ⟦王小明⟧ and ⟦Li Wu⟧ are ⟦AGE:93⟧."),
    marked("⟦MRN:44-10293⟧, ⟦DOB:17 April 1961⟧, ⟦PHONE:020 7946 0123⟧, ⟦ORG:Orlin Bank⟧"),
    marked("⟦EMAIL:name@thale.example⟧ at ⟦ORG:Email Name Ltd⟧", known={"name": "Marzipan"}),
    marked("⟦Sam Shaw⟧ and ⟦Tom Ward⟧"),
    marked("⟦Invented⟧", synthetic=True),
]
INDEX = IdentifierIndex(lambda: CASES)


@pytest.mark.parametrize(
    "name",
    [
        *("Ada Quill-2", "ADA QUILL", "Quill notes", "quillnotes", "noteQuill2", "ADAQUILL"),
        *("q-u-i-l-l", "Ｑｕｉｌｌ", "Qu\u200bill", "Ada%20Quill", "QWRhIFF1aWxs", "Quill's"),
        *("muller_3", "MUELLER", "zoe", "oxenbould.txt", "王小明的", "wu-7", "marzipan"),
        *("mrn4410293", "row-10293", "1961-04-17", "19610417", "02079460123", "orlin", "thale"),
        *("patientquillnote", "MRSQUILLGP", "shawnotes", "sshaw-2", "adaq", "Ward-2", "tward"),
    ],
)
def test_a_name_that_holds_a_telling_part_is_found(name):
    assert INDEX.is_revealed_by(name)


@pytest.mark.parametrize(
    "name",
    [
        *("NAME", "EMAIL", "PATIENT_NAME", "prose", "discharge notes", "bank-7", "case-93"),
        *("ward-2", "Bank-7", "rickshaws"),
        *("note-1961", "canada", "april", "invented", "3f2b8c1e-0a44-4d5e-9b7a-1c2d3e4f5a6b"),
    ],
)
def test_an_ordinary_name_is_not(name):
    assert not INDEX.is_revealed_by(name)


@pytest.mark.parametrize("rows", [None, 1, 2])
def test_a_run_withholds_names_from_any_case_of_the_suite(cli, rows):
    cases = [
        marked("Seen: ⟦Ada Quill⟧.", "Ada Quill-1"),
        marked("Record ⟦MRN:7731902⟧.", "Ada Quill-2", surface="Quill notes"),
        marked("Record ⟦MRN:5550123⟧.", "note-3", surface="prose", twin="Ada Quill-2"),
    ]
    cases[2].identifiers[0].type = "ADA QUILL"
    run = leakbench.run(cases, "none", rows=rows, conventions=["exact", "gauntlet"])
    printed = cli("gate", run.path, "--baseline", "b", "--update").printed
    printed += cli("report", run.path).printed + cli("show", run.path).printed
    files = [each for each in Path().rglob("*") if each.is_file() and "private" not in each.parts]
    shared = printed + "".join(each.read_text() for each in files)
    assert "quill" not in shared.lower()
    assert rows or all(name in shared for name in ("note-3", "prose", "MRN", "WITHHELD"))
