"""Reads PNG and JPEG files, and the pictures inside other files."""

import io
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFilter, ImageOps, ImageSequence

from leakbench.studies.files.readers.collector import Collector, UnreadError
from leakbench.studies.files.readers.markup import read_xmp
from leakbench.studies.files.readers.ocr import as_rgb, read_pixels

IMAGE_MAGIC = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP", re.S)

_FORMATS = "PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"  # Pillow runs Ghostscript for some others
_NEXT_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_PNG_PIXELS = b"IDAT", b"fdAT", b"iCCP", b"PLTE"
_THUMBNAIL_AT, _THUMBNAIL_BYTES = 0x0201, 0x0202
_DARK = 48  # a marker that is not quite opaque leaves its text below this level
_FAINT = 12  # a difference of fewer levels goes unseen
_LEAST_INK, _LEAST_MARKER = 40, 1000  # pixels
_MOST_MARKERS = 5


def open_image(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=_FORMATS)


def read_image(found: Collector, data: bytes) -> str:
    """Read a picture's pixels and metadata, and return its format."""
    image = open_image(data)
    name = "jpeg" if image.format == "MPO" else str(image.format).lower()
    if name == "png":
        _read_png_chunks(found, data)
    elif name == "jpeg":
        _read_jpeg_segments(found, data)
    else:
        found.add_strings("other data", data)
    image.load()
    _read_exif(found, image)
    # A JPEG's further pictures follow its end, and are read as embedded files.
    for frame in [image] if name == "jpeg" else ImageSequence.Iterator(image):
        upright = ImageOps.exif_transpose(frame)
        found.add_picture("pixels", upright.size, upright.copy)
        _read_transparent(found, upright)
        # With no values to look for, a JPEG's noise and a scan's reverse side would pass for text.
        is_screenshot = name == "png" and not found.depth
        _read_marked(found, upright, in_any_colour=found.reads_pictures or is_screenshot)
    if not found.depth:
        found.read_twins()
    return name


def read_cropped(found: Collector, image: Image.Image, crop: list[float], **more: Any) -> None:
    """Read what a crop hides. It gives the share cut from the left, top, right and bottom."""
    image = as_rgb(image)
    (width, height), (left, top, right, bottom) = image.size, crop
    shown = left * width, top * height, (1 - right) * width, (1 - bottom) * height
    image.paste("white", tuple(map(round, shown)))  # type: ignore[arg-type]
    found.add("cropped picture", read_pixels(image), is_ocr=True, **more)


def _read_png_chunks(found: Collector, data: bytes) -> None:
    at, kind = 8, b""
    while kind != b"IEND":
        size, kind = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8]
        body, at = data[at + 8 : at + 8 + size], at + 12 + size
        if at > len(data):
            raise UnreadError("is cut short.")
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            _read_png_text(found, kind, body)
        elif kind not in _PNG_PIXELS:
            found.add_strings("other data", body)
    _read_trailer(found, data[at:])


def _read_png_text(found: Collector, kind: bytes, body: bytes) -> None:
    key, _, value = body.partition(b"\0")
    if kind == b"zTXt":
        value = zlib.decompress(value[1:])
    elif kind == b"iTXt":
        is_packed, value = value[0], value[2:].split(b"\0", 2)[2]
        value = zlib.decompress(value) if is_packed else value
    found.add_strings("PNG text", key)
    if key == b"XML:com.adobe.xmp":
        read_xmp(found, value)
    elif key.startswith(b"Raw profile type"):  # ImageMagick writes a name, a size and then hex
        found.add_strings("PNG text", bytes.fromhex(value.split(None, 2)[2].decode()))
    else:
        found.add("PNG text", _decoded(value))


def _read_jpeg_segments(found: Collector, data: bytes) -> None:
    at = 2
    while match := _NEXT_MARKER.search(data, at):
        marker, at = match[0][1], match.end()
        if marker == 0xD9:
            return _read_trailer(found, data[at:])
        size = int.from_bytes(data[at : at + 2])
        body, at = data[at + 2 : at + size], at + size
        if marker == 0xFE:
            found.add("comment", _decoded(body))
        elif body.startswith(b"http://ns.adobe.com/x"):
            read_xmp(found, body.partition(b"\0")[2])
        elif 0xE0 <= marker <= 0xEF:
            found.add_strings("properties" if marker == 0xED else "other data", body)
    raise UnreadError("is cut short.")


def _read_trailer(found: Collector, data: bytes) -> None:
    """Read what follows a picture's end, where some editors leave the picture as it was."""
    if data.strip(b"\0\xff\r\n "):
        found.add_file("unreferenced object", data.lstrip(b"\0"), "")


