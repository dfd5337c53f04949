"""The independent units of a sample, which are its rows or its clusters."""

import numpy as np

from fastroc._errors import absent_class, undefined
from fastroc._types import Counts


def enough_rows(negatives: float, positives: float) -> bool:
    """Tell whether each class has the two rows that a variance takes, and warn if not."""
    if min(negatives, positives) < 2:
        reason = "it takes at least two positives and two negatives"
        undefined("The interval", absent_class(positives, negatives) or reason)
    return min(negatives, positives) >= 2


def enough_clusters(negatives: Counts, positives: Counts) -> bool:
    """Do the same from each cluster's rows of each class."""
    with_negatives, with_positives = np.count_nonzero(negatives), np.count_nonzero(positives)
    if min(with_negatives, with_positives) < 2:
        found = f"positives lie in {with_positives} clusters and negatives in {with_negatives}"
        undefined("The interval", f"{found}, and it takes at least two of each")
    return bool(min(with_negatives, with_positives) >= 2)


def effective_units(sizes: Counts) -> float:
    """Return how many units of equal size would tell as much as these do (Kish's formula)."""
    shares = sizes / sizes.sum()
    return float(1 / np.sum(shares * shares))
