"""Identifier types, their aliases and their regulatory categories."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

REGIMES = ("hipaa", "glba")

_SEPARATORS = re.compile(r"[\W_]+")


def bundled_table(name: str, package: str | None = "leakbench") -> dict[str, Any]:
    """Read one of the TOML files in a package's `data/` folder."""
    return tomllib.loads((files(package or "") / "data" / f"{name}.toml").read_text("utf-8"))


def type_key(name: str) -> str:
    """Return a type name without its letter case and separators."""
    return _SEPARATORS.sub("", name).upper()


@cache
def _types_by_key() -> dict[str, str]:
    types = bundled_table("taxonomy")["types"]
    return {type_key(alias): name for name in types for alias in (name, *types[name])}


@lru_cache(maxsize=4096)
def canonical_type(name: str) -> str:
    """Return the taxonomy's name for a type.

    A type that it does not know keeps its own, in capitals.
    """
    return _types_by_key().get(type_key(name), name.strip().upper())


@lru_cache(maxsize=4096)
def is_known_type(name: str) -> bool:
    return type_key(name) in _types_by_key()


@cache
def mask_names() -> frozenset[str]:
    """Return the keys of every name that makes a mask of the brackets around it."""
    return frozenset([*_types_by_key(), *map(type_key, bundled_table("taxonomy")["placeholders"])])


def categories(regime: str) -> list[str]:
    """Return the categories of `hipaa` or `glba`, in their published order."""
    return list(dict.fromkeys(_categories_by_type(regime).values()))


@lru_cache(maxsize=4096)
def category(regime: str, type_name: str) -> str | None:
    """Return the category that lists this very name, or else the one that lists its type."""
    listed = _categories_by_type(regime)
    return listed.get(type_key(type_name)) or listed.get(type_key(canonical_type(type_name)))


@cache
def _categories_by_type(regime: str) -> dict[str, str]:
    table = bundled_table("categories")[regime]
    return {type_key(each): name for name, types in table.items() for each in types}
