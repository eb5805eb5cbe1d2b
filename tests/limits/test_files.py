"""Files past each limit and just within it, at the default sizes, under the caps."""

import bz2
import gzip
import json
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from leakbench.config import Limits
from leakbench.targets.standalone.calling import LoadError
from leakbench.targets.standalone.presidio import _add_recognizers
from tests.limits.support import (
    CASE,
    HUGE,
    add_bomb,
    add_packed,
    assert_refused,
    endless,
    gzip_bomb,
    lines,
    set_limits,
    write,
)

pytestmark = pytest.mark.slow

LONGEST, DEEPEST = Limits().case_characters, Limits().nesting
CONVERT = ("convert", "--force", "--out", "converted.jsonl")
INJECT = ("inject", "--profile", "hipaa", "--rows", 1, "--out", "injected.jsonl")

# Each labelled format with one label, on the first three characters of TEXT.
FORMATS = {
    "suite.jsonl": json.dumps(CASE | {"text": "TEXT"}),
    "gauntlet.json": '{"cases":[{"id":"a","gold":[{"value":"Ada","cat":"name"}],"text":"TEXT"}]}',
    "tab.json": '[{"doc_id":"a","annotations":{"x":{"entity_mentions":[{"start_offset":0,'
    '"end_offset":3,"identifier_type":"DIRECT","entity_id":1}]}},"text":"TEXT"}]',
    "presidio.json": '[{"spans":[{"entity_type":"NAME","start_position":0,"end_position":3}],'
    '"full_text":"TEXT"}]',
    "studio.json": '[{"annotations":[{"result":[{"value":{"start":0,"end":3,"labels":["NAME"]}}]}],'
    '"data":{"text":"TEXT"}}]',
    "doccano.jsonl": '{"label":[[0,3,"NAME"]],"text":"TEXT"}',
    "prodigy.jsonl": '{"spans":[{"start":0,"end":3,"label":"A"}],"answer":"accept","text":"TEXT"}',
    "note.xml": '<r><TEXT>TEXT</TEXT><TAGS><NAME start="0" end="3"/></TAGS></r>',
    "asq.txt": '===QUERY===\nTEXT\n===PHI_TAGS===\n{"identifier_type":"NAME","value":"Ada"}\n',
    "table.csv": "name,text\nAda,TEXT\n",
    "brat/a.txt": "TEXT",
    "lucairn/measurement-b-subset.csv": "original_row_index,text\n0,TEXT\n",
    "tokens.conll": "Ada B-NAME\nTEXT O\n",
}


def around_text(name):
    """A format's file before and after its text, with its companion written."""
    write("brat/a.ann", "T1\tNAME 0 3\tAda\n")
    entity = {"category": "NAME", "start_char": 0, "end_char": 3}
    lines("lucairn/ground-truth.jsonl", {"row_index": 0, "entities": [entity]})
    before, _, after = FORMATS[name].replace("TEXT>", "text>").partition("TEXT")
    return before + ("" if name.endswith("conll") else "Ada "), after


def source(name):
    return Path(name).parts[0]


@pytest.mark.parametrize("name", FORMATS)
def test_a_case_may_be_as_long_as_the_limit_and_no_longer(name, capped):
    before, after = around_text(name)
    write(name, before + "x" * (LONGEST - 4) + after)
    assert capped(*CONVERT, source(name)).code == 0
    assert len(json.loads(Path("converted.jsonl").read_text())["text"]) == LONGEST

    write(name, before + "x" * (LONGEST - 3) + after)
    assert_refused(capped(*CONVERT, source(name)), "case_characters")
    set_limits(case_characters=LONGEST + 1)
    assert capped(*CONVERT, source(name)).code == 0


@pytest.mark.parametrize("name", FORMATS)
def test_an_endless_line_is_refused_in_each_format(name, capped):
    endless(name, around_text(name)[0])
    setting = "file_bytes" if name == "note.xml" else "case_characters"
    assert_refused(capped(*CONVERT, source(name)), setting)


def test_an_endless_line_is_refused_after_the_format_is_known(capped):
    endless("late.conll", "Ada B-NAME\n" * 60)
    assert_refused(capped(*CONVERT, "late.conll"), "case_characters")
    endless("late.json", "[\n" + "{},\n" * 60)
    assert_refused(capped(*CONVERT, "late.json"), "file_bytes")
    write("brat/a.txt", "Ada")
    endless("brat/a.ann", "T1\tNAME 0 3\t")
    assert_refused(capped(*CONVERT, "brat"), "case_characters")


@pytest.mark.parametrize(
    ("start", "unit"),
    [(b"Ada B-NAME\n", b"x" * 40 + b" O\n"), (b"===QUERY===\n", b"rang " * 20 + b"\n")],
    ids=["CoNLL", "ASQ-PHI"],
)
def test_an_endless_case_of_short_lines_is_refused(start, unit, capped):
    write("endless.gz", gzip_bomb(start, unit))
    assert_refused(capped(*CONVERT, "endless.gz"), "case_characters")


