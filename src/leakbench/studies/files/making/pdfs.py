"""Writes test PDFs."""

import ctypes
import io
import re
from contextlib import closing
from typing import Any

import pikepdf
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from pikepdf import Array, Dictionary, Name
from PIL import ImageFont

from leakbench.studies.files.making import images
from leakbench.studies.files.making.planting import Planter

_LEFT, _TOP, _LINE = 72, 720, 26
_POINTS = 72 / 150  # a pixel of a scan


class _Page:
    """A one-page PDF that is written from the top down."""

    def __init__(self, title: str, pdf: pikepdf.Pdf | None = None) -> None:
        self.pdf = pdf or pikepdf.new()
        self.page = self.pdf.pages[0] if pdf else self.pdf.add_blank_page()
        self.y = _TOP
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
        font.Encoding = Name.WinAnsiEncoding
        self.page.add_resource(self.pdf.make_indirect(font), Name.Font, Name.Helv)
        self._parts = [f"q 0.1 0.2 0.4 rg 60 {_TOP + 10} 492 34 re f Q"]
        self._parts.append(f"q 1 g BT /Helv 16 Tf {_LEFT} {_TOP + 21} Td ({title}) Tj ET Q")

    def next_line(self) -> list[float]:
        """Move down a line, and return its box."""
        self.y -= _LINE
        return [_LEFT - 2, self.y - 5, _LEFT + 330, self.y + 13]

    def write(self, text: str, before: str = "", after: str = "", x: int = _LEFT) -> list[float]:
        box = self.next_line()
        self.draw(f"{before} {_shown(text, x, self.y)} {after}")
        return box

    def draw(self, operators: str) -> None:
        self._parts.append(f"q {operators} Q")

    def cover(self, box: list[float]) -> None:
        self.draw(f"0 g {box[0]} {box[1]} {box[2] - box[0]} {box[3] - box[1]} re f")

    def annotate(self, subtype: str, box: list[float], **entries: Any) -> pikepdf.Object:
        own = Dictionary(Type=Name.Annot, Subtype=Name(subtype), Rect=box, F=4, **entries)
        annotation = self.pdf.make_indirect(own)
        self.page.Annots = Array([*self.page.get("/Annots", []), annotation])
        return annotation

    def saved(self) -> bytes:
        self.page.contents_add("\n".join(self._parts).encode())
        self.page.contents_coalesce()
        self.pdf.save(
            saved := io.BytesIO(),
            deterministic_id=True,
            fix_metadata_version=False,
            min_version="1.7",
        )
        return saved.getvalue()


def _shown(text: str, x: float, y: float) -> str:
    return f"BT /Helv 11 Tf {x} {y} Td ({text}) Tj ET"


def letter(plant: Planter) -> bytes:
    """Write a letter with an identifier in each way that a page can draw or hide one."""
    page = _Page("Claims department", _with_cid_text(f"Copy to {plant.email()}", _TOP - _LINE))
    page.next_line()
    page.write(f"Dear customer, we have your message from {plant.email()} on file.")
    page.write(plant.paragraph())
    page.next_line()
    kerned = " ".join(
        f"({pair}) {plant.random.randint(5, 25)}" for pair in re.findall("..?", plant.email())
    )
    page.draw(f"BT /Helv 11 Tf {_LEFT} {page.y} Td [(Your adviser is ) {kerned}] TJ ET")
    page.write(plant.paragraph())
    page.cover(page.write(f"Witness: {plant.email()}"))
    page.annotate("/Redact", page.write(f"Assessor: {plant.email()}"), IC=[0, 0, 0])
    page.write(f"Draft for {plant.email()}", "1 g")
    page.write(f"Checked by {plant.email()}", "3 Tr")
    page.write(f"Return to {plant.email()}", x=700)
    page.write("Write to our office", f"/Span <</ActualText ({plant.email()})>> BDC", "EMC")
    layer = page.pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Notes"))
    page.pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer], Order=[layer]))
    page.page.add_resource(layer, Name.Properties, Name.Notes)
    page.write(f"Ask {plant.email()} first", "/OC /Notes BDC", "EMC")
    return page.saved()


