import shutil
from pathlib import Path

from tests.studies.files.support import BOX, NAME, WITNESS, pdf, word_file


def test_it_names_the_file_the_page_and_the_kind_but_not_the_text(cli):
    Path("filing.pdf").write_bytes(original := pdf(WITNESS, BOX))
    result = cli("files", "check", "filing.pdf", "--out", "run")
    assert result.code == 1 and "filing.pdf: page 1: under a box" in result.out
    shared = [e.read_text() for e in Path("run").iterdir() if e.is_file()]
    assert "Oyelaran" not in result.printed
    assert not any("Oyelaran" in each or "filing" in each for each in shared)
    assert "data:image/jpeg" in Path("run/private/report.html").read_text()
    assert NAME in cli("files", "check", "filing.pdf", "--show-values").out
    assert Path("filing.pdf").read_bytes() == original


def test_metadata_is_listed_and_fails_nothing(cli):
    Path("letter.docx").write_bytes(word_file(NAME))
    result = cli("files", "check", ".")
    assert result.code == 0 and "It also has: properties" in result.out


def test_what_cannot_be_read_is_no_pass_and_hides_no_finding(cli):
    Path("in").mkdir()
    for name, data in ("a.pdf", b""), ("b.docx", b"PK\3\4 cut"), ("c.pdf", pdf(WITNESS)):
        Path("in", name).write_bytes(data)
    result = cli("files", "check", "in", "absent.pdf")
    assert result.code == 3
    assert all(each in result.out for each in ("is empty", "is damaged", "is missing"))
    assert "c.pdf: no hidden text" in result.out
    Path("in/d.pdf").write_bytes(pdf(WITNESS, BOX))
    assert cli("files", "check", "in").code == 1
    shutil.rmtree("in")
    Path("in").mkdir()
    assert cli("files", "check", "in").code == 2


def test_a_file_past_a_limit_names_the_setting(cli):
    Path("a.pdf").write_bytes(pdf(WITNESS))
    Path("leakbench.toml").write_text("[limits]\nfile_bytes = 100\n")
    result = cli("files", "check", "a.pdf")
    assert result.code == 3 and "`file_bytes`" in result.out


def test_a_folder_that_also_takes_the_result_is_still_checked(cli):
    Path("in").mkdir()
    Path("in/a.pdf").write_bytes(pdf(WITNESS, BOX))
    Path("b.pdf").write_bytes(pdf(WITNESS))
    for _ in "first", "over the first":
        result = cli("files", "check", "b.pdf", "in", "--out", "in", "--force")
        assert result.code == 1 and "in 1 of 2 files." in result.out
