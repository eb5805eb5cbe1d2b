"""The colours and number formats of a workbook's cells."""

import re
from typing import NamedTuple

from openpyxl.styles.colors import COLOR_INDEX
from openpyxl.styles.numbers import BUILTIN_FORMATS

from leakbench.studies.files.readers.colours import BLACK, WHITE
from leakbench.studies.files.readers.markup import Element, attribute
from leakbench.studies.files.readers.package import Package

ON = "1", "true"

_THEME = "lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7))
_LITERAL = re.compile(r'"[^"]*"|[\\*_].|\[(?![hms]+\])[^\]]*\]')
_PLACEHOLDER = re.compile(r"(?i)[0#?@ymdhsge]")


class CellStyle(NamedTuple):
    number_format: str = ""
    colour: str = BLACK
    fill: str | None = None  # empty if it is a colour that is not worked out

    def masks(self, value: str, is_number: bool) -> bool:
        """Return whether the number format shows something else in place of a value."""
        if not self.number_format:
            return False
        sections = _LITERAL.sub("'", self.number_format).split(";")
        if not is_number:
            return len(sections) == 4 and not _PLACEHOLDER.search(sections[3])
        shown = "".join(sections[:3])
        is_flag = len(value) == 1 and "'" in shown  # such as "Yes" for 1
        return not (is_flag or _PLACEHOLDER.search(shown))


class Styles:
    """A workbook's styles. `recolouring` numbers the conditional formats that set a colour."""

    def __init__(self, package: Package, main: str) -> None:
        styles, theme = (package.first_related(main, kind) for kind in ("styles", "theme"))
        given = [theme.find(f".//{{*}}clrScheme/{{*}}{name}/*") for name in _THEME]
        self._theme = [attribute(each, "lastClr") or attribute(each, "val") for each in given]
        self._theme[:2] = self._theme[0] or WHITE, self._theme[1] or BLACK
        own = {int(e.get("numFmtId")): e.get("formatCode") for e in styles.iterfind("{*}numFmts/*")}
        formats = BUILTIN_FORMATS | own
        colours = [self.colour(each.find("{*}color")) for each in styles.iterfind("{*}fonts/*")]
        fills = [self._fill(each) for each in styles.iterfind("{*}fills/*")]
        self._cells = []
        for each in styles.iterfind("{*}cellXfs/*"):
            font, fill = int(each.get("fontId", 0)), int(each.get("fillId", 0))
            style = CellStyle(
                formats.get(int(each.get("numFmtId", 0)), ""),
                colours[font] if font < len(colours) else BLACK,
                fills[fill] if fill < len(fills) else None,
            )
            self._cells.append(style)
        self.recolouring = {
            str(at)
            for at, each in enumerate(styles.iterfind("{*}dxfs/*"))
            if each.find("{*}fill") is not None or each.find("{*}font/{*}color") is not None
        }

    def of(self, cell: Element) -> CellStyle:
        index = int(cell.get("s", 0))
        return self._cells[index] if index < len(self._cells) else CellStyle()

    def colour(self, colour: Element | None) -> str:
        """Return a colour as six hex digits, or nothing if it is not known."""
        if colour is None or colour.get("auto") in ON:
            return BLACK
        plain = str(colour.get("rgb", ""))
        for key, table in ("indexed", COLOR_INDEX), ("theme", self._theme):
            if key in colour.attrib and int(colour.get(key)) < len(table):
                plain = table[int(colour.get(key))]
        if not re.fullmatch("[0-9A-Fa-f]{6,8}", plain):
            return ""
        tint = min(max(float(colour.get("tint", 0)), -1), 1)
        levels = bytes.fromhex(plain[-6:])
        return bytes(round(e + tint * (255 - e if tint > 0 else e)) for e in levels).hex()

    def _fill(self, fill: Element) -> str | None:
        pattern = fill.find("{*}patternFill")
        kind = "gradient" if pattern is None else pattern.get("patternType", "none")
        if kind == "none":
            return None
        return self.colour(pattern.find("{*}fgColor")) if kind == "solid" else ""
