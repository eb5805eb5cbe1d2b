"""Plants identifiers in a text, in sentences that fit it or as bare values."""

import hashlib
from collections.abc import Sequence
from itertools import cycle, islice
from math import ceil
from random import Random

from leakbench.model import Case, Identifier, Keep, Scope
from leakbench.synth.checksums import draw_number
from leakbench.synth.people import make_person
from leakbench.synth.personas import Personas
from leakbench.synth.profile import Profile
from leakbench.synth.sentence_breaks import lines_by_speakers, natural_breaks, sentence_ends
from leakbench.synth.shapes import fill_shape
from leakbench.synth.template_choice import Insertion, TemplateChooser
from leakbench.synth.templates import Kept, Part, Slot, Template, Word
from leakbench.synth.values import make_forms

_RUN = 2  # sentences in one place, where the text has room
_CLOSING_SHARE = 0.7  # of the places, at most, are ends of paragraphs
_DRAWS_A_PLACE = 10


def row_random(text: str, seed: int) -> Random:
    """Return a random generator that depends only on the seed and this row's text."""
    return Random(hashlib.sha256(f"{seed} {text}".encode()).digest())


def _draw_count(profile: Profile, density: float, random: Random) -> int:
    low, high = (max(1, round(count * density)) for count in profile.identifiers)
    return random.randint(low, high)


def plant(id: str, text: str, profile: Profile, seed: int, density: float = 1) -> Case:
    random = row_random(text, seed)
    edits = choose_insertions(text, profile, random, density)
    writer = Writer(profile, Personas(text, profile, random))
    known = writer.known()
    written = writer.write(text, edits)
    return Case(
        id=id,
        text=written,
        identifiers=writer.identifiers,
        keep=writer.keep,
        surface="chat" if lines_by_speakers(text, profile.other_speakers) else "prose",
        known=known,
    )


def choose_insertions(
    text: str, profile: Profile, random: Random, density: float, more_ends: Sequence[int] = ()
) -> list[Insertion]:
    """Return what to plant and where, in text order. A sentence may also follow `more_ends`."""
    others = lines_by_speakers(text, profile.other_speakers)
    chooser = TemplateChooser(profile, _draw_count(profile, density, random), random)
    fills = chooser.fills(text)
    above, below = chooser.blocks(is_chat=bool(others))
    sentences = chooser.sentences(above, density)

    avoid = sorted([*others, *((each.start, each.end - 1) for each in fills)])
    ends = sorted({*sentence_ends(text, avoid, profile.locale), *more_ends})
    end = len(text)
    edits = [Insertion(0, 0, block, after="\n\n") for block in above] + fills
    places = _insertion_points(text, ends or [end], len(sentences), profile, random)
    for number, (at, sentence) in enumerate(zip(places, sentences, strict=True)):
        before, after = " " if ends or number else "\n", " " * text[at : at + 1].isalnum()
        edits.append(Insertion(at, at, sentence, before, after))
    edits += [Insertion(end, end, block, before="\n\n") for block in below]
    return sorted(edits, key=lambda edit: edit.start)


def _insertion_points(
    text: str, ends: list[int], count: int, profile: Profile, random: Random
) -> list[int]:
    """Return an offset for each sentence, in short runs so that the text still reads well."""
    closing, inner = natural_breaks(text, ends, profile.locale)
    wanted = ceil(count / _RUN)
    places = random.sample(closing, min(len(closing), ceil(wanted * _CLOSING_SHARE)))
    others = inner or [end for end in ends if end not in places]
    places += random.sample(others, min(len(others), wanted - len(places)))
    return sorted(islice(cycle(places), count))


class Writer:
    """Writes the text and the edits in order, and labels what it writes."""

    def __init__(self, profile: Profile, personas: Personas) -> None:
        self._profile, self._personas = profile, personas
        self._pieces: list[str] = []
        self._length = 0
        self.identifiers: list[Identifier] = []
        self.keep: list[Keep] = []

    def known(self) -> dict[str, str]:
        """Return the values that a target may be told in advance."""
        return {field: self._unlabelled(each) for field, each in self._profile.known.items()}

    def _unlabelled(self, template: Template) -> str:
        return Writer(self._profile, self._personas).write("", [Insertion(0, 0, template)])

    def write(self, text: str, edits: list[Insertion]) -> str:
        done = 0
        for edit in edits:
            self._add(text[done : edit.start] + edit.before)
            self._add_template(edit.template)
            self._add(edit.after)
            done = edit.end
        self._add(text[done:])
        return "".join(self._pieces)

    def _add_template(self, template: Template) -> None:
        mentions = iter(self._personas.mentions(template.slots))
        for part in template.parts:
            start = self._length
            if isinstance(part, Slot):
                value, entity = next(mentions)
                is_cued = template.cued and template.type in (None, part.type)
                label = Identifier(
                    start=start,
                    end=self._add(value),
                    type=part.type,
                    value=value,
                    scope=self._scope(part.type, is_cued),
                    entity=entity,
                    meta={"template": template.id, "cued": is_cued, "owner": part.owner},
                )
                self.identifiers.append(label)
            elif isinstance(part, Kept):
                value = self._personas.kept(part)
                end, meta = self._add(value), {"template": template.id}
                self.keep.append(Keep(start=start, end=end, value=value, meta=meta))
            elif isinstance(part, Word):
                self._add(part.for_person(self._personas.person(part.owner)))
            else:
                self._add(part)

    def _scope(self, type_name: str, is_cued: bool) -> Scope:
        table = self._profile.types.get(type_name)
        scope = table.scope if table else "reasoning"
        return "deterministic" if is_cued and scope == "reasoning" else scope

    def _add(self, text: str) -> int:
        self._pieces.append(text)
        self._length += len(text)
        return self._length


def splice(id: str, text: str, profile: Profile, seed: int, density: float = 1) -> Case:
    """Put bare values in at any offset, even inside a word, as Lucairn's benchmark does."""
    random = row_random(text, seed)
    count = _draw_count(profile, density, random)
    places: set[int] = set()
    for _ in range(count * _DRAWS_A_PLACE):
        if len(places) < count:
            places.add(random.randint(0, len(text)))

    pieces, identifiers = [], []
    done = added = 0
    for at in sorted(places):
        [category] = random.choices(profile.splice, [each.weight for each in profile.splice])
        shape = random.choice(category.shapes)
        value = "".join(_bare_value(part, profile, random) for part in shape)
        pieces += [text[done:at], f" {value} "]
        start = at + added + 1
        identifiers.append(
            Identifier(
                start=start,
                end=start + len(value),
                type=category.type,
                value=value,
                scope=category.scope,
                meta={"template": f"splice.{category.type}", "cued": False},
            )
        )
        done, added = at, added + len(value) + 2
    return Case(id=id, text="".join([*pieces, text[done:]]), identifiers=identifiers)


def _bare_value(part: Part, profile: Profile, random: Random) -> str:
    if not isinstance(part, Slot):
        return fill_shape(str(part), random)
    if (table := profile.types.get(part.type)) and table.shapes:
        return draw_number(table.shapes, table.checksum, random)
    forms = make_forms(part.type, random, make_person(random, locale=profile.locale), part.kind)
    return forms.all[part.form] if part.form else forms.pick(random)
