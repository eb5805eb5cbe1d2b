"""Gives a pandas DataFrame to the readers of files, without importing pandas."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import Case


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
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{Path(folder).name}.jsonl")
        path.write_text("".join(f"{json.dumps(row)}\n" for row in _rows(source)), "utf-8")
        try:
            yield path
        except LeakbenchError as error:
            message = str(error).replace(f"{path}, line", f"{path}, row")
            error.args = (message.replace(str(path), "The DataFrame"),)
            raise


def _rows(frame: Any) -> Iterator[dict[str, Any]]:
    """Yield each row. In leakbench's own layout, the index stands in for a missing `id`."""
    rows = json.loads(frame.to_json(orient="records", date_format="iso", default_handler=str))
    for index, row in zip(frame.index, rows, strict=True):
        if "identifiers" in row:
            others = {name: row.pop(name) for name in [*row] if name not in Case.__struct_fields__}
            row = {"id": str(index), **row, "meta": others | (row.get("meta") or {})}
        yield row
