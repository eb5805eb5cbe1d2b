"""Estimating shares and totals for a whole corpus from its sample, with 95% intervals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leakbench.metrics.rates import Z_95
from leakbench.studies.audit.quantiles import TAIL, beta_quantile, student_95
from leakbench.studies.audit.records import Design, Estimate, Total


class Unit(NamedTuple):
    """Where a sampled passage comes from."""

    band: str
    document: int


class Estimator:
    """Weighs the sampled passages. Each method takes one number for each of them, in order.

    A sample that saw no failure has no variance. So the bad end of each interval is worked out with
    one more, imagined, passage: it has the largest weight, is as full as the average passage that
    is not empty, and fails whole. If documents were drawn first, it is a document, and no shorter
    than the corpus's long ones, which a small draw often lacks.
    """

    def __init__(self, design: Design, units: Sequence[Unit]) -> None:
        self._design = design
        self._bands: dict[str, list[int]] = defaultdict(list)
        clusters: dict[int, list[int]] = defaultdict(list)
        self._has_two_stages = design.drawn_documents < design.documents
        for at, unit in enumerate(units):
            self._bands[unit.band].append(at)
            clusters[unit.document if self._has_two_stages else at].append(at)
        if self._bands.keys() != design.bands.keys():
            raise ValueError("A band of the design has no passage in the sample.")
        self._clusters = list(clusters.values())
        scale = design.documents / design.drawn_documents
        weights = {band: scale * design.bands[band] / len(own) for band, own in self._bands.items()}
        self._weights = [weights[unit.band] for unit in units]
        self._largest = max(self._weights)
        self.is_exact = self._largest == 1

    def share(self, hits: Sequence[int], trials: Sequence[int]) -> Estimate:
        """Estimate the corpus's hits over its trials: a Horvitz-Thompson ratio."""
        if not any(trials):
            return Estimate(None, 0.0, 1.0)
        value = self._sum(hits) / self._sum(trials)
        if self.is_exact:
            return Estimate(value, value, value)
        misses = [each - hit for hit, each in zip(hits, trials, strict=True)]
        low, high = self._lower_end(hits, trials), 1 - self._lower_end(misses, trials)
        return Estimate(value, min(low, value), max(high, value))

    def total(self, counts: Sequence[int], trials: Sequence[int]) -> Total:
        """Estimate the corpus's sum of `counts`, each a part of its passage's `trials`.

        The interval is a gamma's, and never starts below what the sample itself holds.
        """
        value = self._sum(counts)
        if self.is_exact:
            return Total(value, value, value)
        imagined = self._imagined(trials)
        variance = self._variance(counts) + imagined**2
        spread = student_95(max(len(self._clusters) - 1, 1))
        low = max(_gamma_quantile(value, variance, -spread), float(sum(counts)))
        return Total(value, low, _gamma_quantile(value + imagined, variance, spread))

    def _lower_end(self, hits: Sequence[int], trials: Sequence[int]) -> float:
        """Return a beta's lower quantile on the effective number of trials."""
        if not any(hits):
            return 0.0
        filled, size = self._fill(trials)
        imagined = self._imagined(trials)
        whole = self._sum(trials) + imagined
        share = self._sum(hits) / whole
        residuals = [hit - share * each for hit, each in zip(hits, trials, strict=True)]
        variance = (self._variance(residuals) + (imagined * share) ** 2) / whole**2
        independent = (sum(trials) + size) / (1 - 1 / self._largest)
        return lower_bound(share, min(share * (1 - share) / variance, independent), filled)

    def _imagined(self, trials: Sequence[int]) -> float:
        """Return the weighted trials of the imagined passage or document."""
        usual = self._largest * self._fill(trials)[1]
        return max(usual, self._design.long_document * self._sum(trials))

    def _fill(self, trials: Sequence[int]) -> tuple[int, float]:
        """Return how many independent units have a trial, and how many they have on average."""
        filled = sum(any(trials[at] for at in cluster) for cluster in self._clusters)
        return filled, sum(trials) / filled if filled else 1.0

    def _sum(self, values: Sequence[float]) -> float:
        return sum(weight * value for weight, value in zip(self._weights, values, strict=True))

    def _variance(self, values: Sequence[float]) -> float:
        """Estimate the variance of the weighted sum."""
        if self._has_two_stages:  # the spread of the documents' sums holds that of both stages
            sums = [sum(self._weights[at] * values[at] for at in own) for own in self._clusters]
            return _variance_of_sum(sums, self._design.drawn_documents)
        return sum(
            (1 - len(own) / self._design.bands[band])
            * _variance_of_sum([self._weights[at] * values[at] for at in own], len(own))
            for band, own in self._bands.items()
        )


def long_document(lengths: Sequence[int], drawn: Iterable[int]) -> float:
    """Return a design's `long_document`, given every document's length and the places drawn."""
    drawn_length = sum(lengths[at] for at in drawn)
    return sum(each * each for each in lengths) / sum(lengths) / drawn_length


def lower_bound(share: float, effective_trials: float, units: int) -> float:
    """Return the lower end for a share whose variance was estimated from so many units."""
    trials = effective_trials * (Z_95 / student_95(max(units - 1, 1))) ** 2
    return beta_quantile(TAIL, trials * share, trials * (1 - share))


def _variance_of_sum(values: Sequence[float], count: int) -> float:
    """Estimate it for `count` independent draws, of which those that are not given are 0."""
    squares = sum(value * value for value in values) - sum(values) ** 2 / count
    return max(squares, 0) * count / max(count - 1, 1)


def _gamma_quantile(mean: float, variance: float, spread: float) -> float:
    """Return the point `spread` standard errors out, by Wilson and Hilferty's approximation."""
    if not mean:
        return 0.0
    scale = variance / (9 * mean**2)
    return float(mean * max(1 - scale + spread * scale**0.5, 0) ** 3)
