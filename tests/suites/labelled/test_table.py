"""Tables of texts and values, as spreadsheets and data frames save them."""

from datetime import date
from pathlib import Path

import pytest

import leakbench
from leakbench.api.converting import convert
from tests.suites.labelled.test_formats import read, write
from tests.suites.tables.test_table import as_csv, as_xlsx

TEXT = "Ada and Bo, born 21 May 2001, ZIP 02139"
VALUES = ["Ada", "Bo", "21 May 2001", "02139"]
HEADER = ["text", "name", "dob", "zip"]


def values(path):
    return [[value for _, value in labels] for labels in read(path)]


@pytest.mark.parametrize(
    "grid",
    [
        [HEADER, [TEXT, "['Ada', 'Bo']", "2001-05-21", "2139.0"]],
        [HEADER, [TEXT, "['Ada' 'Bo']", "2001-05-21", "2139"]],
        [HEADER, [TEXT, '["Ada", null, "Bo"]', "21 May 2001", "[2139.0]"]],
        [[*HEADER, "name"], [TEXT, "Ada", "2001-05-21", "02139", "Bo"]],
        [[*HEADER, "Name 2", "name.3"], [TEXT, "Ada", "2001-05-21", "02139", "Bo", "N/A"]],
    ],
)
def test_cells_as_a_data_frame_writes_them(grid):
    assert values(write("f.csv", as_csv(grid))) == [VALUES]


def test_a_workbook_loses_zeros_and_date_formats():
    grid = [["Labels"], [], HEADER, [TEXT, "Ada\nBo", date(2001, 5, 21), 2139]]
    Path("f.xlsx").write_bytes(as_xlsx(notes=grid))
    assert values("f.xlsx") == [VALUES]
    convert("f.xlsx", "known.jsonl", known={"dob": "DOB", "zip": "ZIP"})
    assert values("known.jsonl") == [VALUES[2:]]


def test_a_lost_zero_is_not_found_in_another_number():
    write("f.csv", "text,mrn\nPain 0 4471 and 0.04471,4471\nBed 5 on 05 May,5\n")
    convert("f.csv", "known.jsonl", known={"mrn": "MRN"})
    assert values("known.jsonl") == [["4471"], ["5"]]


def test_parquet_with_lists_and_gaps_as_gold_and_as_a_system():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    cells = [[TEXT, "Hi"], [["Ada", "Bo"], []], [date(2001, 5, 21), None], [2139.0, None]]
    parquet.write_table(pyarrow.table(cells, HEADER), "f")
    assert values("f") == [VALUES, []]
    assert leakbench.score("f", "f").scorecard.counts.removed == 4


def test_offsets_in_a_column_that_has_gaps():
    grid = [["text", "type", "start", "end"], [TEXT, "NAME", 0.0, 3.0], ["Hi", "", "NA", "NA"]]
    assert values(write("f.csv", as_csv(grid))) == [["Ada"], []]


def test_a_word_for_an_empty_cell_is_a_value_if_the_text_has_it():
    assert values(write("f.csv", "text,name\nLi Na rang,NA\nNobody,NA\n")) == [["Na"], []]


def test_a_folder_of_labelled_tables():
    write("d/1.csv", "text,name\nAda rang,Ada\n")
    write("d/2.csv", "Name;Text\nBo;Bo rang\n")
    assert values("d") == [["Ada"], ["Bo"]]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("text,value,name\nAda and Bo,Ada,Bo\n", "columns of a type passed over"),
        ("id,text,name\n1,Ada,Ada\n1,Bo,Bo\n", "id columns passed over"),
        ("text,name,\nAda and Bo,Ada,Bo\n", "cells under no header skipped: 1"),
        ("text\tname\tblood\nAda rang\tAda\tO\nBo rang\tBo\tO\n", "naming no type: 1"),
    ],
)
def test_a_column_that_is_passed_over_is_noted_with_its_cause(content, note):
    (found,) = leakbench.load_suite(write("f.csv", content)).notes
    assert note in found
