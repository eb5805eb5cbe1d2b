"""Finding which types a target removes at all, before any is mutated."""

from collections.abc import Iterator

from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.prober import Prober
from leakbench.studies.hunt.seeds import Seeds

_TRIES = 9  # seeds that must all leak before a type counts as not covered
_FEWEST_TYPES = 3
_CALLS_A_TYPE = 50


class Coverage:
    """Sorts the types into those that the target handles in plain text and those that leak.

    `handled` holds, by type, the drafts that it handled. These are the ones to mutate.
    """

    def __init__(self, seeds: Seeds, prober: Prober) -> None:
        self._seeds, self._prober = seeds, prober
        self.handled: dict[str, list[Draft]] = {}
        self.not_covered: list[str] = []

    @property
    def untested(self) -> list[str]:
        """Return the types that the budget did not reach, or on which calls errored."""
        return [name for name in self._seeds if name not in (*self.handled, *self.not_covered)]

    def find(self) -> None:
        """Try the types in turn. A small budget stops at a few, to leave calls for the search."""
        prober = self._prober
        wanted = max(_FEWEST_TYPES, prober.budget // prober.cost() // _CALLS_A_TYPE)
        for name in self._seeds:
            if len(self.handled) >= wanted or (self.handled and prober.calls > prober.budget // 3):
                return
            self._try_type(name)

    def add_seed(self, type_name: str) -> None:
        """Try one more seed of a type, to get other words and another value to mutate."""
        if draft := next(self._handled(next(self._seeds[type_name], [])), None):
            self.handled[type_name].append(draft)

    def _try_type(self, name: str) -> None:
        answered = 0
        for _, cuts in zip(range(_TRIES), self._seeds[name], strict=False):
            failures = len(self._prober.failures)
            if draft := next(self._handled(cuts), None):
                self.handled[name] = [draft]
                return
            answered += failures == len(self._prober.failures)
        if answered:
            self.not_covered.append(name)

    def _handled(self, cuts: list[Draft]) -> Iterator[Draft]:
        for draft in cuts:
            result = self._prober.ask_if_new(draft.case("plain"))
            if result is not None and result.is_handled:
                yield draft
