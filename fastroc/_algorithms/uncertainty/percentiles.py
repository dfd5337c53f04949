"""Statistics of resampled sweeps, and the percentile intervals of their values."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.tables.cumulative import Table
from fastroc._algorithms.uncertainty.resampling import Resampler
from fastroc._algorithms.uncertainty.units import count_clusters, enough_clusters
from fastroc._arguments import whole_number
from fastroc._errors import InputError, silenced, warn
from fastroc._summaries.interval import UNDERSTATED, Interval, read_level, too_few_rows
from fastroc._summaries.sweep import Sweep
from fastroc._types import Floats


class Statistic(NamedTuple):
    """A caller's function of a sweep."""

    function: Callable[[Sweep], Any]
    label: str
    """What messages call it: "statistic", and then its name if it has one."""

    def of(self, table: Sweep) -> float:
        """Return its value, which is NaN if the table lacks a class."""
        if table._absent_class():
            return math.nan
        with silenced():
            value = self.function(table)
        try:
            return math.nan if value is None else float(value)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label} must return one number, not {value!r}.") from error


class Plan(NamedTuple):
    """The checked options of a bootstrap."""

    statistics: list[Statistic]
    names: list[Any] | None
    """The keys of the statistics, if they came as a mapping."""
    n_resamples: int
    level: float
    entropy: list[int]

    @classmethod
    def read(cls, statistic: Any, n_resamples: object, level: object, rng: Any) -> "Plan":
        """Check the options, and draw the seed of all resamples."""
        level, count = read_level(level), whole_number("n_resamples", n_resamples, least=2)
        names, statistics = None, [Statistic(statistic, "statistic")]
        if isinstance(statistic, Mapping) and statistic:
            names = list(statistic)
            statistics = [Statistic(statistic[name], f"statistic {name!r}") for name in names]
        for function, label in statistics:
            if not callable(function):
                raise InputError(
                    f"{label} must be a function, such as Sweep.auc, not {function!r}. "
                    "For several, pass a mapping from names to functions."
                )
        try:
            entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(
                f"rng must be a seed of at least 0 or a Generator, not {rng!r}."
            ) from error
        return cls(statistics, names, count, level, entropy)

    def run(self, models: list[Rows], clusters: Groups | None) -> Interval | dict[Any, Interval]:
        """Return the intervals of one model's statistics, or of the first's minus the second's."""
        resamplers = [Resampler(rows, clusters) for rows in models]
        estimates = self._evaluate(models, tuple(own.whole for own in resamplers))
        positive, nan = models[0].positive, math.nan
        positives = int(np.count_nonzero(positive))
        if too_few_rows(positives, len(positive) - positives) or (
            clusters and not enough_clusters(*count_clusters(positive, clusters))
        ):
            intervals = [
                Interval._of(estimate, nan, nan, nan, self.level, self.n_resamples)
                for estimate in estimates
            ]
        else:
            draws = [own.draw(self.entropy, self.n_resamples) for own in resamplers]
            values = np.array([self._evaluate(models, pair) for pair in zip(*draws, strict=True)])
            cause = "under perfect separation" if len(models) == 1 else "when models rank alike"
            intervals = [
                _percentile_interval(statistic.label, estimate, own, self.level, cause)
                for statistic, estimate, own in zip(
                    self.statistics, estimates, values.T, strict=True
                )
            ]
        return intervals[0] if self.names is None else dict(zip(self.names, intervals, strict=True))

    def _evaluate(self, models: list[Rows], tables: tuple[Table, ...]) -> list[float]:
        first, *second = (
            Sweep._from_table(table, rows.scores.type)
            for rows, table in zip(models, tables, strict=True)
        )
        if second:
            return [statistic.of(first) - statistic.of(*second) for statistic in self.statistics]
        return [statistic.of(first) for statistic in self.statistics]


def _percentile_interval(
    label: str, estimate: float, values: Floats, level: float, cause_of_zero_width: str
) -> Interval:
    defined = values[~np.isnan(values)]
    failed = len(values) - len(defined)
    if math.isnan(estimate):
        warn(f"The {label} is undefined, and so NaN, on the rows themselves.")
    if failed:
        warn(f"The {label} is undefined in {failed} of {len(values)} resamples, left out here.")
    if len(defined) < 2:
        return Interval._of(estimate, math.nan, math.nan, math.nan, level, failed)
    method: Any = "linear" if np.isfinite(defined).all() else "nearest"
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method=method).tolist()
    if low == high:
        warn(
            f"For the {label}, the interval has zero width, as {cause_of_zero_width}. {UNDERSTATED}"
        )
    error = float(defined.std(ddof=1)) if method == "linear" else math.inf
    return Interval._of(estimate, low, high, error, level, failed)
