"""Reads CoNLL and CoNLL-U, which have a token and its tags on each line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from leakbench.errors import LeakbenchError
from leakbench.suites.archives import File, bounded_lines
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import LabelledDocument, check_length
from leakbench.suites.labelled.tags import TAG, tagged_labels
from leakbench.suites.reading import Reading, Remarks

SENTENCE = "conll_sentence"  # in `meta`; such a document pairs by position, and not by text

_HEAD_LINES = 5000
_NEW_DOCUMENT = "-DOCSTART-"
_BARE_TAG = re.compile(r"[A-Z][A-Z_]+")
_NO_TAG = ("_", "-")
_CHUNK = re.compile(r"O|[BI]-(?:NP|VP|PP|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP|[NVP]C)")
_COMMENT = re.compile(r"# ?[\w. ]+ = |#\t.*\t\[|# ?new(?:doc|par)")
_CONLL_U = re.compile(r"\d+([-.]\d+)?(?:\t[^\t]+){9}")
_CONLL_U_TAG = re.compile(r"(?:^|\|)(?:(?i:name|ner?|entity)=)?([BIESLU]-[^|]+)")


class _Columns(NamedTuple):
    """Holds how many cells most lines have, and which are the token and the tags."""

    width: int
    token: int
    tags: list[int]
    has_spaced_types: bool


def is_conll(head: Sequence[str]) -> bool:
    """Return whether most lines have a token and a tag.

    Not all need to, so that a broken line is reported as such. A table's cells have phrases.
    """
    rows, _ = _rows(head)
    tagged = [
        cells
        for cells in rows
        if len(cells) > 1
        and cells[0][0] not in '{["' * (len(cells[0]) > 1)
        and all(" " not in cell or TAG.fullmatch(cell) for cell in cells)
    ]
    plain = sum(bool(TAG.fullmatch(cells[-1])) for cells in tagged)
    bare = sum(bool(_BARE_TAG.fullmatch(cells[-1])) for cells in tagged)
    if plain and 2 * (plain + bare) > len(rows):
        return True
    return len(rows) > 1 and 2 * len(tagged) > len(rows) and bool(_tag_columns(tagged))


def read_conll(file: File, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    """Yield each sentence as a document, with a space between its tokens."""
    columns = _find_columns(file, reading, remarks)
    for number, (line, document, rows) in enumerate(_sentences(file, reading, columns), 1):
        words, *layers = zip(*rows, strict=True)
        text = " ".join(words)
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        ranges = [(start, end - 1) for start, end in pairwise(starts)]
        yield LabelledDocument(
            f"{file}, line {line}",
            text,
            [each for tags in layers for each in tagged_labels(tags, ranges, text)],
            id=f"sentence-{number}",
            meta={SENTENCE: number, "document": document},
        )


def _find_columns(file: File, reading: Reading, remarks: Remarks) -> _Columns:
    with file.text(reading.encoding) as text:
        rows, is_spaced = _rows([*islice(bounded_lines(text, file, reading.limits), _HEAD_LINES)])
    widths = Counter(map(len, rows))
    width = max([2, *(each for each in widths if each > 1)], key=lambda w: (widths[w], -w))
    rows = [cells for cells in rows if len(cells) == width]
    numbers = [int(cells[0]) if re.fullmatch("[0-9]{1,9}", cells[0]) else -9 for cells in rows]
    steps = [after - before for before, after in pairwise(numbers) if after not in (0, 1)]
    has_index = width > 2 and -9 not in numbers and 2 * steps.count(1) > len(steps)
    tags, last = _tag_columns(rows), width - 1
    if not tags or any(cells[last] == "O" for cells in rows):
        tags = sorted({*tags, last})
    token = next((at for at in range(has_index, width) if at not in tags), 0)
    tags = [at for at in tags if at != token] or [last]
    used = [at for at in tags if any(cells[at] not in ("O", *_NO_TAG) for cells in rows)]
    if named := _named_columns(file, reading, "labels", width):
        tags = named
    elif reading.is_output and len(tags) > 1 and not (has_index and used[:-1]):
        # A tagger writes its own tags after the true ones.
        remarks["columns of tags before the last, which are taken for the true ones"] += (
            len(tags) - 1
        )
        tags = tags[-1:]
    elif len(used) > 1 and (reading.is_output or _mostly_agree(rows, *used[-2:])):
        flags = " or ".join(f"--field labels={at + 1}" for at in used)
        raise LeakbenchError(
            f"{file} has several columns of tags, which may be the true ones and a system's. "
            f"Name each column to read: {flags}."
        )
    return _Columns(
        width, [*_named_columns(file, reading, "text", width), token][0], tags, is_spaced
    )


def _named_columns(file: File, reading: Reading, role: str, width: int) -> list[int]:
    numbers = [str(at + 1) for at in range(width)]
    if not set(reading.named(role)).issubset(numbers):
        raise LeakbenchError(
            f"{file} is CoNLL, so --field {role} takes a number from 1 to {width}."
        )
    return [numbers.index(name) for name in reading.named(role)]


def _tag_columns(rows: list[list[str]]) -> list[int]:
    """Return the columns that hold only tags, except those of noun phrases and the like."""
    columns = [set(column) for column in zip(*rows, strict=False)]
    return [
        at
        for at, cells in enumerate(columns)
        if (tags := cells.difference(_NO_TAG))
        and all(map(TAG.fullmatch, tags))
        and (at == len(columns) - 1 or tags == {"O"} or not _are_chunks(tags))
    ]


def _are_chunks(tags: set[str]) -> bool:
    return not tags.isdisjoint(("B-NP", "I-NP")) or all(map(_CHUNK.fullmatch, tags))


def _mostly_agree(rows: list[list[str]], one: int, other: int) -> bool:
    """Return whether two columns tag the same entities, which nested ones do not."""
    pairs = [(cells[one], cells[other]) for cells in rows if cells[other] != "O"]
    same = sum(a == b for a, b in pairs)
    return 2 * same > len(pairs) and any(cells[one] != cells[other] for cells in rows)


def _sentences(
    file: File, reading: Reading, columns: _Columns
) -> Iterator[tuple[int, int, list[list[str]]]]:
    """Yield the numbers of each sentence's first line and document, and its tokens with tags."""
    rows: list[list[str]] = []
    first = document = length = 0
    is_new_document = True
    with file.text(reading.encoding) as text:
        for number, line in enumerate(bounded_lines(text, file, reading.limits), 1):
            if (cells := _cells(line, columns.has_spaced_types)) is None:
                continue
            if not cells or cells[0] == _NEW_DOCUMENT:
                if rows:
                    yield first, document, rows
                rows, length = [], 0
                is_new_document |= bool(cells)
                continue
            if not (row := _token_and_tags(cells, columns, "\t" in line)):
                raise bad_input(
                    f"{file}, line {number}",
                    "a CoNLL line holds a token and a tag such as O or B-NAME, in the same "
                    "columns as the other lines.",
                )
            if not rows:
                first, document, is_new_document = number, document + is_new_document, False
                where = f"{file}, line {first}"
            length += bool(rows) + len(row[0])
            check_length(length, where, reading)
            rows.append(row)
    if rows:
        yield first, document, rows


