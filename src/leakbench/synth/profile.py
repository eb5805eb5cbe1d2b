"""Loads profiles, which say what `inject` plants and in which sentences."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, ValidationError, convert, json

from leakbench.config import read_toml
from leakbench.errors import LeakbenchError
from leakbench.model import Scope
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

Text = Annotated[str, Meta(pattern=r"\S")]
Texts = Annotated[list[Text], Meta(min_length=1)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1, le=1000)]
Bundled = Literal["hipaa", "glba", "support", "secrets"]

BUNDLED = ("hipaa", "glba", "support", "secrets")
HALVES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
_FOLDER = Path(__file__).parents[1] / "data" / "profiles"


class TypeTable(Struct, forbid_unknown_fields=True):
    weight: Weight
    cued: list[Text] = []
    uncued: list[Text] = []
    scope: Scope = "reasoning"
    many: bool = False
    shapes: list[Text] = []


class BlockTable(Struct, forbid_unknown_fields=True):
    at: Literal["start", "end"]
    templates: Texts
    chance: Annotated[float, Meta(ge=0, le=1)] = 1
    cued: bool = False
    chat: bool = False


class FillTable(Struct, forbid_unknown_fields=True):
    after: Texts
    marks: Texts
    slot: Text


class SpliceTable(Struct, forbid_unknown_fields=True):
    weight: Weight
    shapes: Texts


class ProfileFile(Struct, forbid_unknown_fields=True):
    """Holds a profile as it is written. docs/inject.md explains each key."""

    types: dict[str, TypeTable]
    schema: Literal[1] = 1
    regime: Literal["hipaa", "glba"] | None = None
    carriers: Bundled | None = None
    identifiers: tuple[Count, Count] = (20, 25)
    third_person: bool = False
    other_speakers: list[Text] = []
    known: dict[str, Text] = {}
    blocks: dict[str, BlockTable] = {}
    keep: dict[str, Texts] = {}
    fills: list[FillTable] = []
    splice: dict[str, SpliceTable] = {}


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
    """Holds a checked profile. `sha256` covers its settings, but not its comments or line ends."""

    def __init__(self, path: Path, half: str) -> None:
        self._path, self._half, file = path, half, _read(path)
        self.name, self.sha256 = path.stem, hashlib.sha256(json.encode(file)).hexdigest()
        self.regime, self.carriers, self.identifiers = file.regime, file.carriers, file.identifiers
        self.third_person, self.other_speakers = file.third_person, file.other_speakers
        self.types: dict[str, TypeTable] = {}
        for name, table in file.types.items():
            if self.types.setdefault(canonical_type(name), table) is not table:
                raise self._error(f"types.{name}", f"{canonical_type(name)} has a table already.")
            if not all(any(it.isalnum() or it in "#%?*^" for it in each) for each in table.shapes):
                raise self._error(f"types.{name}.shapes", "a shape needs a letter or digit.")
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
            name: SpliceTable(table.weight, table.shapes or [f"{{{name}}}"])
            for name, table in used.items()
        }
        self.splice = [self._splice(name, table) for name, table in splices.items()]

    @cached_property
    def wording(self) -> str:
        """Return all the fixed text of the templates."""
        lists = [*self.sentences.values(), *self.keep, *(each for _, each in self.blocks)]
        parts = [part for each in lists for template in each for part in template.parts]
        texts = [part.text if isinstance(part, Kept) else part for part in parts]
        return " ".join(text for text in texts if isinstance(text, str))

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
            shapes = [parse(shape, self._shaped) for shape in table.shapes]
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
            template = Template(id, parse(text.strip(), self._shaped), type_name, cued)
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
        return LeakbenchError(f"{self._path}, {key}: {cause}")


def profile_path(name_or_file: str | PathLike[str]) -> Path:
    if (name := str(name_or_file).strip().lower()) in BUNDLED:
        return _FOLDER / f"{name}.toml"
    if Path(name_or_file).is_file():
        return Path(name_or_file)
    raise LeakbenchError(
        f"Unknown profile {str(name_or_file)!r}. Name one of {', '.join(BUNDLED)}, or a TOML file."
    )


def load_profile(name_or_file: str | PathLike[str], templates: str = "all") -> Profile:
    """Load and check a profile.

    `templates` may keep only the `odd` or `even` ones of each list, counting from 1.
    """
    if templates not in HALVES:
        raise LeakbenchError(f"--templates must be all, even or odd, not {templates!r}.")
    return Profile(profile_path(name_or_file), templates)


def _read(path: Path) -> ProfileFile:
    """Read a profile's file. Each named table is checked alone, so that an error can name it."""
    written = read_toml(path, dict[str, Any])
    for key in ("regime", "carriers"):
        if isinstance(written.get(key), str):
            written[key] = written[key].strip().lower()
    checks: list[tuple[str, Any, Any]] = [
        (f", {key}.{name}", table, record)
        for key, record in _NAMED_TABLES.items()
        if isinstance(written.get(key), dict)
        for name, table in written[key].items()
    ]
    for where, table, record in [*checks, ("", written, ProfileFile)]:
        try:
            convert(table, record, strict=False)
        except ValidationError as error:
            cause = str(error).replace(" - at `$.", " at `").replace(" - at `$", " at `")
            cause = cause.replace(r"`str` matching regex '\\S'", "text that is not blank")
            raise LeakbenchError(
                f"{path}{where}: {cause}. Compare it with a bundled profile (--copy-profile)."
            ) from None
    return convert(written, ProfileFile, strict=False)
