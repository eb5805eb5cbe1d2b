"""A list of records that is kept on disk, so that memory does not grow with the corpus."""

import io
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    """The file is made in `folder` and has no name, so no other process can read or change it."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._places: list[int] = []

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile(dir=self._folder)
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[T]:
        return map(self.read, self._places)

    def add(self, record: T) -> int:
        """Store a record, and return the place that `read` takes."""
        self._places.append(self._file.seek(0, io.SEEK_END))
        pickle.dump(record, self._file)
        return self._places[-1]

    def read(self, place: int) -> T:
        self._file.seek(place)
        record: T = pickle.load(self._file)
        return record
