"""Tells a file's format from its content, and calls that format's reader."""

import codecs
import io
import stat
import zipfile
from pathlib import Path, PurePath

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError
from leakbench.studies.files.check.findings import reported
from leakbench.studies.files.content import Content
from leakbench.studies.files.readers.collector import Collector, UnreadError
from leakbench.studies.files.readers.image import IMAGE_MAGIC, read_image
from leakbench.studies.files.readers.office import read_zip
from leakbench.studies.files.readers.pdf import read_pdf
from leakbench.studies.files.readers.pdf_previews import draw_previews
from leakbench.studies.files.reading import Depth

_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_PLAIN_ENDINGS = {".txt", ".csv", ".tsv", ".md", ".json", ".jsonl", ".log"}
# These are text, but can hold pictures, attachments and hidden parts.
_RICH_ENDINGS = {".htm", ".html", ".mht", ".mhtml", ".rtf", ".eml", ".svg", ".ps", ".eps"}
_READ_ENDINGS = {".pdf", ".docx", ".xlsx", ".png", ".jpg", ".jpeg", ".zip"}


def read_path(path: Path, depth: Depth, limits: Limits) -> Content:
    """Read a file on disk. Whatever goes wrong is in the content's `unread`."""
    found = Collector(limits, read_file, reads_pictures=depth == "all", reads_raw=depth != "hidden")
    content, data = found.content, b""
    with found.reading("The file"):
        data = _load(path, limits)
        content.format = read_file(found, data, path.name)
    if depth == "hidden":
        content.passages = reported(content.passages)
        if content.format == "pdf":
            with found.reading("The file"):
                content.previews = draw_previews(data, content.passages)
    return content


def read_file(found: Collector, data: bytes, name: str) -> str:
    """Read a file of any format, and return the format's name."""
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return read_zip(found, archive, len(data))
    if IMAGE_MAGIC.match(data):
        return read_image(found, data)
    if b"%PDF-" in data[:1024]:
        read_pdf(found, data)
        return "pdf"
    ending, text = PurePath(name).suffix.lower(), _as_text(data)
    if text is not None:
        found.add("body", text)
        is_embedded_text = found.depth and ending not in _RICH_ENDINGS | _READ_ENDINGS
        if ending in _PLAIN_ENDINGS or is_embedded_text:
            return "text"
    found.add_strings("other data", data)
    if data.startswith(_OLE_MAGIC):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadError("is encrypted. Save a copy that has no password.")
        raise UnreadError("is in an old Office format, which is not read. Save it as DOCX or XLSX.")
    if ending in _READ_ENDINGS:
        raise UnreadError(f"is damaged, or is not the {ending[1:].upper()} that its name says.")
    raise UnreadError(
        "is in a format that is not read. Those read are PDF, DOCX, XLSX, PNG and JPEG."
    )


def _load(path: Path, limits: Limits) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadError("is not a regular file.")
        if status.st_size > limits.file_bytes:
            raise LeakbenchError(over_limit("The file's size in bytes", "file_bytes", limits))
        data = path.read_bytes()
    except FileNotFoundError:
        raise UnreadError("is missing. Check its path.") from None
    except OSError as error:
        raise UnreadError(f"cannot be opened: {error.strerror}.") from None
    if not data:
        raise UnreadError("is empty.")
    return data


def _as_text(data: bytes) -> str | None:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if is_wide else ["utf-8-sig", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        return None if any(chr(code) in text for code in range(9)) else text
    return None
