"""Reads ASQ-PHI, in which each block has a query and the values in it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from leakbench.suites.archives import File
from leakbench.suites.jsonl import bad_input, decode, numbered_lines
from leakbench.suites.labelled.document import LabelledDocument, check_length
from leakbench.suites.labelled.values import labels_for
from leakbench.suites.reading import Reading, Remarks

_QUERY, _TAGS = "===QUERY===", "===PHI_TAGS==="


class _PhiTag(Struct):
    identifier_type: str
    value: str


def is_asq_phi(head: Sequence[str]) -> bool:
    return _QUERY in head[:5]


def read_asq_phi(file: File, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    for count, (first, block) in enumerate(_blocks(file, reading), 1):
        where, lines = f"{file}, line {first}", [line for _, line in block]
        if _TAGS not in lines[1:]:
            raise bad_input(where, f"{_QUERY} must be followed by a text, and then by {_TAGS}.")
        text = "\n".join(lines[: lines.index(_TAGS)])
        tags = [
            (place, decode(line, _PhiTag, place, reading.limits))
            for number, line in block[lines.index(_TAGS) + 1 :]
            for place in [f"{file}, line {number}"]
        ]
        values = [(place, tag.value, tag.identifier_type) for place, tag in tags]
        yield LabelledDocument(where, text, labels_for(text, values, remarks), id=f"query-{count}")


def _blocks(file: File, reading: Reading) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    first, block = 0, list[tuple[int, str]]()
    length, is_text = 0, True
    for number, line in numbered_lines(file, reading.encoding, reading.limits):
        if line == _QUERY:
            if first:
                yield first, block
            first, block, length, is_text = number, [], 0, True
        elif first:
            # The text is held to the limit, and then its tags are.
            length += len(line) + bool(block)
            if is_text and line == _TAGS:
                length, is_text = 0, False
            check_length(length, f"{file}, line {first}", reading)
            block.append((number, line))
        else:
            raise bad_input(f"{file}, line {number}", f"it comes before the first {_QUERY}.")
    yield first, block
