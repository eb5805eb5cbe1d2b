"""Reads Parquet, a few rows at a time."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.suites.archives import File
from leakbench.suites.bombs import check_unpacking
from leakbench.suites.tables.columns import HEAD_ROWS, Sheet
from leakbench.suites.tables.typed import cell_text, sample_of

_FEWEST_ROWS, _MOST_ROWS, _BATCH_BYTES = 16, 256, 64_000_000
_ODD_RATIO = 100  # text does not pack so well


def read_parquet(file: File) -> Sheet:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise LeakbenchError(
            f"{file} is Parquet, which needs an extra: pip install 'leakbench[parquet]'"
        ) from None
    columns: list[str] = []

    def texts(array: Any, tags: dict[int, str]) -> list[str]:
        if pyarrow.types.is_timestamp(array.type):  # Python has no nanoseconds
            array = array.cast(pyarrow.timestamp("us", array.type.tz), safe=False)
        cells = array.to_pylist()
        if tags and array.type.num_fields == 1 and pyarrow.types.is_integer(array.type.value_type):
            cells = [[tags.get(each, each) for each in cell or ()] for cell in cells]
        return list(map(cell_text, cells))

    def cells() -> Iterator[tuple[str, ...]]:
        with file.binary() as stream:
            size = stream.seek(0, io.SEEK_END)
            try:
                source = pyarrow.parquet.ParquetFile(stream)
                columns[:] = source.schema_arrow.empty_table().flatten().column_names
                tags = [_tag_names(source.schema_arrow.metadata, name) for name in columns]
                for batch in source.iter_batches(_batch_rows(source.metadata, size, file)):
                    flat = pyarrow.Table.from_batches([batch]).flatten()
                    yield from zip(*map(texts, flat.columns, tags), strict=True)
            except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
                raise LeakbenchError(
                    f"{file} cannot be read as Parquet: it is damaged or cut short. Write it again."
                ) from None

    def rows() -> Iterator[tuple[str, list[str]]]:
        return ((f"{file}, row {at}", list(row)) for at, row in enumerate(cells(), 1))

    sample = sample_of(islice(rows(), HEAD_ROWS))
    return Sheet(file.where, [name.strip() for name in columns], sample, rows)


def _tag_names(metadata: Any, column: str) -> dict[int, str]:
    """Return the names that Hugging Face stores for the numbers in a column of lists."""
    with suppress(msgspec.DecodeError, LookupError, TypeError, AttributeError, RecursionError):
        feature = msgspec.json.decode(metadata[b"huggingface"])["info"]["features"]
        for name in column.split("."):
            feature = feature[name]
            feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return dict(enumerate(feature["names"]))
    return {}


def _batch_rows(metadata: Any, size: int, file: File) -> int:
    """Return how many rows to read at once, if each may repeat a value as large as its group.

    A column's own metadata would tell more, but if that is damaged, to ask for it ends the process.
    """
    # A run of equal values takes a few bytes however long it is, so rows count as bytes.
    check_unpacking(file, metadata.num_rows, size, file.limits)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    largest: int = max([1, *(group.total_byte_size for group in groups)])
    if largest > file.limits.file_bytes:
        check_unpacking(file, largest, size, file.limits)
    fewest = 1 if largest > size * _ODD_RATIO else _FEWEST_ROWS
    return min(max(_BATCH_BYTES // largest, fewest), _MOST_ROWS)
