"""Tells which characters of a page can be seen, and what hides the others.

The page is rendered with its text and without. A character is hidden if that changes none of its
pixels, whatever the reason: a box, an image, its colour, a clipping path or a layer.
"""

import ctypes
import re
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import NDArray
from rapidfuzz import fuzz

from leakbench.spelling.words import squash
from leakbench.studies.files.content import Box
from leakbench.studies.files.readers.pdf_drawing import (
    IMAGE,
    TEXT,
    Canvas,
    Drawn,
    Pixels,
    address,
    area,
    as_array,
    fill_of,
    is_white,
    overlapping,
)

VISIBLE = PAGE_TEXT, OCR_LAYER = "page text", "OCR layer"

_SCALE = 1.5
_FAINT, _FLAT, _DARK = 10, 24, 80  # levels, of 255
_LIKENESS = 80  # of 100, between two engines' readings
_WORD_OR_NUMBER = re.compile(r"[^\W\dA-Z]{2}|[A-Z]{4}|\d[ ./-]?\d[ ./-]?\d")
_DIM = 64  # below this level, no two colours can be told apart
_TINY = 1.5  # points, of a line's height
_THINNEST_COVER = 3  # points; a thinner path is a rule or an underline


class PageText:
    """A page's characters and their boxes."""

    def __init__(self, text_page: Any) -> None:
        self._handle = handle = text_page.raw
        left, right, bottom, top = (ctypes.c_double() for _ in range(4))
        self.characters, boxes = [], []
        for at in range(raw.FPDFText_CountChars(handle)):
            self.characters.append(_character(raw.FPDFText_GetUnicode(handle, at)))
            raw.FPDFText_GetCharBox(handle, at, left, right, bottom, top)
            boxes.append((left.value, bottom.value, right.value, top.value))
        self.boxes = as_array(boxes)
        self.is_ink = np.array([each.strip() != "" for each in self.characters], dtype=bool)

    def object_at(self, index: int) -> Any:
        return raw.FPDFText_GetTextObject(self._handle, index)

    def tiny_characters(self) -> list[int]:
        """Return the characters that are too small to read. A full stop's own box is small too."""
        sides = (self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1)
        tiny, line = [], raw.FS_RECTF()
        for at in np.flatnonzero(self.is_ink & (sides > 0) & (sides < _TINY)).tolist():
            raw.FPDFText_GetLooseCharBox(self._handle, at, line)
            if max(line.top - line.bottom, line.right - line.left) < _TINY:
                tiny.append(at)
        return tiny

    def has_unmapped(self, indexes: list[int]) -> bool:
        unmapped = sum(raw.FPDFText_HasUnicodeMapError(self._handle, at) == 1 for at in indexes)
        return bool(2 * unmapped > len(indexes))

    def box_of(self, indexes: list[int]) -> Box:
        boxes = self.boxes[indexes]
        (left, bottom), (right, top) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        return float(left), float(bottom), float(right), float(top)

    def line_boxes(self, indexes: list[int]) -> list[Box]:
        lines = groupby(indexes, lambda at: self.characters[at] == "\n")
        inked = ([at for at in line if self.is_ink[at]] for _, line in lines)
        return [self.box_of(each) for each in inked if each]


def _character(code: int) -> str:
    if code in (2, 0xFFFE):  # pdfium's marks for a hyphen at the end of a line
        return "-"
    if code == 13:
        return ""
    return chr(code) if 32 <= code <= 0x10FFFF or code in (9, 10) else "\ufffd"


def place_characters(
    page: Any, text: PageText, objects: list[Drawn], on_top: list[Box], marks: list[Box]
) -> list[str]:
    """Return the place of each character. `on_top` are annotations, and `marks` the Redact ones."""
    places = [PAGE_TEXT] * len(text.characters)
    if not text.is_ink.any():
        return places
    view = _View(page, text, objects, on_top)
    is_hidden = view.hidden_characters()
    for hidden, group in groupby(range(len(places)), is_hidden.tolist().__getitem__):
        if hidden:
            word = list(group)
            places[word[0] : word[-1] + 1] = [view.place_of(word)] * len(word)
    for at in text.tiny_characters():
        if places[at] in (PAGE_TEXT, "clipped text"):
            places[at] = "tiny text"
    middles = np.tile((text.boxes[:, :2] + text.boxes[:, 2:]) / 2, 2)
    for box in marks:
        for at in np.flatnonzero(overlapping(middles, box, -0.01) & text.is_ink).tolist():
            places[at] = "redaction mark"
    for at in range(1, len(places)):  # a space belongs to the word before it
        if not text.is_ink[at]:
            places[at] = places[at - 1]
    return places


