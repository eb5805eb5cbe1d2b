"""The standing text of a kind of result, kept in a `wording.toml` beside the code that uses it."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from leakbench.report.document import Badge, Bullets, Section, Tone


class Wording:
    """A package's `wording.toml`. Its `[tones]` add to those that all results share."""

    def __init__(self, package: str | None, shared: "Wording | None" = None) -> None:
        self._words = tomllib.loads((files(package or "") / "wording.toml").read_text("utf-8"))
        own = {word: tone for tone, words in self._words.get("tones", {}).items() for word in words}
        self._tones: dict[str, Tone] = (shared._tones if shared else {}) | own

    def __getitem__(self, key: str) -> Any:
        return self._words[key]

    def badge(self, word: str) -> Badge:
        return Badge(word, self._tones.get(word, "plain"))

    def method_sections(self, untested: Iterable[str] = (), key: str = "method") -> list[Section]:
        """Return "Not tested" and "Method". `untested` is what this one result did not test."""
        return [
            Section("Not tested", [Bullets([*untested, *self["untested"]])]),
            Section("Method", [Bullets([*self[key], SHARED["intervals"]])]),
        ]


SHARED = Wording(__package__)
badge = SHARED.badge


def study_wording(package: str | None) -> Wording:
    return Wording(package, SHARED)