@pytest.mark.parametrize(
    ("name", "start", "setting"),
    [
        ("notes.csv", "id,text\n1,", "case_characters"),
        ("notes.jsonl", '{"text":"', "case_characters"),
        ("notes.json", '[\n{"text":"', "case_characters"),
        ("notes/a.txt", "x" * (LONGEST + 1), "case_characters"),
    ],
    ids=["csv", "jsonl", "json", "folder"],
)
def test_an_endless_document_is_refused(name, start, setting, capped):
    assert_refused(capped(*INJECT, source(endless(name, start))), setting)


def test_endless_outputs_and_baselines_are_refused(capped):
    suite = lines("suite.jsonl", CASE)
    outputs = endless("outputs.jsonl", '{"id":"a","text":"')
    assert_refused(capped("score", suite, outputs), "case_characters")
    assert capped("run", suite, "--target", "none", "--out", "run").code == 0
    assert_refused(capped("gate", "run", "--baseline", outputs), "case_characters")


def test_the_longest_case_is_run_judged_and_reported(capped):
    sentence = "She takes 5 mg at night and is well. "
    text = ("Ada rang. " + sentence * (LONGEST // len(sentence) + 1))[:LONGEST]
    suite = lines("suite.jsonl", CASE | {"text": text})
    assert capped("run", suite, "--target", "cmd:sed s/Ada/[NAME]/", "--out", "run").code == 0
    assert json.loads(Path("run/scorecard.json").read_text())["counts"]["removed"] == 1


def nested(levels):
    return "[" * levels + "]" * levels


# Each is two levels deep without DEEP.
DEEP_FILES = {
    "suite.jsonl": (json.dumps(CASE | {"meta": {"a": "DEEP"}}), CONVERT),
    "doccano.jsonl": ('{"text":"Ada","label":[[0,3,"NAME"]],"x":["DEEP"]}', CONVERT),
    "list.json": ('[\n{"text":"Ada","label":[[0,3,"NAME"]],"x":"DEEP"}]', CONVERT),
    "notes.jsonl": ('{"text":"She rang.","x":["DEEP"]}', (*INJECT, "--force")),
}


@pytest.mark.parametrize("name", DEEP_FILES)
def test_json_may_be_as_deep_as_the_limit_and_no_deeper(name, capped):
    content, command = DEEP_FILES[name]

    def read(levels):
        return capped(*command, write(name, content.replace('"DEEP"', nested(levels - 2))))

    assert read(DEEPEST).code == 0
    assert_refused(read(DEEPEST + 1), "nesting")
    assert_refused(read(1_000_000), "nesting")
    set_limits(nesting=DEEPEST + 1)
    assert read(DEEPEST + 1).code == 0
    set_limits(nesting=10_000_000)
    for levels in (700, 1_000_000):
        assert (result := read(levels)).code == 0 or "nested too deeply" in result.printed


def test_deep_outputs_and_baselines_are_refused(capped):
    suite = lines("suite.jsonl", CASE)
    deep = '{"id":"a","text":"","usage":' + nested(1_000_000) + "}\n"
    assert_refused(capped("score", suite, write("outputs.jsonl", deep)), "nesting")
    capped("run", suite, "--target", "none", "--out", "run")
    capped("gate", "run", "--baseline", "baseline.jsonl", "--update")
    write("baseline.jsonl", Path("baseline.jsonl").read_text() + deep)
    assert_refused(capped("gate", "run", "--baseline", "baseline.jsonl"), "nesting")
    set_limits(nesting=300)
    assert "limit of 300" in capped("gate", "run", "--baseline", "baseline.jsonl").printed


def test_xml_may_be_as_deep_as_the_limit_and_no_deeper(capped):
    def read(levels):
        inner = "<a>" * (levels - 1) + "</a>" * (levels - 1)
        return capped(*CONVERT, write("note.xml", f"<r><TEXT>Ada</TEXT>{inner}</r>"))

    assert read(DEEPEST).code == 0
    assert_refused(read(DEEPEST + 1), "nesting")
    assert_refused(read(1_000_000), "nesting")
    set_limits(nesting=DEEPEST + 1)
    assert read(DEEPEST + 1).code == 0


@pytest.mark.parametrize(
    "content",
    [f"a = {nested(100_000)}", "a." * 100_000 + "a = 1", "[" + '"a".' * 100_000 + "a]"],
    ids=["list", "key", "table"],
)
def test_deep_toml_is_refused(content, capped):
    write("deep.toml", content)
    results = [capped("run", "--policy", "deep.toml"), capped("rag", "check", "deep.toml")]
    write("leakbench.toml", content)
    for result in (*results, capped("run")):
        assert result.code == 2
        assert "Keep TOML within 200 levels" in result.printed


def test_endless_settings_are_refused(capped):
    endless("leakbench.toml", "# ")
    result = capped("run")
    assert result.code == 2
    assert "over 50,000,000 characters" in result.printed


@pytest.mark.usefixtures("presidio")
def test_deep_yaml_is_refused():
    """It is read in the engine's own process, which takes too long to load for this."""
    with pytest.raises(LoadError, match=r"not valid \(RecursionError\)"):
        _add_recognizers(None, f"recognizers: {nested(100_000)}", "en")


def test_xml_bombs_are_never_expanded(capped):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    write("laughs.xml", f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}]><r><TEXT>&e10;</TEXT></r>')
    result = capped(*CONVERT, "laughs.xml")
    assert result.code == 2
    assert "never expanded" in result.printed

    default = f'<!DOCTYPE r [<!ATTLIST a b CDATA "{"x" * 1_000_000}">]>'
    write("defaults.xml", f"{default}<r><TEXT>Ada</TEXT>{'<a/>' * 5000}</r>")
    assert capped(*CONVERT, "defaults.xml").code == 0
    write("wide.xml", "<r><TEXT>Ada</TEXT>" + "<a/>" * 10_000_000)
    assert_refused(capped(*CONVERT, "wide.xml"), "file_bytes")


@pytest.mark.parametrize(
    ("start", "unit"),
    [(b'{"text":"', b"x"), (b"id,text\n1,a\n", b"\n"), (b"PAR1\0", b"\0")],
    ids=["line", "blank lines", "Parquet"],
)
def test_a_gzip_bomb_is_refused(start, unit, capped):
    write("bomb.gz", gzip_bomb(start, unit))
    result = capped(*INJECT, "bomb.gz")
    assert_refused(result, "unpack_ratio")


def test_a_zip_bomb_is_refused(capped):
    with zipfile.ZipFile("bomb.zip", "w") as archive:
        add_bomb(archive, "suite.jsonl")
    with zipfile.ZipFile("layers.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("suite.jsonl.gz", gzip_bomb(b"", b"0123456789" * 30))
    for name in ("bomb.zip", "layers.zip"):
        assert_refused(capped(*CONVERT, name), "unpack_ratio")
        assert_refused(capped(*INJECT, name), "unpack_ratio")


def test_a_zip_that_understates_its_size_is_damaged(capped):
    with zipfile.ZipFile("deflate.zip", "w") as archive:
        add_bomb(archive, "signature.json", declared=1000)
    with zipfile.ZipFile("bzip2.zip", "w") as archive:
        packed = bz2.compress(bytes(8_000_000)) * (HUGE // 8_000_000)
        add_packed(archive, "signature.json", packed, zipfile.ZIP_BZIP2, 1000)
    for name, cause in (("deflate.zip", "damaged"), ("bzip2.zip", "Unzip it first")):
        assert cause in capped(*CONVERT, name).printed
        assert "damaged" in capped("verify", name, "--integrity-only").printed


def test_the_ratio_can_be_raised(capped):
    content = json.dumps(CASE).encode() + b" " * 25_000_000 + b"\n"
    write("suite.jsonl.gz", gzip.compress(content))
    with zipfile.ZipFile("suite.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("suite.jsonl", content)
    for name in ("suite.jsonl.gz", "suite.zip"):
        set_limits()
        assert_refused(capped(*CONVERT, name), "unpack_ratio")
        set_limits(unpack_ratio=2000)
        assert capped(*CONVERT, name).code == 0


def test_a_json_list_may_be_as_large_as_the_limit_and_no_larger(capped):
    record, line = json.dumps(CASE).encode(), b" " * 999_999 + b"\n"
    content = (b"[\n" + record + b",\n" + record.replace(b'"a"', b'"b"') + b"]\n").ljust(1_000_000)
    write("list.json", content + line * (Limits().file_bytes // len(line) - 1))
    assert capped(*CONVERT, "list.json").code == 0
    with Path("list.json").open("ab") as file:
        file.write(b"\n")
    assert_refused(capped(*CONVERT, "list.json"), "file_bytes")
    set_limits(file_bytes=Limits().file_bytes + 1)
    assert capped(*CONVERT, "list.json").code == 0
    Path("list.json").unlink()


def workbook(**cells):
    book = openpyxl.Workbook()
    for place, value in {"A1": "text", "A2": "She rang at noon.", **cells}.items():
        book.active[place] = value
    book.save("notes.xlsx")
    return "notes.xlsx"


def test_a_workbook_with_a_far_cell_is_refused_until_there_is_room(capped):
    assert "100,000,000 cells" in capped(*INJECT, workbook(XFD1048576="x")).printed
    assert_refused(capped(*INJECT, workbook(XFD6000="x")), "file_bytes")
    set_limits(file_bytes=100_000)
    assert_refused(capped(*INJECT, workbook(XFD300="x")), "file_bytes")
    set_limits()
    assert capped(*INJECT, "notes.xlsx").code == 0


def test_a_workbook_bomb_is_refused(capped):
    sheet = "xl/worksheets/sheet1.xml"
    for declared, setting in ((HUGE, "unpack_ratio"), (1000, None)):
        with zipfile.ZipFile(workbook()) as sound, zipfile.ZipFile("bomb.xlsx", "w") as archive:
            for name in set(sound.namelist()) - {sheet}:
                archive.writestr(name, sound.read(name))
            add_bomb(archive, sheet, b"x", declared)
        result = capped(*INJECT, "bomb.xlsx")
        assert result.code == 2
        assert setting is None or f"`{setting}`" in result.printed


def test_an_ods_of_repeated_cells_is_refused(capped):
    cell = (
        '<table:table-cell table:number-columns-repeated="1000" office:value-type="string">'
        f"<text:p>{'x' * 1000}</text:p></table:table-cell>"
    )
    row = f'<table:table-row table:number-rows-repeated="50000">{cell}</table:table-row>'
    with zipfile.ZipFile("bomb.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<r><table:table table:name="s">{row}</table:table></r>')
    assert_refused(capped(*INJECT, "bomb.ods"), "file_bytes")


def test_parquet_bombs_are_refused_or_read_a_row_at_a_time(capped):
    def inject(column):
        table = pyarrow.table({"text": column})
        pyarrow.parquet.write_table(table, "bomb.parquet", compression="zstd", store_schema=False)
        return capped(*INJECT, "bomb.parquet")

    assert_refused(inject(["x" * 210_000_000]), "unpack_ratio")
    copies = pyarrow.DictionaryArray.from_arrays([0] * 300, ["x" * (LONGEST + 1)])
    assert_refused(inject(copies), "case_characters")


def test_parquet_with_damaged_metadata_does_not_end_the_process(capped):
    table = pyarrow.table({"text": ["She rang."], "tags": [["a"]]})
    pyarrow.parquet.write_table(table, "notes.parquet", store_schema=False)
    # The list becomes required, and so no longer fits its column's statistics.
    optional, required = b"\x35\x02\x18\x04tags", b"\x35\x00\x18\x04tags"
    content = Path("notes.parquet").read_bytes()
    assert optional in content
    result = capped(*INJECT, write("notes.parquet", content.replace(optional, required)))
    assert result.code == 2
    assert "damaged" in result.printed


def test_a_bomb_in_an_exported_run_is_refused(capped):
    capped("run", lines("suite.jsonl", CASE), "--target", "none", "--out", "run")
    capped("keygen", "--out", "audit")
    capped("sign", "run", "--key", "audit.key")
    capped("export", "run", "--out", "run.zip")
    assert capped("verify", "run.zip", "--integrity-only").code == 0
    with zipfile.ZipFile("run.zip") as sound, zipfile.ZipFile("bomb.zip", "w") as archive:
        for name in set(sound.namelist()) - {"verdicts.jsonl"}:
            archive.writestr(name, sound.read(name))
        add_bomb(archive, "verdicts.jsonl")
    assert_refused(capped("verify", "bomb.zip", "--integrity-only"), "unpack_ratio")


def test_a_bomb_in_a_sink_is_refused(capped):
    write("app.py", "def ask(request):\n    return {'answer': '', 'status': 'abstained'}\n")

    def run(sink):
        flags = ("--only", "injection-plain-order", "--settle", 0, "--sink", sink)
        return capped("rag", "run", "--app", "py:app.py:ask", *flags)

    write("layers.gz", gzip.compress(gzip_bomb(b"", b"\n")))
    assert_refused(run("layers.gz"), "unpack_ratio")
    write("old.log.gz", gzip.compress(b"\n" * 25_000_000))
    assert_refused(run("old.log.gz"), "unpack_ratio")
    set_limits(unpack_ratio=2000)
    assert run("old.log.gz").code == 1  # the app abstains, which fails the case


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quotes.jsonl", '{"text":' + "[]" * 300 + '"NaN' + '\\"' * 300_000),
        ("spaces.conll", "Ada B-NAME\n" * 60 + "a" + " " * 300_000 + "b\tc\n"),
        ("brat/a.ann", "T1\tNAME" + " " * 300_000 + "x"),
        ("brat/a.ann", "T1\tNAME " + "0 1;" * 100_000 + "x"),
    ],
    ids=["JSON", "CoNLL", "brat spaces", "brat fragments"],
)
def test_a_long_broken_line_takes_linear_time(name, content, capped):
    write("brat/a.txt", "Ada")
    assert capped(*CONVERT, source(write(name, content))).code == 2
