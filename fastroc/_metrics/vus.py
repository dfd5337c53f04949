"""The volume under the surface: areas that forgive a flag near an event."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from fastroc._algorithms.events.volumes import volumes
from fastroc._arguments import whole_number
from fastroc._errors import InputError, absent_class, undefined, warn
from fastroc._inputs.scored_rows import read_rows
from fastroc._summaries.values import Built
from fastroc._types import Direction, NanPolicy

MAX_WINDOW = 10_000
"""Real windows are hundreds of rows, and the time can grow with the square of the window."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Volume(Built):
    """What `vus` returns.

    Attributes
    ----------
    roc, pr : float
        The volumes under the ROC and the precision-recall surface: VUS-ROC and VUS-PR.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.vus([0, 0, 1, 1], [1, 3, 2, 4], window=0).roc
    0.75
    """

    roc: float
    pr: float

    def __repr__(self) -> str:
        return f"Volume(roc={self.roc:.4g}, pr={self.pr:.4g})"


def vus(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    window: int,
    n_thresholds: int | None = 250,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Volume:
    """Return the volumes under the ROC and precision-recall surfaces of one series.

    Each is the mean of an area over the widths from 0 to `window`. At a width, a flag up to half
    of it away from an event earns partial credit, and recall is scaled by the share of events hit.

    Parameters
    ----------
    y_true, y_score, pos_label, direction, nan_policy
        As for `roc_auc`. Rows are in order of time or depth. Omitted rows are dropped first.
    window : int
        The greatest width in rows, from 0 to 10,000. Compare volumes only at the same window.
    n_thresholds : int or None
        How many thresholds to take, evenly spaced in rank, and at least 2. The default gives the
        figures of the TSB-AD benchmark. None takes every distinct score. There is a warning if
        the positives are fewer than the rows between two thresholds.

    Returns
    -------
    Volume
        NaN, with an `UndefinedMetricWarning`, unless both classes have rows.

    See Also
    --------
    events : Incidents caught, false alarms and delays at each threshold.
    roc_auc, average_precision : The areas by rows, with no credit for a near miss.

    References
    ----------
    .. [1] Paparrizos, Boniol, Palpanas, Tsay, Elmore and Franklin (2022). Volume under the
           surface: a new accuracy evaluation measure for time-series anomaly detection.
           Proceedings of the VLDB Endowment 15(11).
    .. [2] Liu and Paparrizos (2024). The elephant in the room: towards a reliable time-series
           anomaly detection benchmark. NeurIPS, Datasets and Benchmarks.

    Examples
    --------
    >>> import fastroc
    >>> labels, scores = [0, 0, 0, 1, 1, 0, 0, 0], [2, 1, 8, 3, 4, 1, 5, 1]
    >>> fastroc.vus(labels, scores, window=4).pr > fastroc.average_precision(labels, scores)
    True
    """
    window = whole_number("window", window, least=0)
    if window > MAX_WINDOW:
        raise InputError(
            f"window must be at most {MAX_WINDOW:,} rows, not {window:,}. "
            "Pass a shorter one, or down-sample the series."
        )
    if n_thresholds is not None:
        n_thresholds = whole_number("n_thresholds", n_thresholds, least=2)
    rows = read_rows(y_true, y_score, None, pos_label, direction, nan_policy)
    positives = rows.count_positives()
    if reason := absent_class(positives, rows.size - positives):
        return Volume._of(undefined("VUS", reason), math.nan)
    if n_thresholds is None or n_thresholds >= rows.size:
        return Volume._of(*volumes(rows, window, None))
    if positives < (rows_between := (rows.size - 1) / (n_thresholds - 1)):
        warn(
            f"{n_thresholds:,} thresholds are too coarse for these rare events: "
            f"{rows_between:,.0f} rows lie between two, and only {positives:,} are positive. "
            "Pass n_thresholds=None to take every distinct score."
        )
    return Volume._of(*volumes(rows, window, n_thresholds))
