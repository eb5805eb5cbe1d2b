import csv
import gzip
import io
import json
import sys
import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.suites.tables import read_table

TEXTS = [
    'Mrs Quill rang on Monday, and asked for "the form" again.',
    "Seen today; doing well.\nReview in two weeks at the café.",
    "The card was declined twice | at the till\ton Friday.",
]
GRID = [["id", "text", "ward"], *([str(at), text, "B"] for at, text in enumerate(TEXTS, 1))]
PROSE = "The card was declined twice at the till on Friday."


def as_csv(grid=GRID, delimiter=",", lineterminator="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=lineterminator).writerows(grid)
    return out.getvalue()


def as_jsonl():
    return "".join(json.dumps(dict(zip(GRID[0], row, strict=True))) + "\n" for row in GRID[1:])


def as_xlsx(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def as_zip(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def read(content, name="notes", encoding="utf-8", limits=None, **options):
    if isinstance(content, dict):
        for each, text in content.items():
            Path(name, each).parent.mkdir(parents=True, exist_ok=True)
            Path(name, each).write_text(text, encoding="utf-8")
    else:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(Path(name), encoding=encoding, limits=limits or Limits(), **options)


def texts(table):
    return [row.cells[table.text_column] for row in table]


def refusal(content, **options):
    with pytest.raises(LeakbenchError) as error:
        texts(read(content, **options))
    assert "Quill" not in str(error.value)
    return str(error.value)


SAME = {
    "plain": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "bom": "\ufeff" + as_csv(),
    "crlf": as_csv(lineterminator="\r\n"),
    "mixed line ends": as_csv(GRID[:2], lineterminator="\r") + as_csv(GRID[2:]),
    "title": 'Notes\n"Q3" export, all wards; draft\n\n' + as_csv(delimiter=";"),
    "padded title": "Text,,\n,,\n" + as_csv(),
    "title that names the column": "Text\n" + as_csv(delimiter="\t"),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "blank rows": as_csv([[], GRID[0], [], GRID[1], ["", " ", ""], *GRID[2:], []]),
    "header case": as_csv([["ID", " Text ", "WARD"], *GRID[1:]]),
    "separator ends each row": as_csv([GRID[0], *([*row, ""] for row in GRID[1:])]),
    "unnamed last column": as_csv([["id", "text", ""], *GRID[1:]]),
    "joined files": as_csv(GRID[:2]) + "\ufeff" + as_csv([GRID[0], *GRID[2:]]),
    "one column": as_csv([row[1:2] for row in GRID], delimiter=";"),
    "one column of another name": as_csv([["story"], *([text] for text in TEXTS)]),
    "prose under another name": "Notes\n" + as_csv([["id", "story", "ward"], *GRID[1:]]),
    "two header rows": as_csv([["Visit", "", "Place"], ["id", "story", "ward"], *GRID[1:]]),
    "json lines": as_jsonl(),
    "json lines, untidy": "\ufeff\n" + as_jsonl().replace('"text"', '"Text"', 1) + "\r\n",
    "json lines with NaN": as_jsonl().replace('"B"', "NaN"),
    "json list": json.dumps([{"data": {"text": text}, "id": 1} for text in TEXTS], indent=1),
    "json list in an object": json.dumps({"count": 3, "data": [{"text": t} for t in TEXTS]}),
    "json columns": json.dumps({"id": [1, 2, 3], "text": TEXTS}, indent=1),
    "sheets in two orders": as_xlsx(a=GRID[:2], b=[row[::-1] for row in (GRID[0], *GRID[2:])]),
    "capitals and no usual name": as_csv([["Ref", "Tale", "Ward"], *GRID[1:]]),
    "xlsx": as_xlsx(notes=GRID),
    "xlsx, untidy": as_xlsx(
        about=[["Notes"], ["Exported for the review on Monday morning."]],
        notes=[[], [None, "Text"], *([None, *row] for row in GRID)],
    ),
    "xlsx in two sheets": as_xlsx(may=GRID[:2], june=[GRID[0], *GRID[2:]]),
    "gzip": gzip.compress(as_csv().encode()),
    "gzip of json lines": gzip.compress(as_jsonl().encode()),
    "zip": as_zip({"a/n.csv": as_csv(), "README.txt": "Hello", "__MACOSX/a/._n.csv": "\0"}),
    "zip of xlsx": as_zip({"n.xlsx": as_xlsx(notes=GRID)}),
    "zip of texts": as_zip({f"{at}.txt": text for at, text in enumerate(TEXTS)}),
    "folder": {"a.txt": TEXTS[0], "b/c.TXT": TEXTS[1], "d.md": TEXTS[2], ".DS_Store": "\0"},
    "folder of tables": {"1.csv": as_csv(GRID[:2]), "2.csv": as_csv([GRID[0], *GRID[2:]])},
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_as_a_clean_one(form):
    table = read(SAME[form])
    assert texts(table) == texts(table) == TEXTS
    assert [row.number for row in table] == [0, 1, 2]


def test_rows_name_their_line_and_answer_to_the_names_as_given():
    table = read("Title\n\n" + as_csv(), column="TEXT", also=[" Ward"])
    assert (table.columns, table.text_column) == (["id", "text", "ward"], "text")
    assert [row.where for row in table] == ["notes, line 4", "notes, line 5", "notes, line 7"]
    assert next(iter(table)).cells[" Ward"] == "B"
    assert "no column `mrn`. Its columns are `id`, `text`, `ward`" in refusal(
        as_csv(), also=["mrn"]
    )


def test_what_is_left_out_is_counted():
    joined = read(SAME["joined files"])
    assert (len(texts(joined)), len(texts(joined)), joined.skipped) == (
        3,
        3,
        {"repeated headers": 1},
    )
    folder = read({"a.txt": "A", "b.txt": "B", "index.csv": "a,b", "c.pdf": ""}, "folder")
    assert (texts(folder), folder.skipped) == (["A", "B"], {"other files": 2})


def test_a_text_file_alone_is_one_document_unless_it_is_a_table():
    note = f"{PROSE}\nSummary\n{PROSE}\n"
    assert texts(read(note, "note.txt")) == [note]
    assert texts(read(SAME["tabs"], "export.txt")) == TEXTS


def test_a_cell_may_be_large_but_not_past_the_limit():
    content = as_csv([GRID[0], ["1", "word " * 40_000, "B"]])
    assert len(texts(read(content))[0]) == 200_000
    assert "`case_characters`" in refusal(content, limits=Limits(case_characters=1000))


@pytest.mark.parametrize(
    ("header", "row", "found"),
    [
        ("id,subject,body", f"1,Card,{PROSE}", "body"),
        ("id,notes,Text", f"1,{PROSE},Hi", "Text"),
        ("id,comment,message", f"1,ok,{PROSE}", "message"),
        ("id,kind,body", f"a,text,Hello\nb,text,{PROSE}", "body"),
        ("id,kind,story", f"1,text,{PROSE}", "story"),
        ("id,Note_Text", "1,Hi", "Note_Text"),
    ],
)
def test_the_text_column_is_found_where_it_is_plain(header, row, found):
    assert read(f"{header}\n{row}\n").text_column == found


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"id,first,second\n1,{PROSE},{PROSE}\n", "--column. Its columns are `id`, `first`, `sec"),
        (f"id;note;comment\n1;{PROSE};{PROSE}\n", "`id`, `note`, `comment`"),
        (f"id,comment,story\n1,ok,{PROSE}\n", "`id`, `comment`, `story`"),
        (f"Customer question,Agent reply\n{PROSE},{PROSE}\n", "`Customer question`, `Agent reply`"),
        (f"ward,first,second\nB,{PROSE},{PROSE}\n", "`ward`, `first`, `second`."),
        ("id,amount\n1,2.50\n", "`id`, `amount`"),
        (f"text,Text\n{PROSE},{PROSE}\n", "`text`, `Text`"),
        (f"text,text\n{PROSE},{PROSE}\n", "2 columns named `text`"),
        (f"Column,text\nid,text\n1,{PROSE}\n", "lines 1 and 2 both name a text column"),
        (f"1,Ada Quill,{PROSE}\n2,Bo Li,{PROSE}\n", "no header row"),
        (f"1,Ada Quill,text,{PROSE}\n2,Bo Li,text,{PROSE}\n", "no header row"),
        (
            "id,text\n1,Hi\n2,Mrs Quill, again\n",
            "line 3: the table has 2 columns, and this row has 3",
        ),
        ("id,text,ward\n1,Hi,\n2,Mrs Quill, again,\n", "line 3: the table has 3 columns"),
        ("id,text,ward\n1,Mrs\nQuill,B\n", "line 2: the table has 3 columns, and this row has 2"),
        ('id,text\n1,Hi\n2,"Mrs Quill\n3,Bye\n', "line 3: a quote in this row is not closed"),
        ('id,text\n1,"Mrs Quill\n2,"Bye"\n', "line 2: a quote in this row is not closed"),
        ('{"text": "Hi"}\n{"text": "Quill\n', "line 2: this is not valid JSON"),
        ('# notes\n{"text": "Quill"}\n', "line 1: this is not valid JSON"),
        (f"```jsonl\n{as_jsonl()}```\n", "line 1: this is not valid JSON"),
        (f"Ada Quill\n{PROSE}\n{PROSE}\n", "no header row"),
        ("id,text\n1,Mrs Quill, again\n", "line 2: the table has 2 columns, and this row has 3"),
        ('{"text": "Hi"}\n7\n', "line 2: this is not an object"),
        (as_csv().encode("cp1252"), "--encoding"),
        (as_csv().encode("utf-16"), "--encoding"),
        ("id,text\n1,Quill\n".encode("utf-16-le"), "--encoding"),
        (as_zip({"n.csv": as_csv().encode("cp1252")}), "notes/n.csv is not utf-8 text"),
        (SAME["gzip"][:-12], "damaged or cut short"),
        (SAME["zip"][:-30], "damaged or cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as a workbook"),
        (b"%PDF-1.7", "a format that is not read"),
        (as_xlsx(a=GRID, b=[["text", "n"], ["Hi", 1]]), "sheet a and notes, sheet b both hold"),
        ({"scan.pdf": ""}, "use `leakbench files`"),
        ({"call.wav": ""}, "holds no text files and no tables"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_by_its_cause(content, message):
    assert message in refusal(content)


@pytest.mark.parametrize(
    "content",
    [
        f"Ada Quill,Leeds,Doing well\nBo Li,York,{PROSE}\n",
        f"Quill;Email;Doing well;Leeds\nLi;Email;{PROSE};{PROSE}\n",
        f"Ada Quill,Message,Doing well\nBo Li,Call,{PROSE}\n",
        "Quill,Leeds\nLi,LS1 4000\nOx,York\n",
        json.dumps({"Ada Quill": PROSE, "Bo Li": PROSE}),
        as_xlsx(notes=[["Ada Quill", "Doing well"], ["Bo Li", PROSE]]),
    ],
    ids=range(6),
)
def test_a_first_row_of_data_is_neither_lost_nor_quoted(content):
    for options in {}, {"column": "story"}:
        message = refusal(content, **options)
        assert "header" in message and "Doing" not in message


def test_one_object_with_a_text_is_a_row_whatever_lists_it_holds():
    assert texts(read(json.dumps({"text": "Hi", "tags": [{"text": "a"}]}))) == ["Hi"]
    assert texts(read(json.dumps({"tale": "Hi", "tags": ["a"]}), column="tale")) == ["Hi"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_it_is_named(encoding):
    assert texts(read(gzip.compress(as_csv().encode(encoding)), encoding=encoding)) == TEXTS


def test_a_workbooks_cells_are_as_a_person_sees_them():
    values = ["Hi", 7731902, 0.1 + 0.2, date(1961, 3, 4), datetime(2024, 5, 6, 7, 8), None, 1e-7]
    (row,) = read(as_xlsx(notes=[["text", *"abcdef"], values]))
    expected = ["Hi", "7731902", "0.3", "1961-03-04", "2024-05-06 07:08:00", "", "0.0000001"]
    assert (list(row.cells.values()), row.where) == (expected, "notes, sheet notes, row 2")


def test_parquet():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    seen = pyarrow.array([1, None, 86_400 * 10**9], pyarrow.timestamp("ns"))
    columns = {"mrn": [12.0, None, float("nan")], "data": [{"text": t} for t in TEXTS], "at": seen}
    parquet.write_table(pyarrow.table(columns), "source")
    content = Path("source").read_bytes()
    for table in read(content), read(as_zip({"n.parquet": content}), "packed"):
        assert texts(table) == TEXTS
        assert [(row.cells["mrn"], row.cells["at"]) for row in table] == [
            ("12", "1970-01-01"),
            ("", ""),
            ("", "1970-01-02"),
        ]
    assert "cannot be read as Parquet" in refusal(content[:-20])


def test_parquet_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'leakbench[parquet]'" in refusal(b"PAR1\0")
