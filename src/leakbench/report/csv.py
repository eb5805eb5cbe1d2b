"""Rendering documents as CSV that a spreadsheet shows as it is: no cell becomes a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from leakbench.model import Rate
from leakbench.report.document import CsvValue, Document
from leakbench.report.text import visible
from leakbench.suites.formulas import escape_formulas

_RATE = Rate.__struct_fields__


def as_csv(rows: Iterable[Sequence[CsvValue]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows(map(_cell, row) for row in rows)
    return file.getvalue()


def metrics_csv(documents: Mapping[str, Document]) -> str:
    """Render every number in the results' scorecards, other than those of their stamps."""
    rows: list[Sequence[CsvValue]] = [("run", "section", "slice", "measure", *_RATE, "note")]
    for name, document in documents.items():
        sections = msgspec.to_builtins(document.scorecard)
        bounds, is_claimed = sections.get("bounds", {}), sections.pop("stamp")["self_reported"]
        del sections["schema"]
        if document.scope:
            rows.append((name, "scope", "", "", *[None] * len(_RATE), document.scope))
        for section, content in sections.items():
            for (*within, measure), values in _numbers(content, ()):
                notes = [f"{bounds[measure]} bound"] if measure in bounds else []
                note = ", ".join(notes + ["self-reported"] * is_claimed)
                rows.append((name, section, "/".join(within), measure, *values, note))
    return as_csv(rows)


def _cell(value: CsvValue) -> CsvValue:
    if isinstance(value, bool):
        return str(value).lower()
    return escape_formulas(visible(value)) if isinstance(value, str) else value


def _numbers(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[CsvValue]]]:
    if isinstance(node, dict) and tuple(node) == _RATE:
        yield path or ("",), list(node.values())
    elif type(node) in (int, float):
        yield path or ("",), [node, None, None, None, None]
    elif isinstance(node, dict | list):
        for key, inner in node.items() if isinstance(node, dict) else enumerate(node, 1):
            yield from _numbers(inner, (*path, str(key)))
