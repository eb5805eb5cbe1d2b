"""Loads profiles, which say what `inject` plants and in which sentences."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import UNSET, json

from leakbench.config import read_toml
from leakbench.errors import LeakbenchError
from leakbench.model import Scope
from leakbench.synth.checksums import check_shapes
from leakbench.synth.locales import Locale, load_locale
from leakbench.synth.localising import localised, without_wording
from leakbench.synth.records import (
    BlockTable,
    FillTable,
    ProfileFile,
    SpliceTable,
    Text,
    Texts,
    TypeTable,
    convert_file,
)
from leakbench.synth.templates import (
    Kept,
    Part,
    Template,
    TemplateError,
    Word,
    check_whole_words,
    parse,
)
from leakbench.taxonomy import canonical_type

BUNDLED = ("hipaa", "glba", "support", "secrets", "gdpr")
HALVES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
_FOLDER = Path(__file__).parents[1] / "data" / "profiles"


_NAMED_TABLES = {
    "types": TypeTable,
    "blocks": BlockTable,
    "splice": SpliceTable,
    "keep": Texts,
    "known": Text,
}


@dataclass(frozen=True)
class Splice:
    type: str
    weight: float
    scope: Scope
    shapes: list[tuple[Part, ...]]


class Profile:
    """Holds a checked profile, in the words of its locale if it has one.

    `sha256` covers the settings of both, but not their comments or line ends. `left_out` has the
    types of the profile that the locale has no sentences for.
    """

    def __init__(self, path: Path, half: str, locale: str | PathLike[str] | None = None) -> None:
        self._path, self._half, written = path, half, _read(path)
        own = None if written.locale is UNSET else written.locale
        self.locale = load_locale(own, path.parent) if locale is None else load_locale(locale)
        settings = [written, self.locale.file] if self.locale else written
        self.name, self.sha256 = path.stem, hashlib.sha256(json.encode(settings)).hexdigest()
        file = self._in_locale(written)
        self.left_out = [name for name in written.types if name not in file.types]
        self.regime, self.identifiers = file.regime, file.identifiers
        self.carriers: str | Locale | None = file.carriers or self.locale
        self.third_person, self.other_speakers = file.third_person, file.other_speakers
        self.types: dict[str, TypeTable] = {}
        for name, table in file.types.items():
            if self.types.setdefault(canonical_type(name), table) is not table:
                raise self._error(f"types.{name}", f"{canonical_type(name)} has a table already.")
            if not all(any(it.isalnum() or it in "#%?*^" for it in each) for each in table.shapes):
                raise self._error(f"types.{name}.shapes", "a shape needs a letter or digit.")
            self._check_checksum(name, table)
        if file.identifiers[0] > file.identifiers[1]:
            raise self._error("identifiers", "write the smaller number first.")
        for key, tables in (("types", file.types), ("splice", file.splice)):
            if (tables or key == "types") and not any(each.weight for each in tables.values()):
                raise self._error(key, "give at least one type a `weight` above 0.")

        self._shaped = {name for name, table in self.types.items() if table.shapes}
        used = {name: table for name, table in self.types.items() if table.weight}
        fills = [self._fill(number, fill) for number, fill in enumerate(file.fills, 1)]
        self.fills = fills if half == "all" else []  # the two halves must share no template
        self.sentences = {name: self._sentences(name) for name in used}
        self.blocks = [
            (block, self._listed(f"blocks.{name}", block.templates, None, block.cued))
            for name, block in file.blocks.items()
        ]
        self.keep = [self._keep(name, texts) for name, texts in file.keep.items()]
        self.known = {key: self._template(f"known.{key}", text) for key, text in file.known.items()}
        splices = file.splice or {
            name: SpliceTable(table.weight, shapes or [f"{{{name}}}"])
            for name, table in used.items()
            for shapes in [table.shapes if table.checksum is UNSET else []]
        }
        self.splice = [self._splice(name, table) for name, table in splices.items()]

    @cached_property
    def wording(self) -> str:
        """Return all the fixed text of the templates."""
        lists = [*self.sentences.values(), *self.keep, *(each for _, each in self.blocks)]
        parts = [part for each in lists for template in each for part in template.parts]
        texts = [part.text if isinstance(part, Kept) else part for part in parts]
        return " ".join(text for text in texts if isinstance(text, str))

    def _in_locale(self, file: ProfileFile) -> ProfileFile:
        is_bundled = self._path.parent == _FOLDER
        if self.locale is None:
            if is_bundled and file.locale is not UNSET:
                raise LeakbenchError(
                    f"The {self.name} profile has no US values. Give --locale {file.locale}, "
                    "or use --profile support."
                )
            return file
        # The bundled sentences are American. A user's own are for the locale that the user names.
        return localised(without_wording(file) if is_bundled else file, self.locale)

    def _check_checksum(self, name: str, table: TypeTable) -> None:
        if table.checksum is not UNSET and not table.shapes:
            raise self._error(f"types.{name}", "a `checksum` needs `shapes` to draw values from.")
        try:
            check_shapes(table.shapes, table.checksum)
        except LeakbenchError as error:
            raise self._error(f"types.{name}.checksum", str(error)) from None

    def _sentences(self, name: str) -> list[Template]:
        table = self.types[name]
        templates = [
            *self._listed(f"{name}.cued", table.cued, name, True),
            *self._listed(f"{name}.uncued", table.uncued, name, False),
        ]
        if not templates:
            which = "" if self._half == "all" else f"{self._half}-numbered "
            raise self._error(f"types.{name}", f"it has no {which}template. Add some to `cued`.")
        return templates

    def _keep(self, name: str, texts: list[str]) -> list[Template]:
        templates = self._listed(f"keep.{name}", texts)
        for template in templates:
            if template.slots or not any(isinstance(part, Kept) for part in template.parts):
                raise self._error(template.id, "it needs text in [[ ]], and no identifier.")
        return templates

    def _fill(self, number: int, fill: FillTable) -> tuple[re.Pattern[str], Template]:
        template = self._template(f"fills.{number}", fill.slot, None, True)
        if len(template.parts) != 1 or not template.slots:
            raise self._error(template.id, "`slot` must be one slot, such as {PHONE}.")
        after, marks = (
            "|".join(re.escape(each) for each in sorted(texts, key=len, reverse=True))
            for texts in (fill.after, fill.marks)
        )
        # A mark that runs on into another stands for something longer than this slot.
        runs_on = "|".join(re.escape(mark[:2]) for mark in fill.marks)
        pattern = rf"\b(?i:{after})[ :#(]+({marks})(?![-/.@,]?\w|[ ,]*(?:{runs_on}))"
        return re.compile(pattern), template

    def _splice(self, name: str, table: SpliceTable) -> Splice:
        with self._at(f"splice.{name}"):
            shapes = [parse(shape, self._shaped, self.locale) for shape in table.shapes]
            if any(isinstance(part, Kept | Word) for shape in shapes for part in shape):
                raise TemplateError("a shape holds only text and identifiers.")
        own = self.types.get(canonical_type(name))
        return Splice(name, table.weight, own.scope if own else "reasoning", shapes)

    def _listed(
        self, key: str, texts: list[str], type_name: str | None = None, cued: bool = False
    ) -> list[Template]:
        templates = [
            self._template(f"{key}.{number}", text, type_name, cued)
            for number, text in enumerate(texts, 1)
        ]
        return templates[HALVES[self._half]]

    def _template(
        self, id: str, text: str, type_name: str | None = None, cued: bool = False
    ) -> Template:
        with self._at(id):
            parts = parse(text.strip(), self._shaped, self.locale)
            template = Template(id, parts, type_name, cued)
            check_whole_words(template.parts)
        if type_name and all(slot.type != type_name for slot in template.slots):
            raise self._error(id, f"it has no {{{type_name}}} slot. Add one, or move the template.")
        return template

    @contextmanager
    def _at(self, key: str) -> Iterator[None]:
        try:
            yield
        except TemplateError as error:
            raise self._error(key, str(error)) from None

    def _error(self, key: str, cause: str) -> LeakbenchError:
        files = f"{self._path} with {self.locale.path}" if self.locale else self._path
        return LeakbenchError(f"{files}, {key}: {cause}")


def profile_path(name_or_file: str | PathLike[str]) -> Path:
    if (name := str(name_or_file).strip().lower()) in BUNDLED:
        return _FOLDER / f"{name}.toml"
    if Path(name_or_file).is_file():
        return Path(name_or_file)
    raise LeakbenchError(
        f"Unknown profile {str(name_or_file)!r}. Name one of {', '.join(BUNDLED)}, or a TOML file."
    )


def load_profile(
    name_or_file: str | PathLike[str],
    templates: str = "all",
    locale: str | PathLike[str] | None = None,
) -> Profile:
    """Load and check a profile.

    `templates` may keep only the `odd` or `even` ones of each list, counting from 1. `locale`
    replaces the one that the profile names.
    """
    if templates not in HALVES:
        raise LeakbenchError(f"--templates must be all, even or odd, not {templates!r}.")
    return Profile(profile_path(name_or_file), templates, locale)


def _read(path: Path) -> ProfileFile:
    written = read_toml(path, dict[str, Any])
    for key in ("regime", "carriers"):
        if isinstance(written.get(key), str):
            written[key] = written[key].strip().lower()
    advice = "Compare it with a bundled profile (--copy-profile)."
    return convert_file(path, written, ProfileFile, _NAMED_TABLES, advice)
