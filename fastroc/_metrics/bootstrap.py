"""Percentile intervals for any statistic of a sweep, and for its difference between two models."""

from collections.abc import Callable, Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from fastroc._algorithms.uncertainty.percentiles import Plan
from fastroc._inputs.scored_rows import read_models
from fastroc._summaries.interval import Interval
from fastroc._summaries.sweep import Sweep
from fastroc._types import Direction, NanPolicy


@overload
def bootstrap(
    y_true: ArrayLike,
    y_score: ArrayLike,
    statistic: Callable[[Sweep], float],
    *,
    n_resamples: int = ...,
    level: float = ...,
    clusters: Any = ...,
    rng: int | np.random.SeedSequence | np.random.Generator | None = ...,
    sample_weight: ArrayLike | None = ...,
    pos_label: object = ...,
    direction: Direction = ...,
    nan_policy: NanPolicy = ...,
) -> Interval: ...
@overload
def bootstrap(
    y_true: ArrayLike,
    y_score: ArrayLike,
    statistic: Mapping[str, Callable[[Sweep], float]],
    *,
    n_resamples: int = ...,
    level: float = ...,
    clusters: Any = ...,
    rng: int | np.random.SeedSequence | np.random.Generator | None = ...,
    sample_weight: ArrayLike | None = ...,
    pos_label: object = ...,
    direction: Direction = ...,
    nan_policy: NanPolicy = ...,
) -> dict[str, Interval]: ...
def bootstrap(
    y_true: ArrayLike,
    y_score: ArrayLike,
    statistic: Callable[[Sweep], float] | Mapping[str, Callable[[Sweep], float]],
    *,
    n_resamples: int = 1000,
    level: float = 0.95,
    clusters: Any = None,
    rng: int | np.random.SeedSequence | np.random.Generator | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Interval | dict[str, Interval]:
    """Return a percentile bootstrap interval for any statistic of a `Sweep`.

    Parameters
    ----------
    y_true, y_score, level, pos_label, direction, nan_policy
        As for `auc_interval`.
    statistic : callable, or a mapping from names to callables
        From a `Sweep` to a float. It runs on the calling thread, once for each resample. Several
        share the resamples, and each gets the interval that it would get alone.
    n_resamples : int
    clusters : array-like of shape (n,), or a mapping or data frame of such columns, optional
        Resample whole clusters. Without them, rows are resampled within each class.
    rng : int, SeedSequence or Generator, optional
        The same seed gives the same result on any number of threads.
    sample_weight : array-like of shape (n,), optional
        Sampling weights, such as 8 for each negative when one in eight was kept. Rows are drawn
        with equal chances, and each keeps its weight. For frequency weights, repeat the rows.

    Returns
    -------
    Interval, or a dict from the names to intervals
        Resamples that lack a class or give NaN are left out, counted in `n_undefined`, and
        reported in one warning for each statistic.

    See Also
    --------
    bootstrap_difference : The same for the difference between two models.
    auc_interval : A closed form for the unweighted AUC.

    References
    ----------
    .. [1] Efron and Tibshirani (1993). An Introduction to the Bootstrap, chapter 13.

    Examples
    --------
    >>> import fastroc
    >>> labels, scores = [0, 0, 0, 1, 1, 1] * 20, [1, 2, 4, 3, 5, 6] * 20
    >>> interval = fastroc.bootstrap(labels, scores, fastroc.Sweep.average_precision, rng=0)
    >>> interval.low < interval.estimate < interval.high
    True
    >>> several = {"auc": fastroc.Sweep.auc, "ap": fastroc.Sweep.average_precision}
    >>> fastroc.bootstrap(labels, scores, several, rng=0)["ap"] == interval
    True
    """
    plan = Plan.read(statistic, n_resamples, level, rng)
    columns = {"y_true": y_true, "y_score": y_score}
    return plan.run(
        *read_models(columns, sample_weight, pos_label, direction, nan_policy, clusters=clusters)
    )


@overload
def bootstrap_difference(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    statistic: Callable[[Sweep], float],
    *,
    n_resamples: int = ...,
    level: float = ...,
    clusters: Any = ...,
    rng: int | np.random.SeedSequence | np.random.Generator | None = ...,
    sample_weight: ArrayLike | None = ...,
    pos_label: object = ...,
    direction: Direction = ...,
    nan_policy: NanPolicy = ...,
) -> Interval: ...
@overload
def bootstrap_difference(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    statistic: Mapping[str, Callable[[Sweep], float]],
    *,
    n_resamples: int = ...,
    level: float = ...,
    clusters: Any = ...,
    rng: int | np.random.SeedSequence | np.random.Generator | None = ...,
    sample_weight: ArrayLike | None = ...,
    pos_label: object = ...,
    direction: Direction = ...,
    nan_policy: NanPolicy = ...,
) -> dict[str, Interval]: ...
def bootstrap_difference(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    statistic: Callable[[Sweep], float] | Mapping[str, Callable[[Sweep], float]],
    *,
    n_resamples: int = 1000,
    level: float = 0.95,
    clusters: Any = None,
    rng: int | np.random.SeedSequence | np.random.Generator | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Interval | dict[str, Interval]:
    """Return a paired bootstrap interval for a statistic of model a, minus that of model b.

    Both models are measured on the same resamples, so the noise that they share cancels.

    Parameters
    ----------
    y_true, statistic, n_resamples, level, clusters, rng, sample_weight, pos_label, direction
        As for `bootstrap`.
    score_a, score_b : array-like of shape (n,)
        Two models' scores of the same rows.
    nan_policy : {"raise", "omit"}
        An omitted row is dropped for both models.

    Returns
    -------
    Interval, or a dict from the names to intervals
        A resample is left out if the statistic is undefined for either model.

    See Also
    --------
    bootstrap : The interval of one model.
    compare_auc : A closed form, with a p-value, for the unweighted AUC.

    References
    ----------
    .. [1] Efron and Tibshirani (1993). An Introduction to the Bootstrap, chapter 13.

    Examples
    --------
    >>> import fastroc
    >>> labels, a, b = [0, 0, 0, 1, 1, 1] * 20, [1, 2, 4, 3, 5, 6] * 20, [1, 2, 6, 3, 4, 5] * 20
    >>> gain = fastroc.bootstrap_difference(labels, a, b, fastroc.Sweep.average_precision, rng=0)
    >>> gain.low > 0
    True
    """
    plan = Plan.read(statistic, n_resamples, level, rng)
    columns = {"y_true": y_true, "score_a": score_a, "score_b": score_b}
    return plan.run(
        *read_models(columns, sample_weight, pos_label, direction, nan_policy, clusters=clusters)
    )
