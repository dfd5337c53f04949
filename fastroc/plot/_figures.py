"""The pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fastroc._decisions.hull import Hull, convex_hull
from fastroc._decisions.models import Model, as_points, class_sizes, named_models
from fastroc._decisions.points import Points
from fastroc._errors import InputError
from fastroc._summaries.confusion import Confusion
from fastroc._summaries.sweep import Sweep
from fastroc.plot._frame import Entries, axes, described, rate_axes, with_legend
from fastroc.plot._lines import draw_line
from fastroc.plot._thinning import Trace

_HULL_STYLE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
_GUIDE_STYLE: dict[str, Any] = {"color": "grey", "linestyle": ":", "linewidth": 1}
_POINT_STYLE: dict[str, Any] = {"marker": "o", "markersize": 5, "zorder": 2.5}
_OPTIMUM_STYLE: dict[str, Any] = {
    "color": "crimson",
    "linestyle": "None",
    "marker": "*",
    "markersize": 12,
    "zorder": 3,
}
_SAME_BASELINE = 1e-3
"""Lines whose heights differ by a smaller share than this cannot be told apart."""
_ENDS = np.array([0.0, 1.0])


def roc(
    models: Model | Mapping[Any, Model],
    *,
    hull: bool = True,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    prevalence: float | None = None,
    log_fpr: bool = False,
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
    log_fpr : bool
        Whether to put the false positive rate on a log axis, which shows the strict thresholds
        that rare positives need. A point with no false alarm is then an arrowhead on the edge.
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
    named, across = list(named_models(models)), convex_hull(models)
    ax = rate_axes(ax, "False positive rate", "True positive rate (recall)")
    ax.set_box_aspect(1)  # An equal aspect of the data would flatten the box at any zoom.
    if log_fpr:
        ax.set_xscale("log")
    entries: Entries = []
    for name, model in named:
        area = (model if isinstance(model, Sweep) else as_points(model)).auc()
        entries.append((_draw_roc(ax, model), described(name, f"AUC {area:.3f}")))
    if hull:
        line = draw_line(ax, Trace(across.fpr, across.tpr), **_HULL_STYLE)
        entries.append((line, f"Convex hull (AUC {across.auc():.3f})"))
    entries.append((draw_line(ax, Trace(_ENDS, _ENDS), **_GUIDE_STYLE), "Chance"))
    if (cost_fp, cost_fn, prevalence) != (None, None, None):
        costs = (1 if cost_fp is None else cost_fp, 1 if cost_fn is None else cost_fn, prevalence)
        entries += _mark_optimum(ax, across, costs)
    return with_legend(ax, entries)


def _draw_roc(ax: Axes, model: Model) -> Line2D:
    if isinstance(model, Sweep):
        tp, fp = model._curve
        return draw_line(ax, Trace(fp, tp, model.negatives, model.positives))
    points = as_points(model)
    order = np.lexsort((points.tpr, points.fpr))
    trace = Trace(points.fpr[order], points.tpr[order], jagged=True)
    return draw_line(ax, trace, linewidth=0.8, **_POINT_STYLE)


def _mark_optimum(ax: Axes, hull: Hull, costs: tuple[float, float, float | None]) -> Entries:
    point = hull.optimum(*costs)
    rise, run = hull._cost_per_rate(*costs)
    steps = np.array([-2, 0, 2])  # Far enough both ways to leave the unit square.
    equal_cost = Trace(
        point.fpr + steps * float(run / (rise + run)),
        point.tpr + steps * float(rise / (rise + run)),
    )
    line = draw_line(ax, equal_cost, in_limits=False, color="crimson", linewidth=0.8)
    star = draw_line(ax, Trace(np.array([point.fpr]), np.array([point.tpr])), **_OPTIMUM_STYLE)
    label = "Optimum" if point.source is None else f"Optimum: {point.source}"
    return [(star, label), (line, "Equal cost")]


def precision_recall(models: Model | Mapping[Any, Model], *, ax: Axes | None = None) -> Axes:
    """Draw precision against recall, and the prevalence, which is the precision of chance.

    Parameters
    ----------
    models : Sweep, Points or Confusion, or a mapping from names to any mix of them
        A sweep is drawn in the steps whose area is its average precision, and the others as
        points. `Points` need counts, which `Points.from_confusions` keeps.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import fastroc, fastroc.plot
    >>> ax = fastroc.plot.precision_recall(fastroc.Confusion(tp=8, fp=2, fn=2, tn=988))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['precision 0.800', 'Prevalence (0.01)']
    """
    named = list(named_models(models))
    prevalences = [_prevalence(name, model) for name, model in named]
    ax = rate_axes(ax, "Recall", "Precision")
    ax.set_box_aspect(1)
    entries: Entries = []
    for name, model in named:
        line, figure = (
            _draw_steps(ax, model) if isinstance(model, Sweep) else _draw_precisions(ax, model)
        )
        entries.append((line, described(name, figure)))
    ax.update_datalim([(1, min(prevalences))])
    baselines = [Trace(_ENDS, np.full(2, share)) for share in prevalences]
    line, shared = _draw_baselines(ax, baselines, entries)
    label = f"Prevalence ({prevalences[0]:.3g})" if shared else "Prevalence, in each colour"
    return with_legend(ax, [*entries, (line, label)])


def _prevalence(name: Any, model: Model) -> float:
    sizes = class_sizes(model)
    if not sizes:
        owner = "The model" if name is None else f"Model {name!r}"
        raise InputError(
            f"{owner} has rates but no counts, so its precision is unknown. "
            "Build it with Points.from_confusions, or pass a Sweep."
        )
    positives, negatives = map(sum, zip(*sizes, strict=True))
    return float(positives / (positives + negatives))


def _draw_steps(ax: Axes, model: Sweep) -> tuple[Line2D, str]:
    precision = model.precision
    heights = np.append(precision[0], precision)
    trace = Trace(model._curve.tp, heights, model.positives, jagged=True)
    return draw_line(ax, trace, drawstyle="steps-pre"), f"AP {model.average_precision():.3f}"


def _draw_precisions(ax: Axes, model: Points | Confusion) -> tuple[Line2D, str]:
    """Draw the points that flag something, unjoined: between two, precision is not linear."""
    points = as_points(model)
    positives, negatives = np.array(class_sizes(points), np.float64).T
    tp, fp = points.tpr * positives, points.fpr * negatives
    flagging = tp + fp > 0
    precision = tp[flagging] / (tp + fp)[flagging]
    (line,) = ax.plot(points.tpr[flagging], precision, linestyle="None", **_POINT_STYLE)
    if len(precision) == 1:
        return line, f"precision {precision[0]:.3f}"
    return line, f"{len(precision):,} points" if len(precision) else "flags nothing"


def _draw_baselines(ax: Axes, baselines: list[Trace], models: Entries) -> tuple[Line2D, bool]:
    """Draw what chance gives each model. Return a line for the legend, and if they all share it."""
    if all(np.allclose(each.y, baselines[0].y, rtol=_SAME_BASELINE, atol=0) for each in baselines):
        return draw_line(ax, baselines[0], in_limits=False, **_GUIDE_STYLE), True
    for baseline, (line, _) in zip(baselines, models, strict=True):
        draw_line(ax, baseline, in_limits=False, **_GUIDE_STYLE | {"color": line.get_color()})
    return Line2D([], [], **_GUIDE_STYLE), False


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
    ax = rate_axes(ax, "Probability cost", "Normalised expected cost")
    entries: Entries = [
        (_draw_cost(ax, convex_hull(model)), "Model" if name is None else str(name))
        for name, model in named
    ]
    if len(named) != 1:
        across = models if isinstance(models, Hull) else convex_hull(models)
        entries.append((_draw_cost(ax, across, **_HULL_STYLE), "Convex hull"))
    guide = draw_line(ax, Trace(np.array([0, 0.5, 1]), np.array([0, 0.5, 0])), **_GUIDE_STYLE)
    ax.set_ylim(-0.01, 0.51)
    return with_legend(ax, [*entries, (guide, "Flag nothing or everything")])


def _draw_cost(ax: Axes, hull: Hull, **style: Any) -> Line2D:
    return draw_line(ax, Trace(*hull.cost_curve(), jagged=True), **style)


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
    ax = axes(ax)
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
