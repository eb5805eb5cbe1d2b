"""The sentences that a hunt starts from: the American ones, or those of a locale."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

from leakbench.studies.hunt.names import NAMES
from leakbench.synth.locales import Locale
from leakbench.synth.localising import parse_in_locale
from leakbench.synth.people import make_person
from leakbench.synth.shapes import fill_shape
from leakbench.synth.templates import Kept, Part, Slot
from leakbench.synth.values import first_kind, kinds, make_forms
from leakbench.taxonomy import bundled_table, canonical_type

TYPES: dict[str, dict[str, Any]] = bundled_table("types", __package__)
VALUE = "⟦value⟧"


@dataclass(frozen=True, eq=False)
class Language:
    """Holds tables like `data/types.toml` and `data/harmless.toml`, and sentences for any name."""

    types: dict[str, dict[str, Any]]
    harmless: dict[str, list[str]]
    name_sentences: list[str]
    locale: Locale | None = None

    @property
    def name(self) -> str:
        return self.locale.file.language if self.locale else "English"

    @cached_property
    def cues(self) -> dict[str, re.Pattern[str]]:
        return {name: _any_of(table["cues"]) for name, table in self.types.items()}


AMERICAN = Language(TYPES, bundled_table("harmless", __package__), NAMES["sentences"])


def language_of(locale: Locale | None) -> Language:
    """Return a locale's sentences for the types in `TYPES` and for its national numbers."""
    if locale is None:
        return AMERICAN
    national = [canonical_type(name.partition(":")[0]) for name in locale.file.values.numbers]
    types = {
        name: _traits(name, locale)
        for name in dict.fromkeys([*TYPES, *national])
        if name in locale.file.types
    }
    harmless = {
        kind: ["".join(map(_marked, parts)) for parts in _parsed(f"keep.{kind}", texts, locale)]
        for kind, texts in locale.file.keep.items()
    }
    names = locale.file.types.get("NAME")
    sentences = _frames("NAME", "", names.cued + names.uncued, locale) if names else []
    return Language(types, harmless, sentences or AMERICAN.name_sentences, locale)


def _traits(name: str, locale: Locale) -> dict[str, Any]:
    table, american = locale.file.types[name], TYPES.get(name, {})
    _parsed(f"types.{name}", [f"{{{name}}}"], locale)  # names a type that has no values
    kind = american.get("kind", "")
    if kind not in kinds(name, locale):
        kind = first_kind(name, locale)
    example = make_forms(name, Random(0), make_person(Random(0), locale=locale), kind)
    cue, cued = _any_of(table.cues), _frames(name, kind, table.cued, locale)
    return {
        "label": table.cues[0],
        "cues": table.cues,
        "kind": kind,
        "forms": list(example.usual),
        "sentences": [
            *(each for each in cued if cue.search(each.partition(VALUE)[0])),
            f"{table.cues[0]}: {VALUE}",
        ],
        "uncued": [*_frames(name, kind, table.uncued, locale), None][0],
        "evident": american.get("evident", False),
    }


def _frames(name: str, kind: str, texts: list[str], locale: Locale) -> list[str]:
    """Return the sentences that hold one value of this kind, in any usual form, and no other."""
    frames = []
    for parts in _parsed(f"types.{name}", texts, locale):
        match [part for part in parts if not isinstance(part, str)]:
            case [Slot(type=found, kind=asked, form=None)] if found == name and asked in (
                None,
                kind,
            ):
                frames.append("".join(part if isinstance(part, str) else VALUE for part in parts))
    return frames


def _parsed(key: str, texts: list[str], locale: Locale) -> list[tuple[Part, ...]]:
    return [parse_in_locale(key, text, locale) for text in texts]


def _marked(part: Part) -> str:
    if isinstance(part, Kept):
        return f"⟦{fill_shape(part.text, Random(0)) if part.is_shape else part.text}⟧"
    return part if isinstance(part, str) else ""


def _any_of(cues: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, cues))})\b", re.IGNORECASE)
