"""The uncertainty of counts of events: an interval for one share, and a test of two."""

import math

import numpy as np

from fastroc._algorithms.uncertainty.margins import normal_quantile


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return Wilson's (1927) 95% interval of a share, or NaN without trials."""
    if not trials:
        return math.nan, math.nan
    z = normal_quantile(0.95)
    centre = successes + z * z / 2
    margin = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    low, high = ((centre + sign * margin) / (trials + z * z) for sign in (-1, 1))
    return low if successes else 0.0, high if successes < trials else 1.0


def sign_test(heads: int, tails: int) -> float:
    """Return the probability that a fair coin splits its tosses at least this unevenly."""
    if abs(heads - tails) <= 1:
        return 1.0
    tosses = heads + tails
    # Each count's probability as a multiple of the likeliest one's, which cannot overflow.
    counts = np.arange(tosses // 2, 0, -1)
    lower_half = np.append(1.0, np.cumprod(counts / (tosses - counts + 1)))[::-1]
    total = 2 * lower_half.sum() - (tosses % 2 == 0)  # A middle count is in both halves.
    return float(2 * lower_half[: min(heads, tails) + 1].sum() / total)
