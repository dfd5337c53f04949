"""Percentile intervals for any statistic of a sweep."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastroc._algorithms.resampling import Resampler
from fastroc._errors import InputError, silenced, warn
from fastroc._inputs.arguments import Direction, NanPolicy, whole_number
from fastroc._inputs.rows import read_models
from fastroc._metrics.clusters import count_clusters
from fastroc._summaries.interval import UNDERSTATED, Interval, read_level, too_few_rows
from fastroc._summaries.sweep import Sweep


def bootstrap(
    y_true: ArrayLike,
    y_score: ArrayLike,
    statistic: Callable[[Sweep], float],
    *,
    n_resamples: int = 1000,
    level: float = 0.95,
    clusters: ArrayLike | None = None,
    rng: int | np.random.SeedSequence | np.random.Generator | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Interval:
    """Return a percentile bootstrap interval for any statistic of a `Sweep`.

    Parameters
    ----------
    y_true, y_score, level, pos_label, direction, nan_policy
        As for `auc_interval`.
    statistic : callable
        From a `Sweep` to a float. It runs on the calling thread, once for each resample.
    n_resamples : int
    clusters : array-like of shape (n,), optional
        Resample whole clusters. Without them, rows are resampled within each class.
    rng : int, SeedSequence or Generator, optional
        The same seed gives the same result on any number of threads.

    Returns
    -------
    Interval
        Resamples that lack a class or give NaN are left out, counted in `n_undefined`, and
        reported in one warning.

    Examples
    --------
    >>> import fastroc
    >>> labels, scores = [0, 0, 0, 1, 1, 1] * 20, [1, 2, 4, 3, 5, 6] * 20
    >>> interval = fastroc.bootstrap(labels, scores, fastroc.Sweep.average_precision, rng=0)
    >>> interval.low < interval.estimate < interval.high
    True
    """
    level, count = read_level(level), whole_number("n_resamples", n_resamples, least=2)
    if not callable(statistic):
        raise InputError(f"statistic must be a function, such as Sweep.auc, not {statistic!r}.")
    try:
        entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng must be a seed of at least 0 or a Generator, not {rng!r}."
        ) from error
    (rows,), groups = read_models(
        {"y_true": y_true, "y_score": y_score},
        None,
        pos_label,
        direction,
        nan_policy,
        clusters=clusters,
    )
    resampler = Resampler(rows, groups)
    whole = Sweep._from_table(resampler.whole, rows.scores.type)
    estimate = _evaluate(statistic, whole)
    if too_few_rows(whole.positives, whole.negatives) or (
        groups and not count_clusters(rows.positive, groups)
    ):
        return Interval._of(estimate, math.nan, math.nan, math.nan, level, count)
    sweeps = (
        Sweep._from_table(table, rows.scores.type) for table in resampler.draw(entropy, count)
    )
    values = np.array([_evaluate(statistic, table) for table in sweeps])
    return _percentile_interval(estimate, values, level)


def _evaluate(statistic: Callable[[Sweep], Any], table: Sweep) -> float:
    if table._absent_class():
        return math.nan
    with silenced():
        value = statistic(table)
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"statistic must return one number, not {value!r}.") from error


def _percentile_interval(estimate: float, values: Any, level: float) -> Interval:
    defined = values[~np.isnan(values)]
    failed = len(values) - len(defined)
    if math.isnan(estimate):
        warn("The statistic is undefined, and so NaN, on the rows themselves.")
    if failed:
        warn(f"The statistic is undefined in {failed} of {len(values)} resamples, left out here.")
    if len(defined) < 2:
        return Interval._of(estimate, math.nan, math.nan, math.nan, level, failed)
    method: Any = "linear" if np.isfinite(defined).all() else "nearest"
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method=method).tolist()
    if low == high:
        warn(f"The interval has zero width, as under perfect separation. {UNDERSTATED}")
    error = float(defined.std(ddof=1)) if method == "linear" else math.inf
    return Interval._of(estimate, low, high, error, level, failed)
