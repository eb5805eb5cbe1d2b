"""Reads outputs that were made elsewhere."""

import os
import sys
from array import array
from collections.abc import Iterable, Iterator
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Identifier, Output
from leakbench.suites.archives import File, list_files
from leakbench.suites.cases import read_cases
from leakbench.suites.formats import (
    CONVERTED_FROM,
    TABLE,
    ForeignFormat,
    NativeFormat,
    detect,
)
from leakbench.suites.jsonl import (
    LONE_SURROGATE,
    bad_input,
    convert,
    decode,
    from_python,
    mark_lone_surrogates,
    numbered_json,
)
from leakbench.suites.labelled.document import LabelledDocument
from leakbench.suites.offsets import advice, mending_unit
from leakbench.suites.reading import Reading, Remarks, as_notes
from leakbench.suites.records.fields import RECORD, is_named
from leakbench.suites.records.layout import LOOSE_PRODIGY, RECORDS
from leakbench.suites.records.sources import table_records
from leakbench.suites.suite import Suite
from leakbench.suites.system_outputs import (
    NOT_IN_SUITE,
    check_is_result,
    spans_in,
    system_outputs,
    text_key,
)

OutputSource = str | PathLike[str] | Iterable[Output | dict[str, Any]]
Placed = Iterator[tuple[str, Output]]

NO_ROW = "The outputs have no row for this case."

_DECODER, _ENCODER = msgspec.json.Decoder(Output), msgspec.json.Encoder()


class StoredOutputs:
    """Copies outputs to `store` in any order, and finds each again by its offset there.

    Memory holds a few numbers for each, in arrays, and no object.
    """

    def __init__(
        self, source: OutputSource, suite: Suite, store: IO[bytes], reading: Reading
    ) -> None:
        self._positions, self._descriptor = suite.ids, store.fileno()
        # Each case's row, counted from 1 in the order of arrival, and where each row ends.
        self._rows, self._ends = array("q", [0]) * len(suite), array("q", [store.tell()])
        self._places = _RowLocations()
        self._remarks = remarks = Remarks()
        for where, output in _read(source, suite, replace(reading, is_output=True), remarks):
            if cause := self._fault(output):
                raise bad_input(where, cause)
            self._rows[self._positions[output.id]] = len(self._ends)
            self._ends.append(self._ends[-1] + store.write(_ENCODER.encode(output) + b"\n"))
            self._places.add(where)
        store.flush()
        remarks["cases with no row, which count as errored"] = self._rows.count(0)

    @property
    def notes(self) -> list[str]:
        """Return what was skipped or is in doubt, in all the cases that were asked for."""
        return as_notes(self._remarks, "outputs")

    def for_case(self, case: Case) -> Output:
        row = self._rows[self._positions[case.id]]
        if not row:
            return Output(id=case.id, error=NO_ROW)
        start = self._ends[row - 1]
        output = _DECODER.decode(os.pread(self._descriptor, self._ends[row] - start, start))
        if cause := _span_fault(output, case):
            raise bad_input(self._places.of(row), cause)
        if output.spans and not case.text.isascii():
            unit = mending_unit(case.text, [(each.start, each.end) for each in output.spans])
            what = f"cases whose spans cut words, and would not with --output-offsets {unit}"
            self._remarks[what] += unit is not None
        return output

    def _fault(self, output: Output) -> str | None:
        if output.text and LONE_SURROGATE in output.text:
            output.text, output.spans = None, None
            output.error = "The output has half of a surrogate pair, so it is not valid Unicode."
        has_answer = output.text is not None or output.spans is not None
        if has_answer and output.error == "":
            # A table has an empty `error` in each good row. With no text either, the call failed.
            is_blank = output.text is not None and not output.text.strip()
            output.error = "The output has an `error` and no text." if is_blank else None
        if not output.id:
            return "it has no `id`."
        if (position := self._positions.get(output.id)) is None:
            return NOT_IN_SUITE
        if row := self._rows[position]:
            earlier = self._places.of(row).rpartition(", ")[2]
            return (
                f"its id repeats that of {earlier}. Give each case one record, with the case's id."
            )
        if not has_answer and output.error is None:
            return "it needs `text`, `spans` or `error`."
        return None


class _RowLocations:
    """Remembers compactly where each row came from, for error messages.

    Locations mostly differ only in their last word, which is a number.
    """

    def __init__(self) -> None:
        self._starts: list[str] = []
        self._last_words = StringIO()

    def add(self, where: str) -> None:
        start, space, last_word = where.rpartition(" ")
        self._starts.append(sys.intern(start + space))
        self._last_words.write(last_word + " ")

    def of(self, row: int) -> str:
        return self._starts[row - 1] + self._last_words.getvalue().split(" ")[row - 1]


def check_spans(output: Output, case: Case, where: str) -> None:
    if cause := _span_fault(output, case):
        raise bad_input(where, cause)


def _span_fault(output: Output, case: Case) -> str | None:
    length, spans = len(case.text), output.spans or []
    for span in spans:
        if not 0 <= span.start <= span.end <= length:
            return (
                f"spans[{spans.index(span)}] runs from {span.start} to {span.end}, which is not "
                f"inside the text's {length} characters. "
                + advice(case.text, _as_labels(output), "--output-offsets")
            )
    return None