def _read_exif(found: Collector, image: Image.Image) -> None:
    exif = image.getexif()
    tables = [exif, exif.get_ifd(ExifTags.IFD.Exif), gps := exif.get_ifd(ExifTags.IFD.GPSInfo)]
    values = [value for table in tables for value in table.values()]
    found.add("EXIF", "\n".join([*(line for each in values for line in _exif_text(each))]))
    found.add("EXIF", "\n".join(_coordinates(gps)))
    table = exif.get_ifd(ExifTags.IFD.IFD1)
    if _THUMBNAIL_AT in table and "exif" in image.info:
        block = image.info["exif"].removeprefix(b"Exif\0\0")[table[_THUMBNAIL_AT] :]
        with found.reading("The thumbnail"):
            _read_thumbnail(found, open_image(block[: table.get(_THUMBNAIL_BYTES)]), image)


def _exif_text(value: object) -> Iterator[str]:
    if isinstance(value, str):  # Pillow takes UTF-8 for Latin-1
        yield _decoded(value.encode("latin-1", "replace")).strip("\0")
    elif isinstance(value, bytes):
        value = re.sub(rb"\A(ASCII\0\0\0|UNICODE\0)", b"", value)
        for encoding in "utf-8", "utf-16-be" if value.startswith(b"\0") else "utf-16-le":
            text = value.decode(encoding, "replace").strip("\0")
            if len(text) > 4 and "\ufffd" not in text and "".join(text.split()).isprintable():
                yield text
                return


def _coordinates(gps: dict[int, object]) -> Iterator[str]:
    for parts in gps.get(ExifTags.GPS.GPSLatitude), gps.get(ExifTags.GPS.GPSLongitude):
        if isinstance(parts, tuple):
            yield f"{sum(float(part) / 60**at for at, part in enumerate(parts)):.6f}"


def _read_thumbnail(found: Collector, thumbnail: Image.Image, image: Image.Image) -> None:
    """Read a thumbnail. It is an old one if it has detail where the picture has a dark box."""
    small = np.asarray(thumbnail.convert("L"))
    now = as_rgb(image).convert("L").resize(thumbnail.size)
    boxed = np.asarray(now.filter(ImageFilter.MaxFilter(3))) < _DARK
    is_same_shape = abs(thumbnail.width / thumbnail.height * image.height / image.width - 1) < 0.03
    if is_same_shape and (boxed & (small > 3 * _DARK)).sum() > _LEAST_INK:
        found.add_even_if_blank("old thumbnail", read_pixels(thumbnail), is_ocr=True)
    else:
        found.add_even_if_blank("thumbnail", "")
        found.add_picture("thumbnail", thumbnail.size, thumbnail.copy)


def _read_transparent(found: Collector, image: Image.Image) -> None:
    if image.has_transparency_data:
        image = image.convert("RGBA")
        is_clear = np.asarray(image.getchannel("A")) < _FAINT
        grey = np.asarray(image.convert("L"))
        if is_clear.any() and np.ptp(grey[is_clear]) > _DARK:
            hidden = np.where(is_clear, grey, np.median(grey[is_clear])).astype(np.uint8)
            found.add_picture("transparent pixels", (0, 0), partial(Image.fromarray, hidden))


def _read_marked(found: Collector, image: Image.Image, in_any_colour: bool) -> None:
    """Read what a marker covers without quite hiding it."""
    grey = as_rgb(image).convert("L")
    levels, counts = np.asarray(grey), np.array(grey.histogram())
    bands = [range(_DARK)]
    for level in np.argsort(-counts)[:_MOST_MARKERS].tolist() if in_any_colour else ():
        if counts[level] > _LEAST_MARKER and not any(level in band for band in bands):
            bands.append(range(level - _FAINT, level + _FAINT))
    for band in bands:
        outside = grey.point([255 * (level not in band) for level in range(256)])
        is_marked = np.asarray(outside.filter(ImageFilter.BoxBlur(3))) == 0
        if is_marked.sum() <= _LEAST_INK:
            continue
        usual = np.median(levels[is_marked])
        is_ink = abs(levels[is_marked] - usual) > 3
        # A marker is mostly one colour, which the shadows of a photograph are not.
        if is_ink.sum() > _LEAST_INK and (found.reads_pictures or is_ink.mean() < 0.5):
            marked = Image.fromarray(np.where(is_marked, levels, usual).astype(np.uint8))
            found.add("pixels under a box", read_pixels(ImageOps.autocontrast(marked)), is_ocr=True)


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        return data.decode("latin-1")
