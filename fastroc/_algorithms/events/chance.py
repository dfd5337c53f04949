"""What random scores catch, given the rows in each reach and in each quiet block.

If noise flags each row with probability ``q``, it flags some row among ``n`` with probability
``1 - (1 - q) ** n``. The rate of false alarms is the mean of that over the quiet blocks, which
fixes ``q``. The share of events caught is then its mean over the reaches.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from fastroc._types import Floats, Indices

_MOST_STEPS = 100
"""Newton's method takes one step if all quiet blocks are alike, and seldom over ten."""


@dataclass(frozen=True)
class Sizes:
    """The distinct numbers of rows in some ranges, and the share of ranges that have each."""

    rows: Indices = field(hash=False)
    share: Floats = field(hash=False)

    @classmethod
    def of(cls, sizes: Indices) -> "Sizes":
        """Count the sizes."""
        rows, counts = np.unique(sizes, return_counts=True)
        return cls(rows, counts / len(sizes))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sizes):
            return NotImplemented
        return np.array_equal(self.rows, other.rows) and np.array_equal(self.share, other.share)

    def flagged(self, hazard: float) -> float:
        """Return the share of ranges with a flag, where ``hazard`` is ``-log(1 - q)``."""
        return min(float((self.share * -np.expm1(-hazard * self.rows)).sum()), 1.0)


def caught_by_chance(reaches: Sizes, quiet_blocks: Sizes, fpr: float) -> float:
    """Return the share of events that noise catches when it alarms in `fpr` of the quiet blocks."""
    if fpr == 1:
        return 1 - float(reaches.share[reaches.rows == 0].sum())
    return reaches.flagged(_hazard_at(quiet_blocks, fpr))


def _hazard_at(sizes: Sizes, fpr: float) -> float:
    """Solve by Newton's method, on minus the logarithm of the share of ranges without a flag.

    That is concave in the hazard and nearly straight, so the steps rise to the root from 0.
    """
    hazard, wanted = 0.0, -math.log1p(-fpr)
    for _ in range(_MOST_STEPS):
        flagged, unflagged = sizes.flagged(hazard), sizes.share * np.exp(-hazard * sizes.rows)
        # The smaller of the two shares is the one that has kept its digits.
        reached = -math.log1p(-flagged) if flagged < 0.5 else -math.log(unflagged.sum())
        slope = float((unflagged * sizes.rows).sum() / unflagged.sum())
        following = hazard + (wanted - reached) / slope
        if following <= hazard:
            break
        hazard = following
    return hazard
