"""Reads what a target says that it found."""

from leakbench.judging import Judgement
from leakbench.model import Case, Found, Output, Span
from leakbench.suites.labels import find_values


def findings(case: Case, output: Output, judgement: Judgement) -> list[Found]:
    """Return the output's `found` list, or else its spans, or else what its text has lost."""
    if judgement.verdict.errored:
        return []
    if output.found is not None:
        return output.found
    spans = found_spans(case, output, judgement)
    return [Found(case.text[span.start : span.end], span.type) for span in spans]


def found_spans(case: Case, output: Output, judgement: Judgement) -> list[Span]:
    """Return the output's spans, or else untyped spans for what its text has lost."""
    if judgement.verdict.errored:
        return []
    if output.spans is not None:
        return output.spans
    return [Span(start, end) for start, end in judgement.stretches(case.text)]


def typed_spans(case: Case, output: Output, judgement: Judgement) -> list[Span]:
    """Return spans like `found_spans`, but prefer a `found` list, which has types, to the text."""
    if judgement.verdict.errored or output.spans is not None or output.found is None:
        return found_spans(case, output, judgement)
    places = find_values(case.text, [each.value for each in output.found])
    return [Span(*place, each.type) for each in output.found for place in places[each.value]]
