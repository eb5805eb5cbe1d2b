"""Checking the arguments of jobs, and reporting their progress."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from typing import Any, TypeVar

from leakbench.errors import LeakbenchError

T = TypeVar("T")
StrPath = str | PathLike[str]
Progress = Callable[[int, int], None]


def check_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not 0 < number < 1e9:
            raise LeakbenchError(f"--{name.replace('_', '-')} must be above 0 and under a billion.")


def check_whole(**numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and type(number) is not int:
            raise LeakbenchError(f"`{name}` must be an int.")


def as_list(given: Any) -> list[Any]:
    """Python callers often pass one item where several may go, and a str would be spelt out."""
    return [given] if isinstance(given, str) or callable(given) else list(given or ())


def tracked(items: Iterable[T], total: int, progress: Progress | None) -> Iterator[T]:
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(done, total)
