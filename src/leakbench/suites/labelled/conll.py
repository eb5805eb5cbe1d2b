"""Reads CoNLL, which has a token and its tag on each line, in the BIO, IO or BIOES scheme."""

import re
from collections.abc import Iterator, Sequence

from leakbench.model import Identifier
from leakbench.suites.archives import File, bounded_lines
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import LabelledDocument, check_length, label
from leakbench.suites.reading import Reading, Remarks

SENTENCE = "conll_sentence"  # in `meta`; such a document pairs by position, and not by text

_TAG = re.compile(r"O|(?P<prefix>[BIESLU])-(?P<type>\S+)|(?P<bare>[A-Z][A-Z_]+)")
_NEW_DOCUMENT = "-DOCSTART-"

_Token = tuple[str, str, str]  # the word, its tag's prefix and its type


def is_conll(head: Sequence[str]) -> bool:
    """Return whether most lines have a token and a tag.

    Not all need to, so that a broken line is reported as such. A table's cells have phrases.
    """
    rows = [cells for cells in map(_cells, head) if len(cells) > 1 and " " not in "".join(cells)]
    tags = [_TAG.fullmatch(cells[-1]) for cells in rows]
    found = [tag for tag in tags if tag]
    return 2 * len(found) > len(head) and any(not tag["bare"] for tag in found)


def read_conll(file: File, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    """Yield each sentence as a document, with a space between its tokens."""
    for number, (line, document, tokens) in enumerate(_sentences(file, reading), 1):
        text = " ".join(word for word, _, _ in tokens)
        yield LabelledDocument(
            f"{file}, line {line}",
            text,
            _entities(tokens, text),
            id=f"sentence-{number}",
            meta={SENTENCE: number, "document": document},
        )


def _sentences(file: File, reading: Reading) -> Iterator[tuple[int, int, list[_Token]]]:
    """Yield each sentence with the numbers of its first line and its document."""
    tokens: list[_Token] = []
    first = document = length = 0
    is_new_document = True
    with file.text(reading.encoding) as text:
        for number, line in enumerate(bounded_lines(text, file, reading.limits), 1):
            cells = _cells(line)
            if not cells or cells[0] == _NEW_DOCUMENT:
                if tokens:
                    yield first, document, tokens
                tokens, length = [], 0
                is_new_document |= bool(cells)
                continue
            tag = _TAG.fullmatch(cells[-1])
            if len(cells) < 2 or not tag:
                raise bad_input(
                    f"{file}, line {number}",
                    "a CoNLL line holds a token and, last, a tag such as O or B-NAME.",
                )
            if not tokens:
                first, document, is_new_document = number, document + is_new_document, False
                where = f"{file}, line {first}"
            length += bool(tokens) + len(cells[0])
            check_length(length, where, reading)
            tokens.append((cells[0], tag["prefix"] or "I", tag["type"] or tag["bare"] or ""))
    if tokens:
        yield first, document, tokens


def _cells(line: str) -> list[str]:
    line = line.strip(" \t\r\n")
    cells = (cell.strip(" ") for cell in line.split("\t" if "\t" in line else " "))
    return list(filter(None, cells))


def _entities(tokens: list[_Token], text: str) -> list[Identifier]:
    entities: list[Identifier] = []
    start, open_type = 0, ""
    for word, prefix, type_name in tokens:
        end = start + len(word)
        if type_name and type_name == open_type and prefix in "IEL":
            entities[-1].end = end
        elif type_name:
            entities.append(label(start, end, type_name))
        start, open_type = end + 1, type_name if prefix in "BI" else ""
    return [
        label(each.start, each.end, each.type, text[each.start : each.end]) for each in entities
    ]