def with_stray_ocr(text: PageText, places: list[str], in_view: str) -> list[str]:
    """Give a scan's OCR layer its words that lie beside their pixels, and its misread specks."""
    mended, seen = [], squash(in_view)
    for place, group in groupby(range(len(places)), places.__getitem__):
        run = [text.characters[at] for at in group]
        words = "".join(run)
        is_stray = place == "invisible text" and (
            not _WORD_OR_NUMBER.search(words)
            or bool(fuzz.partial_ratio(squash(words), seen, score_cutoff=_LIKENESS))
        )
        mended += [OCR_LAYER if is_stray else place] * len(run)
    return mended


class _View:
    """A page as it is seen."""

    def __init__(self, page: Any, text: PageText, objects: list[Drawn], on_top: list[Box]) -> None:
        self._text, self._objects, self._on_top = text, objects, as_array(on_top)
        self._canvas = Canvas(page, _SCALE)
        self._pixels = self._canvas.render()
        self._cells = self._canvas.to_pixels(text.boxes, self._pixels)
        self._boxes = as_array(each.box for each in objects)
        kinds = np.array([each.kind for each in objects])
        sizes = self._boxes[:, 2:] - self._boxes[:, :2]
        self._is_text, self._is_image = kinds == TEXT, kinds == IMAGE
        self._is_cover = ~self._is_text & (sizes.min(axis=1) > _THINNEST_COVER)
        self._texts = [each for each in objects if each.kind == TEXT]
        self._bare = self._canvas.render(self._texts)
        self._unpainted = [each for each in self._texts if _is_unpainted(each.handle)]
        # An OCR layer may lie on text that is drawn too, which a few stray words do not explain.
        self._has_layer = 3 * _total_area(self._unpainted) > _total_area(self._texts)

    def hidden_characters(self) -> NDArray[np.bool_]:
        is_hidden = self._unchanged_in(self._bare)
        # A label changes the pixels of the text that it lies on, so labels stay this time.
        suspects = self._covered_texts() + [e for e in self._texts if is_white(e.handle)]
        suspects += [] if self._has_layer else self._unpainted
        owners = {address(each.handle) for each in suspects}
        if owners and len(owners) < len(self._texts):
            is_unchanged = self._unchanged_in(self._canvas.render(suspects))
            for at in np.flatnonzero(is_unchanged & ~is_hidden & self._near(suspects)):
                is_hidden[at] = address(self._text.object_at(int(at))) in owners
        is_hidden &= self._text.is_ink
        return is_hidden

    def place_of(self, word: list[int]) -> str:
        """Return what hides a run of hidden characters."""
        box, handle = self._text.box_of(word), self._text.object_at(word[0])
        if not overlapping(as_array([self._canvas.box]), box, -0.01)[0]:
            return "off the page"
        colour, is_unpainted = fill_of(handle)[:3], _is_unpainted(handle)
        paper = self._pixels if self._has_layer else self._bare
        spot = self._canvas.crop(paper, box)
        if not spot.size or not area(box):  # a font that this machine lacks draws nothing
            return "invisible text" if is_unpainted else PAGE_TEXT
        middle = spot[len(spot) // 4 : len(spot) - len(spot) // 4]
        covers = self._covers_over(handle, box)
        is_covered = covers.any() or overlapping(self._on_top, box).any()
        shade = np.median(middle.reshape(-1, 3), axis=0)
        is_camouflaged = abs(shade - colour).max() < _FLAT or max(*shade, *colour) < _DIM
        is_explained = is_unpainted or is_covered or is_camouflaged
        # A light label breaks a bar, but not at every height, as the gaps in heavy print do.
        is_solid = (spot.max(axis=2) < _DARK).mean(axis=1).max() > 0.95
        is_under_label = is_covered and shade.max() < _DARK and is_solid
        if is_explained and (is_under_label or _has_dark_bar(middle)):
            return "under a box"
        is_under_scan = any(
            area(self._objects[at].box) > area(self._canvas.box) / 2
            for at in np.flatnonzero(covers & self._is_image)
        )
        if is_unpainted or is_under_scan:
            # OCR is often a little off, so paper must be blank all round for a word to be gone.
            rise = (box[3] - box[1]) / 4
            around = self._canvas.crop(paper, (box[0], box[1] - rise, box[2], box[3] + rise))
            is_blank = _is_flat(around if shade.min() > 255 - _DARK else middle)
            return "invisible text" if is_blank else OCR_LAYER
        # It is the shape of a gradient or a picture.
        if raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_CLIP:
            return "invisible text" if _is_flat(middle) else PAGE_TEXT
        if is_covered:
            return "covered text"
        if is_camouflaged:
            return "white text" if shade.min() > 255 - _DARK else "under a box"
        return "hidden layer" if _is_in_layer(handle) else "clipped text"

    def _unchanged_in(self, other: Pixels) -> NDArray[np.bool_]:
        """Return which characters look the same in another rendering of the page."""
        lighter = np.maximum(other, self._pixels)
        differs = (lighter - np.minimum(other, self._pixels) > _FAINT) & (lighter >= _DIM)
        changed = differs[..., 0] | differs[..., 1] | differs[..., 2]
        sums = np.zeros((changed.shape[0] + 1, changed.shape[1] + 1), np.int32)
        sums[1:, 1:] = changed.cumsum(axis=1, dtype=np.int32).cumsum(axis=0, dtype=np.int32)
        left, top, right, bottom = self._cells.T

        def count(top: NDArray[np.int64], bottom: NDArray[np.int64]) -> Any:
            return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]

        # The tips of letters may stick out of a box that hides the rest of them.
        tip = (bottom - top) // 4
        is_unchanged: NDArray[np.bool_] = count(top, bottom) == 0
        for at in np.flatnonzero((count(top + tip, bottom - tip) == 0) & ~is_unchanged):
            middle = self._pixels[top[at] + tip[at] : bottom[at] - tip[at], left[at] : right[at]]
            is_unchanged[at] = middle.max() < _DARK
        return is_unchanged

    def _covered_texts(self) -> list[Drawn]:
        """Return the texts that something other than text is drawn over."""
        texts = np.flatnonzero(self._is_text)
        covers = np.flatnonzero(self._is_cover)
        cover_boxes = self._boxes[covers]
        return [
            self._objects[at]
            for at in (texts[texts < covers[-1]] if covers.size else ())
            if (overlapping(cover_boxes, self._objects[at].box, 2) & (covers > at)).any()
        ]

    def _near(self, objects: list[Drawn]) -> NDArray[np.bool_]:
        is_near = np.zeros(len(self._text.boxes), dtype=bool)
        for each in objects:
            is_near |= overlapping(self._text.boxes, each.box)
        return is_near

    def _covers_over(self, handle: Any, box: Box) -> NDArray[np.bool_]:
        covers = overlapping(self._boxes, box)
        covers &= self._is_cover
        covers[: self._order.get(address(handle), 0)] = False
        return covers

    @cached_property
    def _order(self) -> dict[int, int]:
        return {address(each.handle): at for at, each in enumerate(self._objects)}


