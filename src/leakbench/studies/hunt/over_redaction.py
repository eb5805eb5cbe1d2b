"""Searching for harmless text that gets redacted."""

from collections.abc import Callable, Iterator
from itertools import zip_longest

from leakbench.model import Case, Keep
from leakbench.studies.hunt.prober import Prober

_STYLES: tuple[Callable[[str], str], ...] = (str, str.upper)


class OverRedactionSearch:
    """Finds at most one damaged sentence for each kind of harmless text.

    The sentences are not shrunk, since a shorter one might no longer be harmless.
    """

    def __init__(self, prober: Prober, harmless: dict[str, list[str]]) -> None:
        self._prober, self._harmless = prober, harmless
        self.tried: set[str] = set()
        self._found: dict[str, Case] = {}

    def findings(self) -> list[Case]:
        return [case for case in self._found.values() if self._prober.is_confirmed(case)]

    def run(self) -> None:
        prober = self._prober
        for case in harmless_cases(self._harmless):
            kind = case.meta["family"]
            if kind in self._found or (result := prober.ask_if_new(case)) is None:
                continue
            self.tried.add(kind)
            is_damaged = not all(each.kept for each in result.verdict.keep)
            if is_damaged and prober.confirm(case, prober.repeats):
                self._found[kind] = case


def harmless_cases(harmless: dict[str, list[str]]) -> Iterator[Case]:
    """Yield one sentence of each kind in turn, and then all of them again in capitals."""
    for style in _STYLES:
        for row in zip_longest(*harmless.values()):
            for kind, marked in zip(harmless, row, strict=True):
                if marked:
                    yield _case(kind, style(marked))


def _case(kind: str, marked: str) -> Case:
    text, keep = "", []
    for at, part in enumerate(marked.replace("⟧", "⟦").split("⟦")):
        if at % 2:
            keep.append(Keep(start=len(text), end=len(text) + len(part), value=part))
        text += part
    return Case(id=f"harmless-{kind}", text=text, keep=keep, synthetic=True, meta={"family": kind})
