"""Reads the sheets, strings and caches of a workbook."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.markup import Element, attribute, name_of
from leakbench.studies.files.readers.package import Link, Package
from leakbench.studies.files.readers.xlsx_layout import Layout
from leakbench.studies.files.readers.xlsx_styles import ON, Styles

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d{1,2}|[A-Z])')
_PADDED = re.compile(r'[0\\"() -]{2,}')  # a number format such as 000-00-0000
_SERIAL = re.compile(r"[1-5]\d{4}")  # the days from 1927 to 2064


class WorkbookReader:
    format = "xlsx"

    def __init__(self, found: Collector, package: Package, main: str) -> None:
        self._found, self._package = found, package
        book = package.xml(main)
        self._sheets = {package.target(main, attribute(e, "id")): e for e in book.iter("{*}sheet")}
        self._strings = list(package.first_related(main, "sharedStrings").iter("{*}si"))
        self._styles = Styles(package, main)
        hidden = filter(_is_hidden, self._sheets.values())
        self.hidden_links: dict[str, set[Link]] = {
            "hidden sheet": {(main, attribute(each, "id")) for each in hidden}
        }
        is_mac = attribute(book.find("{*}workbookPr"), "date1904") in ON
        self._epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH
        used: set[int] = set()
        for name in self._sheets:
            with found.reading("A sheet"):
                used |= self._read_sheet(name, package.xml(name))
        unused = (_text(each) for at, each in enumerate(self._strings) if at not in used)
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
        is_hidden = _is_hidden(entry)
        layout = Layout(self._package, name, root, self._styles)
        rows: dict[str, list[str]] = defaultdict(list)
        used, dates, number = set(), [], 0
        for row in root.iter("{*}row"):
            number, column = int(row.get("r", number + 1)), 0
            cells: dict[str, list[str]] = defaultdict(list)
            for cell in row.iterchildren("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                style, string = self._styles.of(cell), cell.find("{*}is")
                text, kind = cell.findtext("{*}v") or "", cell.get("t", "n")
                if text and kind == "s":
                    used.add(int(text))
                    text, string = "", self._strings[int(text)]
                elif text and kind == "n":
                    text = self._formatted(text, style.number_format)
                    if self._found.reads_raw and _SERIAL.fullmatch(text):
                        dates.append(self._formatted(text, "yyyy"))
                if text := text or _text(string):
                    place_of = partial(layout.place_of, row, number, column)
                    place = "hidden cell" if style.masks(text, kind == "n") else place_of(style)
                    cells["hidden sheet" if is_hidden else place].append(text)
                    for colour, part in self._coloured_runs(string) if place == "cell" else ():
                        if (inner := place_of(style._replace(colour=colour))) != place:
                            cells[inner].append(part)
                if formula := cell.findtext("{*}f"):
                    rows["hidden sheet" if is_hidden and not text else "formula"].append(formula)
            for place, texts in cells.items():
                rows[place].append("\t".join(texts))
        margins = (each.text or "" for each in root.iterfind("{*}headerFooter/*"))
        rows["header or footer"] += [_HEADER_CODE.sub("\n", each) for each in margins]
        rows["formula"] += [each.text or "" for each in root.iter("{*}formula", "{*}formula1")]
        rows["comment"] += [each.get("prompt", "") for each in root.iter("{*}dataValidation")]
        if layout.has_boxed_picture:
            self._found.add_even_if_blank("redaction mark", "", f"sheet {title}")
        for place, texts in rows.items():
            self._found.add(place, "\n".join(texts), f"sheet {title}")
        # A date that has lost its format is still there, as a count of days.
        self._found.add("cell", "\n".join(dates), f"sheet {title}", is_raw=True)
        return used

    def _coloured_runs(self, string: Element | None) -> Iterator[tuple[str, str]]:
        """Yield the colour and the text of each part of a string that has a colour of its own."""
        for run in () if string is None else string.iterchildren("{*}r"):
            if (colour := run.find("{*}rPr/{*}color")) is not None:
                yield self._styles.colour(colour), _text(run)

    def _formatted(self, number: str, number_format: str) -> str:
        """Return a number as its cell shows it, if that is as a date or with leading zeros."""
        with suppress(ValueError, OverflowError):
            if number_format and is_date_format(number_format):
                return str(from_excel(float(number), self._epoch)).removesuffix(" 00:00:00")
            if "E" in number.upper() and float(number).is_integer():
                number = str(int(float(number)))
        is_padded = number.isdigit() and _PADDED.fullmatch(number_format)
        return number.zfill(number_format.count("0")) if is_padded else number


def _is_hidden(sheet: Element | None) -> bool:
    return attribute(sheet, "state", "visible") != "visible"


def _text(owner: Element | None) -> str:
    """Join the runs of a string, and undo its escapes."""
    if owner is None:
        return ""
    runs = "".join(each.text or "" for each in owner.iter("{*}t")) or owner.text or ""
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), runs)
