"""Reads the text parts of a Word file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from leakbench.studies.files.content import is_hidden
from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.colours import (
    BLACK,
    WHITE,
    are_alike,
    is_black_box,
    shows_white,
)
from leakbench.studies.files.readers.markup import Element, attribute, name_of
from leakbench.studies.files.readers.package import Link, Package

_PARTS = {
    "document": "body",
    "hdr": "header or footer",
    "ftr": "header or footer",
    "footnotes": "footnote",
    "endnotes": "footnote",
    "comments": "comment",
    "glossaryDocument": "content control",
}
_CONTAINERS = {"txbxContent": "text box", "sdt": "content control"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HIGHLIGHTS = {"black": BLACK, "white": WHITE, "darkGray": "808080", "lightGray": "C0C0C0"}
_HIGHLIGHTS |= {"red": "FF0000", "green": "00FF00", "blue": "0000FF"}
_HIGHLIGHTS |= {"cyan": "00FFFF", "magenta": "FF00FF", "yellow": "FFFF00"}
_HIGHLIGHTS |= {"darkRed": "800000", "darkGreen": "008000", "darkBlue": "000080"}
_HIGHLIGHTS |= {"darkCyan": "008080", "darkMagenta": "800080", "darkYellow": "808000"}
_OFF = "0", "false", "off"
_LINE_HEIGHT = 76_200  # six points, in EMU; a thinner shape is a rule
_LOGO_HEIGHT = 1_800_000  # 5 cm; a header's taller picture reaches behind the body
_BACKDROP_REACH = 25  # paragraphs, which is about a page
_VML_BOX = re.compile(r"(?=.*position:absolute)(?!.*z-index:-).*height:([\d.]+)pt.*")


class WordReader:
    format = "docx"

    def __init__(self, found: Collector, package: Package, main: str) -> None:
        self._found = found
        styles = package.first_related(main, "styles")
        self._styles = {attribute(each, "styleId"): each for each in styles.iter("{*}style")}
        self._defaults = styles.findall("{*}docDefaults/{*}rPrDefault")
        document = package.xml(main)
        self._page_colour = attribute(document.find("{*}background"), "color", WHITE)
        self._has_backdrop = any(
            _height(anchor) > _LOGO_HEIGHT
            for name in package.related(main, "header")
            for anchor in _backdrops(package.xml(name))
        )
        self._is_near_backdrop = False
        settings = package.first_related(main, "settings")
        self.hidden_links: dict[str, set[Link]] = {
            "unused header": {(main, id) for id in _unused_headers(document, settings)},
            "tracked deletion": {(main, id) for id in _deleted_links(document)},
        }

    def read_part(self, name: str, root: Element) -> bool:
        """Read a part, and return whether it is one of Word's own."""
        if not isinstance(root.tag, str) or "word" not in root.tag:
            return False
        self._read_attributes(name, root)
        if name_of(root) in _PARTS:
            self._read_paragraphs(name, root)
        return True

    def _read_attributes(self, name: str, root: Element) -> None:
        def values(key: str, *tags: str) -> str:
            nodes = root.iter(*(f"{{*}}{tag}" for tag in tags))
            return "\n".join(dict.fromkeys(attribute(each, key) for each in nodes))

        changes = "comment", "ins", "del", "moveFrom", "moveTo", "rPrChange", "pPrChange", "person"
        self._found.add("author", values("author", *changes), name)
        self._found.add("field code", values("instr", "fldSimple"), name)
        self._found.add("content control", values("displayText", "listItem"), name)
        self._found.add("properties", values("val", "docVar"), name)
        self._found.add("text box", values("string", "textpath"), name)

    def _read_paragraphs(self, name: str, root: Element) -> None:
        part = _PARTS[name_of(root)]
        lines: dict[str, list[str]] = defaultdict(list)
        paragraphs = list(root.iter(f"{root.tag.partition('}')[0]}}}p"))
        backdrops = [at for at, each in enumerate(paragraphs) if _backdrops(each)]
        for number, paragraph in enumerate(paragraphs):
            self._is_near_backdrop = any(abs(number - at) < _BACKDROP_REACH for at in backdrops)
            pieces = list(self._pieces(paragraph, part))
            # Word splits a value across runs, so those of one place are joined.
            for place, group in groupby(pieces, lambda piece: piece[0]):
                lines[place].append("".join(text for _, text in group))
            if len({place for place, _ in pieces}) > 1:
                for place, left_out in (
                    (part, "tracked deletion"),
                    ("tracked deletion", "tracked insertion"),
                ):
                    whole = "".join(
                        text for at, text in pieces if at not in (left_out, "field code")
                    )
                    self._found.add(place, whole, name, is_raw=True)
            if _has_black_box(paragraph):
                if covered := "".join(text for _, text in pieces).strip():
                    lines["under a box"].append(covered)
                elif part == "body":  # it lies on a picture, or on another paragraph
                    self._found.add_even_if_blank("redaction mark", "", name)
        for place, texts in lines.items():
            # A text box is stored twice, for old versions of Word.
            for text in dict.fromkeys(texts) if is_hidden(place) else ["\n".join(texts)]:
                self._found.add(place, text, name)

    def _pieces(self, paragraph: Element, part: str) -> Iterator[tuple[str, str]]:
        for run in paragraph.iter("{*}r"):
            if next(run.iterancestors("{*}p")) is not paragraph:  # it is in a text box
                continue
            place = ""
            for child in run:
                tag = name_of(child)
                if tag in ("t", "delText") or tag in _CHARACTERS:
                    place = place or self._place_of(run, paragraph, part)
                    text = _CHARACTERS.get(tag, child.text or "")
                    yield "tracked deletion" if tag == "delText" else place, text
                elif tag in ("instrText", "delInstrText"):
                    yield (
                        "field code" if tag == "instrText" else "tracked deletion",
                        child.text or "",
                    )

    def _place_of(self, run: Element, paragraph: Element, part: str) -> str:
        around = [name_of(each) for each in run.iterancestors()]
        if "del" in around or "moveFrom" in around:
            return "tracked deletion"
        formats = [
            run,
            *self._style(run, "rPr/{*}rStyle"),
            *self._style(paragraph, "pPr/{*}pStyle"),
        ]
        formats += self._defaults
        if _is_on(_first(formats, "rPr/{*}vanish")):
            return "hidden run"
        if place := self._camouflage(formats, paragraph, around):
            return place
        if attribute(_first(formats, "rPr/{*}sz"), "val") in ("1", "2"):  # in half points
            return "tiny text"
        if "ins" in around or "moveTo" in around:
            return "tracked insertion"
        inner = (_CONTAINERS[each] for each in around if each in _CONTAINERS and part == "body")
        return next(inner, part)

    def _camouflage(self, formats: list[Element], paragraph: Element, around: list[str]) -> str:
        """Return the place of a run that has the colour of its background, or else nothing."""
        colour = attribute(_first(formats, "rPr/{*}color"), "val", "auto")
        highlight = attribute(_first(formats, "rPr/{*}highlight"), "val", "none")
        if highlight != "none":
            background = _HIGHLIGHTS.get(highlight, "")
            colour = BLACK if colour == "auto" else colour  # on shading, Word would turn it white
        else:
            tables = list(paragraph.iterancestors("{*}tbl"))
            shadings = [
                _first(formats, "rPr/{*}shd"),
                _first([paragraph, *formats], "pPr/{*}shd"),
                _first(list(paragraph.iterancestors("{*}tc")), "tcPr/{*}shd"),
                _first(tables, "tblPr/{*}shd"),
            ]
            background = next(filter(None, map(_shade, shadings)), "")
            styles = [style for each in tables for style in self._style(each, "tblPr/{*}tblStyle")]
            is_shaded = any(_has_dark_cell(each, paragraph) for each in styles)
            has_backdrop = self._has_backdrop or self._is_near_backdrop
            if not (background or is_shaded or has_backdrop or "txbxContent" in around):
                background = self._page_colour
        if not are_alike(colour, background):
            return ""
        return "white text" if are_alike(colour, WHITE) else "under a box"

    def _style(self, owner: Element, path: str) -> list[Element]:
        """Return the style that an element names, and those that it is based on."""
        chain: list[Element] = []
        style = self._styles.get(attribute(owner.find("{*}" + path), "val"))
        while style is not None and style not in chain:
            chain.append(style)
            style = self._styles.get(attribute(style.find("{*}basedOn"), "val"))
        return chain


