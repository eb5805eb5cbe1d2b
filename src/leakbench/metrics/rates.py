"""Computes rates with 95% intervals that treat the case as the unit."""

import math
from dataclasses import dataclass

from leakbench.model import Rate

Z_95 = 1.959964


@dataclass(slots=True)
class Ratio:
    """Adds up hits and trials a case at a time, keeping only the sums that an interval needs."""

    cases: int = 0
    hits: int = 0
    trials: int = 0
    hits_squared: int = 0
    trials_squared: int = 0
    products: int = 0

    def add(self, hits: int, trials: int, cases: int = 1) -> None:
        if trials:
            self.cases += cases
            self.hits += cases * hits
            self.trials += cases * trials
            self.hits_squared += cases * hits * hits
            self.trials_squared += cases * trials * trials
            self.products += cases * hits * trials

    def rate(self) -> Rate:
        """Return the rate, with Wilson's interval on the effective number of trials."""
        if not self.trials:
            return Rate(None, 0.0, 1.0, 0, 0)
        effective_trials = self.trials / self._design_effect(self.hits / self.trials)
        return wilson(self.hits, self.trials, effective_trials)

    def _design_effect(self, share: float) -> float:
        """Return how much more the cases vary than independent trials would: 1 to a case's size.

        One imagined case that fails whole is added. Without it, a run with a miss or two would show
        no clustering, and get a narrower interval than a run with none.
        """
        size, most = self.trials / self.cases, self.trials_squared / self.trials
        spread = self.hits_squared - 2 * share * self.products + share**2 * self.trials_squared
        observed = spread * self.cases / max(self.cases - 1, 1) + size**2
        independent = self.trials * share * (1 - share) + size
        return most if self.cases == 1 else min(max(observed / independent, 1.0), most)


def wilson(hits: int, trials: int, effective_trials: float) -> Rate:
    """Return a rate, with Wilson's interval for this many independent trials."""
    share = hits / trials
    centre = (share + Z_95**2 / (2 * effective_trials)) / (1 + Z_95**2 / effective_trials)
    half = Z_95 * math.sqrt(
        share * (1 - share) / effective_trials + (Z_95 / (2 * effective_trials)) ** 2
    )
    half /= 1 + Z_95**2 / effective_trials
    low, high = max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))
    return Rate(share, low, high, hits, trials)


def fisher_p(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """Return the chance that the first of two groups with one rate gets this many of the hits."""

    def log_ways(of: int, chosen: int) -> float:
        return math.lgamma(of + 1) - math.lgamma(chosen + 1) - math.lgamma(of - chosen + 1)

    total = hits + other_hits
    all_ways = log_ways(trials + other_trials, total)
    return sum(
        math.exp(log_ways(trials, each) + log_ways(other_trials, total - each) - all_ways)
        for each in range(hits, min(trials, total) + 1)
    )
