"""Reads spaCy's DocBin, if spaCy is installed."""

import zlib
from collections.abc import Iterator

from leakbench.config import over_limit
from leakbench.errors import LeakbenchError
from leakbench.suites.archives import File
from leakbench.suites.labelled.document import LabelledDocument, label
from leakbench.suites.reading import Reading, Remarks


def is_docbin(start: bytes) -> bool:
    try:
        return b"\xa5attrs" in zlib.decompressobj().decompress(start, 64)
    except zlib.error:
        return False


def read_docbin(file: File, reading: Reading, remarks: Remarks) -> Iterator[LabelledDocument]:
    """Yield each document with its entities and the spans of all its groups."""
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise LeakbenchError(
            f"{file} is a spaCy DocBin, which needs spaCy: pip install spacy. Or write each "
            'document as a line of {"text": ..., "entities": [[start, end, type]]}.'
        ) from None
    content, most = file.whole_bytes(), reading.limits.file_bytes
    try:
        if len(zlib.decompressobj().decompress(content, most + 1)) > most:
            raise LeakbenchError(over_limit(f"{file}, unpacked,", "file_bytes", reading.limits))
        for number, doc in enumerate(DocBin().from_bytes(content).get_docs(Vocab()), 1):
            spans = [*doc.ents, *(span for group in doc.spans.values() for span in group)]
            labels = [label(e.start_char, e.end_char, e.label_, e.text) for e in spans]
            yield LabelledDocument(f"{file}, document {number}", doc.text, labels)
    except (zlib.error, ValueError, LookupError, TypeError, AssertionError):
        raise LeakbenchError(f"{file} is a damaged spaCy DocBin. Write it again.") from None