def _token_and_tags(cells: list[str], columns: _Columns, has_tabs: bool) -> list[str] | None:
    width, token, places, _ = columns
    extra = len(cells) - width
    if len(cells) < 2 or (extra < 0 and (token or places[-1] != width - 1)):
        return None
    if extra < 0:
        tags = ["O"] * (len(places) - 1) + cells[-1:]
        if len(places) > 1 and any(TAG.fullmatch(each) and each != "O" for each in cells[1:-1]):
            return None
    else:
        tags = [cells[at + extra * (at > token)] for at in places]
    tags = ["O" if tag in _NO_TAG else tag for tag in tags]
    if not all(TAG.fullmatch(tag) or _BARE_TAG.fullmatch(tag) for tag in tags):
        return None
    # Without tabs, a line with cells to spare has a token with a space in it.
    return [" ".join(cells[token : token + 1 + max(extra, 0) * (not has_tabs)]), *tags]


def _rows(lines: Sequence[str]) -> tuple[list[list[str]], bool]:
    """Return the lines' cells, and whether a type runs to the line's end, as `B-Full Name` does."""

    def split(has_spaced_types: bool) -> list[list[str]]:
        rows = (_cells(line, has_spaced_types) for line in lines)
        return [cells for cells in rows if cells and cells[0] != _NEW_DOCUMENT]

    rows = split(False)
    are_last = all(cells[-1] == "O" for cells in rows if cells[_last_tag(cells)] == "O")
    return (split(True) if are_last else rows), are_last


def _last_tag(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells) if TAG.fullmatch(cell)), default=0)


def _cells(line: str, has_spaced_types: bool) -> list[str] | None:
    """Return a line's cells, or None for a comment or another line that has no token."""
    line = line.strip(" \t\r\n")
    if _COMMENT.match(line):
        return None
    if "\t" in line:
        cells = [*filter(None, (cell.strip(" ") for cell in line.split("\t")))]
        if (match := _CONLL_U.fullmatch(line)) and not any(map(TAG.fullmatch, cells[2:-1])):
            tag = _CONLL_U_TAG.search(cells[-1])
            return None if match[1] else [cells[0], cells[1], tag[1] if tag else "O"]
    else:
        cells = [*filter(None, line.split(" "))]
        if has_spaced_types and (at := _last_tag(cells)) and not _CHUNK.fullmatch(cells[at]):
            cells[at:] = [" ".join(cells[at:])]
    is_comment = line.startswith("#") and len(cells) > 2 and not any(map(TAG.fullmatch, cells))
    return None if is_comment else cells
