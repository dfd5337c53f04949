"""The independent units of a sample, which are rows or clusters, and whether there are enough."""

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._errors import absent_class, undefined, warn
from fastroc._types import Counts, Mask

ENOUGH_CLUSTERS = 20
"""With five clusters, a 95% interval covered only 87%."""


def enough_rows(negatives: float, positives: float) -> bool:
    """Tell whether each class has the two rows that a variance takes, and warn if not."""
    if reason := absent_class(positives, negatives):
        undefined("AUC", reason)
    elif min(negatives, positives) < 2:
        undefined("The interval", "it takes at least two positives and two negatives")
    return min(negatives, positives) >= 2


def count_by_cluster(positive: Mask, clusters: Groups) -> Counts:
    """Return the negatives of each cluster, above a row of their positives."""
    indices = (positive != 0) * clusters.total + clusters.codes
    return np.bincount(indices, minlength=2 * clusters.total).reshape(2, -1)


def enough_clusters(cluster_rows: Counts) -> bool:
    """Tell whether there can be an interval. Warn if there cannot, or if it may be too narrow."""
    with_negatives, with_positives = np.count_nonzero(cluster_rows, axis=1)
    found = f"positives lie in {with_positives} clusters and negatives in {with_negatives}"
    if min(with_negatives, with_positives) < 2:
        undefined("The interval", f"{found}, and it takes at least two of each")
        return False
    if min(with_negatives, with_positives) < ENOUGH_CLUSTERS:
        warn(f"The interval may be too narrow: {found}, and it takes {ENOUGH_CLUSTERS} to be sure.")
    return True
