"""`Draft`: one identifier and the text on each side of it, in a form that is easy to mutate."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from leakbench.model import Case, Identifier
from leakbench.studies.hunt.language import AMERICAN, Language
from leakbench.taxonomy import canonical_type

_SLOT = re.compile(r"⟦(.*?)⟧")
_WORD_AND_SPACE = re.compile(r"\S{1,40}\s*|\s+")  # a script without spaces is cut by length
_CUE_REACH = 60  # characters before the value
_BUNDLED = Case(id="bundled", text="", synthetic=True)


class Piece(NamedTuple):
    """A stretch of text. If it has a `type`, it is another identifier."""

    text: str
    type: str | None = None


Side = tuple[Piece, ...]


def join(side: Iterable[Piece]) -> str:
    return "".join([piece.text for piece in side])


@dataclass(frozen=True, eq=False)
class Draft:
    """An identifier under test, with the text before and after it.

    Other labels are pieces and not offsets, so no change can leave one behind. `source` is the case
    that it was cut from. `markup` holds the words that a mutation put inside the value, such as a
    tag's name, and that tell a reader nothing.
    """

    type: str
    value: str
    before: Side = ()
    after: Side = ()
    markup: frozenset[str] = frozenset()
    source: Case | None = None
    language: Language = AMERICAN

    @cached_property
    def text(self) -> str:
        return join(self.before) + self.value + join(self.after)

    @property
    def canonical(self) -> str:
        return canonical_type(self.type)

    @property
    def traits(self) -> dict[str, Any]:
        return self.language.types.get(self.canonical, {})

    @property
    def has_cue(self) -> bool:
        cue = self.language.cues.get(self.canonical)
        return bool(cue and cue.search(join(self.before)[-_CUE_REACH:]))

    def case(self, id: str) -> Case:
        """Return the draft as a case, with the identifier that is under test first."""
        labels, at = [], 0
        for piece in (*self.before, Piece(self.value, self.type), *self.after):
            if piece.type:
                end = at + len(piece.text)
                labels.append(Identifier(start=at, end=end, type=piece.type, value=piece.text))
            at += len(piece.text)
        labels.insert(0, labels.pop(sum(bool(piece.type) for piece in self.before)))
        source = self.source or _BUNDLED
        return Case(
            id=id,
            text=self.text,
            identifiers=labels,
            synthetic=source.synthetic,
            known=source.known,
            partly_labelled=source.partly_labelled,
        )

    def with_value(self, value: str) -> Self:
        return replace(self, value=value)

    def with_space_before(self, space: str) -> Self:
        """Return a copy with this in place of the space before the value, if there is one."""
        if not self.before or self.before[-1].type or not self.before[-1].text.endswith(" "):
            return self
        return replace(self, before=(*self.before[:-1], Piece(self.before[-1].text[:-1] + space)))

    def surrounded(self, left: str, right: str = "") -> Self:
        return replace(self, before=(Piece(left), *self.before), after=(*self.after, Piece(right)))

    def rewritten(self, change: Callable[[str], str]) -> Self:
        """Return a copy with the change applied to the value and to every piece."""
        before, after = (
            tuple(Piece(change(text), type_name) for text, type_name in side)
            for side in (self.before, self.after)
        )
        return replace(self, before=before, value=change(self.value), after=after)

    def framed(self, frame: str) -> Self:
        """Return a copy inside a frame, which is a template as in `data/context.toml`."""
        label = self.traits.get("label", self.type)
        slots = {
            "label": Piece(label),
            "key": Piece(re.sub(r"\W+", "_", label.lower())),
            "again": Piece(self.value, self.type),
        }
        before: list[Piece] = []
        after: list[Piece] = []
        side = before
        for at, part in enumerate(_SLOT.split(frame)):
            if at % 2 == 0:
                side += [Piece(part)] if part else []
            elif part == "value":
                side = after
            elif part == "text":
                before += self.before
                after += self.after
                side = after
            else:
                type_name, _, text = part.partition(":")
                side.append(slots.get(part) or Piece(text, type_name))
        return replace(self, before=tuple(before), after=tuple(after))

    def cut(self, left: int, right: int) -> Self:
        """Return a copy with only so many words on each side. An identifier is one word."""
        before, after = words(self.before), words(self.after)
        before, after = before[max(len(before) - left, 0) :], after[:right]
        if before and before[0].text.isspace():
            before = before[1:]
        if after and not after[-1].type:
            after = (*after[:-1], Piece(after[-1].text.rstrip()))
        return replace(self, before=before, after=after)


def words(side: Side) -> Side:
    return tuple(
        word
        for piece in side
        for word in ([piece] if piece.type else map(Piece, _WORD_AND_SPACE.findall(piece.text)))
    )