def _is_unpainted(handle: Any) -> bool:
    mode = raw.FPDFTextObj_GetTextRenderMode(handle)
    is_clear = mode == raw.FPDF_TEXTRENDERMODE_FILL and fill_of(handle)[3] < _FAINT
    return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or is_clear)


def _total_area(objects: list[Drawn]) -> float:
    return sum(area(each.box) for each in objects)


def _is_flat(pixels: Pixels) -> bool:
    return bool(np.ptp(pixels.reshape(-1, 3), axis=0).max() < _FLAT)


def _has_dark_bar(pixels: Pixels) -> bool:
    """Return whether a word's strip is dark all over, or for longer than any letter's stroke."""
    is_dark = (pixels.max(axis=2) < _DARK).mean(axis=0) > 0.85
    longest = max((len(list(run)) for dark, run in groupby(is_dark.tolist()) if dark), default=0)
    return bool(is_dark.mean() > 0.85 or longest > max(6 * len(pixels), 12))


def _is_in_layer(handle: Any) -> bool:
    name, size = (ctypes.c_ushort * 8)(), ctypes.c_ulong()
    for at in range(raw.FPDFPageObj_CountMarks(handle)):
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(handle, at), name, 16, size)
        if name[:3] == [*b"OC\0"]:
            return True
    return False
