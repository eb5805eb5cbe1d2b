"""Compares the colours of Office files, which are six hex digits."""

import re

from leakbench.studies.files.readers.markup import Element, attribute, name_of

BLACK, WHITE = "000000", "FFFFFF"

_ALIKE = 24  # of 255


def are_alike(one: str, other: str) -> bool:
    if not re.fullmatch("[0-9A-Fa-f]{12}", one + other):
        return False
    pairs = zip(bytes.fromhex(one), bytes.fromhex(other), strict=True)
    return all(abs(a - b) < _ALIKE for a, b in pairs)


def is_black_box(shape: Element) -> bool:
    """Return whether a DrawingML shape is filled with opaque black."""
    fill = shape.find("{*}spPr/{*}solidFill/*")
    if fill is None and shape.find("{*}spPr/{*}noFill") is None:
        fill = shape.find("{*}style/{*}fillRef/*")
    if fill is None or any(name_of(each) in ("alpha", "lumOff", "tint") for each in fill):
        return False
    colour = attribute(fill, "val")
    return colour in ("tx1", "dk1", "black", "windowText") or are_alike(colour, BLACK)
