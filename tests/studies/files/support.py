"""Small PDFs and Office files, redacted in good and bad ways."""

import io
import json
import re
import zipfile
from pathlib import Path

import docx
import openpyxl
import pikepdf
import pypdfium2 as pdfium
from PIL import Image, ImageDraw

from leakbench.config import Limits
from leakbench.judging import Judge, load_policy
from leakbench.model import Case, Identifier
from leakbench.studies.files.check.findings import place_of
from leakbench.studies.files.content import is_hidden
from leakbench.studies.files.making import images
from leakbench.studies.files.readers.formats import read_path
from leakbench.studies.files.verdicts import judge_file

NAME = "Marguerite Oyelaran"
BOX = "0 g 70 674 200 18 re f"


def line(text, y=680, x=72, style=""):
    return f"q {style} BT /F 11 Tf {x} {y} Td ({text}) Tj ET Q"


HEADING = line("The hearing was adjourned until the spring.", 720)
WITNESS = line(f"Witness: {NAME}")


def new_pdf(*operators):
    document = pikepdf.new()
    page = document.add_blank_page()
    font = pikepdf.Dictionary(Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1)
    font.BaseFont = pikepdf.Name.Helvetica
    page.add_resource(document.make_indirect(font), pikepdf.Name.Font, pikepdf.Name.F)
    page.Contents = document.make_stream("\n".join([HEADING, *operators]).encode())
    return document


def saved(document, **options):
    document.save(out := io.BytesIO(), **options)
    return out.getvalue()


def pdf(*operators):
    return saved(new_pdf(*operators))


def appended(data, contents, replaces):
    """Append a revision with a stream that replaces the page's contents, or that nothing uses."""
    with pikepdf.open(io.BytesIO(data)) as document:
        size, root = int(document.trailer.Size), document.Root.objgen[0]
        number = document.pages[0].Contents.objgen[0] if replaces else size
    previous, at = re.findall(rb"startxref\s+(\d+)", data)[-1].decode(), len(data)
    data += f"{number} 0 obj\n<</Length {len(contents)}>>\nstream\n{contents}\n".encode()
    data += b"endstream\nendobj\n"
    table = f"xref\n{number} 1\n{at:010} 00000 n \ntrailer\n"
    table += (
        f"<</Size {size + 1}/Root {root} 0 R/Prev {previous}>>\nstartxref\n{len(data)}\n%%EOF\n"
    )
    return data + table.encode()


def marked():
    document = new_pdf(WITNESS)
    mark = pikepdf.Dictionary(Subtype=pikepdf.Name.Redact, Rect=[70, 674, 270, 692])
    document.pages[0].Annots = [document.make_indirect(mark)]
    return saved(document)


def scanned(*operators, text=f"Witness: {NAME}"):
    """Return a PDF whose picture has the text where `WITNESS` would be."""
    document = new_pdf("q 288 0 0 61 53 650 cm /Scan Do Q", *operators)
    picture = images.scan([text], 600)
    stream = document.make_stream(picture.tobytes(), Subtype=pikepdf.Name.Image)
    stream.Width, stream.Height = picture.size
    stream.ColorSpace, stream.BitsPerComponent = pikepdf.Name.DeviceGray, 8
    document.pages[0].add_resource(stream, pikepdf.Name.XObject, pikepdf.Name.Scan)
    return saved(document)


def word_file(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def with_parts(data, parts):
    """Return a zip with these parts added or replaced."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name, content in ({e: old.read(e) for e in old.namelist()} | parts).items():
            new.writestr(name, content)
    return out.getvalue()


def read(data, depth, name="file", **limits):
    Path(name).write_bytes(data)
    return read_path(Path(name), depth, Limits(**limits))


def hidden_places(data):
    content = read(data, "hidden")
    assert content.unread == []
    return {place for each in content.passages if is_hidden(place := place_of(each))}


def verdict_on(original, redacted, value=NAME, type="NAME", depth="text"):
    label = Identifier(start=0, end=len(value), type=type)
    case, judge = (
        Case(id="a", text=value, identifiers=[label]),
        Judge(load_policy("strict"), {type}),
    )
    verdict = judge_file(judge, case, read(original, depth), read(redacted, depth))
    return verdict.identifiers[0].verdict, verdict.identifiers[0].found_in


def write_suite(files, folder="in"):
    """Write files that each hold `NAME`, and return their suite."""
    Path(folder).mkdir(exist_ok=True)
    labels = {"identifiers": [{"value": NAME, "type": "NAME"}], "keep": [{"value": "adjourned"}]}
    for name, data in files.items():
        Path(folder, name).write_bytes(data)
    lines = (json.dumps({"id": f"case-{n}", "file": e, **labels}) for n, e in enumerate(files, 1))
    Path(folder, "suite.jsonl").write_text("\n".join(lines))
    return Path(folder, "suite.jsonl")


def redact_soundly(source, target):
    """Make each of the test files anew from what it shows, without its addresses."""

    def clean(text):
        return re.sub(r"\S+@\S+", "[EMAIL]", text)

    def painted(image, lines):
        image = Image.frombytes(image.mode, image.size, image.tobytes())
        top = images.MARGIN + lines * images.LINE - 8
        ImageDraw.Draw(image).rectangle((0, top, *image.size), fill="black")
        return image

    if source.suffix == ".docx":
        target.write_bytes(word_file(*(clean(e.text) for e in docx.Document(source).paragraphs)))
    elif source.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in openpyxl.load_workbook(source).worksheets[0].values:
            book.active.append([clean(str(each)) for each in row])
        book.save(target)
    elif source.name == "scan.pdf":
        page = pdfium.PdfDocument(source)[0]
        image = next(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])).get_bitmap().to_pil()
        painted(image, 1).save(target, resolution=150)
    elif source.suffix == ".pdf":
        lines = pdfium.PdfDocument(source)[0].get_textpage().get_text_range().splitlines()
        target.write_bytes(pdf(*(line(clean(e), 690 - 20 * at) for at, e in enumerate(lines))))
    else:
        painted(Image.open(source), 2).save(target)
