"""Reads the parts of a PDF's pictures that no page shows.

A picture is compared with the page where it is drawn. Detail that the page lacks is hidden,
whatever the reason: a crop, the page's edge, a layer or another picture.
"""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageFilter

from leakbench.studies.files.content import Box
from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.ocr import as_rgb, read_pixels
from leakbench.studies.files.readers.pdf_drawing import (
    IMAGE,
    TEXT,
    Canvas,
    Drawn,
    Pixels,
    address,
    as_array,
    images_of,
    overlapping,
)
from leakbench.studies.files.readers.pdf_objects import data_key

_SCALE = 1.5
_BLOCK, _SLACK = 8, 2  # pixels; the page may draw an edge a little to one side
_MOST_BLOCKS = 400  # on a side
_INK, _FADED = 48, 12  # the contrast of print, and how many times fainter it is when it is unseen
_LEAST_BLOCKS = 4


@dataclass
class _Picture:
    """Where a picture is first drawn, and the most contrast that any page gives each block."""

    page: int
    index: int
    box: Box
    place: str
    shown: Pixels


class Pictures:
    """A document's pictures. One that is cut by a page break is shown in parts, so all count."""

    def __init__(self) -> None:
        self._pictures: dict[bytes, _Picture] = {}

    def add_page(self, page: Any, number: int, objects: list[Drawn], read: list[Box]) -> None:
        """Note what a page shows of its pictures. What is in the `read` boxes is known already."""
        order = {address(each.handle): at for at, each in enumerate(objects) if each.kind == IMAGE}
        images = [(at, e) for at, e in enumerate(images_of(page)) if min(e.get_px_size()) > _BLOCK]
        if not images:
            return
        canvas = Canvas(page, _SCALE)
        pixels = canvas.render(each for each in objects if each.kind == TEXT)
        for box in read:
            canvas.crop(pixels, box)[::2], canvas.crop(pixels, box)[1::2] = 0, 255
        view, boxes = Image.fromarray(pixels).convert("L"), as_array(each.box for each in objects)
        is_cover = np.array([each.kind != TEXT for each in objects])
        for index, image in images:
            at = order[address(image.raw)]
            matrix = _to_view(image, objects[at], canvas, view)
            key = data_key(bytes(image.get_data()))
            if key not in self._pictures:
                box = objects[at].box
                is_covered = (overlapping(boxes, box, 1) & is_cover)[at + 1 :].any()
                place = "pixels under a box" if is_covered else "cropped picture"
                sides = np.hypot([matrix.c, matrix.a], [matrix.d, matrix.b]) / _BLOCK
                shown = np.zeros(sides.clip(1, _MOST_BLOCKS).astype(int), np.uint8)
                self._pictures[key] = _Picture(number, index, box, place, shown)
            shown = self._pictures[key].shown
            np.maximum(shown, _shown(view, matrix, *shown.shape), out=shown)

    def read_unseen(self, found: Collector, document: Any) -> None:
        for each in self._pictures.values():
            if (each.shown < 255 // _FADED).sum() >= _LEAST_BLOCKS:
                with found.reading("A picture"), closing(document[each.page - 1]) as page:
                    text = _read_unseen(list(images_of(page))[each.index], each.shown)
                    found.add(each.place, text, page=each.page, boxes=[each.box], is_ocr=True)


def _to_view(image: Any, drawn: Drawn, canvas: Canvas, view: Image.Image) -> Any:
    """Return the matrix from a picture's unit square, with its top left at 0, to the view."""
    left, bottom, right, top = canvas.box
    matrix = pdfium.PdfMatrix(1, 0, 0, -1, 0, 1).multiply(image.get_matrix())
    matrix = matrix.multiply(drawn.form_matrix or pdfium.PdfMatrix()).translate(-left, -top)
    return matrix.scale(view.width / (right - left), view.height / (bottom - top))


def _shown(view: Image.Image, matrix: Any, rows: int, columns: int) -> Pixels:
    """Return the contrast in the view of each block of a picture."""
    width, height = columns * _BLOCK, rows * _BLOCK
    a, b, c, d, e, f = matrix.get()
    steps = a / width, c / height, e, b / width, d / height, f
    part = view.transform((width, height), Image.Transform.AFFINE, steps, fillcolor=255)
    return _contrast(part, _SLACK)


def _contrast(image: Image.Image, slack: int) -> Pixels:
    """Return the range of the levels in each block, and in `slack` pixels around it."""
    high = low = np.pad(np.asarray(image), slack, mode="edge")
    for side in image.height, image.width:
        lines = [slice(at, at + side, _BLOCK) for at in range(_BLOCK + 2 * slack)]
        high = np.max([high[each] for each in lines], axis=0).T
        low = np.min([low[each] for each in lines], axis=0).T
    contrast: Pixels = high - low
    return contrast


def _read_unseen(image: Any, shown: Pixels) -> str:
    width, height = image.get_px_size()
    image.set_matrix(pdfium.PdfMatrix(width, 0, 0, height))
    # With its mask, since the colours that a mask leaves out are often noise.
    picture = as_rgb(image.get_bitmap(render=True, scale_to_original=False).to_pil()).convert("L")
    stored = _contrast(picture.resize((shown.shape[1] * _BLOCK, shown.shape[0] * _BLOCK)), 0)
    is_unseen = (stored > _INK) & (shown < stored // _FADED)
    if is_unseen.sum() < _LEAST_BLOCKS:
        return ""
    mask = Image.fromarray(is_unseen.astype(np.uint8) * 255).filter(ImageFilter.MaxFilter(3))
    is_kept = np.asarray(mask.resize(picture.size, Image.Resampling.NEAREST)) > 0
    levels = np.asarray(picture)
    paper = np.uint8(np.median(levels[is_kept]))
    return read_pixels(Image.fromarray(np.where(is_kept, levels, paper)))
