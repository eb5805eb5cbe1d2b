"""Keeps track of one document's people and their values."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from random import Random
from typing import TypeVar

from leakbench.spelling.words import keys_in
from leakbench.synth.checksums import draw_number
from leakbench.synth.generators import ValueForms
from leakbench.synth.people import Person, Sex, make_person
from leakbench.synth.profile import Profile
from leakbench.synth.shapes import fill_shape
from leakbench.synth.templates import SUBJECT, Kept, Slot
from leakbench.synth.values import make_forms, pick_kind

T = TypeVar("T")

_TRIES = 30  # limited, since a long text may hold every name
_FEMALE = re.compile(r"\b(?:she|her|hers|woman|female|girl|lady|mrs)\b", re.IGNORECASE)
_MALE = re.compile(r"\b(?:he|his|him|man|male|boy|gentleman)\b", re.IGNORECASE)
_AGE = re.compile(
    r"\b(10\d|\d\d?)[- ]?(?:((?:year|yr)s?[- ]old|y/?o)|(?:month|week|day)s?[- ]old)\b", re.I
)


class Personas:
    """Gives each owner one value of a type, however often and in whatever form it is mentioned.

    A value that the text or a template already holds is drawn again: it would be a mention with
    no label.
    """

    def __init__(self, text: str, profile: Profile, random: Random) -> None:
        self._profile, self._random = profile, random
        self._taken = [_phrase(text), _wording(profile.wording)]
        self._people: dict[str, Person] = {}
        self._kinds: dict[tuple[str, str], str] = {}
        self._values: dict[tuple[str, str, str], ValueForms] = {}
        self._entities: dict[tuple[str, str, str], str] = {}
        self._add_person(SUBJECT, *(_sex_and_age(text) if profile.third_person else (None, None)))

    def person(self, owner: str) -> Person:
        return self._people.get(owner) or self._add_person(owner, None, None)

    def mentions(self, slots: Sequence[Slot]) -> list[tuple[str, str]]:
        """Return the text and entity for each slot of one template.

        Its dates share a format, and run from earlier to later.
        """
        values = [self._value(slot) for slot in slots]
        dates = [at for at, slot in enumerate(slots) if slot.type == "DATE" and not slot.kind]
        dates += [at for at, slot in enumerate(slots) if slot.kind == "future"]
        in_order = sorted((values[at] for at in dates), key=lambda it: it.all.get("iso", ""))
        for at, value in zip(dates, in_order, strict=True):
            values[at] = value
        styles: dict[tuple[str, ...], str] = {}
        mentions = []
        for slot, value in zip(slots, values, strict=True):
            usual = tuple(value.usual)
            form = slot.form or styles.setdefault(usual, self._random.choice(usual))
            thing = (slot.owner, slot.type, value.usual[usual[0]])
            entity = self._entities.setdefault(thing, f"entity-{len(self._entities) + 1}")
            mentions.append((value.all[form], entity))
        return mentions

    def kept(self, part: Kept) -> str:
        return fill_shape(part.text, self._random) if part.is_shape else part.text

    def _value(self, slot: Slot) -> ValueForms:
        table = self._profile.types.get(slot.type)
        random, person = self._random, self.person(slot.owner)
        shapes = table.shapes if table else []
        kind = slot.kind or ""
        if not kind and not shapes:
            picked = pick_kind(slot.type, random, person.locale)
            kind = self._kinds.setdefault((slot.owner, slot.type), picked)

        def make() -> ValueForms:
            if table and shapes:
                return ValueForms({"plain": draw_number(shapes, table.checksum, random)})
            return make_forms(slot.type, random, person, kind)

        key = (slot.owner, slot.type, kind)
        if key not in self._values or (table and table.many):
            # What comes from the person alone was checked with them, and no redraw changes it.
            is_fixed = slot.type in ("NAME", "LOCATION", "DOB") or kind == "today"
            self._values[key] = (
                make() if is_fixed else self._unused(make, lambda it: it.all.values())
            )
        return self._values[key]

    def _add_person(self, owner: str, sex: Sex | None, age: int | None) -> Person:
        day = self._people[SUBJECT].day if self._people else None
        person = self._unused(
            lambda: make_person(self._random, sex, age, day, self._profile.locale),
            lambda it: (it.first, *it.last.split(), it.town),
        )
        self._taken.append(_phrase(f"{person.first} {person.last} {person.town}"))
        self._people[owner] = person
        return person

    def _unused(self, make: Callable[[], T], spellings: Callable[[T], Iterable[str]]) -> T:
        for _ in range(_TRIES):
            made = make()
            phrases = [_phrase(each) for each in spellings(made)]
            if not any(phrase in taken for phrase in phrases for taken in self._taken):
                break
        return made


def _phrase(text: str) -> str:
    return f" {' '.join(keys_in(text))} "


_wording = lru_cache(maxsize=4)(_phrase)


def _sex_and_age(text: str) -> tuple[Sex | None, int | None]:
    """Return the sex and age that a text gives the person it is about."""
    lead = len(_FEMALE.findall(text)) - len(_MALE.findall(text))
    sex: Sex | None = "female" if lead > 0 else "male" if lead < 0 else None
    age = _AGE.search(text)
    return sex, age and (int(age[1]) if age[2] else 0)
