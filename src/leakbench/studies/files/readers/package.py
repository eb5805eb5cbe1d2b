"""The parts of an Office file, and the relationships between them."""

import posixpath
import zipfile
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from leakbench.studies.files.readers.markup import Element, attribute, parse_xml
from leakbench.suites.bombs import open_member


class Relationship(NamedTuple):
    id: str
    kind: str
    target: str


class Package:
    """A zip whose parts are read on demand. Their names are matched whatever their case."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {_key(each.filename): each for each in archive.infolist()}
        self._relationships: dict[str, list[Relationship]] = {}

    def bytes_of(self, part: str | zipfile.ZipInfo) -> bytes:
        member = self._members[_key(part)] if isinstance(part, str) else part
        with open_member(self._archive, member) as file:
            return file.read()

    def xml(self, name: str) -> Element:
        return parse_xml(self.bytes_of(name))

    def parse(self, name: str, data: bytes) -> Element:
        if name.lower().endswith(".vml"):  # Excel leaves <br> open in these
            data = data.replace(b"<br>", b"<br/>")
        return parse_xml(data)

    def related(self, source: str, kind: str) -> list[str]:
        """Return the parts of one kind that a part refers to. The package itself is named ""."""
        return [each.target for each in self._relationships_of(source) if each.kind == kind]

    def first_related(self, source: str, kind: str) -> Element:
        """Return the XML of the first such part, or an empty element."""
        names = self.related(source, kind)
        return self.xml(names[0]) if names else etree.Element("missing")

    def target(self, source: str, id: str) -> str:
        return next((each.target for each in self._relationships_of(source) if each.id == id), "")

    def is_used(self, member: zipfile.ZipInfo) -> bool:
        """Return whether a chain of relationships leads to a member, and not to a namesake."""
        key = _key(member.filename)
        return self._members[key] is member and key in self._used

    def lacks_parts(self) -> bool:
        """Return whether a sheet, a header or another part with text is referred to and absent."""
        needed = {"worksheet", "sharedStrings", "header", "footer", "footnotes", "comments"}
        related = (each for listed in self._relationships.values() for each in listed)
        return any(
            each.kind in needed and _key(each.target) not in self._members for each in related
        )

    @cached_property
    def _used(self) -> set[str]:
        used, waiting = {"[content_types].xml"}, [""]
        while waiting:
            if (key := _key(name := waiting.pop())) not in used:
                used |= {key, _key(_relationships_name(name))}
                waiting += [each.target for each in self._relationships_of(name)]
        return used

    def _relationships_of(self, source: str) -> list[Relationship]:
        if source not in self._relationships:
            name, folder = _relationships_name(source), posixpath.dirname(source)
            self._relationships[source] = [
                Relationship(
                    attribute(each, "Id"),
                    attribute(each, "Type").rpartition("/")[2],
                    posixpath.normpath(posixpath.join("/", folder, attribute(each, "Target")))[1:],
                )
                for each in (self.xml(name) if _key(name) in self._members else ())
                if attribute(each, "Id") and attribute(each, "TargetMode") != "External"
            ]
        return self._relationships[source]


def _relationships_name(source: str) -> str:
    folder, name = posixpath.split(source)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
