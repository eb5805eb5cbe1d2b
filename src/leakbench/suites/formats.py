"""Detects a labelled file's format from its content."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Output
from leakbench.suites.archives import ZIP_MAGIC, File, list_files
from leakbench.suites.gauntlet import is_gauntlet
from leakbench.suites.jsonl import (
    check_repeated_keys,
    convert,
    decode_any,
    mark_lone_surrogates,
    numbered_lines,
)
from leakbench.suites.labelled import label_studio, lucairn, tab
from leakbench.suites.labelled.asq_phi import is_asq_phi, read_asq_phi
from leakbench.suites.labelled.brat import read_brat
from leakbench.suites.labelled.conll import is_conll, read_conll
from leakbench.suites.labelled.docbin import is_docbin, read_docbin
from leakbench.suites.labelled.document import LabelledDocument, has_items_with
from leakbench.suites.labelled.i2b2 import read_i2b2
from leakbench.suites.labelled.table import read_plain_table, type_named
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.records.layout import RECORDS, Layout
from leakbench.suites.records.reader import RecordReader
from leakbench.suites.records.sources import table_records
from leakbench.suites.tables.columns import NAMES, are_names
from leakbench.suites.unread import check_format

CONVERTED_FROM = "converted_from"  # in the `meta` of each case that `convert` writes
TABLE = "table"

_HEAD_LINES = 50
_LINE_END = 5000  # a line after the first shows its format at its two ends
_HEAD_RECORDS = 1000
_BINARY_TABLES = (*ZIP_MAGIC, b"\xd0\xcf\x11\xe0", b"PAR1")
_TABLE_ENDINGS = {each for each in NAMES["table_endings"] if "json" not in each}
_XML = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe)?\s*<\0?[?!A-Za-z]")
_JSON_ENDINGS = set(NAMES["table_endings"]) - _TABLE_ENDINGS
_CASE_FIELDS, _OUTPUT_FIELDS = set(Case.__struct_fields__), set(Output.__struct_fields__)


@dataclass(frozen=True)
class ForeignFormat:
    """Reads a file in another tool's format. `companions` are files that are read with it.

    `has_field` tells whether the file has a path that --field names.
    """

    name: str
    read: Callable[[Reading, Remarks], Iterator[LabelledDocument]]
    companions: Sequence[Path] = ()
    has_field: Callable[[str], bool] | None = None
    layout: Layout | None = None


@dataclass(frozen=True)
class NativeFormat:
    """Reads JSON that no other tool's format claims: one value a line, or one in all."""

    file: File
    is_one_value: bool = False
    name = "leakbench"

    def records(
        self, reading: Reading, noun: str = "document", *, is_checked: bool = True
    ) -> Iterator[tuple[str, Any]]:
        def decoded(content: str, where: str) -> Any:
            content = mark_lone_surrogates(content) if reading.is_output else content
            value = decode_any(content, where, reading.limits)
            if is_checked:
                check_repeated_keys(content, where)
            return value

        if self.is_one_value:
            with self.file.text(reading.encoding) as text:
                whole = decoded(self.file.rest(text), self.file.where)
            for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
                yield f"{self.file}, {noun} {number}", item
            return
        for number, line in numbered_lines(self.file, reading.encoding, reading.limits):
            where = f"{self.file}, line {number}"
            yield where, decoded(line, where)


