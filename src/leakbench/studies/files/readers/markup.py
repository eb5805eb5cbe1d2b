"""Parses XML without fetching or expanding anything, and reads XMP."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from lxml import etree

from leakbench.studies.files.readers.collector import Collector, UnreadError

Element = Any

# Names of properties that software fills in for itself, and that change at each save.
TECHNICAL = re.compile(
    r"(?i).*(date|id|version|tool|producer|agent|time|banner|format|conformance)"
    r"|when|action|changed|parameters|part|lang|about|xmptk|parseType|trapped|created|modified"
    r"|revision|lastPrinted|application|language"
)


def parse_xml(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    root = etree.fromstring(data, parser)
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and list(dtd.iterentities()):
        raise UnreadError("defines XML entities, which are not expanded.")
    return root


def name_of(node: Element | str) -> str:
    """Return the name of an element or an attribute, without its namespace."""
    tag = node if isinstance(node, str) else node.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def attribute(node: Element | None, name: str, default: str = "") -> str:
    """Return an attribute's value, whatever its namespace."""
    pairs = () if node is None else node.attrib.items()
    return next((str(value) for key, value in pairs if name_of(key) == name), default)


def all_strings(root: Element) -> str:
    """Return each distinct text, comment and attribute value on a line of its own."""
    nodes = [*root.itersiblings(preceding=True), *root.iter(), *root.itersiblings()]
    strings = (each for node in nodes for each in (node.text, node.tail, *node.attrib.values()))
    return "\n".join(dict.fromkeys(filter(None, strings)))


def read_xmp(found: Collector, data: bytes) -> None:
    start, end = data.find(b"<"), data.rfind(b">")
    try:
        root = parse_xml(data[start : end + 1])
    except etree.XMLSyntaxError:  # much software writes packets that are not well formed
        found.add("XMP", re.sub(r"<[^>]*>", "\n", data.decode(errors="replace").replace("\0", "")))
        found.add_strings("XMP", data)
        return
    found.add("XMP", "\n".join(_properties(root)))
    found.add("XMP", all_strings(root), is_raw=True)
    for picture in root.iter("{http://ns.adobe.com/xap/1.0/g/img/}image"):
        if found.reads_pictures:
            found.add_file("thumbnail", b64decode(picture.text or ""), "")


def _properties(node: Element) -> Iterator[str]:
    if name_of(node) in ("schemas", "History", "Thumbnails") or TECHNICAL.fullmatch(name_of(node)):
        return
    yield from (v for key, v in node.attrib.items() if not TECHNICAL.fullmatch(name_of(key)))
    if text := (node.text or "").strip():
        yield text
    for child in node:
        yield from _properties(child)
