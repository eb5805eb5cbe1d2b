"""What a PDF's page draws, and how it looks with some of that left out."""

import ctypes
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from leakbench.studies.files.content import Box

Pixels = NDArray[np.uint8]
TEXT, PATH, IMAGE = raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE

_MOST_PIXELS = 20_000_000
_WHITE = 230  # of 255
_FORM_LEVELS = 64  # pdfium itself draws no deeper


class Drawn(NamedTuple):
    """A text, a path or an image, with its box on the page, and the matrix of any form it is in."""

    handle: Any
    kind: int
    box: Box
    form_matrix: Any = None


def address(handle: Any) -> int:
    return ctypes.cast(handle, ctypes.c_void_p).value or 0


def drawn_objects(page: Any) -> list[Drawn]:
    """Return a page's objects in the order of drawing, with those inside forms."""
    sides = [ctypes.c_float() for _ in range(4)]

    def walk(handles: Iterable[Any], matrix: Any) -> Iterator[Drawn]:
        for handle in handles:
            kind = raw.FPDFPageObj_GetType(handle)
            if kind == raw.FPDF_PAGEOBJ_FORM:
                raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
                inner = pdfium.PdfMatrix.from_raw(own)
                count = raw.FPDFFormObj_CountObjects(handle)
                children = (raw.FPDFFormObj_GetObject(handle, at) for at in range(count))
                yield from walk(children, inner.multiply(matrix) if matrix else inner)
            elif raw.FPDFPageObj_GetBounds(handle, *sides):
                box = sides[0].value, sides[1].value, sides[2].value, sides[3].value
                yield Drawn(handle, kind, matrix.on_rect(*box) if matrix else box, matrix)

    count = raw.FPDFPage_CountObjects(page)
    return list(walk((raw.FPDFPage_GetObject(page, at) for at in range(count)), None))


def fill_of(handle: Any) -> list[int]:
    """Return the red, green, blue and opacity that an object is filled with."""
    parts = [ctypes.c_uint(level) for level in (0, 0, 0, 255)]
    raw.FPDFPageObj_GetFillColor(handle, *parts)
    return [each.value for each in parts]


def is_white(handle: Any) -> bool:
    return min(fill_of(handle)[:3]) > _WHITE


def images_of(page: Any) -> Iterator[Any]:
    yield from page.get_objects([IMAGE], max_depth=_FORM_LEVELS)


def annotation_boxes(page: Any) -> Iterator[tuple[int, list[Box]]]:
    """Yield each annotation's subtype and the boxes that it covers."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        boxes, quad, rect = [], raw.FS_QUADPOINTSF(), raw.FS_RECTF()
        # pdfium gives no quadrilaterals for a Redact annotation, so that has its outer box.
        for at in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, at, quad)
            boxes.append(_around([quad.x1, quad.x4], [quad.y1, quad.y4]))
        if not boxes and raw.FPDFAnnot_GetRect(annotation, rect):
            boxes = [_around([rect.left, rect.right], [rect.bottom, rect.top])]
        subtype = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        yield subtype, boxes


def _around(xs: list[float], ys: list[float]) -> Box:
    return min(xs), min(ys), max(xs), max(ys)


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlapping(boxes: NDArray[np.float64], box: Box, margin: float = 0) -> NDArray[np.bool_]:
    """Return which of `boxes` overlap `box` by more than the margin."""
    wide = np.minimum(boxes[:, 2], box[2]) - np.maximum(boxes[:, 0], box[0])
    high = np.minimum(boxes[:, 3], box[3]) - np.maximum(boxes[:, 1], box[1])
    return (wide > margin) & (high > margin)


def as_array(boxes: Iterable[Box]) -> NDArray[np.float64]:
    return np.array(list(boxes), dtype=np.float64).reshape(-1, 4)


class Canvas:
    """Renders an unrotated page, at `scale` pixels a point unless the page is huge."""

    def __init__(self, page: Any, scale: float) -> None:
        self._page = page
        self.box: Box = page.get_bbox()
        self.scale = min(scale, math.sqrt(_MOST_PIXELS / max(area(self.box), 1)))

    def render(
        self, without: Iterable[Drawn] = (), annotations: bool = True, paper: int = 255
    ) -> Pixels:
        left_out = list(without)
        for each in left_out:
            raw.FPDFPageObj_SetIsActive(each.handle, False)
        bitmap = self._page.render(
            self.scale,
            draw_annots=annotations,
            rev_byteorder=True,
            fill_color=(paper, paper, paper, 255),
        )
        for each in left_out:
            raw.FPDFPageObj_SetIsActive(each.handle, True)
        with closing(bitmap):
            return np.array(bitmap.to_numpy()[..., :3])

    def to_pixels(self, boxes: NDArray[np.float64], pixels: Pixels) -> NDArray[np.int64]:
        """Return each box as its left, top, right and bottom in `pixels`, cut to the page."""
        left, bottom, right, top = self.box
        height, width = pixels.shape[:2]
        xs = (boxes[:, [0, 2]] - left) * (width / (right - left))
        ys = (top - boxes[:, [3, 1]]) * (height / (top - bottom))
        sides = np.floor(xs[:, 0]), np.floor(ys[:, 0]), np.ceil(xs[:, 1]), np.ceil(ys[:, 1])
        limits = [width, height, width, height]
        return np.array(np.nan_to_num(np.stack(sides, axis=1)).clip(0, limits), np.int64)

    def crop(self, pixels: Pixels, box: Box) -> Pixels:
        left, top, right, bottom = self.to_pixels(as_array([box]), pixels)[0]
        return pixels[top:bottom, left:right]
