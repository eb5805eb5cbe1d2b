"""Reads i2b2-style XML, which has a document in `TEXT` and its labels under `TAGS`."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from leakbench.config import over_limit
from leakbench.files import DEFAULT_ENCODING
from leakbench.model import Identifier
from leakbench.suites.archives import File
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import LabelledDocument, by_stem, label
from leakbench.suites.reading import Reading, Remarks

_BYTES_AN_ELEMENT = 200  # in memory, with its attributes


def read_i2b2(
    files: Sequence[File], reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    (documents,) = by_stem(files, files[0].ending if len(files) == 1 else ".xml")
    for stem, file in documents.items():
        children = list(_parse(file, reading))
        texts, tags = (
            [child for child in children if child.tag.rpartition("}")[2].upper() == name]
            for name in ("TEXT", "TAGS")
        )
        if len(texts) > 1 or any(map(len, texts)) or not (texts or tags):
            raise bad_input(
                file.where,
                "it is not i2b2-style XML, whose root holds one TEXT with no elements in it, "
                "and TAGS with a `start`, an `end` and a `TYPE` on each label.",
            )
        labels = [_label(tag, file) for each in tags for tag in each]
        yield LabelledDocument(
            file.where, (texts[0].text or "") if texts else None, labels, id=stem
        )


def _label(tag: Element, file: File) -> Identifier:
    fields = {name.lower(): value for name, value in tag.attrib.items()}
    try:
        start, end = int(fields["start"]), int(fields["end"])
    except (KeyError, ValueError):
        raise bad_input(file.where, "each label in TAGS needs a whole `start` and `end`.") from None
    return label(start, end, fields.get("type") or tag.tag, fields.get("text"))


class _Builder(TreeBuilder):
    """Builds an XML tree, and stops at the first element that is past a limit."""

    def __init__(self, file: File, reading: Reading) -> None:
        super().__init__()
        self._where, self._limits = file.where, reading.limits
        self._depth = self._elements = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        self._elements += 1
        if self._depth > self._limits.nesting:
            raise bad_input(self._where, over_limit("its nesting", "nesting", self._limits))
        if self._elements * _BYTES_AN_ELEMENT > self._limits.file_bytes:
            what = "the size of its elements in bytes"
            raise bad_input(self._where, over_limit(what, "file_bytes", self._limits))
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag)


def _content(file: File, reading: Reading) -> bytes | str:
    """Return the file as bytes, for XML's own declaration to decode, unless --encoding is set."""
    if reading.encoding == DEFAULT_ENCODING:
        return file.whole_bytes()
    with file.text(reading.encoding) as text:
        return file.rest(text)


def _parse(file: File, reading: Reading) -> Element:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser

    parser = DefusedXMLParser(target=_Builder(file, reading))
    # Otherwise a DOCTYPE's default attributes would be copied into every element.
    parser.parser.specified_attributes = True
    try:
        # In one piece, since the parser reads a long tag again for each piece of it.
        parser.feed(_content(file, reading))
        root: Element = parser.close()
    except DefusedXmlException:
        raise bad_input(
            file.where, "it declares XML entities, which are never expanded. Remove its DOCTYPE."
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        line = f", line {error.position[0]}" if isinstance(error, ParseError) else ""
        raise bad_input(
            f"{file}{line}",
            "this is not well-formed XML. Correct it or, if it is not in the encoding that it "
            "declares, name the right one with --encoding.",
        ) from None
    return root
