"""The picture of a confusion matrix."""

import numpy as np
from matplotlib.axes import Axes

from fastroc._errors import InputError
from fastroc._summaries.confusion import Confusion
from fastroc.plot._frame import axes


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
