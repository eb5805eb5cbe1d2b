"""Counts verdicts by type, scope, surface and category, a batch of cases at a time."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from leakbench.metrics.rates import Ratio
from leakbench.model import VERDICTS, Case, CaseVerdict, Scope, Slice, Verdict
from leakbench.taxonomy import REGIMES, canonical_type, category

Numbers = NDArray[np.int64]

_BATCH_CASES, _BATCH_LABELS = 250, 5000
# A case's row in a slice: 1 if it has an identifier there, then its count of each verdict.
_COLUMN = {verdict: column for column, verdict in enumerate(VERDICTS, 1)}
_WIDTH = len(VERDICTS) + 1
_TRIALS, _REMOVED, _LENIENT = np.array([[0, 1, 1, 1, 1], [0, 1, 0, 0, 0], [0, 1, 1, 0, 0]])


class SliceTally:
    """Counts verdicts in each slice, as the sums of products that a rate needs.

    The dimensions are `type`, `scope`, `surface` and each regime, and, with one slice each, `all`
    and `policy`, which holds the types in `policy_types`.
    """

    def __init__(self, policy_types: Collection[str]) -> None:
        self._policy_types = policy_types
        self._products: dict[str, dict[str, Numbers]] = defaultdict(dict)
        self._start_batch()

    def add(self, case: Case, verdict: CaseVerdict) -> None:
        labels = case.identifiers
        if len(self._sizes) == _BATCH_CASES or len(self._codes) + len(labels) > _BATCH_LABELS:
            self._count_batch()
        self._sizes.append(len(labels))
        self._surfaces.append(case.surface)
        kinds = self._kinds
        self._codes += [
            kinds[judged.verdict][label.scope][label.type]
            for label, judged in zip(labels, verdict.identifiers, strict=True)
        ]

    def by(self, dimension: str) -> dict[str, Slice]:
        self._count_batch()
        products = self._products[dimension]
        return {name: _as_slice(products[name]) for name in sorted(products)}

    def only(self, dimension: str) -> Slice:
        return self.by(dimension).get("") or _as_slice(np.zeros((_WIDTH, _WIDTH), np.int64))

    def _start_batch(self) -> None:
        self._sizes: list[int] = []
        self._surfaces: list[str | None] = []
        # Numbered as they are met. Three lookups by a name are faster than one by a tuple.
        number = count().__next__
        self._kinds: dict[Verdict, dict[Scope, dict[str, int]]] = {
            verdict: defaultdict(lambda: defaultdict(number)) for verdict in VERDICTS
        }
        self._codes: list[int] = []  # each identifier's kind

    def _count_batch(self) -> None:
        if not self._sizes:
            return
        codes = np.array(self._codes, np.int64)
        cases = np.repeat(np.arange(len(self._sizes)), self._sizes)
        kinds = sorted(
            (code, name, scope, _COLUMN[verdict])
            for verdict, by_scope in self._kinds.items()
            for scope, by_type in by_scope.items()
            for name, code in by_type.items()
        )
        columns = np.array([column for *_, column in kinds], np.int64)[codes]
        written = [name for _, name, _, _ in kinds]
        types = [canonical_type(name) for name in written]
        of_kinds: dict[str, Sequence[str | None]] = {
            "all": [""] * len(types),
            "policy": ["" if name in self._policy_types else None for name in types],
            "type": types,
            "scope": [scope for _, _, scope, _ in kinds],
            **{regime: [category(regime, name) for name in written] for regime in REGIMES},
        }
        for dimension, names in of_kinds.items():
            self._count(dimension, names, codes, cases, columns)
        self._count("surface", self._surfaces, cases, cases, columns)
        self._start_batch()

    def _count(
        self,
        dimension: str,
        names: Sequence[str | None],
        codes: Numbers,
        cases: Numbers,
        columns: Numbers,
    ) -> None:
        """Add a batch to one dimension's slices.

        The arrays have an item for each identifier, whose slice is `names[code]`, if any.
        """
        places = {name: at for at, name in enumerate(dict.fromkeys(names))}
        slices = np.array([places[name] for name in names], np.int64)[codes]
        shape = len(places), _WIDTH, len(self._sizes)
        cells = (slices * _WIDTH + columns) * shape[2] + cases
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        counts[:, 0] = counts.any(axis=1)
        totals = self._products[dimension]
        for name, products in zip(places, np.einsum("sic,sjc->sij", counts, counts), strict=True):
            if name is not None:
                totals[name] = products + totals.get(name, 0)


def _as_slice(products: Numbers) -> Slice:
    cases, removed, partial, leaked, errored = products[0].tolist()

    def ratio(hits: Numbers) -> Ratio:
        return Ratio(
            cases=cases,
            hits=int(products[0] @ hits),
            trials=int(products[0] @ _TRIALS),
            hits_squared=int(hits @ products @ hits),
            trials_squared=int(_TRIALS @ products @ _TRIALS),
            products=int(hits @ products @ _TRIALS),
        )

    strict, lenient = ratio(_REMOVED), ratio(_LENIENT)
    return Slice(strict.trials, removed, partial, leaked, errored, strict.rate(), lenient.rate())
