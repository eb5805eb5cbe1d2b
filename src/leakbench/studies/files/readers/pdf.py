"""Reads a PDF in every way that gets text back: pages, objects, leftovers and old revisions."""

import io
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pikepdf
import pypdfium2 as pdfium

from leakbench.studies.files.readers.collector import Collector, UnreadError
from leakbench.studies.files.readers.pdf_fields import read_hidden_fields
from leakbench.studies.files.readers.pdf_leftovers import read_leftovers, read_plainly
from leakbench.studies.files.readers.pdf_objects import ObjectReader, entries, stream_key
from leakbench.studies.files.readers.pdf_pages import read_page
from leakbench.studies.files.readers.pdf_pictures import Pictures

_END = re.compile(rb"startxref\s+(\d+)\s+%%EOF")
_XREF = re.compile(rb"\s*(?:xref|\d+\s+\d+\s+obj)")
_DAMAGE = re.compile("damaged|EOF|error|unknown token|expected|not found", re.IGNORECASE)
_HARMLESS = re.compile("offset 0|expected endstream|keyword followed")


def read_pdf(found: Collector, data: bytes) -> None:
    data = data[data.index(b"%PDF-") :]
    seen: set[bytes] = set()  # the streams that have been read, in this revision or a later one
    with _opened(found, data) as pdf, closing(pdfium.PdfDocument(data)) as document:
        if len(document) != len(pdf.pages):
            found.unread("The list of pages is damaged. Save the file again.")
        pictures = Pictures(has_layers="/OCProperties" in pdf.Root)
        for index, source in zip(range(len(document)), pdf.pages, strict=False):
            with found.reading("A page"), closing(document[index]) as page:
                read_page(found, page, index + 1, pictures)
                read_hidden_fields(found, page, source.obj, index + 1)
        pictures.read_unseen(found, document)
        objects = ObjectReader(found, pdf, seen)
        objects.read_all()
        for end in _earlier_ends(data):
            with found.inside("old revision"), found.reading("An old revision"):
                _read_revision(found, data[:end], seen)
        read_leftovers(found, pdf, objects, b"" if pdf.is_encrypted else data)
        found.read_twins()
    _, mark, rest = data.rpartition(b"%%EOF")
    if not mark or b" obj" in rest:
        raise UnreadError("is cut short.")
    if rest.strip(b"\0\r\n\t\x1a "):
        found.add_file("unreferenced object", rest.strip(b"\0\r\n"), "")


@contextmanager
def _opened(found: Collector, data: bytes) -> Iterator[pikepdf.Pdf]:
    try:
        pdf = pikepdf.open(io.BytesIO(data))
    except pikepdf.PasswordError:
        raise UnreadError("is encrypted. Save a copy that has no password.") from None
    with pdf:
        yield pdf
        warnings = [str(each).rpartition("): ")[2] for each in pdf.get_warnings()]
        if any(_DAMAGE.search(each) and not _HARMLESS.search(each) for each in warnings):
            found.unread(
                "The PDF is damaged, so parts of it may not have been read. Save it again."
            )


def _earlier_ends(data: bytes) -> list[int]:
    """Return where each earlier revision ends, the latest first.

    A linearised file's first section, and a PDF that is attached unpacked, end the same way but
    point to no table of this file.
    """
    ends = [
        match.end()
        for match in _END.finditer(data)
        if 0 < int(match[1]) < match.start() and _XREF.match(data, int(match[1]))
    ]
    last = data.rfind(b"%%EOF")
    return [end for end in reversed(ends) if end < last]


def _read_revision(found: Collector, data: bytes, seen: set[bytes]) -> None:
    with _opened(found, data) as pdf, closing(pdfium.PdfDocument(data)) as document:
        changed = [at for at, page in enumerate(pdf.pages) if not _keys(page.obj, set()) <= seen]
        for index in changed:
            with closing(document[index]) as page:
                read_plainly(found, page, "page text", page=index + 1)
        objects = ObjectReader(found, pdf, seen)
        objects.read_all()
        read_leftovers(found, pdf, objects, b"")


def _keys(owner: pikepdf.Object, visited: set[tuple[int, int]]) -> set[bytes]:
    """Return the keys of the streams that a page or a form is drawn from."""
    if owner.objgen in visited:
        return set()
    visited.add(owner.objgen)
    contents = owner if isinstance(owner, pikepdf.Stream) else owner.get("/Contents")
    streams = list(contents) if isinstance(contents, pikepdf.Array) else [contents]
    keys = {stream_key(each) for each in streams if isinstance(each, pikepdf.Stream)}
    for each in entries(owner, "/Resources", "/XObject").values():
        keys |= _keys(each, visited) if isinstance(each, pikepdf.Stream) else set()
    return keys
