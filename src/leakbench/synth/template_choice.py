"""Chooses the templates for one document."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from leakbench.synth.profile import Profile
from leakbench.synth.templates import Slot, Template

_FILLED_SHARE, _BLOCK_SHARE = 1 / 3, 0.7  # at most, of a document's identifiers
_MENTIONS = 2  # of one value; people repeat only names more often


@dataclass(frozen=True)
class Insertion:
    """Puts a template in place of the text from `start` to `end`, which is usually empty."""

    start: int
    end: int
    template: Template
    before: str = ""
    after: str = ""


class TemplateChooser:
    """Chooses templates until their slots make up `count`."""

    def __init__(self, profile: Profile, count: int, random: Random) -> None:
        self._profile, self._count, self._random = profile, count, random
        self._left = count
        self._uses: Counter[str] = Counter()
        self._mentions: Counter[tuple[str, str, str | None]] = Counter()

    def fills(self, text: str) -> list[Insertion]:
        found = [
            Insertion(*match.span(1), template)
            for pattern, template in self._profile.fills
            for match in pattern.finditer(text)
        ]
        fills: list[Insertion] = []
        for fill in sorted(found, key=lambda each: each.start):
            has_room = len(fills) < int(self._count * _FILLED_SHARE)
            if has_room and (not fills or fills[-1].end < fill.start):
                fills.append(fill)
                self._use(fill.template)
        return fills

    def blocks(self, is_chat: bool) -> tuple[list[Template], list[Template]]:
        chosen: dict[str, list[Template]] = {"start": [], "end": []}
        for table, templates in self._profile.blocks:
            if table.chat == is_chat and templates and self._random.random() < table.chance:
                block = self._random.choice(templates)
                left = self._left - len(block.slots)
                if left >= max(2, self._count * (1 - _BLOCK_SHARE)):
                    chosen[table.at].append(self._use(block))
        return chosen["start"], chosen["end"]

    def sentences(self, above: list[Template], density: float) -> list[Template]:
        """Choose the sentences. The first names the person in full, and a later one in short."""
        is_named = any(block.names_person(shortened=False) for block in above)
        first = [] if is_named else self._name(shortened=False)
        rest = self._name(shortened=True)
        while self._left > 0:
            rest.append(self._use(self._sentence()))
        groups = [templates for templates in self._profile.keep if templates]
        wanted = min(len(groups), max(1, round(len(groups) * density)))
        rest += map(self._random.choice, self._random.sample(groups, wanted))
        self._random.shuffle(rest)
        return first + rest

    def _name(self, shortened: bool) -> list[Template]:
        fitting = [
            template
            for template in self._profile.sentences.get("NAME", ())
            if template.names_person(shortened=shortened) and len(template.slots) <= self._left
        ]
        # A few identifiers a row must not all be names, or no other type would be measured.
        if not fitting or self._count < (5 if shortened else 3):
            return []
        return [self._use(self._random.choice(fitting))]

    def _sentence(self) -> Template:
        """Choose a sentence, and repeat none while another that fits is unused."""
        by_type = self._profile.sentences

        def rank(template: Template) -> tuple[int, int]:
            staleness = self._uses[template.id] + any(map(self._is_overused, template.slots))
            return max(len(template.slots) - self._left, 0), staleness

        weights = {name: self._profile.types[name].weight for name in by_type}
        fallbacks = []
        while weights:
            [name] = self._random.choices(list(weights), list(weights.values()))
            best = min(map(rank, by_type[name]))
            template = self._random.choice([each for each in by_type[name] if rank(each) == best])
            if best == (0, 0):
                return template
            fallbacks.append(template)
            del weights[name]
        return min(fallbacks, key=lambda template: rank(template)[0])

    def _use(self, template: Template) -> Template:
        self._uses[template.id] += 1
        self._mentions.update((slot.owner, slot.type, slot.kind) for slot in template.slots)
        self._left -= len(template.slots)
        return template

    def _is_overused(self, slot: Slot) -> bool:
        table = self._profile.types.get(slot.type)
        is_repeated = self._mentions[slot.owner, slot.type, slot.kind] >= _MENTIONS
        return is_repeated and slot.type != "NAME" and not (table and table.many)
