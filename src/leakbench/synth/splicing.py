"""Splices bare values in at any offset, even inside a word, as Lucairn's benchmark does."""

from random import Random

from leakbench.model import Case, Identifier
from leakbench.synth.generators import fill_shape
from leakbench.synth.people import make_person
from leakbench.synth.planting import draw_count, row_random
from leakbench.synth.profile import Profile
from leakbench.synth.templates import Part, Slot
from leakbench.synth.values import make_forms

_DRAWS_A_PLACE = 10


def splice(id: str, text: str, profile: Profile, seed: int, density: float = 1) -> Case:
    random = row_random(text, seed)
    count = draw_count(profile, density, random)
    places: set[int] = set()
    for _ in range(count * _DRAWS_A_PLACE):
        if len(places) < count:
            places.add(random.randint(0, len(text)))

    pieces, identifiers = [], []
    done = added = 0
    for at in sorted(places):
        [category] = random.choices(profile.splice, [each.weight for each in profile.splice])
        value = "".join(_write(part, profile, random) for part in random.choice(category.shapes))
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


def _write(part: Part, profile: Profile, random: Random) -> str:
    if not isinstance(part, Slot):
        return fill_shape(str(part), random)
    if (table := profile.types.get(part.type)) and table.shapes:
        return fill_shape(random.choice(table.shapes), random)
    forms = make_forms(part.type, random, make_person(random), part.kind)
    return forms.all[part.form] if part.form else forms.pick(random)
