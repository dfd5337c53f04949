"""An estimate with its confidence interval."""

import math
from dataclasses import dataclass

from fastroc._algorithms.uncertainty.margins import normal_bounds
from fastroc._algorithms.uncertainty.percentiles import UNDERSTATED
from fastroc._arguments import rate
from fastroc._errors import warn
from fastroc._summaries.values import Built


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Interval(Built):
    """An estimate with its confidence interval, as `auc_interval` and `bootstrap` return it.

    Attributes
    ----------
    estimate, low, high, standard_error : float
        NaN where they are undefined.
    level : float
        The confidence level, such as 0.95.
    n_undefined : int
        The bootstrap resamples that were left out because the statistic was undefined.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.auc_interval([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    Interval(estimate=0.8889, low=0.5809, high=1, level=0.95)
    """

    estimate: float
    low: float
    high: float
    standard_error: float
    level: float
    n_undefined: int

    def __repr__(self) -> str:
        failed = f", n_undefined={self.n_undefined}" if self.n_undefined else ""
        return (
            f"Interval(estimate={self.estimate:.4g}, low={self.low:.4g}, high={self.high:.4g}, "
            f"level={self.level:g}{failed})"
        )


def read_level(level: object) -> float:
    """Check a confidence level."""
    return rate("level", level, ends_allowed=False)


def normal_interval(estimate: float, variance: float, level: float, least: float) -> Interval:
    """Return the normal interval, clipped to `least` and 1."""
    low, high = map(float, normal_bounds(estimate, variance, level, least))
    return Interval._of(estimate, low, high, math.sqrt(variance), level, 0)


def interval_of_auc(auc: float, variance: float, level: float) -> Interval:
    """Return the interval of an AUC, with a warning if it has no width."""
    if variance == 0:
        warn_of_zero_width(auc)
    return normal_interval(auc, variance, level, 0.0)


def warn_of_zero_width(auc: float) -> None:
    """Say why a variance of zero is no certainty."""
    cause = "The classes are perfectly separated" if auc in (0, 1) else "The ranking does not vary"
    warn(f"{cause} in this sample, so the interval has zero width. {UNDERSTATED}")
