"""The parts of an Office file, and the relationships between them."""

import posixpath
import zipfile
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from leakbench.studies.files.readers.markup import Element, attribute, parse_xml
from leakbench.suites.bombs import open_member

# A part names these relationships where it shows their targets. The others apply by being listed.
_BY_ID = {"image", "header", "footer", "chart", "oleObject", "package"}

Link = tuple[str, str]  # a part, and the id of one of its relationships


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
        return self.parse(name, self.bytes_of(name))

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

    def hidden_parts(self, links: dict[str, set[Link]]) -> dict[zipfile.ZipInfo, str]:
        """Return the place of each member that only some place's links lead to, or that none do."""
        members, used = self._archive.infolist(), self._reached(set())
        places = {
            each: "unreferenced object"
            for each in members
            if (key := _key(each.filename)) not in used or self._members[key] is not each
        }
        for place, cut in links.items():
            lost = used - self._reached(cut) if cut else set()
            places |= {each: place for each in members if _key(each.filename) in lost}
        return places

    def lacks_parts(self) -> bool:
        """Return whether a sheet, a header or another part with text is referred to and absent."""
        needed = {"worksheet", "sharedStrings", "header", "footer", "footnotes", "comments"}
        related = (each for listed in self._relationships.values() for each in listed)
        return any(
            each.kind in needed and _key(each.target) not in self._members for each in related
        )

    def _reached(self, cut: set[Link]) -> set[str]:
        """Return the parts that a chain of relationships leads to, without those in `cut`."""
        reached, waiting = {"[content_types].xml"}, [""]
        while waiting:
            if (key := _key(name := waiting.pop())) not in reached:
                reached |= {key, _key(_relationships_name(name))}
                waiting += [e.target for e in self._in_use(name) if (name, e.id) not in cut]
        return reached

    def _in_use(self, source: str) -> list[Relationship]:
        """Return a part's relationships, but for those that outlived what was deleted from it."""
        listed = self._relationships_of(source)
        if _key(source) not in self._members or not any(each.kind in _BY_ID for each in listed):
            return listed
        ids = {value for each in self.xml(source).iter("{*}*") for value in each.values()}
        return [each for each in listed if each.kind not in _BY_ID or each.id in ids]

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
