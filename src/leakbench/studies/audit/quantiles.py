"""Quantiles of the beta and Student distributions, which would otherwise need SciPy."""

import math
from functools import cache

TAIL = 0.025  # on each side of a 95% interval
_TINY, _PRECISION = 1e-300, 1e-14


def beta_quantile(share: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if _beta_cdf(middle, a, b) < share else (low, middle)
    return low


@cache
def student_95(degrees: int) -> float:
    """Return the number of standard errors that a 95% interval spans on each side."""
    return math.sqrt(degrees * (1 / beta_quantile(2 * TAIL, degrees / 2, 0.5) - 1))


def _beta_cdf(x: float, a: float, b: float) -> float:
    """Evaluate the incomplete beta function's continued fraction (DLMF 8.17.22), as Lentz does."""
    is_mirrored = x > (a + 1) / (a + b + 2)
    if is_mirrored:
        x, a, b = 1 - x, b, a
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    fraction, c, d = 1.0, 1.0, 0.0
    for step in range(1, 100_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        d = 1 / ((1 + term * d) or _TINY)
        c = (1 + term / c) or _TINY
        fraction *= c * d
        if abs(c * d - 1) < _PRECISION:
            break
    return 1 - front / fraction if is_mirrored else front / fraction
