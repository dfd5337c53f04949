"""Percentile intervals of statistics that are measured on resamples."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.uncertainty.resampling import Resampler
from fastroc._algorithms.uncertainty.units import count_by_cluster, enough_clusters, enough_rows
from fastroc._errors import warn
from fastroc._types import Floats

UNDERSTATED = "That understates the uncertainty: new data would not rank in just the same way."


class Bootstrap(NamedTuple):
    """The checked options of a bootstrap."""

    labels: list[str]
    """What messages call each statistic."""
    n_resamples: int
    level: float
    entropy: list[int]

    def run(
        self, models: list[Rows], clusters: Groups | None, measure: Callable[..., list[float]]
    ) -> list[tuple[Any, ...]]:
        """Return the fields of each statistic's `Interval`. `measure` takes a table per model."""
        resamplers = [Resampler(rows, clusters) for rows in models]
        estimates = measure(*(resampler.whole for resampler in resamplers))
        positive, nan = models[0].positive, math.nan
        positives = int(np.count_nonzero(positive))
        if not enough_rows(len(positive) - positives, positives) or (
            clusters and not enough_clusters(count_by_cluster(positive, clusters))
        ):
            return [(value, nan, nan, nan, self.level, self.n_resamples) for value in estimates]
        draws = [resampler.draw(self.entropy, self.n_resamples) for resampler in resamplers]
        values = np.array(list(map(measure, *draws))).T
        cause = "under perfect separation" if len(models) == 1 else "when models rank alike"
        return [
            _percentile_interval(*statistic, self.level, cause)
            for statistic in zip(self.labels, estimates, values, strict=True)
        ]


def _percentile_interval(
    label: str, estimate: float, values: Floats, level: float, cause_of_zero_width: str
) -> tuple[Any, ...]:
    defined = values[~np.isnan(values)]
    failed = len(values) - len(defined)
    if math.isnan(estimate):
        warn(f"The {label} is undefined, and so NaN, on the rows themselves.")
    if failed:
        warn(f"The {label} is undefined in {failed} of {len(values)} resamples, left out here.")
    if len(defined) < 2:
        return estimate, math.nan, math.nan, math.nan, level, failed
    method: Any = "linear" if np.isfinite(defined).all() else "nearest"
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method=method).tolist()
    if low == high:
        warn(
            f"For the {label}, the interval has zero width, as {cause_of_zero_width}. {UNDERSTATED}"
        )
    error = float(defined.std(ddof=1)) if method == "linear" else math.inf
    return estimate, low, high, error, level, failed
