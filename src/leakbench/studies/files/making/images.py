"""Writes test pictures: scans, a PNG and a JPEG."""

import io
import struct
from collections.abc import Sequence

from PIL import ExifTags, Image, ImageDraw, ImageFont, PngImagePlugin

from leakbench.studies.files.making.planting import Planter

SCAN_WIDTH, MARGIN, LINE = 1020, 40, 48  # pixels, at 150 to the inch

_XMP = (
    '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
    'rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:creator><rdf:Seq><rdf:li>{}'
    '</rdf:li></rdf:Seq></dc:creator></rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
)


def xmp(creator: str) -> bytes:
    return _XMP.format(creator).encode()


def scan(lines: Sequence[str], width: int = SCAN_WIDTH) -> Image.Image:
    """Draw lines of text as a scanner would give them: dark grey on off-white."""
    image = Image.new("L", (width, 2 * MARGIN + LINE * len(lines)), 246)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(24)
    for at, line in enumerate(lines):
        pen.text((MARGIN, MARGIN + LINE * at), line, fill=28, font=font)
    return image


def encoded(image: Image.Image, format: str, **options: object) -> bytes:
    image.save(saved := io.BytesIO(), format, **options)
    return saved.getvalue()


def screenshot(plant: Planter) -> bytes:
    image = scan(["Support ticket", plant.paragraph(), f"Reported by {plant.email()}"])
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", plant.email())
    info.add_itxt("XML:com.adobe.xmp", xmp(plant.email()).decode())
    return encoded(image.convert("RGB"), "PNG", pnginfo=info)


def photo(plant: Planter) -> bytes:
    image = scan(["Delivery note", plant.paragraph(), f"Signed for by {plant.email()}"])
    thumbnail = encoded(scan([plant.email()], 480), "JPEG")
    exif = _exif(plant.email().encode() + b"\0", thumbnail)
    more = {"comment": f"Taken for {plant.email()}", "xmp": xmp(plant.email())}
    return encoded(image.convert("RGB"), "JPEG", quality=90, exif=exif, **more)


def _exif(artist: bytes, thumbnail: bytes) -> bytes:
    """Lay out EXIF with an artist and a thumbnail, which Pillow cannot write."""
    second_table, data = 8 + 18, 8 + 18 + 30
    tags = ExifTags.Base
    return b"".join(
        [
            b"Exif\0\0II*\0" + struct.pack("<I", 8),
            struct.pack("<HHHIII", 1, tags.Artist, 2, len(artist), data, second_table),
            struct.pack("<HHHII", 2, tags.JpegIFOffset, 4, 1, data + len(artist)),
            struct.pack("<HHIII", tags.JpegIFByteCount, 4, 1, len(thumbnail), 0),
            artist + thumbnail,
        ]
    )