def _read(source: OutputSource, suite: Suite, reading: Reading, remarks: Remarks) -> Placed:
    outputs: Placed
    if not isinstance(source, str | PathLike):
        outputs = (
            (f"output {number}", from_python(item, Output, f"output {number}"))
            for number, item in enumerate(source, 1)
        )
    elif (path := Path(source)).is_file() or path.is_dir():
        found = detect(path, reading)
        if isinstance(found, NativeFormat):
            check_is_result(found.records(reading, is_checked=False), suite)
        elif found.name == TABLE and not reading.fields:
            check_is_result(table_records(path, reading), suite)
        is_redacted = isinstance(found, ForeignFormat) and _is_redacted(found, suite)
        if is_redacted and not reading.fields and _is_native_too(found, path):
            found = NativeFormat(list_files(path, reading.limits)[0])
        if isinstance(found, ForeignFormat):
            documents = found.read(reading, remarks)
            if is_redacted:
                documents = (
                    replace(e, text=None, redacted=e.text if e.redacted is None else e.redacted)
                    for e in documents
                )
            return system_outputs(documents, suite, reading, remarks)
        if _is_converted_system(found, suite, reading):
            return system_outputs(_documents(found, reading), suite, reading, remarks)
        if found.is_one_value:
            items = found.records(reading, "output")
            outputs = ((where, convert(item, Output, where)) for where, item in items)
        else:
            outputs = _lines(found.file, reading)
    else:
        outputs = _lines(path, reading)  # a pipe can be read only once
    return _in_code_points(outputs, suite, reading, remarks) if reading.offsets else outputs


def _lines(file: Path | File, reading: Reading) -> Placed:
    name = str(file)
    for number, line in numbered_json(file, reading.encoding, reading.limits):
        where = f"{name}, line {number}"
        try:
            output = decode(line, Output, where, reading.limits)
        except LeakbenchError:
            output = decode(mark_lone_surrogates(line), Output, where, reading.limits)
        yield where, output


def _is_redacted(found: ForeignFormat, suite: Suite) -> bool:
    """Return whether the texts beside a script's labels are redacted, as a changed one shows."""
    if not found.layout or found.name not in (LOOSE_PRODIGY, RECORDS):
        return False
    if found.layout.reading.named("input"):
        return False
    if any(is_named(path, "redacted") for path in found.layout.redacted_paths):
        return False
    texts = found.layout.shape.intersection(RECORD["text"])
    if (
        "text" in texts
        and len(texts) > 1
        and found.name == RECORDS
        and not found.layout.takes_predictions
    ):
        return True  # the input is under the other name
    if all(is_named(path, "inputs") for path in found.layout.text_paths):
        return False
    inputs = {text_key(case.text) for case in suite}
    return any(
        id in suite.ids and text is not None and text_key(text) not in inputs
        for id, text in found.layout.texts()
    )


def _is_native_too(found: ForeignFormat | NativeFormat, path: Path) -> bool:
    """Return whether records are lines with an `id` and a `text`, whatever else they have."""
    layout = found.layout if isinstance(found, ForeignFormat) else None
    if not layout or layout.is_wrapped or not {"id", "text"} <= layout.shape:
        return False
    file, *others = list_files(path)
    return not others and file.start(64).lstrip(b"\xef\xbb\xbf \r\n").startswith(b'{"')


def _is_converted_system(found: NativeFormat, suite: Suite, reading: Reading) -> bool:
    """Return whether `convert` made this file from a system's labelled file.

    A script that redacts a converted suite in place copies its labels. To take those for the
    script's own would credit it with all of them.
    """
    _, first = next(found.records(reading), ("", None))
    meta = first.get("meta") if isinstance(first, dict) else None
    if not isinstance(meta, dict) or CONVERTED_FROM not in meta:
        return False
    labels = {case.id: _labels_key(case.identifiers) for case in suite}
    return any(
        labels.get(row.id) != _labels_key(row.identifiers)
        and (row.spans, row.error) == (None, None)
        for where, record in found.records(reading)
        for row in [convert(record, _ConvertedRow, where)]
    )


class _ConvertedRow(Output):
    identifiers: list[Identifier] = []


def _labels_key(labels: list[Identifier]) -> int:
    return hash(frozenset((each.start, each.end, each.type) for each in labels))


def _documents(found: NativeFormat, reading: Reading) -> Iterator[LabelledDocument]:
    for where, case in read_cases(found, replace(reading, offsets=()), Remarks()):
        yield LabelledDocument(where, case.text, case.identifiers, id=case.id, meta=case.meta)


def _in_code_points(outputs: Placed, suite: Suite, reading: Reading, remarks: Remarks) -> Placed:
    waiting: dict[str, tuple[str, Output]] = {}
    for where, output in outputs:
        if output.id in waiting:
            yield waiting[output.id]
        if output.spans and output.id in suite.ids and output.id not in waiting:
            waiting[output.id] = where, output
        else:
            yield where, output
    for case in suite:
        if case.id in waiting:
            where, output = waiting.pop(case.id)
            spans = spans_in(
                case, LabelledDocument(where, None, _as_labels(output)), reading, remarks
            )
            yield where, replace(output, spans=spans)


def _as_labels(output: Output) -> list[Identifier]:
    return [
        Identifier(start=span.start, end=span.end, type=span.type, meta={"score": span.score})
        for span in output.spans or ()
    ]
