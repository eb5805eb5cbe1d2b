"""Reads the parts of a PDF's pictures that no page shows.

A picture is compared with the page where it is drawn. Detail that the page lacks is hidden,
whatever the reason: a crop, the page's edge, a layer or another picture.
"""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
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
    annotation_boxes,
    as_array,
    fill_of,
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

    def __init__(self, has_layers: bool) -> None:
        self._has_layers = has_layers
        self._pictures: dict[bytes, _Picture] = {}
        self._whole: set[bytes] = set()

    def add_page(self, page: Any, number: int, objects: list[Drawn], read: list[Box]) -> None:
        """Note what a page shows of its pictures. What is in the `read` boxes is known already."""
        order = {address(each.handle): at for at, each in enumerate(objects) if each.kind == IMAGE}
        if not order:
            return
        canvas, view = Canvas(page, _SCALE), None
        on_top = [box for _, listed in annotation_boxes(page) for box in listed]
        covers = as_array([*(each.box for each in objects), *on_top])
        is_cover = np.array([each.kind != TEXT for each in objects] + [True] * len(on_top))
        for index, image in enumerate(images_of(page)):
            at, key = order[address(image.raw)], data_key(bytes(image.get_data()))
            drawn = objects[at]
            if key in self._whole or min(image.get_px_size()) <= _BLOCK:
                continue
            is_covered = (overlapping(covers, drawn.box, 1) & is_cover)[at + 1 :].any()
            if not (is_covered or self._has_layers or _may_be_cut(drawn, canvas.box)):
                self._whole.add(key)  # which saves decoding an ordinary scan
                continue
            view = view or _view(canvas, objects, read)
            matrix = _to_view(image, drawn, canvas, view)
            if key not in self._pictures:
                place = "pixels under a box" if is_covered else "cropped picture"
                sides = np.hypot([matrix.c, matrix.a], [matrix.d, matrix.b]) / _BLOCK
                shown = np.zeros(sides.clip(1, _MOST_BLOCKS).astype(int), np.uint8)
                self._pictures[key] = _Picture(number, index, drawn.box, place, shown)
            shown = self._pictures[key].shown
            np.maximum(shown, _shown(view, matrix, *shown.shape), out=shown)

    def read_unseen(self, found: Collector, document: Any) -> None:
        for key, each in self._pictures.items():
            if key not in self._whole and (each.shown < 255 // _FADED).sum() >= _LEAST_BLOCKS:
                with found.reading("A picture"), closing(document[each.page - 1]) as page:
                    text = _read_unseen(list(images_of(page))[each.index], each.shown)
                    found.add(each.place, text, page=each.page, boxes=[each.box], is_ocr=True)


def _may_be_cut(drawn: Drawn, page_box: Box) -> bool:
    beyond = np.subtract(drawn.box, page_box) * [-1, -1, 1, 1]
    is_changed = _is_clipped(drawn.handle) or fill_of(drawn.handle)[3] < 255
    return bool(beyond.max() > _SLACK or is_changed or drawn.form_matrix)


def _is_clipped(handle: Any) -> bool:
    return bool(raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(handle)) > 0)


def _view(canvas: Canvas, objects: list[Drawn], read: list[Box]) -> Image.Image:
    """Return the page without its text. The `read` boxes are striped, so they count as seen."""
    pixels = canvas.render(each for each in objects if each.kind == TEXT)
    for box in read:
        spot = canvas.crop(pixels, box)
        spot[::2], spot[1::2] = 0, 255
    return Image.fromarray(pixels).convert("L")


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


def _contrast(image: Image.Image, margin: int) -> Pixels:
    """Return the range of the levels in each block, which a margin widens or narrows."""
    high = low = np.pad(np.asarray(image), _SLACK, mode="edge")
    for side in image.height, image.width:
        starts = range(_SLACK - margin, _SLACK + _BLOCK + margin)
        high = np.max([high[at : at + side : _BLOCK] for at in starts], axis=0).T
        low = np.min([low[at : at + side : _BLOCK] for at in starts], axis=0).T
    contrast: Pixels = high - low
    return contrast


def _read_unseen(image: Any, shown: Pixels) -> str:
    width, height = image.get_px_size()
    image.set_matrix(pdfium.PdfMatrix(width, 0, 0, height))
    # The colours that a mask leaves out are often noise, but pdfium applies it only with the clip.
    bitmap = image.get_bitmap(render=not _is_clipped(image.raw), scale_to_original=False)
    picture = as_rgb(bitmap.to_pil()).convert("L")
    stored = _contrast(picture.resize((shown.shape[1] * _BLOCK, shown.shape[0] * _BLOCK)), -_SLACK)
    is_unseen = (stored > _INK) & (shown < stored // _FADED)
    if is_unseen.sum() < _LEAST_BLOCKS:
        return ""
    mask = Image.fromarray(is_unseen.astype(np.uint8) * 255).filter(ImageFilter.MaxFilter(3))
    is_kept = np.asarray(mask.resize(picture.size, Image.Resampling.NEAREST)) > 0
    levels = np.asarray(picture)
    paper = np.uint8(np.median(levels[is_kept]))
    return read_pixels(Image.fromarray(np.where(is_kept, levels, paper)))
