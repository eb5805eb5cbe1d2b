"""Reads a PDF's page: its text by where it hides, and its pixels."""

import ctypes
import re
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from PIL import Image

from leakbench.studies.files.content import Box
from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.ocr import read_pixels
from leakbench.studies.files.readers.pdf_drawing import (
    IMAGE,
    PATH,
    TEXT,
    Canvas,
    Drawn,
    Pixels,
    annotation_boxes,
    area,
    as_array,
    drawn_objects,
    images_of,
    is_white,
    overlapping,
)
from leakbench.studies.files.readers.pdf_pictures import Pictures
from leakbench.studies.files.readers.pdf_visibility import (
    OCR_LAYER,
    VISIBLE,
    PageText,
    place_characters,
    with_stray_ocr,
)

_OCR_SCALE = 150 / 72
_SMALLEST_COVER = 4  # points
_GLYPH_SEGMENTS = 10  # a filled path with more may be a letter's outline
_EDGE, _LEAST_EDGES = 64, 60
_WORDY = re.compile(r"[A-Za-z0-9].*?" * 5)


def read_page(found: Collector, page: Any, number: int, pictures: Pictures) -> None:
    rotation = page.get_rotation()
    page.set_rotation(0)
    objects, annotations = drawn_objects(page), list(annotation_boxes(page))
    marks = [box for kind, boxes in annotations if kind == raw.FPDF_ANNOT_REDACT for box in boxes]
    on_top = [box for kind, boxes in annotations if kind != raw.FPDF_ANNOT_LINK for box in boxes]
    _drop_actual_text(objects)
    canvas = Canvas(page, _OCR_SCALE)

    def read_view() -> str:
        return read_pixels(Image.fromarray(canvas.render()).rotate(-rotation, expand=True))

    with closing(page.get_textpage()) as text_page:
        text = PageText(text_page)
        places = place_characters(page, text, objects, on_top, marks)
        if OCR_LAYER in places and "invisible text" in places:
            places = with_stray_ocr(text, places, read_view())
        _add_text(found, text, places, number)
    if marks and "redaction mark" not in places:
        found.add_even_if_blank("redaction mark", "", page=number, boxes=marks)
    boxed = _read_covered_pixels(found, canvas, objects, on_top, number, rotation)
    if found.reads_pictures:  # letters may be outlines, or a font may lie about them
        found.add("pixels", read_view(), page=number, is_ocr=True)
        if any(map(_is_white_outline, objects)):
            others = [each for each in objects if not _is_white_outline(each)]
            on_black = Image.fromarray(canvas.render(others, annotations=False, paper=0))
            words = read_pixels(on_black.rotate(-rotation, expand=True))
            found.add("white text", words, page=number, is_ocr=True)
    for index, image in enumerate(images_of(page)):
        load = partial(_load_image, page.pdf, number, index)
        found.add_picture("stored image", image.get_px_size(), load, page=number)
    pictures.add_page(page, number, objects, boxed)


def _load_image(document: Any, number: int, index: int) -> Image.Image:
    with closing(document[number - 1]) as page:
        picture: Image.Image = list(images_of(page))[index].get_bitmap().to_pil().copy()
    return picture


def _drop_actual_text(objects: list[Drawn]) -> None:
    """Have pdfium give the glyphs that an ActualText would replace, unless it spells a ligature."""
    buffer, size = (ctypes.c_ubyte * 4096)(), ctypes.c_ulong()
    for each in objects:
        for at in range(raw.FPDFPageObj_CountMarks(each.handle) if each.kind == TEXT else 0):
            mark = raw.FPDFPageObj_GetMark(each.handle, at)
            if not raw.FPDFPageObjMark_GetParamBlobValue(
                mark, b"ActualText", buffer, len(buffer), size
            ):
                continue
            said = bytes(buffer[: size.value]).decode("latin-1")
            if size.value > len(buffer) or _WORDY.search(said):
                raw.FPDFPageObjMark_RemoveParam(each.handle, mark, b"ActualText")


