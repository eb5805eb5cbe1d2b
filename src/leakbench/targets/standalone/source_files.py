"""Finds the user's own code that a target runs, so that a change in it is noticed.

Imports are read from the source, so one inside a function counts before it has run. The standard
library and installed packages are left out.
"""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import os
import sysconfig
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
_INSTALLED = {"site-packages", "dist-packages"}
_IMPORTERS = {"import_module", "__import__", "spec_from_file_location", "run_module", "run_path"}
# Workers load at once, and neither Python 3.11's parser nor `catch_warnings` is thread-safe.
_parsing = threading.Lock()


def stamp_of(files: Iterable[Path]) -> dict[str, str]:
    """Return `modules_sha256`, which does not depend on where the files are, or nothing if none."""
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return {"modules_sha256": hashlib.sha256(b"".join(hashes)).hexdigest()} if hashes else {}


def with_imports(files: Iterable[Path], folders: Sequence[Path] = (), own: str = "") -> set[Path]:
    """Return these Python files, and the user's own modules that they import at any depth.

    A module is sought in `folders`, and then on this process's path. The package named `own` is
    the user's even if it is installed.
    """
    found: set[Path] = set()
    waiting = [file.resolve() for file in files]
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            waiting += (each.resolve() for each in _imported(file, folders, own))
    return found


def module_files(name: str, folders: Sequence[Path], own: str = "") -> list[Path]:
    """Return the user's own files that importing `name` runs, without running any."""
    top, *rest = name.split(".")
    if top == "leakbench" or not top.isidentifier():
        return []
    places = [folder / top for folder in folders]
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(top):
            places += map(Path, spec.submodule_search_locations or ())
            if spec.has_location and spec.origin:
                places.append(Path(spec.origin).with_suffix(""))
    files = (file for place in places for file in _files_along(place, rest))
    return [file for file in files if top == own or is_users(file)]


def is_users(file: Path) -> bool:
    """Return whether `file` is outside the standard library and the installed packages."""
    real = file.resolve()
    return _INSTALLED.isdisjoint(real.parts) and _STANDARD_LIBRARY not in real.parents


def _files_along(place: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield the module at `place`, and each submodule on the way down through `names`."""
    for depth in range(len(names) + 1):
        module = place.joinpath(*names[:depth])
        yield from filter(is_readable_file, (Path(f"{module}.py"), module / "__init__.py"))


def _imported(file: Path, folders: Sequence[Path], own: str) -> Iterator[Path]:
    try:
        source = file.read_bytes()
        with _parsing, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # not Python, such as a compiled extension
        return
    if b"sys.path" in source:
        folders = [*folders, file.parent.parent, file.parent, *file.parent.glob("[!.]*/")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from module_files(alias.name, folders, own)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names = [*filter(None, (node.module or "").split(".")), alias.name]
                if node.level:
                    yield from _files_along(list(file.parents)[: node.level][-1], names)
                else:
                    yield from module_files(".".join(names), folders, own)
        elif isinstance(node, ast.Call) and _called_name(node) in _IMPORTERS:
            name = getattr(node.args[0], "value", None) if len(node.args) == 1 else None
            if isinstance(name, str) and name.isidentifier():
                yield from module_files(name, folders, own)
            else:  # the name is worked out as it runs, so any module nearby may be the one
                nearby = (*file.parent.glob("*.py"), *file.parent.glob("[!.]*/*.py"))
                yield from filter(is_readable_file, nearby)


def _called_name(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def is_readable_file(path: Path | str) -> bool:
    # Path.is_file raises on a very long name.
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
