"""Finding the causes of a run's misses.

The causes are a list of rules, and an identifier belongs to the first that fits it. The trait that
best parts misses from catches becomes a rule, its identifiers are set aside, and the search goes on
among the rest until no trait does more than chance would.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MutableSequence, Sequence
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from leakbench.metrics.rates import fisher_p, wilson
from leakbench.model import ANY_TYPE, Case, CaseVerdict, Cause
from leakbench.studies.run.causes.traits import DEPTH, ERRORED, Kind, is_of_any_type, kinds
from leakbench.studies.run.causes.value_traits import FORMAT
from leakbench.taxonomy import bundled_table

_PLURALS = bundled_table("causes")["plurals"]
_NOT = "not "
_LEVEL = 0.05  # the chance of naming any trait in a run whose misses are random
_LEAST_GAP = 0.15  # between the shares that are missed with a trait and without it
_SAMPLE = 100  # identifiers of each kind whose case and value are remembered
_COUNTED_IN_FULL, _ONE_IN = 20_000, 32  # identifiers, and then cases; traits are slow to work out
_MOST_TRIED = 8
_FEWEST, _LEAST_SHARE = 4, 0.2  # of a cause's misses, for a part of them to be named by itself
_MOSTLY = 0.8
_CUT_OFF = 0.95  # a lesser loss deep in a text comes from something else, such as headers


class _Cell(Struct, gc=False):
    """The identifiers of one kind. Each of `sample` has a case's number and a hash of a value."""

    kind: Kind
    traits: tuple[str, ...]
    size: int
    sample: MutableSequence[int]


_Cells = Sequence[_Cell]


class CauseTally:
    """Counts a run's identifiers by kind, and then finds the causes of its misses."""

    def __init__(self) -> None:
        self._cases = self._identifiers = 0
        self._cells: dict[Kind, _Cell] = {}

    def add(self, case: Case, verdict: CaseVerdict) -> None:
        """Count every miss. In a large run, some cases' catches stand for those of the rest."""
        self._cases += 1
        weight = 1
        if self._identifiers > _COUNTED_IN_FULL:
            weight = _ONE_IN * (crc32(case.id.encode()) % _ONE_IN == 0)
        self._identifiers += len(verdict.identifiers)
        for kind, value in kinds(case, verdict, only_misses=not weight):
            if (cell := self._cells.get(kind)) is None:
                cell = self._cells[kind] = _Cell(kind, kind.traits(), 0, array("Q"))
            cell.size += 1 if kind.is_missed else weight
            if len(cell.sample) < _SAMPLE:
                cell.sample.append(self._cases << 32 | crc32(value.encode(errors="replace")))

    def causes(self) -> list[Cause]:
        """Return the causes, the largest first."""
        search = _Search(self._cells.values())
        return sorted(search.run(), key=lambda cause: (-cause.misses, cause.description))


def causes_of(causes: Sequence[Cause], case: Case, verdict: CaseVerdict) -> list[int | None]:
    """Return, for each identifier that was missed, the number of its cause, counted from 1."""
    rules = sorted(enumerate(causes, 1), key=lambda each: each[1].order)

    def first_rule(kind: Kind) -> int | None:
        traits = (*kind.traits(), kind.how_left())
        for number, cause in rules:
            if cause.type in (ANY_TYPE, kind.type) and all(_has(traits, e) for e in cause.traits):
                return number
        return None

    return [first_rule(kind) if kind.is_missed else None for kind, _ in kinds(case, verdict)]


class _Search:
    def __init__(self, cells: Iterable[_Cell]) -> None:
        self._pool = list(cells)
        self._causes: list[Cause] = []
        self._types = sorted({cell.kind.type for cell in self._pool if cell.kind.is_missed})
        self._level = _LEVEL / (len(self._types) + 1)

    def run(self) -> list[Cause]:
        self._take(ANY_TYPE, [ERRORED], [cell for cell in self._pool if cell.kind.left == ERRORED])
        # A type that is never caught would be missed anywhere, so no other cause may claim it.
        caught = {cell.kind.type for cell in self._pool if not cell.kind.is_missed}
        for name in (each for each in self._types if each not in caught):
            self._take_rest(name)
        for name in ANY_TYPE, *self._types:
            while trait := self._best_trait(cells := self._of_type(name), name):
                self._take_with_trait(name, trait, _having(cells, trait))
            if name != ANY_TYPE:
                self._take_rest(name)
        return self._causes

    def _of_type(self, name: str) -> _Cells:
        return [cell for cell in self._pool if name in (ANY_TYPE, cell.kind.type)]

    def _take_with_trait(self, name: str, trait: str, cells: _Cells) -> None:
        if trait.startswith(_NOT):
            # Each format that fails says more than the one that works does.
            for each in _common(cells, _format_of, _LEAST_SHARE / 4):
                self._take(name, [each], _having(cells, each))
                cells = _having(cells, _NOT + each)
            self._take(name, [trait], cells)
        elif name != ANY_TYPE and (narrower := self._best_trait(cells, name, 1 - _MOSTLY)):
            self._take(name, [trait, narrower], _having(cells, narrower))
        else:
            self._take(name, [trait], cells)

    def _take_rest(self, name: str) -> None:
        """Group a type's other misses by what is left of them."""
        group = self._of_type(name)
        for left in _common(group, _how_left):
            self._take(name, [left], [cell for cell in group if _how_left(cell) == left], group)
        self._take(name, [], self._of_type(name), group)

    def _take(self, name: str, traits: list[str], cells: _Cells, group: _Cells = ()) -> None:
        """Set these cells aside as a cause. Its recall is theirs, or that of their `group`."""
        if misses := _count(cells).misses:
            size, all_misses = _count(group or cells)
            recall = wilson(size - all_misses, size, _independent(group or cells))
            is_rest = not traits and any(cause.type == name for cause in self._causes)
            usual = [
                *_common(cells, lambda e: e.kind.left, _MOSTLY),
                *_common(cells, _how_left, _MOSTLY),
            ]
            remarks = [f"mostly {each}" for each in usual[:1] if each not in traits]
            description = _describe(name, [*traits, *remarks], is_rest)
            self._causes.append(Cause(name, description, misses, recall, traits, len(self._causes)))
        taken = set(map(id, cells))
        self._pool = [cell for cell in self._pool if id(cell) not in taken]

    def _best_trait(self, cells: _Cells, name: str, most_outside: float = 1) -> str | None:
        """Return the trait that best parts the misses from the catches, if any beats chance.

        At most the share `most_outside` of the identifiers that lack it may be missed.
        """
        totals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        by_trait: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
        for cell in cells:
            kind = cell.kind
            totals[kind.type][kind.is_missed] += cell.size
            for trait in cell.traits:
                by_trait[trait][kind.type][kind.is_missed] += cell.size
        if name == ANY_TYPE:
            by_trait = {t: each for t, each in by_trait.items() if _spans_types(t, each)}
        elif cells:
            caught, missed = totals[name]
            for trait in [each for each in by_trait if each.startswith(FORMAT)]:
                own_caught, own_missed = by_trait[trait][name]
                by_trait[_NOT + trait][name] = [caught - own_caught, missed - own_missed]
        splits = {trait: _split(counts, totals) for trait, counts in by_trait.items()}
        worse = [
            trait
            for trait, each in splits.items()
            if each.inside > max(each.outside + _LEAST_GAP, _CUT_OFF * trait.startswith(DEPTH))
            and each.outside <= most_outside
        ]
        worse.sort(key=lambda trait: (-round(splits[trait].score, 6), not trait.startswith(FORMAT)))
        for trait in worse[:_MOST_TRIED]:
            if _chance(cells, trait, splits[trait]) < self._level / len(splits):
                return trait
        return None


