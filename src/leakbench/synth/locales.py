"""Loads locales, which hold the sentences and values of one language and country."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from leakbench.config import read_toml
from leakbench.errors import LeakbenchError
from leakbench.synth.records import BlockTable, LocaleFile, LocalSentences, Texts, convert_file
from leakbench.taxonomy import canonical_type

US = "en_US"  # has no file: its values are the built-in ones, and its sentences are the profiles'
_FOLDER = Path(__file__).parents[1] / "data" / "locales"
_NAMED_TABLES = {"types": LocalSentences, "blocks": BlockTable, "keep": Texts}


@dataclass(frozen=True, eq=False)
class Locale:
    path: Path
    file: LocaleFile

    @property
    def name(self) -> str:
        return self.path.stem

    def error(self, key: str, cause: str) -> LeakbenchError:
        return LeakbenchError(f"{self.path}, {key}: {cause}")


def bundled_locales() -> list[str]:
    return sorted([US, *(path.stem for path in _FOLDER.glob("*.toml"))])


def locale_path(name_or_file: str | PathLike[str], folder: Path = Path()) -> Path | None:
    """Return a locale's file, or None for `en_US`. `de-de` and `de` both name `de_DE`."""
    key = str(name_or_file).strip().lower().replace("-", "_")
    match [name for name in bundled_locales() if key in (name.lower(), name[:2])]:
        case [name]:
            return None if name == US else _FOLDER / f"{name}.toml"
    if (folder / name_or_file).is_file():
        return folder / name_or_file
    raise LeakbenchError(
        f"Unknown locale {str(name_or_file)!r}. "
        f"Give --locale one of {', '.join(bundled_locales())}, or a TOML file."
    )


def load_locale(name_or_file: str | PathLike[str] | None, folder: Path = Path()) -> Locale | None:
    """Read a locale, or return None for `en_US`. A relative path starts at `folder`."""
    if name_or_file is None or (path := locale_path(name_or_file, folder)) is None:
        return None
    advice = "Compare it with a bundled locale (--copy-locale)."
    file = convert_file(path, read_toml(path, dict[str, Any]), LocaleFile, _NAMED_TABLES, advice)
    file.types = {canonical_type(name): table for name, table in file.types.items()}
    return Locale(path, file)