def _first(owners: list[Element], path: str) -> Element | None:
    return next((hit for each in owners if (hit := each.find("{*}" + path)) is not None), None)


def _shade(shading: Element | None) -> str:
    if attribute(shading, "val") == "solid":
        return attribute(shading, "color", "auto").replace("auto", BLACK)
    return attribute(shading, "fill").replace("auto", "")


def _has_dark_cell(style: Element, paragraph: Element) -> bool:
    """Return whether a table's style may put a paragraph on a dark fill."""
    cell, row = (next(paragraph.iterancestors(f"{{*}}{tag}"), paragraph) for tag in ("tc", "tr"))
    is_elsewhere = {
        "firstRow": _has_sibling(row, preceding=True) and row.find(".//{*}tblHeader") is None,
        "lastRow": _has_sibling(row),
        "firstCol": _has_sibling(cell, preceding=True),
        "lastCol": _has_sibling(cell),
    }
    return any(
        shows_white(_shade(each))
        and not is_elsewhere.get(attribute(each.getparent().getparent(), "type"))
        for each in style.iter("{*}shd")
    )


def _has_sibling(node: Element, preceding: bool = False) -> bool:
    return next(node.itersiblings(node.tag, preceding=preceding), None) is not None


def _backdrops(owner: Element) -> list[Element]:
    return [each for each in owner.iter("{*}anchor") if each.get("behindDoc") in ("1", "true")]


