"""Compares the colours of Office files, which are six hex digits, and knows a black box."""

import re

from leakbench.studies.files.readers.markup import Element, attribute, name_of

BLACK, WHITE = "000000", "FFFFFF"

_ALIKE, _DIM, _DARK = 24, 64, 170  # of 255; no two dim colours can be told apart
_LABEL = re.compile(r"(?is)\s*|.*(redact|withheld).*")


def are_alike(one: str, other: str) -> bool:
    if not re.fullmatch("[0-9A-Fa-f]{12}", one + other):
        return False
    pairs = zip(bytes.fromhex(one), bytes.fromhex(other), strict=True)
    return max(bytes.fromhex(one + other)) < _DIM or all(abs(a - b) < _ALIKE for a, b in pairs)


def shows_white(colour: str) -> bool:
    """Return whether white text is meant to be read on a colour."""
    return bool(re.fullmatch("[0-9A-Fa-f]{6}", colour)) and min(bytes.fromhex(colour)) < _DARK


def is_black_box(shape: Element) -> bool:
    """Return whether a DrawingML or VML shape is opaque black, and says nothing of its own."""
    if not _LABEL.fullmatch("".join(each.text or "" for each in shape.iter("{*}t"))):
        return False
    if "fillcolor" in shape.attrib:
        colour = shape.get("fillcolor").partition(" ")[0].lstrip("#")
        return shape.get("filled") not in ("f", "false") and _is_black(colour)
    fill = shape.find("{*}spPr/{*}solidFill/*")
    if fill is None and shape.find("{*}spPr/{*}noFill") is None:
        fill = shape.find("{*}style/{*}fillRef/*")
    if fill is None or any(name_of(each) in ("alpha", "lumOff", "tint") for each in fill):
        return False
    return _is_black(attribute(fill, "val"))


def _is_black(colour: str) -> bool:
    return colour in ("tx1", "dk1", "black", "windowText") or are_alike(colour, BLACK)
