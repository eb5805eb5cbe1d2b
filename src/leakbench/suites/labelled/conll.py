"""Reads CoNLL and CoNLL-U, which have a token and its tags on each line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise, zip_longest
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
_INDEX = re.compile(r"\d+(?:[-.]\d+)?")
_STACKED = re.compile(r"\|(?=[BIESLU]-)")
_NO_TAG = ("_", "-")
_CHUNK = re.compile(r"O|[BI]-(?:NP|VP|PP|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP|[NVP]C)")
# A comment of CoNLL-U or GermEval, or a header.
_COMMENT = re.compile(
    r"# ?[\w. ]+ = |#\t.*\t\[|# ?new(?:doc|par)"
    r"|(?i:words?|tokens?)\s(?:.*\s)?(?:[tT]ags?|[lL]abels?|ner)$"
)
_CONLL_U = re.compile(r"\d+([-.]\d+)?(?:\t[^\t]+){9}")
_CONLL_U_TAG = re.compile(r"(?:^|\|)(?:(?i:name|ner?|entity)=)?([BIESLU]-[^|]+)")


class _Columns(NamedTuple):
    """Holds how many cells most lines have, and which are the token and the tags."""

    width: int
    token: int
    tags: list[int]
    blank: list[int]  # so far, and so may hold tags further on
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
        words, *columns_of_tags = zip(*rows, strict=True)
        # Nested tags may share a cell, as in `B-ORG|B-LOC`.
        layers = [
            layer
            for tags in columns_of_tags
            for layer in zip_longest(*map(_STACKED.split, tags), fillvalue="O")
        ]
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
    width = _width(rows)
    rows = [cells for cells in rows if len(cells) == width]
    tags, last = _tag_columns(rows), width - 1
    if not tags or any(cells[last] == "O" for cells in rows):
        tags = sorted({*tags, last})
    others = [at for at in range(width) if at not in tags] or [0]
    token = next((at for at in others if not _numbers_lines(rows, at)), others[0])
    tags = [at for at in tags if at != token] or [last]
    blank = [at for at in others if at > token and all(cells[at] in _NO_TAG for cells in rows)]
    has_index = token > others[0]
    used = [at for at in tags if any(cells[at] not in ("O", *_NO_TAG) for cells in rows)]
    if named := _named_columns(file, reading, "labels", width):
        tags, blank = named, []
    elif reading.is_output and len(tags) > 1 and not (has_index and used[:-1]):
        # A tagger writes its own tags after the true ones.
        remarks["columns of tags before the last, which are taken for the true ones"] += (
            len(tags) - 1
        )
        tags, blank = tags[-1:], []
    elif len(used) > 1 and (reading.is_output or _mostly_agree(rows, *used[-2:])):
        flags = " or ".join(f"--field labels={at + 1}" for at in used)
        raise LeakbenchError(
            f"{file} has several columns of tags, which may be the true ones and a system's. "
            f"Name each column to read: {flags}."
        )
    token = next(iter(_named_columns(file, reading, "text", width)), token)
    return _Columns(width, token, tags, blank, is_spaced)


def _width(rows: list[list[str]]) -> int:
    """Return how many cells a line has if its token has no space in it."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    usual = max([2, *widths], key=lambda width: (widths[width], -width))
    # Names have spaces more often than other words. A filler column has one value in every line.
    plain = max((len(cells) for cells in rows if cells[-1] == "O"), default=usual)
    is_filled = len({cells[1] for cells in rows if len(cells) == usual}) == 1
    return plain if 1 < plain < usual and not is_filled else usual


def _numbers_lines(rows: list[list[str]], at: int) -> bool:
    """Return whether a column holds each line's index, or the name of its document."""
    column = [cells[at] for cells in rows]
    repeats = sum(before == after for before, after in pairwise(column))
    is_index = all(map(_INDEX.fullmatch, column)) and any(cell[-1] == "1" for cell in column)
    return is_index or 2 * repeats > len(column)


def _named_columns(file: File, reading: Reading, role: str, width: int) -> list[int]:
    numbers = [str(at + 1) for at in range(width)]
    if not set(reading.named(role)).issubset(numbers):
        raise LeakbenchError(
            f"{file} is CoNLL, so --field {role} takes a number from 1 to {width}."
        )
    return [numbers.index(name) for name in reading.named(role)]


def _tag_columns(rows: list[list[str]]) -> list[int]:
    """Return the columns of tags, even with a broken one, except those of noun phrases."""
    columns = [Counter(column) for column in zip(*rows, strict=False)]
    found = []
    for at, cells in enumerate(columns):
        filled = cells.total() - sum(cells[each] for each in _NO_TAG)
        tags = set(filter(TAG.fullmatch, cells))
        plain = sum(cells[each] for each in tags)
        bare = sum(cells[each] for each in cells if _BARE_TAG.fullmatch(each))
        is_tags = 3 * plain > 2 * filled or (at and "O" in tags and plain + bare == filled)
        if is_tags and (at == len(columns) - 1 or tags == {"O"} or not _are_chunks(tags)):
            found.append(at)
    return found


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
    width, token, places, blank, _ = columns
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
    later = [cells[at + extra] if extra >= 0 else "O" for at in blank]
    tags += [tag if TAG.fullmatch(tag) else "O" for tag in later]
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
    is_comment = line.startswith("#") and len(line.split()) > 2
    return None if is_comment and not any(map(TAG.fullmatch, cells)) else cells
