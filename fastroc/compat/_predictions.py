"""The metrics that take predicted labels."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastroc._errors import silenced
from fastroc._metrics.predicted import confusion
from fastroc._summaries.confusion import Confusion
from fastroc.compat._handover import (
    index_of,
    or_sklearn,
    read_classes,
    read_weights,
    require,
    require_option,
    require_switch,
)


def _count(
    y_true: Any, y_pred: Any, sample_weight: Any, labels: Any = None
) -> tuple[Confusion, list[Any]]:
    """Return the counts and the two classes, sorted or as in `labels`. The second is positive."""
    columns, classes = read_classes(y_true, y_pred, weighted=sample_weight is not None)
    if labels is not None:
        order = [index_of(label, classes) for label in labels] if np.ndim(labels) == 1 else []
        require(sorted(order) == [0, 1], "labels does not list the two classes.")
        classes = [classes[index] for index in order]
    counts = confusion(*columns, pos_label=classes[1], sample_weight=read_weights(sample_weight))
    require(counts.matrix.any(), "No row has any weight.")
    return counts, classes


def _defined(counts: Confusion, rate: str) -> float:
    with silenced():
        value: float = getattr(counts, rate)
    require(not math.isnan(value), f"The {rate} is undefined.")
    return value


def _averaged(
    rate: str,
    columns: tuple[Any, Any, Any],
    labels: Any,
    pos_label: Any,
    average: str | None,
    zero_division: Any,
) -> Any:
    """Return a rate of the positive class, or of both classes in turn, averaged as asked."""
    require_option(average, "binary", None, "micro", "macro", "weighted")
    if isinstance(zero_division, int | float):
        require(zero_division in (0, 1) or math.isnan(zero_division), "zero_division is unknown.")
    else:
        require_option(zero_division, "warn")
    second, classes = _count(*columns, labels)
    per_class = Confusion(tp=second.tn, fp=second.fn, fn=second.fp, tn=second.tp), second
    if average == "binary":
        return _defined(per_class[index_of(pos_label, classes)], rate)
    require(
        pos_label is None or (np.isscalar(pos_label) and pos_label == 1), "pos_label is unused."
    )
    if average == "micro":
        return second.accuracy
    rates = np.array([_defined(counts, rate) for counts in per_class])
    support = second.matrix.sum(axis=1) if average == "weighted" else None
    return rates if average is None else float(np.average(rates, weights=support))


@or_sklearn
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
) -> NDArray[Any]:
    """Return the confusion matrix, as `sklearn.metrics.confusion_matrix` does.

    Examples
    --------
    >>> from fastroc.compat import confusion_matrix
    >>> confusion_matrix([0, 1, 1], [0, 1, 0]).tolist()
    [[1, 0], [1, 1]]
    """
    require_option(normalize, None, "true", "pred", "all")
    matrix = _count(y_true, y_pred, sample_weight, labels)[0].matrix
    if normalize is not None:
        totals = matrix.sum(axis={"true": 1, "pred": 0}.get(normalize), keepdims=True)
        return np.asarray(matrix / np.where(totals == 0, 1, totals))
    if sample_weight is not None and np.asarray(sample_weight).dtype.kind != "f":
        return matrix.astype(np.int64)
    return matrix


@or_sklearn
def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the accuracy, as `sklearn.metrics.accuracy_score` does.

    Examples
    --------
    >>> from fastroc.compat import accuracy_score
    >>> accuracy_score([0, 1, 1, 1], [0, 1, 0, 1])
    0.75
    """
    require_switch(normalize)
    counts, _ = _count(y_true, y_pred, sample_weight)
    return counts.accuracy if normalize else float(counts.tp + counts.tn)


@or_sklearn
def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """Return the balanced accuracy, as `sklearn.metrics.balanced_accuracy_score` does.

    Examples
    --------
    >>> from fastroc.compat import balanced_accuracy_score
    >>> balanced_accuracy_score([0, 1, 1], [0, 1, 0])
    0.75
    """
    require_switch(adjusted)
    score = _defined(_count(y_true, y_pred, sample_weight)[0], "balanced_accuracy")
    return 2 * score - 1 if adjusted else score


@or_sklearn
def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return Matthews' correlation, as `sklearn.metrics.matthews_corrcoef` does.

    Examples
    --------
    >>> from fastroc.compat import matthews_corrcoef
    >>> matthews_corrcoef([0, 1, 1], [0, 1, 0])
    0.5
    """
    return _defined(_count(y_true, y_pred, sample_weight)[0], "mcc")


@or_sklearn
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the recall, as `sklearn.metrics.recall_score` does.

    Examples
    --------
    >>> from fastroc.compat import recall_score
    >>> recall_score([0, 1, 1], [0, 1, 0])
    0.5
    """
    columns = y_true, y_pred, sample_weight
    return _averaged("recall", columns, labels, pos_label, average, zero_division)


@or_sklearn
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the precision, as `sklearn.metrics.precision_score` does.

    Examples
    --------
    >>> from fastroc.compat import precision_score
    >>> precision_score([0, 1, 1], [0, 1, 0])
    1.0
    """
    columns = y_true, y_pred, sample_weight
    return _averaged("precision", columns, labels, pos_label, average, zero_division)


@or_sklearn
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the F1 score, as `sklearn.metrics.f1_score` does.

    Examples
    --------
    >>> from fastroc.compat import f1_score
    >>> f1_score([0, 1, 1], [0, 1, 0])
    0.6666666666666666
    """
    columns = y_true, y_pred, sample_weight
    return _averaged("f1", columns, labels, pos_label, average, zero_division)
