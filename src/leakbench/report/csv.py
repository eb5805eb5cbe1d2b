"""CSV that a spreadsheet shows as it is: no cell becomes a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from leakbench.model import Rate
from leakbench.report.console import visible
from leakbench.studies.run.compare import Comparison
from leakbench.suites.formulas import escape_formulas

Value = str | float | None

_RATE = Rate.__struct_fields__


def as_csv(rows: Iterable[Sequence[Value]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows(map(_cell, row) for row in rows)
    return file.getvalue()


def _cell(value: Value) -> Value:
    if isinstance(value, bool):
        return str(value).lower()
    return escape_formulas(visible(value)) if isinstance(value, str) else value


def metrics_csv(scorecards: Mapping[str, Any]) -> str:
    """Every number in the scorecards but their stamps', whatever their kind."""
    rows: list[Sequence[Value]] = [("run", "section", "slice", "measure", *_RATE, "note")]
    for name, card in scorecards.items():
        sections = msgspec.to_builtins(card)
        bounds, is_claimed = sections.get("bounds", {}), sections.pop("stamp")["self_reported"]
        del sections["schema"]
        for section, content in sections.items():
            for (*within, measure), values in _numbers(content, ()):
                notes = [f"{bounds[measure]} bound"] if measure in bounds else []
                note = ", ".join(notes + ["self-reported"] * is_claimed)
                rows.append((name, section, "/".join(within), measure, *values, note))
    return as_csv(rows)


def _numbers(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Value]]]:
    if isinstance(node, dict) and tuple(node) == _RATE:
        yield path or ("",), list(node.values())
    elif type(node) in (int, float):
        yield path or ("",), [node, None, None, None, None]
    elif isinstance(node, dict | list):
        for key, inner in node.items() if isinstance(node, dict) else enumerate(node, 1):
            yield from _numbers(inner, (*path, str(key)))


def pairs_csv(comparison: Comparison) -> str:
    head = "a", "b", "recall_difference", "low", "high", "p_value", "fixed", "broken"
    rows: list[Sequence[Value]] = [head]
    for pair in comparison.pairs:
        difference = msgspec.structs.astuple(pair.recall_difference)
        changed = sum(pair.fixed.values()), sum(pair.broken.values())
        rows.append((pair.a, pair.b, *difference, pair.p_value, *changed))
    return as_csv(rows)
