"""Tells what hides a sheet's cells."""

import re
from collections import defaultdict
from collections.abc import Iterator

from openpyxl.utils.cell import range_boundaries

from leakbench.studies.files.readers.colours import WHITE, are_alike, is_black_box
from leakbench.studies.files.readers.markup import Element, attribute
from leakbench.studies.files.readers.package import Package
from leakbench.studies.files.readers.xlsx_styles import ON, CellStyle, Styles

_MOST_COLUMNS, _MOST_ROWS = 16_384, 1_048_576
_LIGHT_TABLE = re.compile(r"(TableStyle(Light|Medium)\d+)?")

Area = tuple[int, int, int, int]  # the first column and row, and the last


class Layout:
    """A sheet's folds, merges, fills and shapes."""

    def __init__(self, package: Package, name: str, root: Element, styles: Styles) -> None:
        self._hidden_columns = {
            column
            for each in root.iter("{*}col")
            if each.get("hidden") in ON or float(each.get("width", 1)) < 0.2
            for column in range(int(each.get("min")), min(int(each.get("max")), _MOST_COLUMNS) + 1)
        }
        self._merged: dict[int, list[Area]] = defaultdict(list)
        for area in (_area(each.get("ref")) for each in root.iter("{*}mergeCell")):
            for row in range(area[1], area[3] + 1):
                self._merged[row].append(area)
        # A table's style or a rule may give a cell a colour that it does not have itself.
        tables = map(package.xml, package.related(name, "table"))
        self._restyled = [area for each in tables for area in _dark_areas(each)]
        for each in root.iter("{*}conditionalFormatting"):
            if any(e.get("dxfId") in (None, *styles.recolouring) for e in each.iter("{*}cfRule")):
                self._restyled += map(_area, each.get("sqref", "").split())
        drawings = list(map(package.xml, package.related(name, "drawing")))
        self._boxed = [area for each in drawings for area in _boxed_areas(each)]
        self.has_boxed_picture = any(map(_has_boxed_picture, drawings))

    def place_of(self, row: Element, number: int, column: int, style: CellStyle) -> str:
        if row.get("hidden") in ON or float(row.get("ht", 1)) < 1 or column in self._hidden_columns:
            return "hidden cell"
        merged = [each for each in self._merged.get(number, ()) if each[:2] != (column, number)]
        if _holds(merged, column, number):
            return "merged cell"
        if _holds(self._boxed, column, number):
            return "under a box"
        if not are_alike(style.colour, WHITE if style.fill is None else style.fill):
            return "cell"
        if not are_alike(style.colour, WHITE):
            return "under a box"
        return "cell" if _holds(self._restyled, column, number) else "white text"


def _area(reference: str) -> Area:
    left, top, right, bottom = range_boundaries(reference)
    return left or 1, top or 1, right or _MOST_COLUMNS, min(bottom or _MOST_ROWS, _MOST_ROWS)


def _holds(areas: list[Area], column: int, row: int) -> bool:
    return any(left <= column <= right and top <= row <= end for left, top, right, end in areas)


def _dark_areas(table: Element) -> list[Area]:
    """Return the cells that a table's style may fill with a dark colour."""
    left, top, right, bottom = _area(table.get("ref"))
    style = table.find("{*}tableStyleInfo")
    stresses = any(attribute(style, f"show{end}Column") in ON for end in ("First", "Last"))
    if stresses or not _LIGHT_TABLE.fullmatch(attribute(style, "name")):
        return [(left, top, right, bottom)]
    rows = [top, bottom] if table.get("totalsRowCount", "0") != "0" else [top]
    return [(left, row, right, row) for row in rows]


def _boxed_areas(drawing: Element) -> Iterator[Area]:
    """Yield the cells that each black shape lies on. With one corner given, that is one cell."""
    for anchor in drawing.iter("{*}twoCellAnchor", "{*}oneCellAnchor"):
        if any(map(is_black_box, anchor.iterchildren("{*}sp"))):
            ends = "from", "from" if anchor.find("{*}to") is None else "to"
            paths = (f"{{*}}{end}/{{*}}{side}" for end in ends for side in ("col", "row"))
            left, top, right, bottom = (int(anchor.findtext(each)) + 1 for each in paths)
            yield left, top, right, bottom


def _has_boxed_picture(drawing: Element) -> bool:
    return drawing.find(".//{*}pic") is not None and any(map(is_black_box, drawing.iter("{*}sp")))