class _Count(NamedTuple):
    size: int
    misses: int


class _Split(NamedTuple):
    """The share that is missed with a trait, and the share that the same types have without it."""

    inside: float
    outside: float
    score: float


def _split(with_trait: dict[str, list[int]], totals: dict[str, list[int]]) -> _Split:
    """Compare within each type, so that a trait gets no blame for being common in a weak type."""
    size = misses = expected = score = 0.0
    for name, (caught, missed) in with_trait.items():
        other_caught, other_missed = totals[name][0] - caught, totals[name][1] - missed
        others = other_caught + other_missed
        size, misses = size + caught + missed, misses + missed
        expected += (caught + missed) * other_missed / others if others else missed
        score += _fit(caught, missed) + _fit(other_caught, other_missed) - _fit(*totals[name])
    return _Split(misses / size, expected / size, score) if size else _Split(0, 0, 0)


def _fit(caught: int, missed: int) -> float:
    """Return the log-likelihood of these counts under their own rate."""
    return sum(each * math.log(each / (caught + missed)) for each in (caught, missed) if each)


def _chance(cells: _Cells, trait: str, split: _Split) -> float:
    """Return the chance of so large a gap, if the trait made no difference."""
    inside = _independent(_having(cells, trait))
    outside = _independent([cell for cell in cells if not _has(cell.traits, trait)])
    return fisher_p(round(split.inside * inside), inside, round(split.outside * outside), outside)


def _independent(cells: _Cells) -> int:
    """Count the independent trials. A case fails as a whole, and so does a value that recurs."""
    sampled = [each for cell in cells for each in cell.sample]
    return min(len({each >> 32 for each in sampled}), len({each % 2**32 for each in sampled}))


def _spans_types(trait: str, by_type: dict[str, list[int]]) -> bool:
    """Return whether a trait is missed nearly always, and in more than one type."""
    misses = [missed for _, missed in by_type.values()]
    is_general = sum(misses) >= _MOSTLY * sum(map(sum, by_type.values()))
    return is_of_any_type(trait) and is_general and max(misses) < _MOSTLY * sum(misses)


def _common(
    cells: _Cells, key: Callable[[_Cell], str], share: float = _LEAST_SHARE
) -> Iterator[str]:
    """Yield each trait, of those that `key` gives, that enough of the misses have to be named."""
    groups: dict[str, list[_Cell]] = defaultdict(list)
    for cell in cells:
        if cell.kind.is_missed:
            groups[key(cell)].append(cell)
    fewest = share * _count(cells).misses
    for trait, group in groups.items():
        if trait and _count(group).misses >= fewest and _independent(group) >= _FEWEST:
            yield trait


def _how_left(cell: _Cell) -> str:
    return cell.kind.how_left()


def _format_of(cell: _Cell) -> str:
    return next((each for each in cell.traits if each.startswith(FORMAT)), "")


def _has(traits: Sequence[str], trait: str) -> bool:
    return trait.removeprefix(_NOT) not in traits if trait.startswith(_NOT) else trait in traits


def _having(cells: _Cells, trait: str) -> _Cells:
    return [cell for cell in cells if _has(cell.traits, trait)]


def _count(cells: _Cells) -> _Count:
    return _Count(sum(e.size for e in cells), sum(e.size for e in cells if e.kind.is_missed))


def _describe(name: str, traits: Sequence[str], is_rest: bool) -> str:
    plural = "identifiers" if name == ANY_TYPE else _PLURALS.get(name, f"{name} identifiers")
    words = " ".join(filter(None, ["other" * is_rest, plural, ", ".join(traits)]))
    return words[0].upper() + words[1:]
