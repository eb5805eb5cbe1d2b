"""Detects a labelled file's format from its content."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.suites.archives import ZIP_MAGIC, File, list_files
from leakbench.suites.gauntlet import is_gauntlet
from leakbench.suites.jsonl import decode, numbered_lines
from leakbench.suites.labelled import doccano, label_studio, lucairn, prodigy, tab
from leakbench.suites.labelled.asq_phi import is_asq_phi, read_asq_phi
from leakbench.suites.labelled.brat import read_brat
from leakbench.suites.labelled.conll import is_conll, read_conll
from leakbench.suites.labelled.document import LabelledDocument, has_items_with
from leakbench.suites.labelled.i2b2 import read_i2b2
from leakbench.suites.labelled.presidio import is_presidio, read_presidio
from leakbench.suites.labelled.table import read_plain_table
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.tables.columns import NAMES

CONVERTED_FROM = "converted_from"  # in the `meta` of each case that `convert` writes
LOOSE_PRODIGY = "Prodigy-style JSON"
TABLE = "table"

_HEAD_LINES = 50
_LINE_END = 5000  # a line after the first shows its format at its two ends
_HEAD_RECORDS = 1000
_BINARY_TABLES = (*ZIP_MAGIC, b"\xd0\xcf\x11\xe0", b"PAR1")
_TABLE_ENDINGS = {each for each in NAMES["table_endings"] if "json" not in each}
_XML = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe)?\s*<\0?[?!A-Za-z]")
# The surer signs come first: many files start with records that have no labels.
_JSON_FORMATS = (
    ("TAB", tab.is_tab, tab.read_tab),
    ("presidio-research", is_presidio, read_presidio),
    ("Label Studio", label_studio.is_label_studio, label_studio.read_label_studio),
    ("Label Studio", label_studio.is_label_studio_min, label_studio.read_label_studio_min),
    ("Lucairn", lucairn.is_lucairn, lucairn.read_spans),
    ("Prodigy", prodigy.is_prodigy, prodigy.read_prodigy),
    ("doccano", doccano.is_doccano, doccano.read_doccano),
    (LOOSE_PRODIGY, prodigy.has_labelled_spans, prodigy.read_prodigy),
)


@dataclass(frozen=True)
class ForeignFormat:
    """Reads a file in another tool's format. `companions` are files that are read with it."""

    name: str
    read: Callable[[Reading, Remarks], Iterator[LabelledDocument]]
    companions: Sequence[Path] = ()


@dataclass(frozen=True)
class NativeFormat:
    """Reads JSON that no other tool's format claims: one value a line, or one in all."""

    file: File
    is_one_value: bool = False
    name = "leakbench"

    def whole(self, reading: Reading) -> Any:
        with self.file.text(reading.encoding) as text:
            return decode(self.file.rest(text), object, self.file.where, reading.limits)

    def records(self, reading: Reading, noun: str = "document") -> Iterator[tuple[str, Any]]:
        if self.is_one_value:
            whole = self.whole(reading)
            for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
                yield f"{self.file}, {noun} {number}", item
            return
        for number, line in numbered_lines(self.file, reading.encoding, reading.limits):
            where = f"{self.file}, line {number}"
            yield where, decode(line, object, where, reading.limits)


def detect(path: Path, reading: Reading) -> ForeignFormat | NativeFormat:
    files = list_files(path, reading.limits)
    is_alone = len(files) == 1 and files[0].where == str(path)
    if is_alone and (other := _brat_companion(path)):
        files += list_files(other, reading.limits)
        return ForeignFormat("brat", partial(read_brat, files), [other])
    if not is_alone:
        files = [
            f for f in files if f.name.name.lower().split(".")[0] not in NAMES["not_documents"]
        ]
    endings = {file.ending for file in files}
    if ".ann" in endings:
        return ForeignFormat("brat", partial(read_brat, files))
    if ".xml" in endings:
        return ForeignFormat("i2b2 XML", partial(read_i2b2, files))
    if len(files) > 1 and endings <= _TABLE_ENDINGS:
        return ForeignFormat(TABLE, partial(read_plain_table, path))
    if len(files) > 1:
        files = [file for file in files if file.name.name.startswith("ground-truth.")]
    if len(files) != 1:
        raise LeakbenchError(
            f"{path} holds no brat (.ann) or XML files, and is not one labelled file. Name the "
            "file in it that has the labels. If there are none, plant some with `leakbench inject`."
        )
    return _detect_file(files[0], path, reading)


