"""Parses templates, in which `{owner.TYPE:kind:form}` is an identifier and `[[text]]` is kept."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random

from leakbench.synth.locales import Locale
from leakbench.synth.people import TABLE, Person, make_person
from leakbench.synth.values import kinds, make_forms, value_types
from leakbench.taxonomy import canonical_type

SUBJECT = "person"  # the owner of a slot that names none
WORDS = {
    "title": {"female": "Ms.", "male": "Mr."},
    "he": {"female": "she", "male": "he"},
    "He": {"female": "She", "male": "He"},
    "his": {"female": "her", "male": "his"},
    "His": {"female": "Her", "male": "His"},
    "him": {"female": "her", "male": "him"},
}
_KEEP_SHAPES = {f"{{{name}}}": shape for name, shape in TABLE["keep_shapes"].items()}
_SHORTENED = ("first", "last", "initial")
_PART = re.compile(r"(\{\{|\}\}|\[\[.+?\]\]|\{[^{}]*\})")
_SLOT = re.compile(r"\{(?:(\w+)\.)?(\w+)((?::\w+)*)\}")


class TemplateError(Exception):
    """Says what is wrong with a template, for the caller to say where it is."""


@dataclass(frozen=True)
class Slot:
    """Stands for an identifier. Without a `kind` or a `form`, one is picked at random."""

    owner: str
    type: str
    kind: str | None = None
    form: str | None = None


@dataclass(frozen=True)
class Word:
    """Stands for a word that depends on a person's sex."""

    owner: str
    name: str

    def for_person(self, person: Person) -> str:
        if person.locale and self.name == "title":
            titles = person.locale.file.values.titles
            return titles.female if person.sex == "female" else titles.male
        return WORDS[self.name][person.sex]


@dataclass(frozen=True)
class Kept:
    """Stands for text that must stay. If `is_shape`, the text is a shape to fill."""

    text: str
    is_shape: bool = False


Part = str | Slot | Word | Kept


@dataclass(frozen=True)
class Template:
    """Holds a parsed template. `cued` applies to the slots of `type`, or to all if that is None."""

    id: str
    parts: tuple[Part, ...]
    type: str | None = None
    cued: bool = False

    @cached_property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot)]

    def names_person(self, *, shortened: bool) -> bool:
        return any(
            (slot.owner, slot.type) == (SUBJECT, "NAME") and (slot.form in _SHORTENED) == shortened
            for slot in self.slots
        )


def parse(
    text: str, shaped: Collection[str] = (), locale: Locale | None = None
) -> tuple[Part, ...]:
    """Split a template into its parts. `shaped` has the types that use a profile's own shapes."""
    parts: list[Part] = []
    for at, piece in enumerate(_PART.split(text)):
        if at % 2 == 0:
            if stray := re.search(r"[{}]|\[\[", piece):
                raise TemplateError(
                    f"it has an unmatched {stray[0]}. Close it, or write a brace as {{{{ or }}}}."
                )
            parts.append(piece)
        elif piece in ("{{", "}}"):
            parts.append(piece[0])
        elif piece.startswith("[["):
            parts.append(_kept(piece[2:-2]))
        else:
            parts.append(_slot(piece, shaped, locale))
    return tuple(part for part in parts if part)


def check_whole_words(parts: tuple[Part, ...]) -> None:
    outline = "".join(part.replace("\0", "") if isinstance(part, str) else "\0" for part in parts)
    if re.search(r"[\w\0]\0|\0\w", outline):
        raise TemplateError("a slot touches a word or another slot. Put a space between them.")


def _kept(text: str) -> Kept:
    if text in _KEEP_SHAPES:
        return Kept(_KEEP_SHAPES[text], is_shape=True)
    if not any(map(str.isalnum, text)) or "{" in text:
        raise TemplateError(
            "text in [[ ]] must hold a word or number and no slot, "
            f"or be one of {', '.join(_KEEP_SHAPES)}."
        )
    return Kept(text)


def _slot(piece: str, shaped: Collection[str], locale: Locale | None) -> Slot | Word:
    match = _SLOT.fullmatch(piece.replace(" ", ""))
    if not match:
        raise TemplateError(f"{piece} is not a slot. Write {{TYPE}} or {{owner.TYPE:form}}.")
    owner = (match[1] or SUBJECT).lower()
    if match[2] in WORDS and not match[3]:
        return Word(owner, match[2])
    type_name = canonical_type(match[2])
    if type_name not in shaped and type_name not in value_types(locale):
        raise TemplateError(
            f"there are no values for {piece}. Give [types.{type_name}] some `shapes`, "
            f"or use one of {', '.join(value_types(locale))}."
        )
    own_kinds = [] if type_name in shaped else kinds(type_name, locale)
    asked = match[3].lower().split(":")[1:]
    kind = asked.pop(0) if asked and asked[0] in own_kinds else None
    forms = ["plain"] if type_name in shaped else _form_names(type_name, kind, locale)
    if len(asked) > 1 or (asked and asked[0] not in forms):
        choices = ", ".join(forms if kind else [*own_kinds, *forms])
        raise TemplateError(f"{piece} asks for a form that {type_name} lacks. Use {choices}.")
    return Slot(owner, type_name, kind, asked[0] if asked else None)


@lru_cache(maxsize=512)
def _form_names(type_name: str, kind: str | None, locale: Locale | None) -> list[str]:
    """Return the forms of one kind, or those that all kinds have."""
    wanted = [kind] if kind else kinds(type_name, locale) or [""]
    person = make_person(Random(0), locale=locale)
    first, *rest = (make_forms(type_name, Random(0), person, each).all for each in wanted)
    return [name for name in first if all(name in forms for forms in rest)]
