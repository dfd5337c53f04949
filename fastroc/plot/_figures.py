"""The four pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastroc._decisions.hull import Hull, convex_hull
from fastroc._decisions.models import Model, as_points, named_models
from fastroc._errors import InputError
from fastroc._summaries.confusion import Confusion
from fastroc._summaries.sweep import Sweep
from fastroc.plot._thinning import jagged_rows, rising_rows

_Entries = list[tuple[Any, str]]
_UNIT_RANGE = -0.02, 1.02
_HULL_STYLE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
_GUIDE_STYLE: dict[str, Any] = {"color": "grey", "linestyle": ":", "linewidth": 1}


def roc(
    models: Model | Mapping[Any, Model],
    *,
    hull: bool = True,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    prevalence: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ROC curves, their convex hull and the chance line.

    Parameters
    ----------
    models : Sweep, Points or Confusion, or a mapping from names to any mix of them
    hull : bool
        Whether to draw the hull across the models.
    cost_fp, cost_fn, prevalence : float, optional
        Give any of them to mark `Hull.optimum` with its line of equal cost. A cost defaults to 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> ax = fastroc.plot.roc({"tree": fastroc.sweep([0, 0, 1, 1], [1, 3, 2, 4])}, cost_fn=5)
    >>> ax.get_legend().get_texts()[0].get_text()
    'tree (AUC 0.750)'
    """
    named = list(named_models(models))
    ax = _unit_square(ax, "False positive rate", "True positive rate (recall)")
    entries: _Entries = []
    for name, model in named:
        if isinstance(model, Sweep):
            tp, fp = model._curve
            rows = rising_rows(fp, tp)
            lines = ax.plot(fp[rows] / model.negatives, tp[rows] / model.positives)
        else:
            model = as_points(model)
            order = np.lexsort((model.tpr, model.fpr))
            lines = ax.plot(model.fpr[order], model.tpr[order], "o-", markersize=4, linewidth=0.8)
        entries.append((lines[0], _described(name, f"AUC {model.auc():.3f}")))
    across = convex_hull(models)
    if hull:
        (line,) = ax.plot(across.fpr, across.tpr, **_HULL_STYLE)
        entries.append((line, f"Convex hull (AUC {across.auc():.3f})"))
    entries.append((ax.plot([0, 1], [0, 1], **_GUIDE_STYLE)[0], "Chance"))
    if (cost_fp, cost_fn, prevalence) != (None, None, None):
        costs = (1 if cost_fp is None else cost_fp, 1 if cost_fn is None else cost_fn, prevalence)
        entries += _mark_optimum(ax, across, costs)
    ax.set_aspect("equal")
    return _with_legend(ax, entries, "lower right")


def _mark_optimum(ax: Axes, hull: Hull, costs: tuple[float, float, float | None]) -> _Entries:
    point = hull.optimum(*costs)
    rise, run = hull._cost_per_rate(*costs)
    further = point.fpr + float(run / (rise + run)), point.tpr + float(rise / (rise + run))
    line = ax.axline((point.fpr, point.tpr), further, color="crimson", linewidth=0.8)
    (marker,) = ax.plot(point.fpr, point.tpr, "*", color="crimson", markersize=12, zorder=3)
    label = "Optimum" if point.source is None else f"Optimum: {point.source}"
    return [(marker, label), (line, "Equal cost")]


def precision_recall(models: Sweep | Mapping[Any, Sweep], *, ax: Axes | None = None) -> Axes:
    """Draw precision against recall, in the steps whose area is the average precision.

    Parameters
    ----------
    models : Sweep, or a mapping from names to sweeps
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> fastroc.plot.precision_recall(fastroc.sweep([0, 1], [0.2, 0.8])).get_ylabel()
    'Precision'
    """
    sweeps = []
    for name, model in named_models(models):
        if not isinstance(model, Sweep):
            raise InputError(
                f"A {type(model).__name__} has no such curve. Pass what sweep returns."
            )
        sweeps.append((name, model))
    ax = _unit_square(ax, "Recall", "Precision")
    entries: _Entries = []
    for name, model in sweeps:
        precision = model.precision
        rows = jagged_rows(model.tp, precision)
        recall = np.append(0, model.tp[rows] / model.positives)
        (line,) = ax.plot(recall, precision[np.append(0, rows)], drawstyle="steps-pre")
        entries.append((line, _described(name, f"AP {model.average_precision():.3f}")))
    return _with_legend(ax, entries, "best")


def cost(models: Model | Mapping[Any, Model] | Hull, *, ax: Axes | None = None) -> Axes:
    """Draw `Hull.cost_curve` for each model, and for the best of them at each cost.

    Parameters
    ----------
    models : Hull, Sweep, Points or Confusion, or a mapping from names to any of the last three
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> fastroc.plot.cost(fastroc.Points([0.1], [0.8])).get_xlabel()
    'Probability cost'
    """
    named = [] if isinstance(models, Hull) else list(named_models(models))
    ax = _unit_square(ax, "Probability cost", "Normalised expected cost")
    entries: _Entries = [
        (ax.plot(*convex_hull(model).cost_curve())[0], "Model" if name is None else str(name))
        for name, model in named
    ]
    if len(named) != 1:
        across = models if isinstance(models, Hull) else convex_hull(models)
        entries.append((ax.plot(*across.cost_curve(), **_HULL_STYLE)[0], "Convex hull"))
    (guide,) = ax.plot([0, 0.5, 1], [0, 0.5, 0], **_GUIDE_STYLE)
    ax.set_ylim(-0.01, 0.51)
    return _with_legend(ax, [*entries, (guide, "Flag nothing or everything")], "upper right")


def confusion(counts: Confusion, *, ax: Axes | None = None) -> Axes:
    """Draw a confusion matrix, shaded by the share of each class so that a rare one shows.

    Parameters
    ----------
    counts : Confusion
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> fastroc.plot.confusion(fastroc.Confusion(tp=8, fp=10, fn=2, tn=980)).get_xlabel()
    'Predicted'
    """
    if not isinstance(counts, Confusion):
        raise InputError(f"counts is a {type(counts).__name__}. Pass what confusion returns.")
    ax = _axes(ax)
    matrix = counts.matrix
    totals = matrix.sum(axis=1, keepdims=True)
    shares = matrix / np.where(totals == 0, 1, totals)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        count = format(matrix[row, column], ",.6g" if matrix.dtype.kind == "f" else ",")
        text = f"{count}\n{share:.1%}" if totals[row, 0] else count
        ax.text(
            column, row, text, ha="center", va="center", color="white" if share > 0.5 else "black"
        )
    ax.set_xticks([0, 1], ["Negative", "Positive"])
    ax.set_yticks([0, 1], ["Negative", "Positive"])
    ax.set(xlabel="Predicted", ylabel="Actual")
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Only now, since it brings global state and a backend.

    return pyplot.figure(layout="constrained").add_subplot()


def _unit_square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = _axes(ax)
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=_UNIT_RANGE, ylim=_UNIT_RANGE)
    return ax


def _described(name: Any, figure: str) -> str:
    return figure if name is None else f"{name} ({figure})"


def _with_legend(ax: Axes, entries: _Entries, place: Any) -> Axes:
    """Add a legend of plain text. Left alone, matplotlib hides "_name" and typesets "$x$"."""
    legend = ax.legend([handle for handle, _ in entries], ["-"] * len(entries), loc=place)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False, usetex=False, fontsize="small")
    return ax
