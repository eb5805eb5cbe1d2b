"""Reads the sheets, strings and caches of a workbook."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.colours import BLACK, WHITE, are_alike, is_black_box
from leakbench.studies.files.readers.markup import Element, attribute, name_of
from leakbench.studies.files.readers.package import Package

_ON = "1", "true"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d{1,2}|[A-Z])')
_PADDED = re.compile(r'[0\\"() -]{2,}')  # a number format such as 000-00-0000
_SERIAL = re.compile(r"[1-5]\d{4}")  # the days from 1927 to 2064
_MOST_COLUMNS = 16_384

Area = tuple[int, int, int, int]  # the first column and row, and the last


class CellStyle(NamedTuple):
    number_format: str = ""
    colour: str = BLACK
    fill: str | None = None  # empty if it is a colour that is not worked out


class WorkbookReader:
    format = "xlsx"

    def __init__(self, found: Collector, package: Package, main: str) -> None:
        self._found, self._package = found, package
        book = package.xml(main)
        self._sheets = {package.target(main, attribute(e, "id")): e for e in book.iter("{*}sheet")}
        self._strings = [
            _text(e) for e in package.first_related(main, "sharedStrings").iter("{*}si")
        ]
        self._styles = list(_cell_styles(package.first_related(main, "styles")))
        is_mac = attribute(book.find("{*}workbookPr"), "date1904") in _ON
        self._epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH
        used: set[int] = set()
        for name in self._sheets:
            with found.reading("A sheet"):
                used |= self._read_sheet(name, package.xml(name))
        unused = (text for at, text in enumerate(self._strings) if at not in used)
        found.add("unused string", "\n".join(unused))

    def read_part(self, name: str, root: Element) -> bool:
        """Read a part, and return whether it is one of Excel's own."""
        kind, add = name_of(root), self._found.add
        if kind == "workbook":
            add("sheet name", "\n".join(e.get("name", "") for e in root.iter("{*}sheet")))
            names = (e for e in root.iter("{*}definedName") if not e.get("name").startswith("_xl"))
            add("defined name", "\n".join(f"{e.get('name')} {e.text}" for e in names))
            add("properties", "\n".join(e.get("url", "") for e in root.iter("{*}absPath")))
        elif kind == "worksheet":
            if name not in self._sheets:
                with self._found.inside("unreferenced object"):
                    self._read_sheet(name, root)
        elif kind in ("comments", "ThreadedComments", "personList"):
            add("comment", "\n".join(map(_text, root.iter("{*}text"))), name)
            people = root.iter("{*}author", "{*}person")
            add("author", "\n".join(e.text or e.get("displayName", "") for e in people), name)
        elif kind in ("pivotCacheDefinition", "pivotCacheRecords"):
            add("data cache", "\n".join(e.get("v", "") for e in root.iter("{*}s", "{*}n")), name)
            dates = (e.get("v", "") for e in root.iter("{*}d"))
            add("data cache", "\n".join(dates), name, is_raw=True)
            add("author", root.get("refreshedBy", ""), name)
        elif kind == "externalLink":
            add("data cache", "\n".join(e.text or "" for e in root.iter("{*}v")), name)
        elif kind == "revisions":
            add(
                "tracked deletion",
                "\n".join("".join(e.itertext()) for e in root.iter("{*}oc")),
                name,
            )
        else:
            return False
        return True

    def _read_sheet(self, name: str, root: Element) -> set[int]:
        """Read a sheet, and return the numbers of the shared strings that it uses."""
        entry = self._sheets.get(name)
        title = attribute(entry, "name", name)
        is_hidden = attribute(entry, "state", "visible") != "visible"
        layout = _Layout(self._package, name, root)
        rows: dict[str, list[str]] = defaultdict(list)
        used, dates, number = set(), [], 0
        for row in root.iter("{*}row"):
            number, column = int(row.get("r", number + 1)), 0
            cells: dict[str, list[str]] = defaultdict(list)
            for cell in row.iterchildren("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                index = int(cell.get("s", 0))
                style = self._styles[index] if index < len(self._styles) else CellStyle()
                text = cell.findtext("{*}v") or ""
                if text and cell.get("t") == "s":
                    used.add(int(text))
                    text = self._strings[int(text)]
                elif text and cell.get("t", "n") == "n":
                    text = self._formatted(text, style.number_format)
                    if self._found.reads_raw and _SERIAL.fullmatch(text):
                        dates.append(self._formatted(text, "yyyy"))
                if text := text or _text(cell.find("{*}is")):
                    place = (
                        "hidden sheet" if is_hidden else layout.place_of(row, number, column, style)
                    )
                    cells[place].append(text)
                if formula := cell.findtext("{*}f"):
                    rows["hidden sheet" if is_hidden and not text else "formula"].append(formula)
            for place, texts in cells.items():
                rows[place].append("\t".join(texts))
        margins = (each.text or "" for each in root.iterfind("{*}headerFooter/*"))
        rows["header or footer"] += [_HEADER_CODE.sub("\n", each) for each in margins]
        rows["formula"] += [each.text or "" for each in root.iter("{*}formula", "{*}formula1")]
        for place, texts in rows.items():
            self._found.add(place, "\n".join(texts), f"sheet {title}")
        # A date that has lost its format is still there, as a count of days.
        self._found.add("cell", "\n".join(dates), f"sheet {title}", is_raw=True)
        return used

    def _formatted(self, number: str, number_format: str) -> str:
        """Return a number as its cell shows it, if that is as a date or with leading zeros."""
        with suppress(ValueError, OverflowError):
            if number_format and is_date_format(number_format):
                return str(from_excel(float(number), self._epoch)).removesuffix(" 00:00:00")
            if "E" in number.upper() and float(number).is_integer():
                number = str(int(float(number)))
        is_padded = number.isdigit() and _PADDED.fullmatch(number_format)
        return number.zfill(number_format.count("0")) if is_padded else number


class _Layout:
    """What hides a sheet's cells."""

    def __init__(self, package: Package, name: str, root: Element) -> None:
        self._hidden_columns = {
            column
            for each in root.iter("{*}col")
            if each.get("hidden") in _ON or float(each.get("width", 1)) < 0.2
            for column in range(int(each.get("min")), min(int(each.get("max")), _MOST_COLUMNS) + 1)
        }
        # A table's style or a rule may give a cell a fill that it does not have itself.
        ranges = [package.xml(each).get("ref", "") for each in package.related(name, "table")]
        ranges += [each.get("sqref", "") for each in root.iter("{*}conditionalFormatting")]
        self._restyled = [_area(each) for listed in ranges for each in listed.split()]
        drawings = map(package.xml, package.related(name, "drawing"))
        self._boxed = [area for each in drawings for area in _boxed_areas(each)]

    def place_of(self, row: Element, number: int, column: int, style: CellStyle) -> str:
        is_folded = row.get("hidden") in _ON or float(row.get("ht", 1)) < 1
        if is_folded or column in self._hidden_columns or style.number_format == ";;;":
            return "hidden cell"
        if _holds(self._boxed, column, number):
            return "under a box"
        if not are_alike(style.colour, WHITE if style.fill is None else style.fill):
            return "cell"
        if not are_alike(style.colour, WHITE):
            return "under a box"
        return "cell" if _holds(self._restyled, column, number) else "white text"


def _area(reference: str) -> Area:
    left, top, right, bottom = range_boundaries(reference)
    return left or 1, top or 1, right or _MOST_COLUMNS, bottom or 2**31


def _holds(areas: list[Area], column: int, row: int) -> bool:
    return any(left <= column <= right and top <= row <= end for left, top, right, end in areas)


def _boxed_areas(drawing: Element) -> Iterator[Area]:
    """Yield the cells that each black shape lies on."""
    for anchor in drawing.iter("{*}twoCellAnchor"):
        if any(map(is_black_box, anchor.iterchildren("{*}sp"))) and anchor.find(".//{*}t") is None:
            paths = (f"{{*}}{end}/{{*}}{side}" for end in ("from", "to") for side in ("col", "row"))
            left, top, right, bottom = (int(anchor.findtext(each)) + 1 for each in paths)
            yield left, top, right, bottom


def _text(owner: Element | None) -> str:
    """Join the runs of a string, and undo its escapes."""
    if owner is None:
        return ""
    runs = "".join(each.text or "" for each in owner.iter("{*}t")) or owner.text or ""
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), runs)


