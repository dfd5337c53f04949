"""Percentile intervals for any statistic of a sweep."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastroc._engine.groups import Groups
from fastroc._engine.rows import Rows
from fastroc._engine.tables import trace_rows
from fastroc._engine.threads import ROWS_PER_CALL, Scratch, Team, blocks_of
from fastroc._errors import InputError, silenced, warn
from fastroc._inference.samples import count_clusters, read_sample
from fastroc._inputs.arguments import Direction, NanPolicy, whole_number
from fastroc._kernels.places import accumulate_places, count_drawn_clusters, count_drawn_rows
from fastroc._metrics.interval import Interval, read_level, too_few_rows
from fastroc._metrics.sweep import Sweep
from fastroc._types import Counts

_BATCH_ROWS = 1 << 20
"""Resamples wait for the statistic in batches of about so many rows, to bound the memory."""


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
    (rows,), groups = read_sample(
        y_true, clusters, pos_label, direction, nan_policy, y_score=y_score
    )
    resampler = _Resampler(rows, groups)
    whole = resampler.whole
    estimate = _evaluate(statistic, whole)
    if too_few_rows(whole.positives, whole.negatives) or (
        groups and not count_clusters(rows.positive, groups)
    ):
        return Interval._of(estimate, math.nan, math.nan, math.nan, level, count)
    values = np.array([_evaluate(statistic, table) for table in resampler.draw(entropy, count)])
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
        warn("The interval has zero width, as under perfect separation. That misleads.")
    error = float(defined.std(ddof=1)) if method == "linear" else math.inf
    return Interval._of(estimate, low, high, error, level, failed)


class _Resampler:
    """Rows that were ordered once, so that a resample only has to count them."""

    def __init__(self, rows: Rows, clusters: Groups | None) -> None:
        traced = trace_rows(rows)
        (self._keys, tp, fp), self._places = traced.table, traced.places()
        self._scores, self._clusters = rows.scores.type, clusters
        self.whole = self._sweep(self._keys.copy(), tp, fp)
        self._strata = [self._places[self._places & 1 == label] for label in (0, 1)]

    def draw(self, entropy: list[int], count: int) -> Iterator[Sweep]:
        """Yield resamples. Each has a stream of random numbers of its own."""
        size = len(self._places)
        team = Team(size * count if size >= ROWS_PER_CALL else 0)

        def resample(task: tuple[int, Counts], scratch: Scratch) -> Sweep:
            number, room = task
            return self._resample(np.random.default_rng([number, *entropy]), room, scratch)

        for batch in blocks_of(count, max(_BATCH_ROWS // size, team.size)):
            numbers = range(count)[batch]
            # One allocation for the batch: many small ones would each cost page faults.
            room = np.empty((len(numbers), 3, len(self._keys) + 2), np.int64)
            yield from team.map(resample, list(zip(numbers, room, strict=True)))

    def _resample(self, rng: np.random.Generator, room: Counts, scratch: Scratch) -> Sweep:
        counts = scratch.take("counts", 2 * len(self._keys), np.uint32)
        counts.fill(0)
        if self._clusters is None:
            for places in self._strata:
                wanted = len(places)
                while wanted:
                    noise = rng.bit_generator.random_raw(wanted // 2 + 1).view(np.uint32)
                    wanted = count_drawn_rows(noise, wanted, places, counts)
        else:
            total = self._clusters.total
            times_drawn = np.bincount(rng.integers(0, total, total), minlength=total)
            count_drawn_clusters(times_drawn, self._clusters.codes, self._places, counts)
        keys, tp, fp = room
        size = accumulate_places(counts, self._keys, keys, tp, fp)
        return self._sweep(keys[:size], tp[: size + 1], fp[: size + 1])

    def _sweep(self, keys: Counts, tp: Counts, fp: Counts) -> Sweep:
        return Sweep._of(self._scores.to_scores(keys), tp, fp, self._scores.direction, True)
