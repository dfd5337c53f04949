"""The picture of estimates with their intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastroc._decisions.models import by_name, owner
from fastroc._errors import InputError
from fastroc._summaries.interval import Interval
from fastroc.plot._frame import PLAIN_TEXT, axes, described, escaped
from fastroc.plot._guides import POINT_STYLE

_MOST_ROWS = 300
"""A taller picture is no longer read, and each row's name takes milliseconds to draw."""
_ROW_INCHES, _FRAME_INCHES = 0.22, 1.2


def intervals(
    results: Interval | Mapping[Any, Interval | tuple[float, float, float]],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a row for each group or model, with its estimate and interval, the lowest on top.

    Parameters
    ----------
    results : mapping from names to an Interval, or to ``(estimate, low, high)``
        An estimate without an interval is a point alone, and one that is NaN comes last. Of more
        than 300 results, the lowest 300 are drawn.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure that is tall enough for the rows.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> ax = fastroc.plot.intervals({"web": (0.9, 0.8, 0.95), "db": (0.5, 0.4, 0.6)})
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['db', 'web']
    """
    named = by_name(results, "interval")
    figures = np.array([_figures_of(name, result) for name, result in named])
    shown = np.argsort(figures[:, 0], kind="stable")[:_MOST_ROWS]
    (estimate, low, high), rows = figures[shown].T, np.arange(len(shown))
    ax = axes(ax, inches_high=_FRAME_INCHES + _ROW_INCHES * len(rows))
    (points,) = ax.plot(estimate, rows, linestyle="None", **POINT_STYLE)
    ax.hlines(rows, low, high, color=points.get_color())
    names = [
        escaped(described(named[i][0]) + " (undefined)" * bool(np.isnan(figures[i, 0])))
        for i in shown
    ]
    ax.set_yticks(rows, names, **PLAIN_TEXT)
    ax.set(xlabel="Estimate and interval", ylim=(len(rows) - 0.5, -0.5))
    if len(rows) < len(named):
        ax.set_ylabel(f"The lowest {len(rows)} of {len(named):,}")
    ax.grid(axis="x", linewidth=0.4)
    return ax


def _figures_of(name: Any, result: Any) -> tuple[float, float, float]:
    if isinstance(result, Interval):
        return result.estimate, result.low, result.high
    try:
        estimate, low, high = np.array(result, np.float64).reshape(3)
    except (TypeError, ValueError):
        raise InputError(
            f"{owner(name)} is a {type(result).__name__}. Pass an Interval, such as auc_interval "
            "returns, or (estimate, low, high); and several as {name: interval}."
        ) from None
    return estimate, low, high