def _add_text(found: Collector, text: PageText, places: list[str], number: int) -> None:
    shown: dict[str, list[str]] = {place: [] for place in VISIBLE}
    for place, group in groupby(range(len(places)), places.__getitem__):
        indexes = list(group)
        words = "".join(text.characters[at] for at in indexes)
        if place in shown:
            shown[place].append(words)
            continue
        found.add(place, words.strip(), page=number, boxes=text.line_boxes(indexes))
        if found.reads_raw and text.has_unmapped(indexes):
            found.unread("Hidden text is in a font that does not say which letters it draws.")
    for place, parts in shown.items():
        found.add(place, "\n".join(parts), page=number)
    if len(set(places)) > 1:  # for a value that is only partly hidden
        found.add(
            "page text", "".join(text.characters).replace("\n", " "), page=number, is_raw=True
        )


def _read_covered_pixels(
    found: Collector,
    canvas: Canvas,
    objects: list[Drawn],
    on_top: list[Box],
    number: int,
    rotation: int,
) -> list[Box]:
    """Read by OCR what boxes cover of a scan or of letters' outlines, and return those boxes."""
    boxes = as_array(each.box for each in objects)
    is_picture = np.array([_may_show_text(each) for each in objects], dtype=bool)
    if not is_picture.any():
        return []
    found.content.has_pictures = True
    covers = [
        each
        for at, each in enumerate(objects)
        if _may_cover(each, canvas.box)
        and (overlapping(boxes[:at], each.box, 1) & is_picture[:at]).any()
    ]
    spots = [each.box for each in covers]
    spots += [box for box in on_top if (overlapping(boxes, box, 1) & is_picture).any()]
    if not spots:
        return []
    texts = [each for each in objects if each.kind == TEXT]
    covered, bare = canvas.render(texts), canvas.render([*texts, *covers], annotations=False)
    hidden, marked = np.full_like(bare, 255), []
    for box in dict.fromkeys(spots):
        before, now = canvas.crop(bare, box), canvas.crop(covered, box)
        if _edges(before) > _LEAST_EDGES + 1.5 * _edges(now[2:-2, 2:-2]):
            canvas.crop(hidden, box)[:] = before
            marked.append(box)
    if marked:
        words = read_pixels(Image.fromarray(hidden).rotate(-rotation, expand=True))
        found.add("pixels under a box", words, page=number, boxes=marked, is_ocr=True)
    return marked


def _may_show_text(drawn: Drawn) -> bool:
    if drawn.kind != PATH or raw.FPDFPath_CountSegments(drawn.handle) <= _GLYPH_SEGMENTS:
        return bool(drawn.kind == IMAGE)
    raw.FPDFPath_GetDrawMode(drawn.handle, fill := ctypes.c_int(), ctypes.c_int())
    return bool(fill.value)


def _is_white_outline(drawn: Drawn) -> bool:
    """Return whether a path may be a white letter, which no reading of text or pixels gives."""
    if drawn.kind != PATH or raw.FPDFPath_CountSegments(drawn.handle) <= _GLYPH_SEGMENTS // 2:
        return False
    return is_white(drawn.handle)


def _may_cover(drawn: Drawn, page_box: Box) -> bool:
    left, bottom, right, top = drawn.box
    if drawn.kind == TEXT or min(right - left, top - bottom) < _SMALLEST_COVER:
        return False
    if drawn.kind == IMAGE:
        return area(drawn.box) < area(page_box) / 2  # a larger one is a layer of the scan
    # One path may hold many boxes, but is then far wider than a letter.
    is_simple = raw.FPDFPath_CountSegments(drawn.handle) <= _GLYPH_SEGMENTS // 2
    return is_simple or right - left > 6 * _SMALLEST_COVER


def _edges(pixels: Pixels) -> int:
    return int((abs(np.diff(pixels[..., 1].astype(np.int16), axis=1)) > _EDGE).sum())
