"""Reads brat standoff, which has a `.txt` and an `.ann` for each document."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence

from leakbench.model import Identifier
from leakbench.suites.archives import File
from leakbench.suites.jsonl import bad_input, numbered_lines
from leakbench.suites.labelled.document import LabelledDocument, by_stem, check_length, label
from leakbench.suites.reading import Reading, Remarks

_RANGE = r"\d{1,18} ++\d{1,18}"
_SPAN = re.compile(
    rf"(T\S*+)\s++([^\t]{{0,200}}?[^\t ]) ++({_RANGE}(?: *+; *+{_RANGE}){{0,999}})(?:\s(.*))?"
)
_OTHER_KIND = re.compile(r"(?:[REAMN]\d\S*|#\S*|\*)\s")


def read_brat(
    files: Sequence[File], reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    annotations, texts = by_stem(files, ".ann", ".txt")
    remarks["texts skipped for having no .ann file"] += len(texts.keys() - annotations.keys())
    for stem, file in annotations.items():
        text = _text(texts[stem], reading) if stem in texts else None
        if text is None and not reading.is_output:
            raise bad_input(file.where, "it has no .txt file of the same name. Put that beside it.")
        yield LabelledDocument(file.where, text, list(_labels(file, reading, remarks)), id=stem)


def _text(file: File, reading: Reading) -> str:
    """Read a document's text with any byte order mark, since brat's offsets count it."""
    with file.text(reading.encoding) as content:
        text = content.read(reading.limits.case_characters + 1)
    check_length(len(text), file.where, reading)
    return "\ufeff" * (file.start(len(BOM_UTF8)) == BOM_UTF8) + text


def _labels(file: File, reading: Reading, remarks: Remarks) -> Iterator[Identifier]:
    for number, line in numbered_lines(file, reading.encoding, reading.limits):
        if match := _SPAN.fullmatch(line):
            name, type_name, offsets, quote = match.groups("")
            yield from _fragments(name, type_name, offsets, quote)
        elif _OTHER_KIND.match(line):
            remarks["relations, events, attributes and notes passed over"] += 1
        else:
            raise bad_input(
                f"{file}, line {number}",
                "this is no brat annotation. A span is T1, a tab, TYPE START END, a tab, its text.",
            )


def _fragments(name: str, type_name: str, offsets: str, quote: str) -> Iterator[Identifier]:
    """Yield a label for each fragment of a span, all as one entity.

    The span's quote has a space between its fragments.
    """
    ranges = [tuple(map(int, fragment.split())) for fragment in offsets.split(";")]
    for at, (start, end) in enumerate(ranges, 1):
        cuts = [space.start() for space in re.finditer(" ", quote) if at < len(ranges)]
        cut = min([(abs(cut - end + start), cut) for cut in [*cuts, len(quote)]])[1]
        fragment = label(start, end, type_name, quote[:cut])
        fragment.entity = name if len(ranges) > 1 else None
        quote = quote[cut + 1 :]
        yield fragment