def _brat_companion(path: Path) -> Path | None:
    other = {".ann": ".txt", ".txt": ".ann"}.get(path.suffix.lower())
    return path.with_suffix(other) if other and path.with_suffix(other).is_file() else None


def _detect_file(file: File, path: Path, reading: Reading) -> ForeignFormat | NativeFormat:
    table = ForeignFormat(TABLE, partial(read_plain_table, path))
    start = file.start(1024)
    if start.startswith(_BINARY_TABLES):
        return table
    if _XML.match(start) and b"<TEXT" in start.replace(b"\0", b"").upper():
        return ForeignFormat("i2b2 XML", partial(read_i2b2, [file]))
    head: list[str] = []
    with closing(numbered_lines(file, reading.encoding, reading.limits)) as lines:
        for _, line in islice(lines, _HEAD_LINES):
            is_long = head and len(line) > 2 * _LINE_END
            head.append(line[:_LINE_END] + line[-_LINE_END:] if is_long else line)
            if len(head) > 1 and head[0].startswith('{"') and head[0].endswith("}"):
                break
    if is_asq_phi(head):
        return ForeignFormat("ASQ-PHI", partial(read_asq_phi, file))
    if is_conll(head):
        return ForeignFormat("CoNLL", partial(read_conll, file))
    if head and not any(line.startswith(("{", "[")) for line in head[:2]):
        is_named = reading.column or file.ending in (".csv", ".tsv", ".tab")
        if is_named or (not file.ending.endswith(("json", "jsonl")) and len(head) > 1):
            return table
    own = NativeFormat(file, _is_one_value(head))
    return _detect_json(own, path, reading) or (
        table if reading.column and not reading.is_output else own
    )


def _detect_json(own: NativeFormat, path: Path, reading: Reading) -> ForeignFormat | None:
    records = partial(own.records, reading)
    hints: list[_FormatHints] = []
    # A fault is reported when its line is read for good, after any on the lines before it.
    with suppress(LeakbenchError):
        for _, record in islice(records(), _HEAD_RECORDS):
            if own.is_one_value and tab.is_masks(record):
                return ForeignFormat("TAB masks", partial(tab.read_masks, record, own.file.where))
            if isinstance(record, dict):
                record = {key.strip().lower(): value for key, value in record.items()}
                if _is_own(record, reading):
                    return None
                hints.append(_format_hints(record))
    for at, (name, _, read) in enumerate(_JSON_FORMATS):
        if any(each.formats[at] for each in hints):
            if name == "Lucairn" and not reading.is_output:
                texts = lucairn.find_texts(path)
                return ForeignFormat(name, partial(lucairn.read_lucairn, records, texts), [texts])
            return ForeignFormat(name, partial(read, records))
    # A system that found nothing leaves only the layout to go by.
    if hints and all(each.is_bare_doccano for each in hints):
        return ForeignFormat("doccano", partial(doccano.read_doccano, records))
    if hints and all(each.is_bare_prodigy for each in hints):
        return ForeignFormat(LOOSE_PRODIGY, partial(prodigy.read_prodigy, records))
    return None


class _FormatHints(NamedTuple):
    """Holds what one record shows of its format, so that the record need not be kept."""

    formats: list[bool]
    is_bare_doccano: bool
    is_bare_prodigy: bool


def _format_hints(record: dict[str, Any]) -> _FormatHints:
    return _FormatHints(
        [is_format(record) for _, is_format, _ in _JSON_FORMATS],
        doccano.is_unlabelled_doccano(record),
        "text" in record and "spans" in record and "id" not in record,
    )


def _is_own(record: dict[str, Any], reading: Reading) -> bool:
    if "identifiers" in record:
        return True
    is_answer = "error" in record or has_items_with(record.get("spans"), "type")
    return reading.is_output and "id" in record and is_answer


def _is_one_value(head: Sequence[str]) -> bool:
    """Return whether these lines begin one JSON value, as opposed to one on each line."""
    if not head or head[0][0] not in "[{":
        return False
    try:
        first = msgspec.json.decode(head[0])
    except (msgspec.DecodeError, RecursionError):
        return len(head) > 1 and (head[0][0] == "[" or head[1][0] != "{")
    is_whole = is_gauntlet(first) or tab.is_masks(first)
    return len(head) == 1 and (isinstance(first, list) or is_whole)
