"""Reads a file of records as labelled documents."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from leakbench.errors import LeakbenchError
from leakbench.model import Identifier, Keep
from leakbench.suites.labelled.document import LabelledDocument, named_cells
from leakbench.suites.labelled.values import UnreadColumns
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.records.fields import RECORD, is_named, key, keys
from leakbench.suites.records.labels import read_labels
from leakbench.suites.records.layout import LOOSE_PRODIGY, RECORDS, Layout
from leakbench.suites.records.record import Record
from leakbench.suites.records.spans import IN_BYTES

POSITION = "position"  # in `meta`: the place in the suite, from 0, of a reply's case

_ERROR = re.compile(r"error(?:\.?code|\.?message)?")


class RecordReader:
    """Reads the records of a file whose layout is known, one at a time."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._reading = layout, layout.reading

    def read(self, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
        if self._layout.first:
            self._check_fields(self._layout.first)
        documents = self._documents(remarks)
        return documents if reading.is_output else self._joined(documents, remarks)

    def _check_fields(self, first: Record) -> None:
        layout = self._layout
        for _, path in self._reading.fields:
            if not layout.has_field(path):
                raise first.fault(f"it has no field `{path}`, which --field names.")
        if not layout.label_paths and layout.name == RECORDS and not self._reading.is_output:
            raise first.fault(
                "no field is known to hold its labels. Name each that does, as in "
                f"{_flags(first, layout.strays or ['NAME'])}. If the file has no labels, plant "
                "some with `leakbench inject`."
            )

    def _documents(self, remarks: Remarks) -> Iterator[LabelledDocument]:
        layout, unread = self._layout, UnreadColumns()
        is_output, is_told = self._reading.is_output, bool(self._reading.named("labels"))
        for record in layout.records(remarks):
            if not is_output and layout.lacks_text(record):
                raise record.fault("it has no text that is known. Name it with --field text=NAME.")
            paths = layout.paths_to_read(record)
            labels = read_labels(record, paths, layout.spans, remarks)
            document = LabelledDocument(record.where, record.text, labels)
            document.id = record.id(layout.id_names)
            document.meta = named_cells(record.fields, self._reading.by)
            document.in_code_points = record.is_in_code_points
            for each in labels:
                if IN_BYTES in (each.meta or ()):
                    document.offsets, each.meta = ("bytes",), None
            if is_output:
                self._add_result(document, record, paths)
            elif layout.name == RECORDS and isinstance(record.fields.get("keep"), str | list):
                kept = read_labels(record, ["keep"], layout.spans, remarks)
                document.keep = [Keep(start=e.start, end=e.end, value=e.value) for e in kept]
            if not is_told and document.redacted is None:
                self._check_strays(record, paths, labels)
            if not is_told and not is_output:
                unread.add(record.text or "", labels, self._other_cells(record, paths))
            yield document
        if layout.first:
            source = layout.first.where.rpartition(", ")[0]
            unread.check(source, sorted(layout.label_paths), remarks, layout.first.name)

    def _other_cells(self, record: Record, paths: list[str]) -> dict[str, list[str]]:
        """Return the fields that may hold values."""
        cells = {}
        skipped = (*self._layout.id_names, *RECORD["tokens"], *RECORD["not_labels"])
        for path in record.fields.keys() - {record.text_path, *paths, *record.label_paths}:
            if key(path).rpartition(".")[2] not in skipped:
                value = record.value(path)
                items = value if isinstance(value, list) else [value]
                if value != record.words:
                    cells[path] = [str(each) for each in items if type(each) in (str, int)]
        return cells

    def _check_strays(self, record: Record, paths: list[str], labels: list[Identifier]) -> None:
        """Refuse a field of unknown name that has other labels than those that were read."""
        for path in record.stray_paths(self._layout.spans):
            if path in paths:
                continue
            with suppress(LeakbenchError):
                theirs = read_labels(record, [path], self._layout.spans, Remarks())
                if {(e.start, e.end) for e in theirs} == {(e.start, e.end) for e in labels}:
                    continue
            usual = _flags(record, self._layout.label_paths)
            raise record.fault(
                f"`{record.name(path)}` seems to hold labels too. To read it as well, use {usual} "
                f"{_flags(record, [path])}. Only the fields that --field names are then read."
            )

    def _add_result(self, document: LabelledDocument, record: Record, paths: list[str]) -> None:
        """Add what a system's record has beside labels: a redacted text, or an error."""
        layout, found = self._layout, self._result_paths(record, paths)
        if len(found) > 1:
            raise record.fault("several fields may be the redacted text. Use --field text=NAME.")
        if record.text_path in found:
            inputs = [path for path in record.strings(RECORD["text"]) if path not in found]
            document.text = record.fields[inputs[0]] if inputs else None
        elif not found and not self._reading.named("input"):
            document.other_texts = {record.name(p): record.fields[p] for p in self._texts(record)}
            document.text_field = record.text_path and record.name(record.text_path)
        # Comprehend's batches and jobs name each reply's place or file, and come in any order.
        position = record.fields.get("Index", record.fields.get("Line"))
        if type(position) is int:
            document.meta = {POSITION: position}
        elif document.id is None and isinstance(name := record.fields.get("File"), str):
            document.id = name.removesuffix(".txt")
        document.has_labels = bool(paths)
        document.redacted = record.fields[found[0]] if found else None
        errors = [
            each for path, each in record.fields.items() if each and _ERROR.fullmatch(key(path))
        ]
        # In a table, a call that failed leaves an empty cell.
        is_missing = not found or (document.redacted == "" and document.text != "")
        if errors:
            document.error = str(errors[0])
        elif is_missing and (layout.redacted_paths or found):
            document.error = "The record has no redacted text."
        elif not found and not paths and record.has_answers() and not layout.takes_predictions:
            raise record.fault(
                "it has a data set's answers, and nothing that is plainly a system's. Name the "
                "redacted text with --field text=NAME, or the spans with --field labels=NAME."
            )

    def _result_paths(self, record: Record, paths: list[str]) -> list[str]:
        """Return the fields that are known to hold a system's redacted text."""
        layout, reading, found = self._layout, self._reading, record.redacted_paths()
        if named := record.strings(keys(reading.named("text"))):
            # --field is given to the suite too, whose text a system's file may repeat.
            inputs = set(record.strings(RECORD["text"] + keys(reading.named("input"))))
            is_alone = not inputs - {*named} and not record.id(layout.id_names)
            may_be_input = found or (paths and (is_alone or reading.named("labels")))
            if named[0] in found or not may_be_input or reading.named("input"):
                return named
        if found or layout.label_paths or layout.redacted_paths or reading.named("input"):
            return found
        return [*filter(None, [record.text_path])]

    def _texts(self, record: Record) -> Iterator[str]:
        """Yield the fields that could hold a system's result, though no name says so."""
        is_export = self._layout.name not in (RECORDS, LOOSE_PRODIGY)
        for path in record.fields:
            if path == record.text_path:
                is_other = is_export or record.words is not None
            else:
                is_other = record.has_answers() and is_named(path, "masked_answers")
            is_other = is_other or is_named(path, "inputs") or path in record.label_paths
            if not is_other and isinstance(record.value(path), str):
                yield path

    @cached_property
    def _repeats(self) -> Counter[tuple[str | None, int]]:
        """Count the records of each id and text, where there are several."""
        if not any(self._layout.has_field(name) for name in self._layout.id_names):
            return Counter()
        counts = Counter((id, hash(text)) for id, text in self._layout.texts())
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


def _flags(record: Record, paths: Iterable[str]) -> str:
    return " ".join(f"--field labels={record.name(path)}" for path in sorted(paths))
