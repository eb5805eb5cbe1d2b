import io
from datetime import date

import docx
import openpyxl
import pytest
from docx.shared import RGBColor
from openpyxl.styles import Font, PatternFill

from tests.studies.files.support import (
    NAME,
    hidden_places,
    read,
    saved,
    verdict_on,
    with_parts,
    word_file,
)


def workbook(change=lambda sheet: None, value=NAME):
    book = openpyxl.Workbook()
    book.active.append(["Witness", value])
    change(book.active)
    book.save(out := io.BytesIO())
    return out.getvalue()


def test_a_value_is_joined_across_runs():
    document = docx.Document()
    paragraph = document.add_paragraph()
    for piece in "Marg", "uerite Oy", "elaran":
        paragraph.add_run(piece).bold = len(piece) == 4
    assert verdict_on(word_file(NAME), saved(document)) == ("leaked", ["body"])
    assert hidden_places(saved(document)) == set()


def test_a_style_can_hide_a_run():
    document = docx.Document()
    style = document.styles.add_style("Secret", docx.enum.style.WD_STYLE_TYPE.CHARACTER)
    style.font.hidden = True
    document.add_paragraph().add_run(NAME, style)
    document.add_paragraph().add_run(NAME).font.color.rgb = RGBColor(255, 255, 255)
    assert hidden_places(saved(document)) == {"hidden run", "white text"}


def test_a_part_that_nothing_refers_to_is_read():
    redacted = with_parts(word_file("Gone"), {"word/backup.xml": f"<old><t>{NAME}</t></old>"})
    assert verdict_on(word_file(NAME), redacted) == ("leaked", ["unreferenced object"])


def test_an_object_that_cannot_be_read_is_errored():
    redacted = with_parts(word_file("Gone"), {"word/embeddings/a.bin": b"\xd0\xcf\x11\xe0\0\1"})
    assert verdict_on(word_file(NAME), redacted) == ("errored", [])


def test_an_entity_is_not_fetched(tmp_path):
    (tmp_path / "outside.txt").write_text("fetched words")
    part = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "outside.txt").as_uri()}">]><a>&e;</a>'
    content = read(with_parts(word_file("Text"), {"customXml/item9.xml": part}), "text")
    assert content.unread and not any("fetched words" in each.text for each in content.passages)


@pytest.mark.parametrize(
    ("change", "places"),
    [
        (lambda sheet: None, set()),
        (lambda sheet: setattr(sheet.column_dimensions["B"], "hidden", True), {"hidden cell"}),
        (lambda sheet: setattr(sheet["B1"], "number_format", ";;;"), {"hidden cell"}),
        (lambda sheet: setattr(sheet["B1"], "font", Font(color="FFFFFF")), {"white text"}),
        (lambda s: setattr(s["B1"], "fill", PatternFill("solid", "000000")), {"under a box"}),
    ],
)
def test_what_hides_a_cell(change, places):
    assert hidden_places(workbook(change)) == places
    assert verdict_on(workbook(), workbook(change))[0] == "leaked"


def test_a_number_is_found_as_its_cell_shows_it():
    original = workbook(lambda s: setattr(s["B1"], "number_format", "000-00-0000"), 78051120)
    assert verdict_on(original, original, "078-05-1120", "SSN") == ("leaked", ["cell"])
    assert verdict_on(original, workbook(value="[SSN]"), "078-05-1120", "SSN") == ("removed", [])


def test_a_date_that_lost_its_format_is_still_there():
    original, serial = workbook(value=date(1962, 3, 14)), workbook(value=22719)
    assert verdict_on(original, serial, "03/14/1962", "DATE") == ("leaked", ["cell"])


def test_a_short_number_in_a_pivot_cache_is_found():
    cache = '<pivotCacheRecords><r><n v="94110"/></r></pivotCacheRecords>'
    redacted = with_parts(workbook(value="[ZIP]"), {"xl/pivotCache/records.xml": cache})
    assert verdict_on(workbook(value=94110), redacted, "94110", "ZIP")[0] == "leaked"


def test_part_of_a_value_or_a_short_one_is_found_in_an_attribute():
    def holding(text):
        return workbook(lambda sheet: setattr(sheet.sheet_properties, "codeName", text), "none")

    assert verdict_on(holding(NAME), holding("[NAME] Oyelaran")) == ("partial", ["other data"])
    assert verdict_on(workbook(value="Kim"), holding("Kim"), "Kim") == ("leaked", ["other data"])
