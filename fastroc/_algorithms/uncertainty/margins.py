"""From an estimate and its variance to the bounds of an interval."""

from statistics import NormalDist

import numpy as np

from fastroc._types import Number


def normal_bounds(estimate: Number, variance: Number, level: float, least: float) -> Number:
    """Return the normal interval's low and high, clipped to `least` and 1. Arrays give arrays."""
    margin = -NormalDist().inv_cdf((1 - level) / 2) * np.sqrt(variance)
    return np.maximum(estimate - margin, least), np.minimum(estimate + margin, 1.0)
