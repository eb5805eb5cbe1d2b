"""Finds the offsets of labels that a file gives only as values."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from leakbench.errors import LeakbenchError
from leakbench.model import Identifier, Range
from leakbench.spelling.dates import find_dates
from leakbench.spelling.words import find_words, fold
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import label
from leakbench.suites.labels import find_values
from leakbench.suites.reading import Remarks
from leakbench.suites.tables.columns import NAMES, column_key
from leakbench.taxonomy import canonical_type

# How databases and data frames write an empty cell.
BLANKS = ("", "N/A", "n/a", "NA", "NULL", "null", "None", "NaN", "nan", r"\N")

IF_RECORDS = (
    "For a table of records, whose values need not be in its texts, use `leakbench convert "
    "--known COLUMN=TYPE` or `leakbench inject`."
)

# In characters. A shorter cell stands in a text by chance, and a longer one is a copy of a part.
_SHORTEST, _LONGEST = 3, 120
_MOST_CATEGORIES = 20
_NUMBER = re.compile(r"@|^(?=.{5}).*\d")  # or an address, or a code


class UnreadColumns:
    """Watches the columns that are not read as labels, for one whose cells stand in the texts."""

    def __init__(self) -> None:
        self._filled: Counter[str] = Counter()
        self._unlabelled: Counter[str] = Counter()
        self._telling: set[str] = set()  # the columns of which such a cell is no chance word
        self._distinct: dict[str, set[str]] = defaultdict(set)

    def add(self, text: str, labels: list[Identifier], cells: Mapping[str, list[str]]) -> None:
        longest, folded = min(_LONGEST, len(text.strip())), text.casefold()
        for name, values in cells.items():
            if column_key(name.rpartition(".")[2]).rpartition(" ")[2] in NAMES["describing_words"]:
                continue
            values = [each for each in values if _SHORTEST <= len(each) < longest]
            self._filled[name] += bool(values)
            if len(self._distinct[name]) <= _MOST_CATEGORIES:
                self._distinct[name].update(values)
            present = [each for each in values if each.casefold() in folded]
            unlabelled = [
                value
                for value, spans in (find_values(text, present) if present else {}).items()
                for start, end in spans[:1]
                if not any(each.start < end and start < each.end for each in labels)
            ]
            self._unlabelled[name] += bool(unlabelled)
            if any(_NUMBER.search(e) or (e in text and e != e.lower()) for e in unlabelled):
                self._telling.add(name)

    def _holds_labels(self, name: str) -> bool:
        """Return whether a column's cells stand in the texts by more than chance.

        One cell shows it, unless it is a plain word, a short number, or one of a few categories.
        """
        count, filled, distinct = self._unlabelled[name], self._filled[name], self._distinct[name]
        is_category = len(distinct) <= min(_MOST_CATEGORIES, filled / 2)
        is_category = is_category and not any(_NUMBER.search(each) for each in distinct)
        return bool(count) and (2 * count >= filled or (name in self._telling and not is_category))

    def with_labels(self) -> list[str]:
        """Return the columns that seem to hold labels."""
        return sorted(filter(self._holds_labels, self._unlabelled))

    def check(
        self, source: str, read: Sequence[str], remarks: Remarks, shown: Callable[[str], str] = str
    ) -> None:
        """Refuse a column that holds labels, given those that were `read`."""
        for name in self.with_labels():
            flags = " ".join(f"--field labels={shlex.quote(shown(each))}" for each in read)
            raise LeakbenchError(
                f"{source}: `{shown(name)}` is not known to hold labels, but its value stands "
                f"unlabelled in the text in {self._unlabelled[name]:,} of {self._filled[name]:,} "
                f"rows. To read it too, use {flags} --field labels={shlex.quote(shown(name))}. "
                f"To leave it out, use {flags}."
            )
        what = "cells of other columns that stand unlabelled in the text; --field labels reads them"
        remarks[what] += self._unlabelled.total()


def labels_for(
    text: str, values: Sequence[tuple[str, str, str]], remarks: Remarks
) -> list[Identifier]:
    """Return a label at each occurrence of each `(where, value, type)`. Refuse an absent value."""
    found = find_values(text, [value for _, value, _ in values])
    placed = []
    for where, value, type_name in values:
        spans = found[value] or find_reformatted(text, value, type_name)
        if not spans and value.strip():
            # The file says that it is there, and so it is: inside a word, as in "MRN4471".
            spans = [match.span() for match in re.finditer(re.escape(value.strip()), text)]
            remarks["values found only inside a longer word"] += bool(spans)
        if not spans:
            raise bad_input(
                where, f"a labelled value is nowhere in its text. Correct it. {IF_RECORDS}"
            )
        placed.append((spans, type_name))
    return outermost(text, placed)


def find_reformatted(text: str, value: str, type_name: str) -> list[Range]:
    """Return where the text has a value that a spreadsheet has reformatted.

    A spreadsheet writes dates its own way, drops leading zeros and may add `.0`.
    """
    if number := re.fullmatch(r"([0-9]+)(?:\.0)?", value):
        # A shorter number with a zero before it is more likely a day or an hour.
        padded = re.finditer(rf"(?<![\w.,])(?=0+[0-9]{{3}})0+{number[1]}(?!\w)", text)
        return find_values(text, [number[1]])[number[1]] + [match.span() for match in padded]
    return _same_dates(text, value) if canonical_type(type_name) in ("DATE", "DOB") else []


def _same_dates(text: str, value: str) -> list[Range]:
    """Return where the text has the same date, unless the value is ambiguous like 03/04/1950."""
    dates = [date.readings for date in find_dates([fold(word[0]) for word in find_words(value)])]
    if not dates or len(dates[0]) != 1:
        return []
    words = find_words(text)
    return [
        (words[date.start].start(), words[date.end - 1].end())
        for date in find_dates([fold(word[0]) for word in words])
        if dates[0] <= date.readings
    ]


def outermost(text: str, placed: Iterable[tuple[list[Range], str]]) -> list[Identifier]:
    """Return labels from left to right, without those that lie inside another."""
    spans = [(start, end, type_name) for each, type_name in placed for start, end in each]
    labels: list[Identifier] = []
    for start, end, type_name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not labels or labels[-1].end < end:
            labels.append(label(start, end, type_name, text[start:end]))
    return labels
