"""Applying spans to a text."""

from collections.abc import Iterable

from leakbench.model import Output, Span
from leakbench.taxonomy import canonical_type, is_known_type


def apply_spans(text: str, spans: Iterable[Span]) -> str:
    """Put a mask in place of each span. Overlapping spans share the first one's mask."""
    pieces = []
    done = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if done <= span.start < span.end:
            name = canonical_type(span.type) if is_known_type(span.type) else "REDACTED"
            pieces += [text[done : span.start], f"[{name}]"]
        if span.start < span.end:
            done = max(done, span.end)
    return "".join([*pieces, text[done:]])


def output_text(text: str, output: Output) -> str:
    """Return what a reader gets from a target that answered."""
    return output.text if output.text is not None else apply_spans(text, output.spans or ())
