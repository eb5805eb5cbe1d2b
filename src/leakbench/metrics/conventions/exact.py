"""Scores as MEDDOCAN, i2b2 and CoNLL do: a hit has the same start, end and type as a label."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from leakbench.judging import Judgement
from leakbench.metrics.conventions.findings import typed_spans
from leakbench.metrics.conventions.rate_table import Matches
from leakbench.model import Case, Identifier, Output, Range, Span
from leakbench.taxonomy import canonical_type, type_key


class Exact(Matches):
    def __init__(self, types: Collection[str]) -> None:
        super().__init__(types)
        self._suite_keys = set(map(type_key, types))
        self._untyped = Matches()

    def add(self, case: Case, output: Output, judgement: Judgement) -> None:
        gold, found = _by_range(case.identifiers), _by_range(typed_spans(case, output, judgement))
        both = len(gold.keys() & found.keys())
        self._untyped.add_matches(*([""] * n for n in (both, len(gold) - both, len(found) - both)))
        hits, misses = [], []
        for span, labels in gold.items():
            claims = found.get(span, {})
            for key, name in labels.items():
                alias = (other for other in claims if self._is_alias(claims[other], name))
                match = key if key in claims else next(alias, None)
                if match is None:
                    misses.append(name)
                else:
                    hits.append(name)
                    del claims[match]
        self.add_matches(hits, misses, [name for left in found.values() for name in left.values()])

    def result(self) -> dict[str, Any]:
        untyped = self._untyped.overall.items()
        return super().result() | {f"untyped_{name}": ratio.rate() for name, ratio in untyped}

    def _is_alias(self, claimed: str, labelled: str) -> bool:
        """Return whether a claimed type counts as the labelled one.

        NAME stands for PATIENT, but DOCTOR does not, and nor does a type of the suite's own.
        """
        return (
            type_key(claimed) not in self._suite_keys
            and canonical_type(claimed) == canonical_type(labelled)
            and (_is_general(claimed) or _is_general(labelled))
        )


def _is_general(name: str) -> bool:
    return type_key(name) in (type_key(canonical_type(name)), "PERSON")


def _by_range(spans: Iterable[Identifier | Span]) -> dict[Range, dict[str, str]]:
    """Return each range's types by their keys, so that a span that repeats counts once."""
    types: dict[Range, dict[str, str]] = defaultdict(dict)
    for span in spans:
        types[span.start, span.end][type_key(span.type)] = span.type
    return types
