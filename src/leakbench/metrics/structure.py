"""Checks that the output of a case that is JSON can still be used as that JSON."""

from leakbench.judging.spans import output_text
from leakbench.model import Case, Output, StructureCheck
from leakbench.spelling.json_text import has_same_keys, is_json


def check_structure(case: Case, output: Output, errored: bool) -> StructureCheck | None:
    """Return whether the output still parses and has the same keys, or None for plain text."""
    if not is_json(case.text):
        return None
    return StructureCheck(not errored and has_same_keys(case.text, output_text(case.text, output)))
