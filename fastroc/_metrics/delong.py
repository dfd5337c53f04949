"""Intervals and tests of AUC in closed form: DeLong's, and Obuchowski's for clusters."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from fastroc._algorithms.ranking.routes import corners
from fastroc._algorithms.tables.areas import area_under
from fastroc._algorithms.uncertainty.placements import place_rows
from fastroc._algorithms.uncertainty.units import enough_rows
from fastroc._algorithms.uncertainty.variances import placements_variance, table_variance
from fastroc._errors import InputError
from fastroc._inputs.scored_rows import read_models
from fastroc._summaries.interval import (
    Interval,
    interval_of_auc,
    normal_interval,
    read_level,
    warn_of_zero_width,
)
from fastroc._summaries.sweep import Sweep
from fastroc._summaries.values import Built
from fastroc._types import Direction, NanPolicy


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Comparison(Built):
    """A test of two AUCs, as `compare_auc` and `compare_sweeps` return it.

    Attributes
    ----------
    auc_a, auc_b : float
    difference : Interval
        Of ``auc_a - auc_b``.
    z : float
        The difference over its standard error.
    p_value : float
        Two-sided, from the normal distribution.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.compare_auc([0, 0, 1, 1], [1, 3, 2, 4], [10, 30, 20, 40]).p_value
    1.0
    """

    auc_a: float
    auc_b: float
    difference: Interval
    z: float
    p_value: float

    def __repr__(self) -> str:
        return (
            f"Comparison(auc_a={self.auc_a:.4g}, auc_b={self.auc_b:.4g}, "
            f"z={self.z:.4g}, p_value={self.p_value:.4g})"
        )


def auc_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    level: float = 0.95,
    clusters: ArrayLike | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Interval:
    """Return the AUC with DeLong's confidence interval, clipped to 0 and 1.

    Parameters
    ----------
    y_true, y_score, pos_label, direction, nan_policy
        As for `roc_auc`.
    level : float
        The confidence level.
    clusters : array-like of shape (n,), optional
        Keys of rows that are correlated, such as blocks of depth or days. The variance is then
        Obuchowski's. Without them, the interval of a log can be several times too narrow.

    Returns
    -------
    Interval
        Its bounds are NaN, with a warning, unless each class has two rows and two clusters.

    See Also
    --------
    compare_auc : The paired test of two models.
    bootstrap : Intervals of other statistics, and with weights.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.
    Obuchowski (1997), Biometrics 53, 567-578.

    Examples
    --------
    >>> import fastroc
    >>> round(fastroc.auc_interval([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6]).standard_error, 4)
    0.1571
    """
    level = read_level(level)
    (rows,), groups = read_models(
        {"y_true": y_true, "y_score": y_score},
        None,
        pos_label,
        direction,
        nan_policy,
        clusters=clusters,
    )
    positives = rows.count_positives()
    if positives in (0, rows.size):
        enough_rows(rows.size - positives, positives)
        return normal_interval(math.nan, math.nan, level, 0.0)
    if groups is None:
        curve = corners(rows, positives)
        auc = float(area_under(*curve))
        return interval_of_auc(auc, table_variance(*curve, auc), level)
    (exact_auc,), negative, positive = place_rows([rows], positives, groups)
    return interval_of_auc(float(exact_auc), placements_variance(negative, positive), level)


def compare_auc(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    *,
    level: float = 0.95,
    clusters: ArrayLike | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Comparison:
    """Test whether two models have the same AUC on the same rows (DeLong's paired test).

    Parameters
    ----------
    y_true, level, clusters, pos_label, direction
        As for `auc_interval`.
    score_a, score_b : array-like of shape (n,)
    nan_policy : {"raise", "omit"}
        A row that is missing for either model is omitted for both.

    Returns
    -------
    Comparison
        Models that rank alike have a difference of 0 and a p-value of 1.

    See Also
    --------
    compare_sweeps : The test for two independent samples.
    bootstrap_difference : A paired interval of any statistic.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.compare_auc([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6], [4, 2, 5, 3, 1, 6])
    Comparison(auc_a=0.8889, auc_b=0.4444, z=1.414, p_value=0.1573)
    """
    level = read_level(level)
    columns = {"y_true": y_true, "score_a": score_a, "score_b": score_b}
    (a, b), groups = read_models(columns, None, pos_label, direction, nan_policy, clusters=clusters)
    positives = max(a.count_positives(), b.count_positives())
    if positives in (0, a.size):
        enough_rows(a.size - positives, positives)
        return _comparison(math.nan, math.nan, math.nan, math.nan, level)
    (auc_a, auc_b), negative, positive = place_rows([a, b], positives, groups)
    difference = float(auc_a - auc_b)
    variance = float(placements_variance(negative, positive))
    if variance == 0 and (difference or auc_a in (0, 1)):
        warn_of_zero_width(float(auc_a if auc_a in (0, 1) else auc_b))
    return _comparison(float(auc_a), float(auc_b), difference, variance, level)


def compare_sweeps(a: Sweep, b: Sweep, *, level: float = 0.95) -> Comparison:
    """Test whether the AUCs of two independent samples differ, by the normal approximation.

    Parameters
    ----------
    a, b : Sweep
        Unweighted, and of different rows. For two models on the same rows, use `compare_auc`.
    level : float
        The confidence level of the difference.

    Returns
    -------
    Comparison

    See Also
    --------
    compare_auc : The paired test of two models on the same rows.

    Examples
    --------
    >>> import fastroc
    >>> monday = fastroc.sweep([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6])
    >>> friday = fastroc.sweep([0, 0, 1, 1], [1, 3, 2, 4])
    >>> round(fastroc.compare_sweeps(monday, friday).difference.estimate, 4)
    0.1389
    """
    level = read_level(level)
    for name, table in (("a", a), ("b", b)):
        if not isinstance(table, Sweep):
            raise InputError(f"{name} is a {type(table).__name__}. Pass what sweep returns.")
    (auc_a, variance_a), (auc_b, variance_b) = a._auc_and_variance(), b._auc_and_variance()
    if variance_a == 0 or variance_b == 0:
        warn_of_zero_width(auc_a if variance_a == 0 else auc_b)
    return _comparison(auc_a, auc_b, auc_a - auc_b, variance_a + variance_b, level)


def _comparison(
    auc_a: float, auc_b: float, difference: float, variance: float, level: float
) -> Comparison:
    if variance == 0:
        z = math.copysign(math.inf, difference) if difference else 0.0
    else:
        z = difference / math.sqrt(variance)
    # erfc keeps its precision far into the tail, where 1 - cdf is 0.
    p_value = math.erfc(abs(z) / math.sqrt(2))
    return Comparison._of(
        auc_a, auc_b, normal_interval(difference, variance, level, -1.0), z, p_value
    )
