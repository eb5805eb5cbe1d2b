"""Loads the user's own function from a module, a file or a plug-in."""

from __future__ import annotations

import asyncio
import hashlib
import importlib
import inspect
import json
import pkgutil
import sys
from importlib import metadata
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from .calling import Loaded, LoadError
from .source_files import is_readable_file, is_users, stamp_of, with_imports


def load(source: str, name: str) -> Loaded:
    sys.path.insert(0, str(Path.cwd()))
    before = set(sys.modules)
    if source.endswith(".py"):
        module, version = _run_file(Path(source).expanduser()), None
    else:
        module, version = importlib.import_module(source), _version(source.partition(".")[0])
    try:
        function = attrgetter(name)(module)
    except AttributeError:
        raise LoadError(f"{source} has no `{name}`. Name a function that it defines.") from None
    file, own = _file_of(module), module.__name__.partition(".")[0]
    stamp = {"file_sha256": hashlib.sha256(file.read_bytes()).hexdigest()} if file.is_file() else {}
    imported = [
        _file_of(sys.modules.get(each))
        for each in set(sys.modules) - before
        if each.partition(".")[0] != "leakbench"
    ]
    seeds = filter(is_readable_file, [file, *filter(is_users, imported)])
    stamp |= stamp_of(with_imports(seeds, own=own) - {file.resolve()})
    return Loaded(function, version, stamp)


def load_file_function(source: str, name: str) -> Loaded:
    """Load a function of two paths, as a function of a JSON list of them."""
    loaded = load(source, name)
    try:
        inspect.signature(loaded.function).bind("", "")
    except TypeError:
        raise LoadError(
            "It cannot be called with two paths. Define it as f(input, output)."
        ) from None
    except ValueError:  # native functions need not have a signature
        pass

    def call(paths: str) -> str:
        result = loaded.function(*map(Path, json.loads(paths)))
        if inspect.iscoroutine(result):
            asyncio.run(result)
        return ""

    return Loaded(call, loaded.version, loaded.config)


def _file_of(module: object) -> Path:
    # Not getattr, which makes a lazy module load itself.
    file = inspect.getattr_static(module, "__file__", None)
    return Path(file if isinstance(file, str) else "")


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise LoadError(f"There is no file {path}. Check the path.")
    path = path.resolve()
    sys.path.insert(0, str(path.parent))
    module = ModuleType(f"{path.stem}_target" if path.stem in sys.modules else path.stem)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Compiled afresh: cached bytecode can miss a quick edit, and then the stamp would be wrong.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def load_plugin(factory: str, version: str, rest: str, options: dict[str, Any]) -> Loaded:
    """Load a function from the factory that an entry point names."""
    return Loaded(pkgutil.resolve_name(factory)(rest, options), version)
