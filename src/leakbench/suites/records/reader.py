"""Reads a file of records as labelled documents."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import Identifier
from leakbench.suites.labelled.document import LabelledDocument, Records
from leakbench.suites.labelled.tags import are_tags, split_tags
from leakbench.suites.labelled.values import UnreadColumns
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.records.fields import (
    LAYOUTS,
    RECORD,
    find,
    is_named,
    key,
    keys,
    literal,
    shape,
)
from leakbench.suites.records.record import Record
from leakbench.suites.records.sources import unwrapped
from leakbench.suites.records.spans import IN_BYTES, SpanReader
from leakbench.taxonomy import is_known_type

RECORDS = "records"

_HEAD_RECORDS = 1000
_ERROR = re.compile(r"error(?:\.?code|\.?message)?")


class RecordReader:
    """Learns a file's layout from its first records, and then reads them all, one at a time."""

    def __init__(self, records: Records, reading: Reading) -> None:
        self._outer, self._reading, self._spans = records, reading, SpanReader(reading)
        self.shape: set[str] = set()
        self.is_wrapped = False
        self._cells_shape: set[str] = set()  # with what the cells spell, for --field
        self.label_paths: set[str] = set()
        self.has_lists = False  # of spans or tags, which a plain table of values does not have
        self.redacted_paths: set[str] = set()
        self.has_both_texts = False
        strays: set[str] = set()
        self._first: Record | None = None
        # A fault is reported when its line is read for good, after any on the lines before it.
        with suppress(LeakbenchError):
            for where, value, is_wrapped in islice(unwrapped(records(), reading), _HEAD_RECORDS):
                record = Record(where, value, reading)
                self.is_wrapped |= is_wrapped
                if reading.fields:
                    self._cells_shape |= shape({n: literal(e) for n, e in value.items()})
                self._first = self._first or record
                self.shape |= shape(value)
                self.label_paths.update(record.label_paths, record.known_label_paths)
                own = [] if self.label_paths else [*record.stray_paths(self._spans)]
                text = record.text or ""
                strays.update(p for p in own if self._spans.holds_spans(record.fields[p], text))
                self.has_lists = self.has_lists or _has_lists(record, [*record.label_paths, *own])
                if reading.is_output:
                    self.redacted_paths.update(redacted := self._redacted_paths(record))
                    may_be_null = find(tuple(value), RECORD["redacted"])
                    self.has_both_texts |= bool(text and (redacted or may_be_null))
        # Where one field alone holds anything like labels, its name does not matter.
        self._only = [*strays] if len(strays) == 1 and not self.label_paths else []
        self.label_paths.update(self._only)
        layout = self._layout()
        self.name: str = layout.get("name", RECORDS)
        usual = keys(layout["id"]) if layout and not reading.is_output else RECORD["id"]
        self._id_names = keys(reading.named("id")) or usual

    def has_field(self, path: str) -> bool:
        """Return whether the first records, or their labels, have this field."""
        paths = self.shape | self._cells_shape
        return bool(find(tuple(each.replace("[]", "") for each in paths), (key(path),)))

    def read(self, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
        self._check_fields()
        documents = self._documents(remarks)
        return documents if reading.is_output else self._joined(documents, remarks)

    def texts(self) -> Iterator[tuple[str | None, str | None]]:
        """Yield each record's id and text, without reading its labels."""
        return ((record.id(self._id_names), record.text) for record in self._accepted(Remarks()))

    def _layout(self) -> dict[str, Any]:
        paths = self.shape | {"*[]" + path.partition("[]")[2] for path in self.shape}
        for layout in () if self.is_wrapped else LAYOUTS:
            if any(paths.issuperset(keys(sign)) for sign in layout["signs"]):
                return dict(layout)
        return {}

    def _check_fields(self) -> None:
        if (first := self._first) is None:
            return
        for role, path in self._reading.fields:
            if role in ("id", "text", "labels") and not self.has_field(path):
                raise first.fault(f"it has no field `{path}`, which --field names.")
        if not self.label_paths and not self._reading.is_output:
            stray = next(first.stray_paths(self._spans), None)
            raise first.fault(
                "no field is known to hold its labels. Name it with --field labels="
                f"{first.name(stray) if stray else 'NAME'}. If the file has no labels, plant some "
                "with `leakbench inject`."
            )

    def _accepted(self, remarks: Remarks) -> Iterator[Record]:
        for where, value, _ in unwrapped(self._outer(), self._reading):
            record = Record(where, value, self._reading)
            if record.fields.get("answer") in ("reject", "ignore"):
                remarks["examples skipped as rejected or ignored"] += 1
            else:
                yield record

    def _documents(self, remarks: Remarks) -> Iterator[LabelledDocument]:
        unread = UnreadColumns()
        is_output, is_told = self._reading.is_output, bool(self._reading.named("labels"))
        for record in self._accepted(remarks):
            if record.text is None and not is_output:
                raise record.fault("it has no text that is known. Name it with --field text=NAME.")
            paths = record.label_paths or [path for path in self._only if path in record.fields]
            labels = record.labels(paths, self._spans, remarks)
            document = LabelledDocument(record.where, record.text, labels)
            document.id, document.in_code_points = (
                record.id(self._id_names),
                record.is_in_code_points,
            )
            if any(IN_BYTES in (each.meta or ()) for each in labels):
                document.offsets = ("bytes",)
                for each in labels:
                    each.meta = None
            if is_output:
                self._add_result(document, record, paths)
            if not is_told and document.redacted is None:
                self._check_strays(record, paths, labels)
            if not is_told and not is_output and self.name == RECORDS:
                unread.add(record.text or "", labels, self._identifying_cells(record))
            yield document
        if self._first:
            unread.check(self._first.where.rpartition(", ")[0], sorted(self.label_paths), remarks)

    def _identifying_cells(self, record: Record) -> dict[str, list[str]]:
        return {
            path: [value]
            for path, value in record.fields.items()
            if isinstance(value, str)
            and key(path) not in self._id_names
            and (is_known_type(path) or path.lower().endswith(("_id", "_number")))
        }

    def _check_strays(self, record: Record, paths: list[str], labels: list[Identifier]) -> None:
        """Refuse a field of unknown name that has other labels than those that were read."""
        for path in record.stray_paths(self._spans):
            if path in paths:
                continue
            with suppress(LeakbenchError):
                theirs = record.labels([path], self._spans, Remarks())
                if {(e.start, e.end) for e in theirs} == {(e.start, e.end) for e in labels}:
                    continue
            usual = " ".join(f"--field labels={record.name(e)}" for e in sorted(self.label_paths))
            raise record.fault(
                f"`{record.name(path)}` seems to hold labels too. To read it, add --field "
                f"labels={record.name(path)}. Name every field to read, and no other: {usual}."
            )

    def _redacted_paths(self, record: Record) -> list[str]:
        if sure := record.strings(RECORD["redacted"]):
            return sure
        has_answers = any(is_named(path, "answers") for path in record.known_label_paths)
        return [] if has_answers else record.strings(RECORD["likely_redacted"])

    def _add_result(self, document: LabelledDocument, record: Record, paths: list[str]) -> None:
        """Add what a system's record has beside labels: a redacted text, or an error."""
        found = self._redacted_paths(record)
        named = record.strings(keys(self._reading.named("text")))
        if named and (named[0] in found or not (found or paths)):
            found, document.text = named, None
        elif not found and not self.label_paths and not self.redacted_paths and record.text_path:
            found, document.text = [record.text_path], None
        if len(found) > 1:
            raise record.fault("several fields may be the redacted text. Use --field text=NAME.")
        document.has_labels = bool(paths)
        if found:
            document.redacted = record.fields[found[0]]
        errors = [value for path, value in record.fields.items() if _ERROR.fullmatch(key(path))]
        if any(errors):
            document.error = str(next(filter(None, errors)))
        elif (
            self.redacted_paths
            and not (document.redacted or "").strip()
            and (document.redacted is None or (document.text or "").strip())
        ):
            document.error = "The record has no redacted text."
        elif not found and not paths and record.known_label_paths:
            raise record.fault(
                "it has a data set's answers, and nothing that is plainly a system's. Name the "
                "redacted text with --field text=NAME, or the spans with --field labels=NAME."
            )

    @cached_property
    def _repeats(self) -> Counter[tuple[str | None, int]]:
        """Count the records of each id and text, where there are several."""
        if not any(self.has_field(name) for name in self._id_names):
            return Counter()
        counts = Counter((id, hash(text)) for id, text in self.texts())
        return Counter({pair: count for pair, count in counts.items() if count > 1 and pair[0]})

    def _joined(
        self, documents: Iterator[LabelledDocument], remarks: Remarks
    ) -> Iterator[LabelledDocument]:
        """Join the records that share an id and a text, and number other texts of one id."""
        left, uses = self._repeats.copy(), Counter[str]()
        waiting: dict[tuple[str | None, int], LabelledDocument] = {}
        for document in documents:
            if (pair := (document.id, hash(document.text))) in left:
                if (first := waiting.setdefault(pair, document)) is not document:
                    first.identifiers += document.identifiers
                left[pair] -= 1
                if left[pair]:
                    continue
                document = waiting.pop(pair)
                remarks["documents with several annotators, whose labels are joined"] += 1
            if document.id:
                uses[document.id] += 1
                if uses[document.id] > 1:
                    document.id = f"{document.id} ({uses[document.id]})"
                    remarks["ids that another text has too, and so are numbered"] += 1
            yield document
        yield from waiting.values()


def _has_lists(record: Record, paths: list[str]) -> bool:
    for path in paths:
        value = literal(record.fields[path])
        if isinstance(value, dict) or (record.words is not None and isinstance(value, list)):
            return True
        if isinstance(value, list) and any(isinstance(each, list | dict) for each in value):
            return True
        if isinstance(value, str) and value.startswith(("[{", "[[", "[(")):
            return True  # a list that was cut short, which is reported as such
        if isinstance(value, str) and len(tags := split_tags(value)) > 1 and are_tags(tags):
            return True
    return False
