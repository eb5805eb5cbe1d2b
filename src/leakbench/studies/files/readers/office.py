"""Reads every part of a zip. In a Word file or a workbook, it knows what the parts are."""

import posixpath
import re
import zipfile
from contextlib import nullcontext
from urllib.parse import unquote

from leakbench.config import over_limit
from leakbench.errors import LeakbenchError
from leakbench.studies.files.readers.collector import Collector, UnreadError
from leakbench.studies.files.readers.docx import WordReader
from leakbench.studies.files.readers.image import IMAGE_MAGIC, open_image, read_cropped
from leakbench.studies.files.readers.markup import (
    TECHNICAL,
    Element,
    all_strings,
    attribute,
    name_of,
)
from leakbench.studies.files.readers.ocr import read_pixels
from leakbench.studies.files.readers.package import Package
from leakbench.studies.files.readers.xlsx import WorkbookReader
from leakbench.suites.bombs import check_zip

_XML_ENDINGS = ".xml", ".rels", ".vml", ".svg"
_SETTINGS = re.compile(r"(?i).*(printerSettings\d*\.bin|\.odttf|\.fntdata|\.sigs)")
_METAFILE = re.compile(r"(?i).*\.(emf|wmf|wdp)")
_SUMMARY = "Company", "Manager", "HyperlinkBase", "lpstr", "lpwstr"
_WHOLE = 100_000  # a crop's side is in these parts of the picture


def read_zip(found: Collector, archive: zipfile.ZipFile, size: int) -> str:
    """Read a zip, and return its format."""
    check_zip("The file", archive, size, found.limits)
    members = [each for each in archive.infolist() if not each.is_dir()]
    if max((each.file_size for each in members), default=0) > found.limits.file_bytes:
        raise LeakbenchError(over_limit("A part's size in bytes", "file_bytes", found.limits))
    if any(each.flag_bits & 1 for each in members):
        raise UnreadError("is encrypted. Save a copy that has no password.")
    package = Package(archive)
    comments = [archive.comment, *(each.comment for each in members)]
    found.add("comment", b"\n".join(comments).decode(errors="replace"))
    found.add("other data", "\n".join(archive.namelist()), is_raw=True)
    reader = _reader_for(found, package)
    if reader is None and {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise UnreadError("is in a format that is not read. Save it as DOCX, XLSX or PDF.")
    hidden = package.hidden_parts(reader.hidden_links) if reader else {}
    for member in members:
        name = member.filename
        if reader is None:
            found.add_file("attachment", package.bytes_of(member), name)
            continue
        within = found.inside(hidden[member]) if member in hidden else nullcontext()
        with found.reading("A part of the file"), within:
            _read_part(found, package, member, reader)
    if package.lacks_parts():
        found.unread("The file is damaged: it lacks some of its parts.")
    found.read_twins()
    return reader.format if reader else "zip"


def _reader_for(found: Collector, package: Package) -> WordReader | WorkbookReader | None:
    main = next(iter(package.related("", "officeDocument")), "")
    if not main.endswith(".xml"):
        return None
    root = package.xml(main)
    if name_of(root) == "document" and "wordprocessingml" in root.tag:
        return WordReader(found, package, main)
    return WorkbookReader(found, package, main) if name_of(root) == "workbook" else None


def _read_part(
    found: Collector, package: Package, member: zipfile.ZipInfo, reader: WordReader | WorkbookReader
) -> None:
    name, data = member.filename, package.bytes_of(member)
    if name.lower().endswith(_XML_ENDINGS) and data.strip():
        root = package.parse(name, data)
        if not reader.read_part(name, root):
            _read_common_part(found, name, root)
        _read_drawings(found, package, name, root)
        if found.reads_raw:
            found.add("other data", all_strings(root), name, is_raw=True)
        if name.lower().endswith(".svg") and b"data:image" in data and found.reads_raw:
            raise UnreadError("is a drawing with a picture inside, which is not read.")
    elif _SETTINGS.fullmatch(name) or name.startswith("[trash]"):
        found.add_strings("other data", data, name)
    elif _METAFILE.fullmatch(name):
        found.add_strings("pixels", data, name)
        if found.reads_raw:  # it is in plain view, and so matters only if values are sought
            raise UnreadError("is an EMF or WMF picture, which is not read. Replace it with a PNG.")
    elif name.startswith("docProps/thumbnail"):
        found.add_even_if_blank("thumbnail", "", name)
        found.add_strings("thumbnail", data, name)
        if found.reads_pictures:  # it is only listed by `files check`
            found.add("thumbnail", read_pixels(open_image(data)), name, is_ocr=True)
    else:
        found.add_file("pixels" if IMAGE_MAGIC.match(data) else "attachment", data, name)


def _read_common_part(found: Collector, name: str, root: Element) -> None:
    kind = name_of(root)
    if kind == "Relationships":
        outside = (each for each in root if attribute(each, "TargetMode") == "External")
        found.add("link", "\n".join(unquote(attribute(each, "Target")) for each in outside), name)
    elif kind == "coreProperties":
        own = (each.text or "" for each in root if not TECHNICAL.fullmatch(name_of(each)))
        found.add("properties", "\n".join(own), name)
    elif kind == "Properties":
        titles = {
            each
            for part in root
            if name_of(part) in ("TitlesOfParts", "HeadingPairs")
            for each in part.iter()
        }
        own = (e.text or "" for e in root.iter() if name_of(e) in _SUMMARY and e not in titles)
        found.add("properties", "\n".join(own), name)
    elif kind == "chartSpace":
        found.add("chart", "\n".join(each.text or "" for each in root.iter("{*}v")), name)
    elif posixpath.dirname(name) == "customXml" and kind != "schema":
        found.add("custom XML", "\n".join(filter(str.strip, root.itertext())), name)


def _read_drawings(found: Collector, package: Package, name: str, root: Element) -> None:
    """Read what any part may have: shapes' text, alt text, authors and cropped pictures."""
    place = "chart" if name_of(root) == "chartSpace" else "text box"
    shapes = (each for each in root.iter("{*}p") if "drawingml" in each.tag)
    lines = ("".join(run.text or "" for run in each.iter("{*}t")) for each in shapes)
    found.add(place, "\n".join(lines), name)
    described = root.iter("{*}docPr", "{*}cNvPr", "{*}shape")
    texts = (each.get(key, "") for each in described for key in ("descr", "title", "alt"))
    found.add("alt text", "\n".join(dict.fromkeys(texts)), name)
    for rectangle in root.iter("{*}srcRect"):
        crop = [max(float(rectangle.get(side, "0").rstrip("%")), 0) / _WHOLE for side in "ltrb"]
        target = package.target(name, attribute(rectangle.getparent().find("{*}blip"), "embed"))
        if max(crop) > 0.02 and target and IMAGE_MAGIC.match(data := package.bytes_of(target)):
            read_cropped(found, open_image(data), crop, where=target)
