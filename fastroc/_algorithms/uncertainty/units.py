"""Whether there are enough clusters for an interval."""

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._errors import undefined, warn
from fastroc._types import Mask

ENOUGH_CLUSTERS = 20
"""With five clusters, a 95% interval covered only 87%."""


def count_clusters(positive: Mask, clusters: Groups) -> tuple[int, int]:
    """Return how many clusters hold a positive, and how many a negative."""
    occupied = np.zeros((2, clusters.total), bool)
    occupied[(positive != 0).view(np.uint8), clusters.codes] = True
    with_negatives, with_positives = occupied.sum(axis=1).tolist()
    return with_positives, with_negatives


def enough_clusters(with_positives: int, with_negatives: int) -> bool:
    """Tell whether there can be an interval. Warn if there cannot, or if it may be too narrow."""
    found = f"positives lie in {with_positives} clusters and negatives in {with_negatives}"
    if min(with_negatives, with_positives) < 2:
        undefined("The interval", f"{found}, and it takes at least two of each")
        return False
    if min(with_negatives, with_positives) < ENOUGH_CLUSTERS:
        warn(f"The interval may be too narrow: {found}, and it takes {ENOUGH_CLUSTERS} to be sure.")
    return True
