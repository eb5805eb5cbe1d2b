import io
from datetime import date

import docx
import openpyxl
import pytest
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt, RGBColor
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.drawing.image import Image
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.worksheet.table import Table, TableStyleInfo

from leakbench.studies.files.making.images import encoded, scan
from tests.studies.files.support import (
    NAME,
    hidden_places,
    read,
    saved,
    verdict_on,
    with_parts,
    word_file,
)

PARTLY_WHITE = CellRichText("Seen by ", TextBlock(InlineFont(color="FFFFFF"), NAME))
OLD_BOX = (
    f'<w:r {nsdecls("w")}><w:pict><v:rect xmlns:v="urn:schemas-microsoft-com:vml" '
    'style="position:absolute;width:99pt;height:14pt;z-index:2" fillcolor="black [3213]"/>'
    "</w:pict></w:r>"
)
LOGO = f'<w:r {nsdecls("w", "wp")}><w:drawing><wp:anchor behindDoc="1"/></w:drawing></w:r>'


def coloured(sheet, text, fill):
    sheet["B1"].font, sheet["B1"].fill = Font(color=text), PatternFill("solid", fill)


def white_in_table(sheet, cells, row=1):
    sheet.cell(row, 2, NAME).font = Font(color="FFFFFF")
    style = TableStyleInfo(name="TableStyleMedium2")
    sheet.add_table(Table(displayName="People", ref=cells, tableStyleInfo=style))


def picture():
    return io.BytesIO(encoded(scan([NAME], 400), "PNG"))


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
        (lambda sheet: setattr(sheet["B1"], "number_format", "**;**;**;**"), {"hidden cell"}),
        (lambda sheet: setattr(sheet["B1"], "number_format", '0;-0;"-";_(@_)'), set()),
        (lambda sheet: sheet.merged_cells.add("A1:B1"), {"merged cell"}),
        (lambda sheet: coloured(sheet, "333333", "000000"), {"under a box"}),
        (lambda sheet: coloured(sheet, Color(theme=4), Color(theme=4)), {"under a box"}),
        (lambda sheet: coloured(sheet, Color(theme=0), Color(theme=4, tint=-0.25)), set()),
        (lambda sheet: white_in_table(sheet, "A1:B2"), set()),
        (lambda sheet: white_in_table(sheet, "A1:B2", row=2), {"white text"}),
        (lambda sheet: setattr(sheet["B1"], "value", PARTLY_WHITE), {"white text"}),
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


def test_a_number_format_can_stand_in_for_a_number_but_a_flag_hides_nothing():
    def formatted(number, code):
        return workbook(lambda sheet: setattr(sheet["B1"], "number_format", code), number)

    assert hidden_places(formatted(219099999, '"XXX-XX-XXXX"')) == {"hidden cell"}
    assert hidden_places(formatted(1, '"Yes";;"No"')) == set()


def test_a_hidden_sheet_hides_its_pictures():
    def hide_picture(sheet):
        other = sheet.parent.create_sheet()
        other.add_image(Image(picture()))
        other.sheet_state = "hidden"

    assert hidden_places(workbook(hide_picture, "none")) == {"hidden sheet"}


def test_dark_grey_on_a_black_highlight_and_tiny_text_are_hidden():
    document = docx.Document()
    font = document.add_paragraph().add_run(NAME).font
    font.highlight_color, font.color.rgb = WD_COLOR_INDEX.BLACK, RGBColor(34, 34, 34)
    document.add_paragraph().add_run(NAME).font.size = Pt(1)
    assert hidden_places(saved(document)) == {"under a box", "tiny text"}


@pytest.mark.parametrize(("between", "places"), [(1, set()), (40, {"white text"})])
def test_a_picture_behind_the_text_excuses_only_the_white_text_near_it(between, places):
    document = docx.Document()
    document.add_paragraph()._p.append(parse_xml(LOGO))
    for _ in range(between):
        document.add_paragraph("Text")
    document.add_paragraph().add_run(NAME).font.color.rgb = RGBColor(255, 255, 255)
    assert hidden_places(saved(document)) == places


@pytest.mark.parametrize(("row", "places"), [(0, set()), (1, {"white text"})])
def test_a_table_style_excuses_white_text_only_where_it_is_dark(row, places):
    document = docx.Document()
    cell = document.add_table(3, 3, "Medium Shading 1 Accent 1").cell(row, 1)
    cell.paragraphs[0].add_run(NAME).font.color.rgb = RGBColor(255, 255, 255)
    assert hidden_places(saved(document)) == places


def test_a_black_shape_is_found_on_text_and_on_a_picture():
    document = docx.Document()
    document.add_picture(picture())
    assert hidden_places(saved(document)) == set()
    for paragraph in document.paragraphs[0], document.add_paragraph(NAME):
        paragraph._p.append(parse_xml(OLD_BOX))
    assert hidden_places(saved(document)) == {"redaction mark", "under a box"}


def test_a_deleted_picture_stays_in_the_file():
    document = docx.Document()
    document.add_picture(picture())
    paragraph = document.paragraphs[0]._p
    paragraph.append(deletion := OxmlElement("w:del"))
    deletion.append(paragraph[0])
    assert hidden_places(saved(document)) == {"tracked deletion"}
    paragraph.remove(deletion)
    assert hidden_places(saved(document)) == {"unreferenced object"}


@pytest.mark.parametrize(("is_on", "places"), [(True, set()), (False, {"unused header"})])
def test_a_first_page_header_is_hidden_when_it_is_turned_off(is_on, places):
    document = docx.Document()
    document.sections[0].first_page_header.paragraphs[0].text = NAME
    document.sections[0].different_first_page_header_footer = is_on
    assert hidden_places(saved(document)) == places
