"""Learns from a file's first records which of its fields hold what."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.suites.labelled.document import Records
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
from leakbench.suites.records.spans import SpanReader

RECORDS = "records"  # the name of any layout that no one tool writes
LOOSE_PRODIGY = "Prodigy-style JSON"

_HEAD_RECORDS = 1000


class Layout:
    """Holds what the first records of a file show.

    `label_paths` are the fields that seem to hold labels, and `strays` others of unknown name.
    `has_lists` says that they hold spans or tags, which a plain table of values does not.
    `has_both_texts` says that a system's records have their input beside the redacted text.
    """

    def __init__(self, records: Records, reading: Reading) -> None:
        self._records, self.reading, self.spans = records, reading, SpanReader(reading)
        self.first: Record | None = None
        self.shape: set[str] = set()
        self.label_paths: set[str] = set()
        self.text_paths: set[str] = set()
        self.strays: set[str] = set()
        self.redacted_paths: set[str] = set()
        self.is_wrapped = self.has_lists = self.has_both_texts = False
        self._cells_shape: set[str] = set()  # with what the cells spell, for --field
        self._filled: set[str] = set()
        self._guesses: Counter[str] = Counter()
        # A fault is reported when its line is read for good, after any on the lines before it.
        with suppress(LeakbenchError):
            for where, value, is_wrapped in islice(unwrapped(records(), reading), _HEAD_RECORDS):
                self.is_wrapped |= is_wrapped
                self._learn(Record(where, value, reading), value)
        # Where one field alone holds anything like labels, its name does not matter.
        # Beside an output's own `id` and `text`, such a field is only what the system claims.
        is_one = len(self._guesses) == 1 and self.strays <= self._guesses.keys()
        if is_one and not self._filled and not (reading.is_output and {"id", "text"} <= self.shape):
            self._filled.update(self._guesses)
            self.label_paths.update(self._guesses)
        predicted = {is_named(path, "predictions") for path in self.label_paths}
        self.takes_predictions = True in predicted if reading.is_output else predicted == {True}
        tool = self._tool()
        self.name: str = tool.get("name", RECORDS)
        usual = keys(tool["id"]) if tool and not reading.is_output else RECORD["id"]
        self.id_names = keys(reading.named("id")) or usual

    def records(self, remarks: Remarks) -> Iterator[Record]:
        for where, value, _ in unwrapped(self._records(), self.reading):
            record = Record(where, value, self.reading)
            if record.is_rejected():
                remarks["examples skipped as rejected or ignored"] += 1
            else:
                yield record

    def texts(self) -> Iterator[tuple[str | None, str | None]]:
        """Yield each record's id and text, without reading its labels."""
        return ((record.id(self.id_names), record.text) for record in self.records(Remarks()))

    def lacks_text(self, record: Record) -> bool:
        """Return whether a record has no text, or only a stand-in for the others' `text`."""
        if record.text_path is None or is_named(record.text_path, "text"):
            return record.text is None
        is_told = self.reading.named("text") or self.reading.column
        return not is_told and any(is_named(path, "text") for path in self.text_paths)

    def has_field(self, path: str) -> bool:
        """Return whether the first records, or their labels, have this field."""
        paths = self.shape | self._cells_shape
        return bool(find(tuple(each.replace("[]", "") for each in paths), (key(path),)))

    def paths_to_read(self, record: Record) -> list[str]:
        """Return a record's fields of labels: a system's in outputs, and the true in a suite."""
        if named := keys(self.reading.named("labels")):
            return list(find(tuple(record.fields), named))
        paths = [*record.label_paths, *(path for path in record.fields if path in self._filled)]
        return [
            path
            for path in dict.fromkeys(paths)
            if is_named(path, "predictions") == self.takes_predictions
            and not (self.reading.is_output and is_named(path, "answers"))
        ]

    def _learn(self, record: Record, value: dict[str, Any]) -> None:
        self.first = self.first or record
        self.shape |= shape(value)
        self.text_paths.update(filter(None, [record.text_path]))
        if self.reading.fields:
            self._cells_shape |= shape({name: literal(each) for name, each in value.items()})
        paths = [
            *record.label_paths,
            *find(tuple(record.fields), keys(self.reading.named("labels"))),
        ]
        self.label_paths.update(paths)
        self._filled.update(path for path in paths if record.value(path))
        if not self._filled:
            self.strays.update(strays := [*record.stray_paths(self.spans)])
            paths += strays
            text = record.text or ""
            self._guesses.update(
                path
                for path in strays
                if self.spans.holds_spans(record.value(path), text) or record.has_tags(path)
            )
            self._guesses.update(record.classes_in_text())
        self.has_lists = self.has_lists or any(map(record.holds_lists, paths))
        if self.reading.is_output:
            self.redacted_paths.update(redacted := record.redacted_paths())
            may_be_null = find(tuple(value), RECORD["redacted"])
            self.has_both_texts |= bool(record.text and (redacted or may_be_null))

    def _tool(self) -> dict[str, Any]:
        paths = self.shape | {"*[]" + path.partition("[]")[2] for path in self.shape}
        for layout in () if self.is_wrapped else LAYOUTS:
            if any(paths.issuperset(keys(sign)) for sign in layout["signs"]):
                return dict(layout)
        return {}
