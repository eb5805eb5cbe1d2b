"""Invented names, by origin and script."""

import msgspec

from leakbench.taxonomy import bundled_table

NAMES = bundled_table("names", __package__)


class NameGroup(msgspec.Struct, frozen=True):
    origin: str
    script: str
    given: tuple[str, ...]
    family: tuple[str, ...]
    order: str = "{given} {family}"

    def name(self, number: int) -> str:
        """Return a name. Neighbouring numbers share no word, and all come before any repeats."""
        lap, at = divmod(number, len(self.given))
        return self.order.format(
            given=self.given[at], family=self.family[(at + lap) % len(self.family)]
        )


GROUPS = msgspec.convert(NAMES["groups"], list[NameGroup])
