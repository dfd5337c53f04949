"""The four outcomes at one threshold."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastroc._engine.counting import count_outcomes, read_flags, sum_outcomes
from fastroc._engine.weights import MAX_TOTAL_WEIGHT, read_weighted
from fastroc._errors import InputError, absent_class, undefined
from fastroc._inputs.arguments import Direction, NanPolicy, non_negative, rate
from fastroc._metrics.values import Summary
from fastroc._summaries.rates import Rates


@dataclass(frozen=True, eq=False, kw_only=True)
class Confusion(Rates[float], Summary):
    """Confusion counts, with every rate as a property. Add two with ``+``.

    Parameters
    ----------
    tp, fp, fn, tn : int or float
        True positives, false positives, false negatives and true negatives. If one is a float,
        all become floats.

    Examples
    --------
    >>> import fastroc
    >>> counts = fastroc.Confusion(tp=8, fp=10, fn=2, tn=980)
    >>> counts.recall, counts.accuracy
    (0.8, 0.988)
    """

    tp: float
    fp: float
    fn: float
    tn: float

    def __post_init__(self) -> None:
        counts = {name: non_negative(name, count) for name, count in vars(self).items()}
        if sum(counts.values()) > MAX_TOTAL_WEIGHT:
            raise InputError(f"The counts add up to more than {MAX_TOTAL_WEIGHT}. Scale them down.")
        weighted = any(isinstance(count, float) for count in counts.values())
        for name, count in counts.items():
            object.__setattr__(self, name, float(count) if weighted else count)

    @property
    def matrix(self) -> NDArray[Any]:
        """``[[tn, fp], [fn, tp]]``: rows are actual classes, and columns predicted ones."""
        return np.array([[self.tn, self.fp], [self.fn, self.tp]])

    def at_prevalence(self, p: float) -> "Confusion":
        """Return the counts to expect where a share `p` of the rows is positive.

        Recall, specificity and the total stay the same.

        Parameters
        ----------
        p : float
            Between 0 and 1, ends excluded.

        Returns
        -------
        Confusion

        Examples
        --------
        >>> import fastroc
        >>> counts = fastroc.Confusion(tp=90, fp=10, fn=10, tn=90)
        >>> round(counts.at_prevalence(0.001).precision, 4)
        0.0089
        """
        p = rate("The prevalence", p, ends_allowed=False)
        if reason := absent_class(self.tp + self.fn, self.fp + self.tn):
            raise InputError(
                f"The prevalence cannot be changed: {reason}. Both classes are needed."
            )
        total = self.tp + self.fp + self.fn + self.tn
        positives, negatives = p * total, (1 - p) * total
        return Confusion(
            tp=self.recall * positives,
            fp=self.fpr * negatives,
            fn=self.fnr * positives,
            tn=self.specificity * negatives,
        )

    def _report(self, metric: str, value: Any, reason: str) -> float:
        return undefined(metric, reason) if math.isnan(value) else float(value)

    def _plus(self, other: Self) -> Self:
        return type(self)(
            tp=self.tp + other.tp,
            fp=self.fp + other.fp,
            fn=self.fn + other.fn,
            tn=self.tn + other.tn,
        )


def confusion(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    threshold: float | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: object = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
) -> Confusion:
    """Count true and false positives and negatives.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Labels of two classes.
    y_pred : array-like of shape (n,)
        Predicted labels, or Booleans where True means flagged. With `threshold`, scores.
    threshold : float, optional
        Flag a row when ``score >= threshold``, or ``score <= threshold`` with
        ``direction="lower"``. It is first rounded to the scores' float type.
    sample_weight, pos_label, direction, nan_policy
        As for `roc_auc`. `direction` has no effect without `threshold`.

    Returns
    -------
    Confusion
        Integers without weights, and floats with them.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.confusion([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9], threshold=0.5)
    Confusion(tp=2, fp=1, fn=0, tn=1)
    """
    (truth, predicted), weights = read_weighted(
        nan_policy, sample_weight, y_true=y_true, y_pred=y_pred
    )
    flags = read_flags(truth, predicted, threshold, pos_label, direction)
    if weights is None:
        tn, fp, fn, tp = count_outcomes(flags)
    else:
        tn, fp, fn, tp = sum_outcomes(flags, weights)[0].tolist()
    return Confusion._of(tp, fp, fn, tn)
