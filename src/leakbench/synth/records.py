"""The files that say what `inject` plants: profiles, locales and carrier texts."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert

from leakbench.errors import LeakbenchError
from leakbench.model import Scope

T = TypeVar("T")

Text = Annotated[str, Meta(pattern=r"\S")]
Texts = Annotated[list[Text], Meta(min_length=1)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1, le=1000)]
Bundled = Literal["hipaa", "glba", "support", "secrets"]


class TypeTable(Struct, forbid_unknown_fields=True):
    weight: Weight
    cued: list[Text] = []
    uncued: list[Text] = []
    scope: Scope = "reasoning"
    many: bool = False
    shapes: list[Text] = []
    checksum: Text | UnsetType = UNSET


class BlockTable(Struct, forbid_unknown_fields=True):
    at: Literal["start", "end"]
    templates: Texts
    chance: Annotated[float, Meta(ge=0, le=1)] = 1
    cued: bool = False
    chat: bool = False
    any_locale: bool | UnsetType = UNSET


class FillTable(Struct, forbid_unknown_fields=True):
    after: Texts
    marks: Texts
    slot: Text


class SpliceTable(Struct, forbid_unknown_fields=True):
    weight: Weight
    shapes: Texts


class ProfileFile(Struct, forbid_unknown_fields=True):
    """Holds a profile as it is written. docs/reference/profiles.md explains each key.

    A key that 0.1.0 lacked is unset by default, so that an older profile keeps its hash.
    """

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
    locale: Text | UnsetType = UNSET


class Carriers(Struct, forbid_unknown_fields=True):
    """Holds texts in which each `{name}` stands for one of the paragraphs of that name."""

    texts: Texts
    paragraphs: dict[str, Texts] = {}


class NumberTable(Struct, forbid_unknown_fields=True):
    shapes: Texts
    checksum: Text | UnsetType = UNSET


class AddressForms(Struct, forbid_unknown_fields=True):
    street: Text
    town: Text
    postal: Text


class Titles(Struct, forbid_unknown_fields=True):
    female: Text
    male: Text


class LocalValues(Struct, forbid_unknown_fields=True):
    """Holds what a locale's people and values are made from."""

    names: Annotated[dict[str, Annotated[float, Meta(gt=0, le=1e9)]], Meta(min_length=1)]
    titles: Titles
    towns: Annotated[list[tuple[Text, Text, Text]], Meta(min_length=1)]
    mobiles: Texts
    streets: Texts
    addresses: AddressForms
    months: Annotated[list[Text], Meta(min_length=12, max_length=12)]
    dates: Annotated[dict[str, Text], Meta(min_length=1)]
    mail_domains: Texts
    surnames: Annotated[int, Meta(ge=1, le=3)] = 1
    numbers: dict[str, NumberTable] = {}


class LocalSentences(Struct, forbid_unknown_fields=True):
    """Holds a type's sentences. `cues` announce it, and a form would call it by the first."""

    cues: Texts
    cued: Texts
    uncued: Texts


class LocaleFile(Struct, forbid_unknown_fields=True):
    """Holds a locale as it is written. docs/reference/profiles.md explains each key."""

    language: Text
    region: Text
    values: LocalValues
    types: dict[str, LocalSentences]
    carriers: Carriers
    schema: Literal[1] = 1
    abbreviations: str = ""
    back_references: str = ""
    other_speakers: list[Text] = []
    known: dict[str, Text] = {}
    blocks: dict[str, BlockTable] = {}
    keep: dict[str, Texts] = {}


def convert_file(
    path: Path, written: dict[str, Any], record: type[T], tables: dict[str, Any], advice: str
) -> T:
    """Return a file as a `record`. Each of its named `tables` is checked alone, to name a fault."""
    checks: list[tuple[str, Any, Any]] = [
        (f", {key}.{name}", table, kind)
        for key, kind in tables.items()
        if isinstance(written.get(key), dict)
        for name, table in written[key].items()
    ]
    for where, table, kind in [*checks, ("", written, record)]:
        try:
            convert(table, kind, strict=False)
        except ValidationError as error:
            cause = str(error).replace(" - at `$.", " at `").replace(" - at `$", " at `")
            cause = cause.replace(r"`str` matching regex '\\S'", "text that is not blank")
            raise LeakbenchError(f"{path}{where}: {cause}. {advice}") from None
    return convert(written, record, strict=False)
