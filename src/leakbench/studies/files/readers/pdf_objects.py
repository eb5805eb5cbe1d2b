"""Reads the strings and streams of a PDF's objects, and finds those that nothing refers to."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name, Stream, String

from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.markup import TECHNICAL, all_strings, parse_xml, read_xmp

HIDDEN_FLAGS = 2 | 32  # of an annotation: Hidden and NoView
_PLACES = {
    "/ActualText": "ActualText",
    "/Alt": "alt text",
    "/E": "alt text",
    "/TU": "alt text",
    "/URI": "link",
    "/V": "form value",
    "/DV": "form value",
    "/RV": "form value",
    "/Desc": "attachment",
    "/UF": "attachment",
    "/F": "link",
    "/Title": "outline",
    "/Author": "properties",
    "/Subject": "properties",
    "/Keywords": "properties",
}
_ANNOTATION_PLACES = {"/Contents": "comment", "/RC": "comment", "/T": "author"}
_FONT_DATA = re.compile(r"/(FontFile\d?|ToUnicode|CIDSet|CIDToGIDMap|Encoding|CharProcs)")
_DRAWN = re.compile(rb"/([^\s/\[\]()<>]+)\s*Do\b")
_SPOKEN = re.compile(rb"/(?:ActualText|Alt|E)\s*[(<]")
_WORDS_AND_COMMENTS = re.compile(rb"\((?:[^()\\]|\\.){4,}\)|%[^\r\n]+")


class Undrawn(NamedTuple):
    """A stream that no page's contents draw, and the place that its text or pixels are in."""

    stream: Any
    place: str
    page: int | None = None


class _Visit(NamedTuple):
    """An object, the key that led to it, its page, and the place of any appearance under it."""

    node: Any
    key: str = ""
    page: int | None = None
    appearance: str = ""


def stream_key(stream: Any) -> bytes:
    return data_key(stream.read_raw_bytes())


def data_key(data: bytes) -> bytes:
    return hashlib.sha256(data.strip(b"\r\n")).digest()


def entries(node: Any, *path: str) -> dict[str, Any]:
    """Return the dictionary at the end of a path of keys, or an empty one."""
    for key in path:
        node = node.get(key) if isinstance(node, Dictionary | Stream) else None
    return dict(node.items()) if isinstance(node, Dictionary) else {}


def decoded(stream: Any) -> bytes:
    return bytes(stream.read_bytes(pikepdf.StreamDecodeLevel.specialized))


