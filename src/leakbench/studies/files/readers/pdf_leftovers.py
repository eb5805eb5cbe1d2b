"""Reads the streams that no page draws, by drawing each on a page of its own.

With a CID font or kerning, a stream's bytes are not its text.
"""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pikepdf
import pypdfium2 as pdfium
from pikepdf import Dictionary, Name

from leakbench.spelling.words import keys_in
from leakbench.studies.files.readers.collector import Collector
from leakbench.studies.files.readers.pdf_drawing import images_of
from leakbench.studies.files.readers.pdf_objects import (
    ObjectReader,
    Undrawn,
    data_key,
    decoded,
    entries,
)

_SHOWS_TEXT = re.compile(rb"[)>\]]\s*(?:Tj|TJ|'|\")(?:\s|$)")
_FONT = re.compile(rb"(/[^\s/]+)\s+[-\d.]+\s+Tf")
_STREAM = re.compile(rb">>\s*stream\r?\n")
_EMBEDDED = re.compile(rb"%PDF-|PK\x03\x04|\x89PNG|\xff\xd8\xff|\xd0\xcf\x11\xe0")


def read_plainly(found: Collector, page: Any, place: str, /, **more: Any) -> None:
    """Read a page's text and images, with no regard to what can be seen."""
    found.add(place, _text_of(page), **more)
    _read_images(found, page, place, **more)


def read_leftovers(found: Collector, pdf: pikepdf.Pdf, objects: ObjectReader, data: bytes) -> None:
    """Read what `objects` left undrawn, and the streams in `data` that no table lists."""
    unlisted = [
        Undrawn(pdf.make_stream(each), "unreferenced object")
        for each in _unlisted(data, objects.seen)
    ]
    scratch, counts = pikepdf.new(), []
    for each in [*objects.undrawn, *unlisted]:
        with found.reading("An object of the PDF"):
            pages = [pdf.make_indirect(page) for page in _pages_for(found, pdf, each, objects)]
            for page in pages:
                scratch.pages.append(pikepdf.Page(page))
            counts += [(each, len(pages))] * bool(pages)
    if not counts:
        return
    scratch.save(saved := io.BytesIO())
    known = {
        key
        for each in found.content.passages
        if each.place == "page text"
        for key in keys_in(each.text)
    }
    with closing(pdfium.PdfDocument(saved.getvalue())) as document:
        drawn = iter(document)
        for each, count in counts:
            pages = [next(drawn) for _ in range(count)]
            # Only the right fonts give words, and the others' readings are kept as raw text.
            texts = sorted(map(_text_of, pages), key=lambda text: -len(known & set(keys_in(text))))
            for at, text in enumerate(dict.fromkeys(texts)):
                found.add(each.place, text, page=each.page, is_raw=at > 0)
            with found.reading("A picture"):
                _read_images(found, pages[0], each.place, page=each.page)
        found.read_twins()


def _text_of(page: Any) -> str:
    with closing(page.get_textpage()) as text:
        return str(text.get_text_range())


def _read_images(found: Collector, page: Any, place: str, /, **more: Any) -> None:
    for image in images_of(page):
        picture = image.get_bitmap().to_pil().copy()
        found.add_picture(place, picture.size, picture.copy, **more)


def _pages_for(
    found: Collector, pdf: pikepdf.Pdf, undrawn: Undrawn, objects: ObjectReader
) -> Iterator[Dictionary]:
    """Yield a page that draws the stream for each set of fonts that it may have been meant for."""

    def page(contents: bytes, **resources: Any) -> Dictionary:
        return Dictionary(
            Type=Name.Page,
            MediaBox=[0, 0, 612, 792],
            Contents=pdf.make_stream(contents),
            Resources=Dictionary(**resources),
        )

    stream = undrawn.stream
    if "/Width" in stream and "/Height" in stream:
        if found.reads_pictures or undrawn.place == "unreferenced object":
            stream.Subtype = Name.Image  # a thumbnail need not say so
            yield page(b"612 0 0 792 0 0 cm /I Do", XObject=Dictionary(I=stream))
        return
    data = decoded(stream)
    if _EMBEDDED.match(data):
        found.add_file(undrawn.place, data, "")
    elif _SHOWS_TEXT.search(data) and b"\0\0\0" not in data[:64]:
        names = {name.decode("latin-1") for name in _FONT.findall(data)}
        own = entries(stream, "/Resources", "/Font")
        for fonts in [own] if names and names <= own.keys() else _font_sets(names, objects):
            yield page(b"BT /Default 10 Tf ET\n" + data, Font=Dictionary(fonts))
    elif "/BBox" not in stream:
        found.add_strings(undrawn.place, data)
        if _is_prose(data):
            found.add(undrawn.place, data.decode(errors="replace"))


def _is_prose(data: bytes) -> bool:
    """Return whether a stream is plain text, and no font, program or drawing."""
    words = data.split()
    is_text = not re.search(rb"[\0-\x08\x0e-\x1f{}]|\s/[A-Za-z]|\A/", data)
    return is_text and 3 * sum(bool(re.search(rb"[A-Za-z]{4}", w)) for w in words) > len(words)


def _font_sets(names: set[str], objects: ObjectReader) -> list[dict[str, Any]]:
    """Return the distinct ways to give fonts to these names, from the tables that have the most."""
    most = max((len(names & table.keys()) for table in objects.fonts), default=0)
    tables = [table for table in objects.fonts if len(names & table.keys()) == most] or [{}]
    sets = [
        {name: table[name] for name in names if table.get(name) is not None} for table in tables
    ]
    if most < len(names):  # a redactor may drop a font from the table, and leave it in the file
        sets += [dict.fromkeys(names, font) | sets[0] for font in objects.spare_fonts]
    distinct = {
        tuple(sorted((name, font.unparse()) for name, font in each.items())): each for each in sets
    }
    return list(distinct.values())


def _unlisted(data: bytes, seen: set[bytes]) -> Iterator[bytes]:
    """Yield the data of each stream in the file's bytes that no revision has as an object."""
    at = 0
    while (start := _STREAM.search(data, at)) and (at := data.find(b"endstream", start.end())) > 0:
        body, head = data[start.end() : at], data[max(start.start() - 200, 0) : start.start()]
        is_known = data_key(body) in seen or data_key(body[:-1]) in seen
        if not is_known and not re.search(rb"/(?:XRef|ObjStm)\b", head.rpartition(b" obj")[2]):
            with suppress(zlib.error):
                body = zlib.decompressobj().decompress(body)
            if _SHOWS_TEXT.search(body) and b"BT" in body and not _EMBEDDED.match(body):
                yield body