def share_fields(suite: object, outputs: object, reading: Reading) -> tuple[Reading, Reading]:
    """Return the settings for a suite and for its outputs, each with the --field paths it has."""
    shares = []
    of_suite = replace(reading, fields=[each for each in reading.fields if each[0] != "input"])
    for source, own in (suite, of_suite), (outputs, replace(reading, is_output=True)):
        is_file = own.fields and isinstance(source, str | PathLike)
        found = detect(Path(str(source)), own) if is_file else None
        has_field = found.has_field if isinstance(found, ForeignFormat) else None
        shares.append(replace(own, fields=[e for e in own.fields if has_field and has_field(e[1])]))
    for role, path in reading.fields:
        if not any((role, path) in each.fields for each in shares):
            raise LeakbenchError(
                f"Neither the suite nor the outputs have a field `{path}` for --field to name. "
                "Check its spelling. leakbench's own format needs no --field."
            )
    return shares[0], shares[1]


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
        return _detect_table(path, reading)
    if len(files) > 1:
        truths = [file for file in files if file.name.name.startswith("ground-truth.")]
        if not truths and endings <= _JSON_ENDINGS and (found := _detect_many(files, reading)):
            return found
        files = truths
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
    start = file.start(1024)
    if start.startswith(_BINARY_TABLES):
        return _detect_table(path, reading)
    if is_docbin(start):
        return ForeignFormat("spaCy DocBin", partial(read_docbin, file))
    check_format(file, reading.encoding)
    if _XML.match(start) and b"<TEXT" in start.replace(b"\0", b"").upper():
        return ForeignFormat("i2b2 XML", partial(read_i2b2, [file]))
    head = _head(file, reading)
    if is_asq_phi(head):
        return ForeignFormat("ASQ-PHI", partial(read_asq_phi, file))
    header = head[0].split(",") if head and file.ending == ".csv" else []
    if is_conll(head) and not (len(header) > 1 and are_names(header)):
        return ForeignFormat("CoNLL", partial(read_conll, file), has_field=str.isdigit)
    is_delimited = file.ending in (".csv", ".tsv", ".tab")
    if head and not any(line.startswith(("{", "[")) for line in head[: 1 if is_delimited else 2]):
        is_named = reading.column or is_delimited
        if is_named or (not file.ending.endswith(("json", "jsonl")) and len(head) > 1):
            return _detect_table(path, reading)
    return _detect_json(NativeFormat(file, _is_one_value(head)), path, reading)


def _head(file: File, reading: Reading) -> list[str]:
    head: list[str] = []
    with closing(numbered_lines(file, reading.encoding, reading.limits)) as lines:
        for _, line in islice(lines, _HEAD_LINES):
            is_long = head and len(line) > 2 * _LINE_END
            head.append(line[:_LINE_END] + line[-_LINE_END:] if is_long else line)
            if len(head) > 1 and head[0].startswith('{"') and head[0].endswith("}"):
                break
    return head


def _as_format(layout: Layout) -> ForeignFormat:
    return ForeignFormat(
        layout.name, RecordReader(layout).read, has_field=layout.has_field, layout=layout
    )


def _detect_table(path: Path, reading: Reading) -> ForeignFormat:
    """Tell a table whose cells hold lists of spans or tags from a plain one of values."""
    layout = Layout(partial(table_records, path, reading), reading)
    is_redacted = reading.is_output and reading.named("text") and not reading.named("labels")
    is_redacted = is_redacted or (reading.is_output and layout.shape == {"", "id", "text"})
    if layout.has_lists or layout.redacted_paths or is_redacted:
        return _as_format(layout)
    return ForeignFormat(TABLE, partial(read_plain_table, path), has_field=layout.has_field)


def _detect_many(files: list[File], reading: Reading) -> ForeignFormat | None:
    """Read several JSON files as one, such as doccano's file for each annotator."""
    parts = [NativeFormat(file, _is_one_value(_head(file, reading))) for file in files]

    def records() -> Iterator[tuple[str, Any]]:
        for part in parts:
            rest = part.records(reading)
            first = [*islice(rest, 2)]
            if reading.is_output and len(first) == 1 and isinstance(first[0][1], dict):
                # A reply that was saved alone has its case's id in the file's name.
                first[0][1].setdefault("id", part.file.name.name.partition(".json")[0])
            yield from chain(first, rest)

    layout = Layout(records, reading)
    is_read = layout.label_paths or layout.redacted_paths or reading.fields
    return _as_format(layout) if is_read and "identifiers" not in layout.shape else None


