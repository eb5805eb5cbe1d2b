"""Gives a pandas DataFrame to the readers of files, without importing pandas."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import Case
from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.values import UnreadColumns
from leakbench.suites.labels import place_labels
from leakbench.suites.records.fields import literal
from leakbench.suites.tables.typed import cell_text

_NESTED = ("identifiers", "keep", "known", "meta")


def is_dataframe(source: object) -> bool:
    return hasattr(source, "columns") and hasattr(source, "to_json")


@contextmanager
def as_file(source: Any) -> Iterator[Any]:
    """Yield a DataFrame as a temporary file of JSON Lines, and any other source as it is."""
    if not is_dataframe(source):
        yield source
        return
    if not source.columns.is_unique:
        raise LeakbenchError("The DataFrame has two columns of one name. Rename one of them.")
    rows = _rows(source)
    if "identifiers" in source.columns:
        # The index stands in for a missing `id`, unless it repeats, as it does after `concat`.
        rows = _cases(rows, source.index if source.index.is_unique else range(len(rows)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{Path(folder).name}.jsonl")
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
        try:
            yield path
        except LeakbenchError as error:
            message = str(error).replace(f"{path}, line", f"{path}, row")
            error.args = (message.replace(str(path), "The DataFrame"),)
            raise


def _rows(frame: Any) -> list[dict[str, Any]]:
    """Return the rows as JSON's values. pandas' own `to_json` would round a long number."""
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    records = frame.astype(object).where(frame.notna(), None).rename(columns=str).to_dict("records")
    rows: list[dict[str, Any]] = json.loads(
        json.dumps(records, default=_plain), parse_constant=lambda _: None
    )
    return rows


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else cell_text(value)


def _cases(rows: list[dict[str, Any]], ids: Any) -> list[dict[str, Any]]:
    """Return rows in leakbench's own layout, with any other column under `meta`."""
    cases, unread = [], UnreadColumns()
    for id, row in zip(ids, rows, strict=True):
        others = {name: row.pop(name) for name in [*row] if name not in Case.__struct_fields__}
        # A frame that was read from a CSV has these as text.
        row |= {name: literal(row[name]) for name in _NESTED if name in row}
        row = {"id": str(id)} | {name: each for name, each in row.items() if each is not None}
        if others:
            with suppress(LeakbenchError):  # the reader will name the row
                case = place_labels(convert(row | {"id": "row"}, Case, ""), "")
                cells = {name: [cell_text(each)] for name, each in others.items()}
                unread.add(case.text, case.identifiers, cells)
        cases.append(row | {"meta": others | row.get("meta", {})})
    if names := unread.with_labels():
        raise LeakbenchError(
            f"The DataFrame's column `{names[0]}` has values that stand unlabelled in the texts. "
            "Add them to `identifiers`. If they are none, drop the column or move it under `meta`."
        )
    return cases
