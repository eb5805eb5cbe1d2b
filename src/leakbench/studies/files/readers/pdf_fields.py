"""Finds the form values and typed notes that a page holds and does not show."""

from typing import Any

import numpy as np
from pikepdf import Array, Dictionary, String

from leakbench.studies.files.content import Box
from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.pdf_drawing import Canvas, area
from leakbench.studies.files.readers.pdf_objects import HIDDEN_FLAGS

_READ_ONLY = 1
_NO_COVERS = "/Widget", "/Link", "/Popup"
_FLAT, _DARK = 24, 64  # levels, of 255
_BORDER, _SMALLEST = 2, 3  # points


def read_hidden_fields(found: Collector, page: Any, source: Dictionary, number: int) -> None:
    """Read a page's hidden fields. `source` is the page's dictionary."""
    listed = source.get("/Annots")
    annotations = [e for e in listed if _has_box(e)] if isinstance(listed, Array) else []
    texts = [(at, text) for at, each in enumerate(annotations) if (text := _text_of(each))]
    if not texts:
        return
    canvas = Canvas(page, 1.5)
    pixels = canvas.render()
    covers = [(at, _box(e)) for at, e in enumerate(annotations) if e.Subtype not in _NO_COVERS]

    def is_blotted(box: Box, cover: Box) -> bool:
        left, bottom = (max(box[at], cover[at]) + _BORDER for at in (0, 1))
        right, top = (min(box[at], cover[at]) - _BORDER for at in (2, 3))
        spot = canvas.crop(pixels, (left, bottom, right, top))
        if min(right - left, top - bottom) < _SMALLEST or not spot.size:
            return False
        is_whole = cover is not box and 2 * area((left, bottom, right, top)) > area(box)
        is_flat = np.ptp(spot.reshape(-1, 3), axis=0).max() < _FLAT
        return bool(spot.max() < _DARK or (is_whole and is_flat))

    for at, text in texts:
        field, box = annotations[at], _box(annotations[at])
        if _flags(field, "/F") & HIDDEN_FLAGS:
            # A form's own help texts are hidden until they are needed, and cannot be filled in.
            if field.Subtype == "/Widget" and not _flags(field, "/Ff") & _READ_ONLY:
                found.add("invisible text", text, page=number, boxes=[box])
        elif any(is_blotted(box, each) for each in [box, *(e for n, e in covers if n > at)]):
            found.add("under a box", text, page=number, boxes=[box])


def _has_box(annotation: Any) -> bool:
    if not isinstance(annotation, Dictionary) or "/Subtype" not in annotation:
        return False
    return isinstance(sides := annotation.get("/Rect"), Array) and len(sides) == 4


def _box(annotation: Any) -> Box:
    x, y, other_x, other_y = map(float, annotation.Rect)
    return min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y)


def _text_of(annotation: Any) -> str:
    key = {"/Widget": "/V", "/FreeText": "/Contents"}.get(str(annotation.Subtype))
    text = _inherited(annotation, key) if key else None
    return str(text).strip() if isinstance(text, String) else ""


def _flags(annotation: Any, key: str) -> int:
    flags = _inherited(annotation, key)
    return flags if isinstance(flags, int) else 0


def _inherited(annotation: Any, key: str) -> Any:
    """Return an entry of an annotation, or of the field that it shows."""
    parent = annotation.get("/Parent")
    return annotation.get(key, parent.get(key) if isinstance(parent, Dictionary) else None)
