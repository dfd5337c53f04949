"""Confidence intervals, and DeLong's variance from a table."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from fastroc._algorithms.uncertainty.placements import sum_table_deviations
from fastroc._arguments import rate
from fastroc._errors import absent_class, undefined, warn
from fastroc._summaries.values import Built
from fastroc._types import Counts

UNDERSTATED = "That understates the uncertainty: new data would not rank in just the same way."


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
    error = math.sqrt(variance)
    margin = -NormalDist().inv_cdf((1 - level) / 2) * error
    if math.isnan(margin):
        return Interval._of(estimate, math.nan, math.nan, math.nan, level, 0)
    low, high = max(estimate - margin, least), min(estimate + margin, 1.0)
    return Interval._of(estimate, low, high, error, level, 0)


def interval_of_auc(auc: float, variance: float, level: float) -> Interval:
    """Return the interval of an AUC, with a warning if it has no width."""
    if variance == 0:
        warn_of_zero_width(auc)
    return normal_interval(auc, variance, level, 0.0)


def warn_of_zero_width(auc: float) -> None:
    """Say why a variance of zero is no certainty."""
    cause = "The classes are perfectly separated" if auc in (0, 1) else "The ranking does not vary"
    warn(f"{cause} in this sample, so the interval has zero width. {UNDERSTATED}")


def too_few_rows(positives: float, negatives: float) -> bool:
    """Tell whether a class is too small for a variance, and warn if so."""
    if reason := absent_class(positives, negatives):
        undefined("AUC", reason)
    elif min(positives, negatives) < 2:
        undefined("The interval", "it takes at least two positives and two negatives")
    return min(positives, negatives) < 2


def delong_variance(squares: tuple[float, float], positives: float, negatives: float) -> float:
    """Return the variance from the sums of squared deviations, those of the negatives first."""
    return squares[0] * negatives / (negatives - 1) + squares[1] * positives / (positives - 1)


def table_variance(tp: Counts, fp: Counts, auc: float) -> float:
    """Return DeLong's variance of a table's AUC, or NaN with a warning."""
    positives, negatives = int(tp[-1]), int(fp[-1])
    if too_few_rows(positives, negatives):
        return math.nan
    return delong_variance(sum_table_deviations(tp, fp, auc), positives, negatives)
