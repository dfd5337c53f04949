"""Incidents caught and false alarms raised, where anomalies are runs of rows."""

import bisect
import math
from datetime import timedelta
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastroc._algorithms.checked import Column
from fastroc._algorithms.events.chance import Noise, count_sizes
from fastroc._algorithms.events.scan import Watched
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.score_types import ScoreType, cast_exactly
from fastroc._algorithms.tables.cumulative import tabulate
from fastroc._arguments import non_negative, only_one, rate
from fastroc._decisions.hull import convex_hull
from fastroc._errors import InputError, undefined
from fastroc._inputs.logs import explaining_missing_scores, read_log
from fastroc._inputs.scores import read_scores
from fastroc._inputs.times import DURATIONS
from fastroc._metrics.alerts import Alerts, EventList
from fastroc._metrics.key_columns import with_key_parts
from fastroc._summaries.sweep import Curve, Sweep
from fastroc._summaries.values import Built
from fastroc._types import Array, Direction, Keys, NanPolicy

_FINER_UNIT = {"W": "h", "D": "h", "h": "m", "m": "s", "s": "ms", "ms": "us", "us": "ns"}
"""A unit in which half of a tick is whole."""


class Events(Built):
    """What `events` returns: read-only arrays with an entry for each event, and their sweep.

    Events are listed by series, and then by `start`.

    Attributes
    ----------
    start, stop : ndarray
        The event's first row, and the one after its last, as the caller numbers them. With `time`,
        the times of its first and last moment. Zoned times are given in UTC.
    series : ndarray
        The key of the event's series, or 0 if no series were given.
    peak : ndarray
        The most alarming score in the event's reach, in the scores' own type. If some reach has no
        score, its peak is NaN, and integers become floats.

    Examples
    --------
    >>> import fastroc
    >>> found = fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2)
    >>> found.start, found.stop, found.peak
    (array([1, 5]), array([3, 6]), array([9, 4]))
    """

    start: NDArray[Any]
    stop: NDArray[Any]
    series: NDArray[Any]
    peak: NDArray[Any]
    _sweep: Sweep
    _scored_sweep: Sweep
    """The sweep without the events that have no score, which no threshold catches."""
    _watched: Watched
    _noise: Noise
    _days: Fraction | None

    def at(
        self,
        *,
        threshold: float | None = None,
        max_fpr: float | None = None,
        max_per_day: float | None = None,
    ) -> Alerts:
        """Return the alerts at a threshold, or at the best one within a budget. Give exactly one.

        The best is the strictest of those that catch the most events. A threshold that is chosen
        on this log flatters it, so judge that threshold on a later log.

        Parameters
        ----------
        threshold : float
            As for `delays`.
        max_fpr : float
            The greatest share of quiet blocks that may raise a false alarm.
        max_per_day : float
            The most false alarms per day of one series. It needs timestamps as `time`. A series
            lasts the sum of the gaps between its moments, each counted up to one day.

        Returns
        -------
        Alerts

        Examples
        --------
        >>> import fastroc
        >>> fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2).at(max_fpr=0)
        <Alerts at 4: 2 of 2 events caught, false alarms in 0 of 2 quiet blocks>
        """
        name, bound = only_one(threshold=threshold, max_fpr=max_fpr, max_per_day=max_per_day)
        if name == "threshold":
            return self._alerts(self._scored_sweep._score_type.round(bound))
        if name == "max_fpr":
            return self._within(rate(name, bound), self._sweep.negatives)
        if self._days is None:
            raise InputError("max_per_day needs timestamps. Pass them as time=, or use max_fpr.")
        return self._within(non_negative(name, bound), self._days)

    def sweep(self) -> Sweep:
        """Return the `Sweep` whose positives are events, and whose negatives are quiet blocks.

        So `tp` counts incidents caught, and `fp` false alarms. Random scores lie far above its
        diagonal, so read its recall against `chance`. Events without a score come last, at an
        infinite threshold.

        Examples
        --------
        >>> import fastroc
        >>> found = fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2)
        >>> found.sweep().at(threshold=3).confusion
        Confusion(tp=2, fp=1, fn=0, tn=1)
        """
        table = self._sweep
        return Sweep._from_curve(
            table._thresholds, table._curve, table.direction, noise=self._noise
        )

    def delays(self, threshold: float) -> NDArray[Any]:
        """Return the time from each event's start to the first flag in its reach.

        It is in rows of the event's series, in the unit of `time`, or a timedelta64 for timestamps.
        A delay may be negative, down to ``-tolerance``. It is NaN or NaT for a missed event.

        Parameters
        ----------
        threshold : float
            It flags ``score >= threshold``, or ``score <= threshold`` with ``direction="lower"``.

        Examples
        --------
        >>> import fastroc
        >>> fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2).delays(5)
        array([ 1., nan])
        """
        caught, ticks = self._watched.delays(self._scored_sweep._score_type.last_key(threshold))
        delays = self._no_delays()
        delays[caught] = ticks.astype(delays.dtype)
        return delays

    def chance(self, fpr: float) -> float:
        """Return the share of events that random scores catch, at a rate of false alarms.

        Noise that flags each row with probability ``q`` flags ``1 - (1 - q) ** rows`` of the time.
        This is the mean of that over the reaches, at the ``q`` where its mean over the quiet blocks
        is `fpr`. Only rows with a score count.

        Parameters
        ----------
        fpr : float
            The share of quiet blocks that raise an alarm.

        Returns
        -------
        float
            NaN, with an `UndefinedMetricWarning`, if there are no events or no quiet rows.

        Examples
        --------
        >>> import fastroc
        >>> fastroc.events([0, 0, 1, 1, 1, 1], [1, 2, 9, 3, 1, 4], block=2).chance(0.5)
        0.75
        """
        fpr = rate("fpr", fpr)
        if absent := self._absent_class():
            return undefined("The share caught by chance", f"there are no {absent}")
        return self._noise.caught(fpr)

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Return a column for each attribute, ready for any data frame's constructor.

        A compound `series` gives a column for each part. A part named like another column, such
        as ``start``, becomes ``series_start``. Times other than dates are in milliseconds or finer.

        Examples
        --------
        >>> import fastroc
        >>> fastroc.events([0, 1], [0.1, 0.9], block=1, series=[7, 7]).to_dict()
        {'start': array([1]), 'stop': array([2]), 'series': array([7]), 'peak': array([0.9])}
        """
        columns = {"start": _for_frames(self.start), "stop": _for_frames(self.stop)}
        return with_key_parts(columns | {"series": self.series, "peak": self.peak}, "series")

    def _cheapest(self, cost_ratio: float) -> Alerts:
        """Return the alerts of least cost, if a missed event costs so many false alarms."""
        self._require_both_classes()
        table = self._scored_sweep
        best = convex_hull(table).optimum(1, cost_ratio).confusion if table.positives else None
        return self._alerts(self._strictest_catching(best.tp if best else 0))

    def _within(self, budget: float, extent: float | Fraction) -> Alerts:
        """Return the best alerts whose false alarms, divided by `extent`, are within `budget`."""
        self._require_both_classes()
        counts = range(1, int(self._sweep.negatives) + 1) if extent else range(0)
        allowed = bisect.bisect_right(counts, budget, key=lambda count: float(count / extent))
        tp, fp = self._scored_sweep._curve
        last, why_nothing = fp.searchsorted(allowed, "right") - 1, None
        if not tp[last] and last + 1 < len(tp) and (tp[last + 1] or fp[last] < allowed):
            why_nothing = (
                "Nothing is flagged, because scores tie: the threshold "
                f"{self._scored_sweep.thresholds[last]!s} alarms in {fp[last + 1]:,} of the quiet "
                f"blocks, where the budget allows {allowed:,}. No stricter one catches an event."
            )
        return self._alerts(self._strictest_catching(tp[last]), allowed, why_nothing)

    def _strictest_catching(self, count: float) -> Any:
        table = self._scored_sweep
        return table.thresholds[table.tp.searchsorted(count)] if count else None

    def _alerts(
        self, threshold: Any, allowed: int | None = None, why_nothing: str | None = None
    ) -> Alerts:
        """Return the alerts at a threshold, with chance at the false alarms that are `allowed`."""
        false_alarms, quiet_blocks, delays = 0, self._sweep.negatives, self._no_delays()
        if threshold is not None:
            table, delays = self._scored_sweep, self.delays(threshold)
            false_alarms = table._curve.fp.item(table._flagged_rows(threshold))
        # The best threshold for noise lies just short of the first false alarm too many.
        noise_fpr = ((false_alarms if allowed is None else allowed) + 1) / (quiet_blocks + 1)
        caught = ~np.isnan(delays)
        return Alerts._of(
            threshold,
            len(caught),
            int(np.count_nonzero(caught)),
            false_alarms,
            quiet_blocks,
            self.chance(noise_fpr),
            _median(delays[caught]),
            float(false_alarms / self._days) if self._days else math.nan,
            EventList._of(self.start, self.stop, self.series),
            caught,
            why_nothing,
        )

    def _no_delays(self) -> Array:
        if self._days is None:
            return np.full(len(self.start), np.nan)
        return np.full(len(self.start), "NaT", (self.stop[:0] - self.start[:0]).dtype)

    def _absent_class(self) -> str | None:
        if not self._sweep._absent_class():
            return None
        return "quiet rows" if len(self.start) else "events"

    def _require_both_classes(self) -> None:
        if absent := self._absent_class():
            raise InputError(
                f"A threshold cannot be chosen: there are no {absent}. Use a log that has events, "
                "and rows with a score beyond their tolerance. Or pass threshold=."
            )

    def __repr__(self) -> str:
        return f"<Events: {len(self.start):,} events and {self._sweep.negatives:,} quiet blocks>"


def events(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    block: float | timedelta | np.timedelta64,
    tolerance: float | timedelta | np.timedelta64 = 0,
    series: Any = None,
    time: ArrayLike | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Events:
    """Score a detector by incidents caught and false alarms raised, instead of by rows.

    An event is a longest run of positive rows, and one flag in its reach catches it. The rows
    outside every reach are cut into quiet blocks, each of which raises at most one false alarm.

    Parameters
    ----------
    y_true, y_score, pos_label, direction
        As for `roc_auc`. Without `time`, rows must be in order within each series.
    block : int, float, timedelta or timedelta64
        The length of a quiet block: in rows, or in the unit of `time`. Timestamps take a duration.
        Each quiet stretch is cut from its start, and its last block may be shorter.
    tolerance : int, float, timedelta or timedelta64
        What an event's reach adds on each side, measured as `block` is. Reaches may overlap.
    series : array-like of shape (n,), or a mapping or data frame of such columns, optional
        A key as for `auc_by_group`. Series may be interleaved, and nothing crosses between them.
    time : array-like of shape (n,), optional
        Timestamps, or numbers such as depths. Rows may then come in any order. Those of one series
        at one time are a moment: positive if any is, and as alarming as the most alarming.
    nan_policy : {"raise", "omit"}
        With "omit", a missing score raises no alarm, and its row keeps its label and its place. So
        an event without any score is missed, and a quiet block without any does not count. A row
        without a label, a series or a finite time is dropped.

    Returns
    -------
    Events

    See Also
    --------
    vus : One figure over all thresholds and tolerances, as benchmarks report it.
    sweep : The same table for rows.

    References
    ----------
    .. [1] Kim, Choi, Choi, Lee and Yoon (2022). Towards a rigorous evaluation of time-series
           anomaly detection. AAAI 36(7). It shows how well random scores do once a single flag
           catches a whole event, which is why `Events.chance` exists.

    Examples
    --------
    >>> import fastroc
    >>> labels, scores = [0, 0, 0, 1, 1, 0, 0, 0], [2, 1, 8, 3, 4, 1, 5, 1]
    >>> found = fastroc.events(labels, scores, block=2, tolerance=1)
    >>> alerts = found.at(max_fpr=0)
    >>> alerts.caught, alerts.false_alarms, alerts.median_delay
    (1, 0, -1.0)
    """
    if isinstance(time, list) and not time and isinstance(block, DURATIONS):
        time = np.empty(0, "M8[us]")  # An empty list has no type of its own.
    with explaining_missing_scores():
        log = read_log(y_true, y_score, pos_label, direction, nan_policy, series=series, time=time)
        timeline, (found, watched, peaks, quiet, quiet_sizes, duration) = log.scan(block, tolerance)
    first, last = timeline.rows_at(found.start), timeline.rows_at(found.stop - 1)
    if log.series is None:
        keys = np.zeros(len(first), np.int64)
    else:
        listed = np.argsort(log.series.codes[first], kind="stable")
        first, last, peaks = first[listed], last[listed], peaks[listed]
        watched, keys = watched.of_events(listed), log.series.keys[log.series.codes[first]]
    if log.time is not None:
        start, stop = log.time.values[first], log.time.values[last]
    elif (kept := log.rows.scores.column.kept) is not None:
        start, stop = np.flatnonzero(kept)[[first, last]] + [[0], [1]]
    else:
        start, stop = first, last + 1
    scores, reach_sizes = log.rows.scores.type, watched.reaches.sizes()
    noise, days = Noise.of(count_sizes(reach_sizes), quiet_sizes), None
    if timeline.day:
        days = Fraction(duration, timeline.day)
    table = scored_table = _sweep_of(peaks[reach_sizes > 0], quiet, scores)
    peak = scores.to_scores(peaks)
    if silent := int(np.count_nonzero(reach_sizes == 0)):
        table = _with_silent_events(scored_table, silent)
        peak = np.where(reach_sizes, peak, np.nan).astype(table.thresholds.dtype)
    return Events._of(start, stop, keys, peak, table, scored_table, watched, noise, days)


def _sweep_of(peaks: Keys, quiet: tuple[Keys, ...], scores: ScoreType) -> Sweep:
    """Return the sweep of events and quiet blocks, from their keys."""
    # An int64 whose lower values are the alarming ones is its own key.
    keys = read_scores(Column("y_score", np.concatenate([peaks, *quiet])), "lower")
    positive = np.zeros(len(keys.column.values), np.uint8)
    positive[: len(peaks)] = 1
    return Sweep._from_table(tabulate(Rows(positive, keys)), scores)


def _with_silent_events(table: Sweep, count: int) -> Sweep:
    """Return a sweep with more events, at the infinite threshold that is the most lenient."""
    scores, direction = table.thresholds, table.direction
    if (floats := scores if scores.dtype.kind == "f" else cast_exactly(scores, float)) is None:
        raise InputError(
            "An event has no score, and y_score has integers that no float holds exactly. "
            "Convert it to float64 yourself if rounding is acceptable."
        )
    lenient = np.array([-np.inf if direction == "higher" else np.inf], floats.dtype)
    silent = Sweep._from_curve(lenient, Curve(np.array([0, count]), np.array([0, 0])), direction)
    return Sweep._from_curve(floats, table._curve, direction) + silent


def _for_frames(times: Array) -> Array:
    """Return times in a unit that Polars and Arrow take, which minutes are not."""
    if times.dtype.kind not in "mM" or times.dtype == "M8[D]":
        return times
    return times.astype(np.promote_types(times.dtype, f"{times.dtype.kind}8[ms]"))


def _median(delays: Array) -> Any:
    if delays.dtype.kind != "m":
        return float(np.median(delays)) if len(delays) else math.nan
    if not len(delays):
        return np.array("NaT", delays.dtype)[()]
    low, high = np.sort(delays)[[(len(delays) - 1) // 2, len(delays) // 2]]
    unit = np.datetime_data(delays.dtype)[0]
    if (high - low).astype(np.int64) % 2 and unit in _FINER_UNIT:
        low = low.astype(f"m8[{_FINER_UNIT[unit]}]")
    return low + (high - low) // 2
