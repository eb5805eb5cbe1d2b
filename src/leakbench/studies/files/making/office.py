"""Writes a test Word file and a test workbook."""

import io
import zipfile
from collections.abc import Callable
from datetime import datetime
from typing import Any

import docx
import openpyxl
from docx.enum.text import WD_COLOR_INDEX
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.writer.excel import ExcelWriter
from openpyxl.xml.constants import REL_NS, SHARED_STRINGS, SHEET_MAIN_NS

from leakbench.studies.files.making import images
from leakbench.studies.files.making.planting import Planter

_WHEN = datetime(2024, 3, 4, 9, 30)
_CHANGE = f'w:author="Reviewer" w:date="{_WHEN.isoformat()}Z"'
_DELETION = f'<w:del w:id="901" {_CHANGE}>{{}}</w:del>'
_INSERTION = f'<w:ins w:id="902" {_CHANGE}>{{}}</w:ins>'
_CONTROL = "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>"
_FIELD = "<w:fldSimple w:instr='HYPERLINK \"mailto:{}\"'>{}</w:fldSimple>"
_TEXT_BOX = (
    '<w:r><w:pict><v:rect xmlns:v="urn:schemas-microsoft-com:vml" style="width:320pt;height:28pt">'
    "<v:textbox><w:txbxContent><w:p>{}</w:p></w:txbxContent></v:textbox></v:rect></w:pict></w:r>"
)


def report(plant: Planter) -> bytes:
    """Write a Word file."""
    document = docx.Document()
    _drop_thumbnail(document.part.package)
    document.add_heading("Case review", 1)
    document.add_paragraph(plant.paragraph())
    document.add_paragraph(f"The client can be reached at {plant.email()} during the day.")
    split, paragraph = plant.email(), document.add_paragraph("Her representative is ")
    for piece in split[:4], split[4:-6], split[-6:]:
        paragraph.add_run(piece)
    commented = document.add_paragraph(plant.paragraph())
    comment = document.add_comment(commented.runs, f"Check with {plant.email()}", plant.email())
    comment._comment_elm.set(qn("w:date"), f"{_WHEN.isoformat()}Z")
    document.add_paragraph("Internal: ").add_run(plant.email()).font.hidden = True
    blacked = document.add_paragraph("Informant: ").add_run(plant.email())
    blacked.font.highlight_color = WD_COLOR_INDEX.BLACK
    link = document.part.relate_to(f"mailto:{plant.email()}", RELATIONSHIP_TYPE.HYPERLINK, True)
    for markup in (
        _run("Prepared by ") + _DELETION.format(_run(plant.email(), "delText")),
        _run("Approved by ") + _INSERTION.format(_run(plant.email())),
        _run("Owner: ") + _CONTROL.format(_run(plant.email())),
        f'<w:hyperlink r:id="{link}">{_run("Write to the case worker")}</w:hyperlink>',
        _FIELD.format(plant.email(), _run("Appeals")),
        _TEXT_BOX.format(_run(f"Urgent queries: {plant.email()}")),
        f'{_run("See the earlier letter.")}<w:r><w:footnoteReference w:id="1"/></w:r>',
    ):
        document.add_paragraph()._p.extend(parse_xml(f"<w:p {nsdecls('w', 'r')}>{markup}</w:p>"))
    _add_footnote(document, f"Sent by {plant.email()}")
    picture = document.add_picture(
        io.BytesIO(images.encoded(images.scan(["Received"], 200), "PNG"))
    )
    picture._inline.docPr.set("descr", f"Stamped by {plant.email()}")
    document.sections[0].header.paragraphs[0].text = f"File of {plant.email()}"
    properties = document.core_properties
    properties.author, properties.comments = plant.email(), ""
    document.save(saved := io.BytesIO())
    return _repacked(saved, {})


def ledger(plant: Planter) -> bytes:
    """Write a workbook."""
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Cases"
    sheet.append(["Contact", "Note"])
    for cell in sheet[1]:
        cell.font, cell.fill = Font(color="FFFFFF", bold=True), PatternFill("solid", "1F3864")
    sheet.append([plant.email(), plant.paragraph()])
    sheet.append(["Case worker", plant.paragraph()])
    sheet.append([plant.email(), "Closed"])
    sheet.append([f'=IF(A1="{plant.email()}","Assigned","Open")', "Status"])
    sheet.row_dimensions[4].hidden = True
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 34, 80
    sheet["A3"].hyperlink = f"mailto:{plant.email()}"
    sheet["B2"].comment = Comment(f"Raised by {plant.email()}", plant.email())
    sheet.oddHeader.center.text = f"Printed for {plant.email()}"
    book.create_sheet(plant.email()).append(["Nothing outstanding"])
    hidden = book.create_sheet("Lookup")
    hidden.append([plant.email()])
    hidden.sheet_state = "veryHidden"
    book.defined_names["Owner"] = DefinedName("Owner", attr_text=f'"{plant.email()}"')
    book.properties.creator = plant.email()
    book.properties.created = book.properties.modified = _WHEN
    # `save` would stamp the time.
    ExcelWriter(book, zipfile.ZipFile(saved := io.BytesIO(), "w")).save()
    return _repacked(saved, _with_unused_string(plant.email()))


def _with_unused_string(text: str) -> dict[str, Callable[[bytes], bytes]]:
    """Return the edits that add a table of shared strings, which openpyxl does without."""
    table = f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>{text}</t></si></sst>'.encode()
    kind = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/>'
    link = f'<Relationship Id="strings" Type="{REL_NS}/sharedStrings" Target="sharedStrings.xml"/>'

    def adding(element: str) -> Callable[[bytes], bytes]:
        return lambda data: (element.encode() + b"</").join(data.rsplit(b"</", 1))

    return {
        "xl/sharedStrings.xml": lambda _: table,
        "[Content_Types].xml": adding(kind),
        "xl/_rels/workbook.xml.rels": adding(link),
    }


def _run(text: str, tag: str = "t") -> str:
    return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def _drop_thumbnail(package: Any) -> None:
    for id, relationship in list(package.rels.items()):
        if relationship.reltype == RELATIONSHIP_TYPE.THUMBNAIL:
            del package.rels[id]


def _add_footnote(document: Any, text: str) -> None:
    note = f'<w:footnote w:id="1"><w:p>{_run(text)}</w:p></w:footnote>'
    content = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    name, package = PackURI("/word/footnotes.xml"), document.part.package
    part = Part(name, CONTENT_TYPE.WML_FOOTNOTES, content, package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)


def _repacked(saved: io.BytesIO, edits: dict[str, Callable[[bytes], bytes]]) -> bytes:
    """Pack a zip again with a fixed time, so that one seed always gives the same bytes."""
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        parts = {name: old.read(name) for name in old.namelist()}
        for name in parts | edits:
            data = edits.get(name, bytes)(parts.get(name, b""))
            new.writestr(zipfile.ZipInfo(name, _WHEN.timetuple()[:6]), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
