"""Draws the pages that hold hidden text, with each spot marked."""

import io
from contextlib import closing

import pypdfium2 as pdfium
from PIL import Image, ImageDraw

from leakbench.studies.files.content import Box, Passage, Preview, is_hidden
from leakbench.studies.files.readers.pdf_drawing import Canvas, as_array

MOST_PREVIEWS = 10

_WIDTH, _GAP, _RED = 760, 3, "#e0182d"


def draw_previews(data: bytes, passages: list[Passage]) -> list[Preview]:
    spots: dict[int, list[Box]] = {}
    for each in passages:
        if each.page and each.boxes and not each.within and is_hidden(each.place):
            spots.setdefault(each.page, []).extend(each.boxes)
    if not spots:
        return []
    with closing(pdfium.PdfDocument(data)) as document:
        return [_draw(document, number, spots[number]) for number in sorted(spots)[:MOST_PREVIEWS]]


def _draw(document: pdfium.PdfDocument, number: int, boxes: list[Box]) -> Preview:
    with closing(document[number - 1]) as page:
        rotation = page.get_rotation()
        page.set_rotation(0)
        canvas = Canvas(page, _WIDTH / page.get_width())
        pixels = canvas.render()
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    for left, top, right, bottom in canvas.to_pixels(as_array(boxes), pixels).tolist():
        pen.rectangle((left - _GAP, top - _GAP, right + _GAP, bottom + _GAP), outline=_RED, width=3)
    image.rotate(-rotation, expand=True).save(saved := io.BytesIO(), "JPEG", quality=70)
    return Preview(number, saved.getvalue())