def _cell_styles(styles: Element) -> Iterator[CellStyle]:
    own = {int(e.get("numFmtId")): e.get("formatCode") for e in styles.iterfind("{*}numFmts/*")}
    formats = BUILTIN_FORMATS | own
    colours = [_colour(each.find("{*}color")) for each in styles.iterfind("{*}fonts/*")]
    fills = [_fill(each) for each in styles.iterfind("{*}fills/*")]
    for each in styles.iterfind("{*}cellXfs/*"):
        font, fill = int(each.get("fontId", 0)), int(each.get("fillId", 0))
        yield CellStyle(
            formats.get(int(each.get("numFmtId", 0)), ""),
            colours[font] if font < len(colours) else BLACK,
            fills[fill] if fill < len(fills) else None,
        )


def _fill(fill: Element) -> str | None:
    pattern = fill.find("{*}patternFill")
    kind = "gradient" if pattern is None else pattern.get("patternType", "none")
    if kind == "none":
        return None
    return _colour(pattern.find("{*}fgColor")) if kind == "solid" else ""


def _colour(colour: Element | None) -> str:
    if colour is None or colour.get("auto") in _ON:
        return BLACK
    if abs(float(colour.get("tint", 0))) > 0.06:
        return ""
    if "indexed" in colour.attrib:
        index = int(colour.get("indexed"))
        return str(COLOR_INDEX[index][-6:]) if index < len(COLOR_INDEX) else ""
    return str(colour.get("rgb", ""))[-6:] or {"0": WHITE, "1": BLACK}.get(colour.get("theme"), "")