class ObjectReader:
    """Walks one revision's objects. A stream whose key is in `seen` is not read again.

    Afterwards, `undrawn` has the streams that must be drawn to be read, and `fonts` each table of
    fonts that they may have been written for.
    """

    def __init__(self, found: Collector, pdf: pikepdf.Pdf, seen: set[bytes]) -> None:
        self.undrawn: list[Undrawn] = []
        self.fonts: list[dict[str, Any]] = []
        self.spare_fonts: list[Any] = []
        self.seen = seen
        self._found, self._pdf = found, pdf
        self._pages = {page.obj.objgen: number for number, page in enumerate(pdf.pages, 1)}
        self._visited: set[tuple[int, int]] = set()
        self._texts: dict[tuple[str, int | None, bool], list[str]] = defaultdict(list)
        self._is_unreferenced = False

    def read_all(self) -> None:
        info = self._pdf.trailer.get("/Info")
        for key, value in entries(info).items():
            is_raw = key == "/Creator" or bool(TECHNICAL.fullmatch(key[1:]))
            self._texts["properties", None, is_raw].append(str(value))
        if isinstance(info, Dictionary) and info.is_indirect:
            self._visited.add(info.objgen)
            self._walk(
                _Visit(each) for each in entries(info).values() if not isinstance(each, String)
            )
        pages = [_Visit(page.obj) for page in self._pdf.pages]
        self._walk([*pages, *(_Visit(v) for k, v in self._pdf.trailer.items() if k != "/Info")])
        self._is_unreferenced = True
        rest = [
            each
            for each in self._pdf.objects
            if isinstance(each, pikepdf.Object) and each.objgen not in self._visited
        ]
        self.spare_fonts = [each for each in rest if entries(each).get("/Type") == "/Font"]
        # Dictionaries go first, since they say what the streams under them are.
        rest.sort(key=lambda each: isinstance(each, Stream))
        with self._found.inside("unreferenced object"):
            self._walk(map(_Visit, rest))

    def _walk(self, starts: Iterable[_Visit]) -> None:
        waiting = list(starts)[::-1]
        while waiting:
            visit = waiting.pop()
            node = visit.node
            if not isinstance(node, pikepdf.Object):
                continue
            if isinstance(node, String | Name):
                self._add_string(None, node, visit.page)
                continue
            if node.is_indirect:
                # Each page is a start of its own. So a link passes on no page number, and a
                # deleted page that a bookmark still leads to counts as unreferenced.
                is_page = isinstance(node, Dictionary) and node.get("/Type") == "/Page"
                if node.objgen in self._visited or (visit.key and is_page):
                    continue
                self._visited.add(node.objgen)
            if isinstance(node, Array):
                waiting += [_Visit(each, visit.key or "/", *visit[2:]) for each in node][::-1]
            elif isinstance(node, Dictionary | Stream):
                with self._found.reading("An object of the PDF"):
                    waiting += self._read(visit)
        for (place, page, is_raw), texts in self._texts.items():
            self._found.add(place, "\n".join(dict.fromkeys(texts)), page=page, is_raw=is_raw)
        self._texts.clear()

    def _read(self, visit: _Visit) -> list[_Visit]:
        """Read a dictionary or a stream, and return what to visit next."""
        node, appearance = visit.node, visit.appearance
        own = dict(node.items())
        page = self._pages.get(node.objgen, visit.page)
        places = _PLACES
        if "/Rect" in own and "/Subtype" in own:
            places, appearance = _annotation_places(own)
        elif "/EF" in own:
            self._read_attachment(own)
            places = _PLACES | {"/F": "attachment"}
        # A filled field may be taken off its page, and left in the form.
        is_filled = "/T" in own and isinstance(own.get("/V"), String)
        if page is None and (is_filled or visit.appearance == "hidden annotation"):
            places, appearance = places | {"/V": "hidden annotation"}, "hidden annotation"
        if isinstance(fonts := own.get("/Font"), Dictionary):
            self.fonts.append(dict(fonts.items()))
        following = self._read_stream(visit, own) if isinstance(node, Stream) else []
        if node.objgen in self._pages:
            following += self._drawn_by(node, own.get("/Contents"), page, "")
        for key, value in own.items():
            if isinstance(value, String | Name):
                self._add_string(places.get(key), value, page)
            elif key in ("/V", "/RC", "/RV") and isinstance(value, Array | Stream):
                parts = value if isinstance(value, Array) else [String(decoded(value))]
                for each in parts:
                    self._add_string(places.get(key), each, page)
            # Only the images and forms that are drawn count as referenced.
            elif key not in ("/XObject", "/EF") and isinstance(value, pikepdf.Object):
                is_inherited = visit.key in ("/CharProcs", "/AP", "/N", "/D", "/R")
                led_by = visit.key if is_inherited and isinstance(node, Dictionary) else key
                following.append(_Visit(value, led_by, page, appearance))
        return following

    def _add_string(self, place: str | None, value: Any, page: int | None) -> None:
        if place and isinstance(value, String):
            self._texts[place, page, False].append(str(value))
        elif self._found.reads_raw and isinstance(value, String | Name):
            text = str(value) if isinstance(value, String) else _unescaped(value.unparse())
            self._texts[place or "other data", None, True].append(text)
            if isinstance(value, String) and not text.isascii():  # UTF-8 with no mark
                self._texts["other data", None, True].append(bytes(value).decode(errors="ignore"))

    def _read_attachment(self, own: dict[str, Any]) -> None:
        for stream in entries(own["/EF"]).values():
            if isinstance(stream, Stream):
                self._visited.add(stream.objgen)
                if self._is_new(stream):
                    name = str(own.get("/UF", own.get("/F", "")))
                    self._found.add_file("attachment", decoded(stream), name)

    def _is_new(self, stream: Any) -> bool:
        key = stream_key(stream)
        is_new = key not in self.seen
        self.seen.add(key)
        return is_new

    def _read_stream(self, visit: _Visit, own: dict[str, Any]) -> list[_Visit]:
        stream, key, found = visit.node, visit.key, self._found
        kind, subtype, is_new = own.get("/Type"), own.get("/Subtype"), self._is_new(stream)
        if "/F" in own and not stream.read_raw_bytes():
            found.unread("A stream of the PDF is kept in another file, which is not fetched.")
        if subtype == "/Form" or "/BBox" in own:
            place = "unreferenced object" if self._is_unreferenced else visit.appearance
            if is_new and (place or key != "/XObject"):
                self.undrawn.append(Undrawn(stream, place or "other data", visit.page))
            return self._drawn_by(stream, stream, visit.page, visit.appearance)
        if not is_new or kind in ("/XRef", "/ObjStm") or _FONT_DATA.fullmatch(key):
            return []
        if subtype == "/Image" or key == "/Thumb":
            if key == "/Thumb":
                self.undrawn.append(Undrawn(stream, "thumbnail", visit.page))
            elif self._is_unreferenced and not key.endswith("Mask"):
                self.undrawn.append(Undrawn(stream, "unreferenced object"))
            elif key != "/XObject":
                self.undrawn.append(Undrawn(stream, "stored image", visit.page))
            if own.get("/Filter") == "/DCTDecode":  # a JPEG keeps its own metadata
                data = stream.read_raw_bytes()
                found.add_strings("other data", data[: data.rfind(b"\xff\xda")])
        elif kind == "/Metadata" or key == "/Metadata":
            read_xmp(found, decoded(stream))
        elif kind == "/EmbeddedFile" and key != "/XFA":
            found.add_file("attachment", decoded(stream), "")
        elif key == "/XFA":
            self._read_xfa(decoded(stream))
        elif kind in ("/3D", "/Sound") or key == "/Sound":
            found.unread("The PDF holds a sound or a 3D model, which is not read.")
        elif self._is_unreferenced:
            self.undrawn.append(Undrawn(stream, "unreferenced object"))
        elif key != "/Contents" and found.reads_raw:
            found.add_strings("other data", decoded(stream))
        return []

    def _read_xfa(self, data: bytes) -> None:
        """Read one packet of an XFA form. The first and the last are only halves of a tag."""
        if data.count(b"<") > 3:
            self._found.add("form value", all_strings(parse_xml(data.strip())))

    def _drawn_by(self, owner: Any, contents: Any, page: int | None, place: str) -> list[_Visit]:
        """Read what a page's or a form's contents say aloud, and return what they draw."""
        streams = list(contents) if isinstance(contents, Array) else [contents]
        data = b"\n".join(decoded(each) for each in streams if isinstance(each, Stream))
        if _SPOKEN.search(data):
            for operands, _ in pikepdf.parse_content_stream(owner, "BDC DP"):  # type: ignore[misc]
                for key, value in entries(operands[-1] if len(operands) else None).items():
                    self._add_string(_PLACES.get(key), value, page)
        if self._found.reads_raw:
            self._found.add_strings("other data", b"\n".join(_WORDS_AND_COMMENTS.findall(data)))
        names = {_unescaped(each) for each in _DRAWN.findall(data)}
        return [
            _Visit(each, "/XObject", page, place)
            for name, each in (entries(owner, "/Resources", "/XObject") if names else {}).items()
            if name[1:] in names
        ]


def _unescaped(name: bytes) -> str:
    plain = re.sub(rb"#([0-9a-fA-F]{2})", lambda code: bytes([int(code[1], 16)]), name)
    return plain.decode(errors="replace")


def _annotation_places(own: dict[str, Any]) -> tuple[dict[str, str], str]:
    """Return the places of an annotation's strings by key, and the place of its appearance."""
    is_field = own["/Subtype"] == "/Widget"
    places = _PLACES if is_field else _PLACES | _ANNOTATION_PLACES
    if own["/Subtype"] == "/Link":
        places = places | {"/Contents": "alt text"}
    if is_field:
        return places, "form value"
    flags = own.get("/F")
    if isinstance(flags, int) and flags & HIDDEN_FLAGS:
        return places | dict.fromkeys(
            ("/Contents", "/RC"), "hidden annotation"
        ), "hidden annotation"
    return places, "comment"
