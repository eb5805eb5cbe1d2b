"""Telling the files that leakbench wrote in a folder from a user's own."""

import re
from collections.abc import Iterable
from pathlib import Path

from leakbench.files import check_replaceable, has_mark
from leakbench.runs.store import PRIVATE
from leakbench.runs.study import AnyStudy
from leakbench.taxonomy import bundled_table

_COMMON = bundled_table("shareable")


class OwnFiles:
    """The files that any folder may have, and those of these studies.

    A name is a path under `root`, written with `/`.
    """

    def __init__(self, root: Path, *studies: type[AnyStudy]) -> None:
        self._root = root
        self._shareable: dict[str, str] = dict(_COMMON["shareable"])
        self._synthetic: dict[str, str] = {}
        private = dict(_COMMON["private"])
        for study in studies:
            self._shareable |= {re.escape(k): mark for k, mark in study.shareable_files.items()}
            self._synthetic |= {re.escape(k): mark for k, mark in study.synthetic_files.items()}
            private |= {re.escape(f"{PRIVATE}/{name}"): "" for name in study.private_files}
        self._all = self._shareable | self._synthetic | private

    def is_shareable(self, name: str, synthetic: bool = False) -> bool:
        """Return whether leakbench wrote this file to be shared."""
        return self._has_mark(name, self._shareable | (self._synthetic if synthetic else {}))

    def is_own(self, name: str) -> bool:
        """Return whether leakbench wrote this file."""
        return self._has_mark(name, self._all)

    def check_replaceable(self, names: Iterable[str], force: bool) -> None:
        """Refuse to write these files if one of them is a user's own."""
        for name in names:
            check_replaceable(self._root / name, force, mark=_mark(name, self._all))

    def _has_mark(self, name: str, marks: dict[str, str]) -> bool:
        mark = _mark(name, marks)
        return mark is not None and has_mark(self._root / name, mark)


def _mark(name: str, marks: dict[str, str]) -> str | None:
    return next((marks[path] for path in marks if re.fullmatch(path, name, re.ASCII)), None)