def _height(anchor: Element) -> int:
    return int(attribute(anchor.find("{*}extent"), "cy", "0"))


def _has_black_box(paragraph: Element) -> bool:
    """Return whether a black shape floats in front of a paragraph."""
    shapes = [
        shape
        for anchor in paragraph.iter("{*}anchor")
        if anchor not in _backdrops(anchor)
        and anchor.find("{*}wrapNone") is not None
        and _height(anchor) >= _LINE_HEIGHT
        for shape in anchor.iter("{*}wsp")
    ]
    for each in paragraph.iterfind(".//{*}pict/*"):
        style = _VML_BOX.fullmatch(each.get("style", ""))
        shapes += [each] if style and float(style[1]) * 12_700 >= _LINE_HEIGHT else []
    return any(map(is_black_box, shapes))


def _unused_headers(document: Element, settings: Element) -> set[str]:
    """Return the ids of the first and even pages' headers and footers that are turned off."""
    ids: dict[bool, set[str]] = {True: set(), False: set()}
    is_on = {"default": True, "even": _is_on(settings.find("{*}evenAndOddHeaders")), "first": False}
    for section in reversed(list(document.iter("{*}sectPr"))):  # a later one may inherit them
        is_on["first"] |= _is_on(section.find("{*}titlePg"))
        for each in section.iterchildren("{*}headerReference", "{*}footerReference"):
            ids[is_on.get(attribute(each, "type"), True)].add(attribute(each, "id"))
    return ids[False] - ids[True]


def _deleted_links(document: Element) -> set[str]:
    """Return the ids of the pictures and objects that only tracked deletions have."""
    ids: dict[bool, set[str]] = {True: set(), False: set()}
    for each in document.xpath("//@*[contains(namespace-uri(), '/relationships')]"):
        ids[next(each.getparent().iterancestors("{*}del"), None) is None].add(str(each))
    return ids[False] - ids[True]


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in _OFF