def _detect_json(own: NativeFormat, path: Path, reading: Reading) -> ForeignFormat | NativeFormat:
    records = partial(own.records, reading)
    names: set[str] = set()
    has_other_spans = is_own = is_lucairn = False
    # A fault is reported when its line is read for good, after any on the lines before it.
    with suppress(LeakbenchError):
        for _, value in islice(records(is_checked=False), _HEAD_RECORDS):
            if own.is_one_value and tab.is_masks(value):
                return ForeignFormat("TAB masks", partial(tab.read_masks, value, own.file.where))
            if is_gauntlet(value):
                return own
            if not isinstance(value, dict):
                names.update(["[]"] * isinstance(value, list))
                continue
            record = {key.strip().lower(): each for key, each in value.items()}
            names.update(record)
            if is_own := _is_own(record, reading):
                break
            has_other_spans |= _has_other_spans(record)
            if tab.is_tab(record):
                return ForeignFormat("TAB", partial(tab.read_tab, records))
            if label_studio.is_label_studio(record):
                read = partial(label_studio.read_label_studio, records)
                return ForeignFormat("Label Studio", read, has_field=partial(_in_data, record))
            if is_lucairn := lucairn.is_lucairn(record):
                break
    if is_lucairn and not reading.is_output:
        texts = lucairn.find_texts(path)
        return ForeignFormat("Lucairn", partial(lucairn.read_lucairn, records, texts), [texts])
    if is_lucairn:
        return ForeignFormat("Lucairn", partial(lucairn.read_spans, records))
    if reading.is_output:
        if "id" in names and names <= _OUTPUT_FIELDS and not has_other_spans:
            return own
    elif not names or is_own or (names <= _CASE_FIELDS and not reading.fields):
        return _as_table(own, path, reading) if names and not is_own else own
    layout = Layout(records, reading)
    if reading.is_output:
        # Where some records have `text` in place of a redacted text, it is not the input.
        is_redacted = layout.redacted_paths and ("text" not in names or layout.has_both_texts)
        is_foreign = is_redacted or any(layout.has_field(path) for _, path in reading.fields)
        is_own |= "id" in names and not has_other_spans and layout.label_paths <= {"spans"}
        if not is_foreign and (is_own or not (layout.label_paths or layout.is_wrapped)):
            return own
    elif not reading.fields and layout.name == RECORDS:
        if names & {"keep", "synthetic", "twin"} and {"id", "text"} <= names:
            return own  # whose reader names the field that is misspelled
        has_types = not layout.label_paths and any(map(type_named, names - {"id"}))
        if not layout.has_lists and (reading.column or has_types or {"start", "end"} <= names):
            return ForeignFormat(TABLE, partial(read_plain_table, path))
    return _as_format(layout)


def _as_table(own: NativeFormat, path: Path, reading: Reading) -> ForeignFormat | NativeFormat:
    return ForeignFormat(TABLE, partial(read_plain_table, path)) if reading.column else own


def _in_data(task: dict[str, Any], path: str) -> bool:
    return path.lower().removeprefix("data.") in map(str.lower, task["data"])


def _is_own(record: dict[str, Any], reading: Reading) -> bool:
    """Return whether a record is surely leakbench's. With --field, it must be a sound case."""
    if "identifiers" not in record:
        is_answer = "error" in record and record.keys() <= _OUTPUT_FIELDS and "text" in record
        is_answer |= has_items_with(record.get("spans"), "type") and not _has_other_spans(record)
        return reading.is_output and "id" in record and is_answer
    try:
        return not reading.fields or bool(convert(record, Case, ""))
    except LeakbenchError:
        return False


def _has_other_spans(record: dict[str, Any]) -> bool:
    """Return whether `spans` is not as in an output, or is a labelled file's beside its text."""
    if not (spans := record.get("spans")):
        return False
    first = spans[0] if isinstance(spans, list) else None
    names = {name.strip().lower() for name in first} if isinstance(first, dict) else set()
    is_labelled = "text" in record and "label" in names and "type" not in names
    return is_labelled or not {"start", "end"} <= names


def _is_one_value(head: Sequence[str]) -> bool:
    """Return whether these lines begin one JSON value, as opposed to one on each line."""
    if not head or head[0][0] not in "[{":
        return False
    try:
        first = msgspec.json.decode(head[0])
    except (msgspec.DecodeError, RecursionError):
        return len(head) > 1 and (head[0][0] == "[" or head[1][0] != "{")
    is_whole = is_gauntlet(first) or tab.is_masks(first)
    is_list = isinstance(first, list) and [*map(type, first)] != [str, dict]  # as spaCy's pair is
    return len(head) == 1 and (is_list or is_whole)
