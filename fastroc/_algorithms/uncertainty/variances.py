"""The variance of an estimate, from its rows' deviations. Every pair has the negatives first."""

import math

import numpy as np

from fastroc._algorithms.uncertainty.placements import Placements, sum_table_deviations
from fastroc._algorithms.uncertainty.units import enough_clusters, enough_rows
from fastroc._types import Counts, Number

_ROUNDING = 1e-14
"""A clustered variance this far below the rows' own is what rounding leaves of zero."""


def delong_variance(squares: Number, sizes: Number) -> Number:
    """Return the variance from each class's squared deviations and rows: numbers, or arrays."""
    return squares[0] * sizes[0] / (sizes[0] - 1) + squares[1] * sizes[1] / (sizes[1] - 1)


def table_variance(tp: Counts, fp: Counts, auc: float) -> Number:
    """Return the variance of a table's AUC, or NaN with a warning."""
    sizes = int(fp[-1]), int(tp[-1])
    if not enough_rows(*sizes):
        return math.nan
    return delong_variance(sum_table_deviations(tp, fp, auc), sizes)


def placements_variance(negative: Placements, positive: Placements) -> Number:
    """Return the variance of the mean placement, or NaN with a warning."""
    sizes, squares, cluster_rows, deviations = map(np.array, zip(negative, positive, strict=True))
    if not enough_rows(*sizes):
        return math.nan
    independent = delong_variance(squares, sizes)
    if not (count := cluster_rows.shape[1]):
        return independent
    if not enough_clusters(cluster_rows):
        return math.nan
    variance = delong_variance(
        np.sum(deviations**2, axis=1), np.count_nonzero(cluster_rows, axis=1)
    )
    variance += 2 * np.sum(deviations[0] * deviations[1]) * count / (count - 1)
    return variance if variance > _ROUNDING * independent > 0 else 0.0