def form(plant: Planter) -> bytes:
    """Write a form with an identifier in each place beside the page's contents."""
    page = _Page("Change of details")
    pdf = page.pdf
    page.write(plant.paragraph())
    box = page.write(plant.paragraph())
    note = [540, box[1], 558, box[3]]
    page.annotate("/Text", note, Contents=f"Confirm with {plant.email()}", T=plant.email())
    link = Dictionary(S=Name.URI, URI=f"mailto:{plant.email()}")
    page.annotate("/Link", page.write("Contact your case worker"), A=link, Border=[0, 0, 0])
    page.write("E-mail address:")
    value, fonts = plant.email(), Dictionary(Font=page.page.Resources.Font)
    look = pdf.make_stream(
        _shown(value, 2, 5).encode(), Subtype=Name.Form, BBox=[0, 0, 332, 18], Resources=fonts
    )
    entries = {"FT": Name.Tx, "T": "email", "V": value, "DA": "/Helv 11 Tf 0 g"}
    field = page.annotate("/Widget", page.next_line(), AP=Dictionary(N=look), **entries)
    pdf.Root.AcroForm = Dictionary(Fields=[field], DR=fonts)
    page.write("Signature on file", f"/Figure <</Alt (Signed by {plant.email()})>> BDC", "EMC")
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem(f"Request from {plant.email()}", 0))
    pdf.docinfo[Name.Author] = plant.email()
    pdf.Root.Metadata = pdf.make_stream(
        images.xmp(plant.email()), Type=Name.Metadata, Subtype=Name.XML
    )
    pdf.attachments["cover-note.txt"] = f"Sent in by {plant.email()}\n".encode()
    return page.saved()


def revised(plant: Planter) -> bytes:
    """Write a notice, and append a revision that replaces its contents and adds a stray stream."""
    paragraphs = plant.paragraph(), plant.paragraph()

    def notice(complainant: str) -> bytes:
        page = _Page("Notice of decision")
        for line in *paragraphs, f"Complainant: {complainant}":
            page.write(line)
        return page.saved()

    data = notice(plant.email())
    with pikepdf.open(io.BytesIO(notice("withheld"))) as pdf:
        number, size = pdf.pages[0].Contents.objgen[0], int(pdf.trailer.Size)
        streams = {number: pdf.pages[0].Contents.read_bytes()}
        root = pdf.Root.objgen[0]
    streams[size] = _shown(f"Respondent: {plant.email()}", _LEFT, 600).encode()
    table, previous = b"xref\n", re.findall(rb"startxref\s+(\d+)", data)[-1]
    for number, stream in streams.items():
        table += b"%d 1\n%010d 00000 n \n" % (number, len(data))
        data += b"%d 0 obj\n<</Length %d>>\nstream\n%b\nendstream\nendobj\n" % (
            number,
            len(stream),
            stream,
        )
    trailer = b"trailer\n<</Size %d/Root %d 0 R/Prev %b>>\n" % (size + 1, root, previous)
    return data + table + trailer + b"startxref\n%d\n%%%%EOF\n" % len(data)


def scanned(plant: Planter) -> bytes:
    """Write a scan with one identifier in view, and one under a box that is drawn over it."""
    page = _Page("Scanned correspondence")
    image = images.scan([plant.paragraph(), f"From {plant.email()}", f"To {plant.email()}"])
    stream = page.pdf.make_stream(images.encoded(image, "JPEG", quality=85), Filter=Name.DCTDecode)
    stream.Subtype, stream.ColorSpace, stream.BitsPerComponent = Name.Image, Name.DeviceGray, 8
    stream.Width, stream.Height = image.size
    page.page.add_resource(stream, Name.XObject, Name.Scan)
    width, height = (round(side * _POINTS) for side in image.size)
    page.draw(f"{width} 0 0 {height} 60 {_TOP - height} cm /Scan Do")
    top = _TOP - round((images.MARGIN + 2 * images.LINE) * _POINTS)
    page.cover([_LEFT, top - 18, _LEFT + 260, top + 2])
    return page.saved()


def _with_cid_text(text: str, y: float) -> pikepdf.Pdf:
    """Return a page with one line in an embedded CID font, whose bytes are not its letters."""
    font_bytes = ImageFont.load_default(11).font_bytes  # type: ignore[union-attr]
    with closing(pdfium.PdfDocument.new()) as document:
        page = document.new_page(612, 792)
        data = (ctypes.c_uint8 * len(font_bytes)).from_buffer_copy(font_bytes)
        font = raw.FPDFText_LoadFont(document, data, len(data), raw.FPDF_FONT_TRUETYPE, True)
        line = raw.FPDFPageObj_CreateTextObj(document, font, 11)
        raw.FPDFText_SetText(line, (ctypes.c_ushort * (len(text) + 1))(*map(ord, text)))
        raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, _LEFT, y)
        raw.FPDFPage_InsertObject(page, line)
        page.gen_content()
        document.save(saved := io.BytesIO())
        raw.FPDFFont_Close(font)
    pdf = pikepdf.open(saved)
    del pdf.trailer["/Info"], pdf.trailer["/ID"]  # they differ from run to run
    return pdf
