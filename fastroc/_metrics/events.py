"""Incidents caught and false alarms raised, where anomalies are runs of rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastroc._algorithms.checked import Column
from fastroc._algorithms.events.peaks import least_in_reach
from fastroc._algorithms.events.reaches import Reaches, Timeline, scan_log
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.score_types import ScoreType, score_type
from fastroc._algorithms.tables.cumulative import tabulate
from fastroc._arguments import rate, whole_number
from fastroc._errors import undefined
from fastroc._inputs.scored_rows import read_models
from fastroc._inputs.scores import read_scores
from fastroc._metrics.key_columns import with_key_parts
from fastroc._summaries.sweep import Sweep
from fastroc._summaries.values import Built
from fastroc._types import Direction, Indices, Keys, NanPolicy


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Events(Built):
    """What `events` returns: read-only arrays with an entry for each event, and their sweep.

    Events are listed by series, and then by `start`.

    Attributes
    ----------
    start, stop : ndarray
        The event's first row, and the one after its last, as the caller numbers them.
    series : ndarray
        The key of the event's series, or 0 if no series were given.
    peak : ndarray
        The most alarming score in the event's reach, in the scores' own type.

    Examples
    --------
    >>> import fastroc
    >>> found = fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2)
    >>> found.start, found.stop, found.peak
    (array([1, 5]), array([3, 6]), array([9, 4]))
    """

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    series: NDArray[Any]
    peak: NDArray[Any]
    _sweep: Sweep
    _block: int
    # The keys of all rows in some reach, and then the fields of `Reaches`, which index them.
    _watched: Keys
    _own_start: Indices
    _reach_start: Indices
    _reach_stop: Indices

    def sweep(self) -> Sweep:
        """Return the `Sweep` whose positives are events, and whose negatives are quiet blocks.

        So `tp` counts incidents caught, and `fp` false alarms. Random scores lie far above its
        diagonal, so read its recall against `chance`.

        Examples
        --------
        >>> import fastroc
        >>> found = fastroc.events([0, 1, 1, 0, 0, 1], [1, 2, 9, 3, 1, 4], block=2)
        >>> found.sweep().at(threshold=3).confusion
        Confusion(tp=2, fp=1, fn=0, tn=1)
        """
        return self._sweep

    def delays(self, threshold: float) -> NDArray[np.float64]:
        """Return the rows of its series from each event's start to the first flag in its reach.

        A delay may be negative, down to ``-tolerance``. It is NaN for an event that is missed.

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
        scores = score_type(self.peak.dtype, self._sweep.direction)
        last_key = scores.to_keys(scores.last_flagged(threshold))
        if not len(last_key):
            return np.full(len(self.start), np.nan)
        flags = np.append(np.flatnonzero(self._watched <= last_key[0]), len(self._watched))
        first = flags[np.searchsorted(flags, self._reach_start)]
        return np.where(first < self._reach_stop, first - self._own_start, np.nan)

    def chance(self, fpr: float) -> float:
        """Return the share of events that random scores catch, at a rate of false alarms.

        It is the mean over events of ``1 - (1 - fpr) ** (rows in reach / block)``.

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
        >>> fastroc.events([0, 1, 1, 1, 1, 0], [1, 2, 9, 3, 1, 4], block=2).chance(0.5)
        0.75
        """
        fpr = rate("fpr", fpr)
        if self._sweep._absent_class():
            absent = "quiet rows" if len(self.start) else "events"
            return undefined("The share caught by chance", f"there are no {absent}")
        if fpr in (0, 1):
            return fpr
        log_of_quiet_row = math.log1p(-fpr) * (1 / self._block)
        return float(-np.expm1((self._reach_stop - self._reach_start) * log_of_quiet_row).mean())

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Return a column for each attribute, ready for any data frame's constructor.

        A compound `series` gives a column for each part. A part named like another column, such
        as ``start``, becomes ``series_start``.

        Examples
        --------
        >>> import fastroc
        >>> fastroc.events([0, 1], [0.1, 0.9], block=1, series=[7, 7]).to_dict()
        {'start': array([1]), 'stop': array([2]), 'series': array([7]), 'peak': array([0.9])}
        """
        columns = {name: getattr(self, name) for name in ("start", "stop", "series", "peak")}
        return with_key_parts(columns, "series")

    def __repr__(self) -> str:
        return f"<Events: {len(self.start):,} events and {self._sweep.negatives:,} quiet blocks>"


def events(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    block: int,
    tolerance: int = 0,
    series: Any = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Events:
    """Score a detector by incidents caught and false alarms raised, instead of by rows.

    An event is a longest run of positive rows, and one flag in its reach catches it. The rows
    outside every reach are cut into quiet blocks, each of which raises at most one false alarm.

    Parameters
    ----------
    y_true, y_score, pos_label, direction, nan_policy
        As for `roc_auc`. Rows are in order of time or depth within each series. Omitted rows are
        dropped first, so that their neighbours meet.
    block : int
        The rows in a quiet block, at least 1. Each quiet stretch is cut from its start, and its
        last block may be shorter.
    tolerance : int
        The rows that an event's reach adds on each side. Reaches may overlap.
    series : array-like of shape (n,), or a mapping or data frame of such columns, optional
        A key as for `auc_by_group`. Series may be interleaved, and nothing crosses between them.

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
    >>> point = found.sweep().at(max_fpr=0)
    >>> point.confusion, found.delays(point.threshold)
    (Confusion(tp=1, fp=0, fn=0, tn=2), array([-1.]))
    """
    block = whole_number("block", block, least=1)
    tolerance = whole_number("tolerance", tolerance, least=0)
    columns = {"y_true": y_true, "y_score": y_score}
    (rows,), groups = read_models(columns, None, pos_label, direction, nan_policy, series=series)
    timeline = Timeline.of(rows.size, groups)
    start, stop, reaches, watched, quiet = scan_log(rows, timeline, block, tolerance)
    peaks = least_in_reach(watched, reaches.reach_start, reaches.reach_stop, tolerance)
    table = _sweep_of(peaks, quiet, rows.scores.type)
    first, last = timeline.rows_at(start), timeline.rows_at(stop - 1)
    if groups is None:
        keys = np.zeros(len(first), np.int64)
    else:
        listed = np.argsort(groups.codes[first], kind="stable")
        first, last, peaks = first[listed], last[listed], peaks[listed]
        reaches = Reaches(*(field[listed] for field in reaches))
        keys = groups.keys[groups.codes[first]]
    if (kept := rows.scores.column.kept) is not None:
        first, last = np.flatnonzero(kept)[[first, last]]
    peak = rows.scores.type.to_scores(peaks)
    return Events._of(first, last + 1, keys, peak, table, block, watched, *reaches)


def _sweep_of(peaks: Keys, quiet: Keys, scores: ScoreType) -> Sweep:
    """Return the sweep of events and quiet blocks, from their keys."""
    positive = np.zeros(len(peaks) + len(quiet), np.uint8)
    positive[: len(peaks)] = 1
    # An int64 whose lower values are the alarming ones is its own key.
    keys = read_scores(Column("y_score", np.concatenate([peaks, quiet])), "lower")
    return Sweep._from_table(tabulate(Rows(positive, keys)), scores)
