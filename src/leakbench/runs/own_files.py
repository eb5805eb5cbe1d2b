"""Telling the files that leakbench wrote in a folder from a user's own."""

import re
from collections.abc import Iterable
from pathlib import Path

from leakbench.files import check_replaceable, has_mark
from leakbench.taxonomy import bundled_table


def is_shareable(root: Path, name: str, with_text: bool = False) -> bool:
    """Return whether leakbench wrote `name`, a path under `root` with `/`, to be shared."""
    return _has_its_mark(root, name, "always", *(["with_text"] if with_text else []))


def is_own(root: Path, name: str) -> bool:
    """Return whether leakbench wrote `name`, a path under `root` with `/`."""
    return _has_its_mark(root, name, *bundled_table("shareable"))


def check_replaceable_in(root: Path, names: Iterable[str], force: bool) -> None:
    """Refuse to write these paths under `root` if one of them is a user's own file."""
    for name in names:
        check_replaceable(root / name, force, mark=_mark(name, *bundled_table("shareable")))


def _has_its_mark(root: Path, name: str, *sections: str) -> bool:
    mark = _mark(name, *sections)
    return mark is not None and has_mark(root / name, mark)


def _mark(name: str, *sections: str) -> str | None:
    table = bundled_table("shareable")
    marks: dict[str, str] = {path: mark for each in sections for path, mark in table[each].items()}
    return next((marks[path] for path in marks if re.fullmatch(path, name, re.ASCII)), None)
