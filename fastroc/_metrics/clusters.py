"""Whether there are enough clusters for an interval."""

import numpy as np

from fastroc._errors import undefined, warn
from fastroc._inputs.groups import Groups
from fastroc._types import Mask

ENOUGH_CLUSTERS = 20
"""With five clusters, a 95% interval covered only 87%."""


def count_clusters(positive: Mask, clusters: Groups) -> tuple[int, int] | None:
    """Return how many clusters hold a negative and a positive, or None if too few. Warn of few."""
    occupied = np.zeros((2, clusters.total), bool)
    occupied[(positive != 0).view(np.uint8), clusters.codes] = True
    with_negatives, with_positives = occupied.sum(axis=1).tolist()
    found = f"positives lie in {with_positives} clusters and negatives in {with_negatives}"
    if min(with_negatives, with_positives) < 2:
        undefined("The interval", f"{found}, and it takes at least two of each")
        return None
    if min(with_negatives, with_positives) < ENOUGH_CLUSTERS:
        warn(f"The interval may be too narrow: {found}, and it takes {ENOUGH_CLUSTERS} to be sure.")
    return with_negatives, with_positives
