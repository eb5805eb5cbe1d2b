"""A hunt. Its checks are the cells of its grid."""

from collections.abc import Iterator

from leakbench.report.document import Check, CheckState
from leakbench.studies.hunt.records import Outcome, StoredHunt

_OUTCOMES: dict[Outcome, tuple[CheckState, list[str]]] = {
    "found": ("failed", ["leaks"]),
    "combined": ("failed", ["leaks with another family"]),
    "unproven": ("skipped", ["leaked, but has no proof of its own"]),
    "errored": ("errored", ["a call failed"]),
    "held": ("passed", []),
}


def checks(hunt: StoredHunt) -> Iterator[Check]:
    card = hunt.scorecard
    for name, row in card.grid.items():
        yield from (Check(f"{name} {family}", *_OUTCOMES[each]) for family, each in row.items())
    yield from (Check(name, "failed", ["even plain ones leak"]) for name in card.not_covered)
    yield from (Check(name, "skipped", ["not tested"]) for name in card.untested)


def rows(hunt: StoredHunt) -> Iterator[tuple[str | None, ...]]:
    card = hunt.scorecard
    yield "type", "family", "outcome"
    yield from ((name, *cell) for name, row in card.grid.items() for cell in row.items())
    yield from ((name, None, "not_covered") for name in card.not_covered)
    yield from ((name, None, "untested") for name in card.untested)
