"""The rates of a confusion matrix, written once for single counts and for arrays of them."""

from typing import Any, Generic, TypeVar

import numpy as np

from fastroc._arguments import non_negative

_Rate = TypeVar("_Rate")

_NO_POSITIVES = "there are no positives"
_NO_NEGATIVES = "there are no negatives"
_NO_ROWS = "there are no rows"
_ONE_CLASS = "a class has no rows"


def _share(part: Any, rest: Any) -> Any:
    """Return ``part / (part + rest)``, or NaN where both are zero."""
    whole = part + rest
    if isinstance(whole, np.ndarray):
        return np.divide(part, whole, out=np.full(len(whole), np.nan), where=whole > 0)
    return part / whole if whole else np.nan


class Rates(Generic[_Rate]):
    """Rates from `tp`, `fp`, `fn` and `tn`. An undefined one is NaN, with a warning."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    def _report(self, metric: str, value: Any, reason: str) -> _Rate:
        """Return `value`, with a warning that gives `reason` if it is NaN."""
        raise NotImplementedError

    @property
    def recall(self) -> _Rate:
        """The share of positives that are flagged: sensitivity, or the true positive rate."""
        return self._report("Recall", _share(self.tp, self.fn), _NO_POSITIVES)

    @property
    def specificity(self) -> _Rate:
        """The share of negatives that are not flagged."""
        return self._report("Specificity", _share(self.tn, self.fp), _NO_NEGATIVES)

    @property
    def fpr(self) -> _Rate:
        """The share of negatives that are flagged."""
        return self._report("The false positive rate", _share(self.fp, self.tn), _NO_NEGATIVES)

    @property
    def fnr(self) -> _Rate:
        """The share of positives that are not flagged."""
        return self._report("The false negative rate", _share(self.fn, self.tp), _NO_POSITIVES)

    @property
    def precision(self) -> _Rate:
        """The share of flagged rows that are positive."""
        return self._report("Precision", _share(self.tp, self.fp), "no row is flagged")

    @property
    def npv(self) -> _Rate:
        """The share of unflagged rows that are negative: the negative predictive value."""
        return self._report("NPV", _share(self.tn, self.fn), "no row is left unflagged")

    @property
    def accuracy(self) -> _Rate:
        """The share of rows that are classified correctly."""
        return self._report("Accuracy", _share(self.tp + self.tn, self.fp + self.fn), _NO_ROWS)

    @property
    def error_rate(self) -> _Rate:
        """The share of rows that are classified wrongly."""
        return self._report(
            "The error rate", _share(self.fp + self.fn, self.tp + self.tn), _NO_ROWS
        )

    @property
    def balanced_accuracy(self) -> _Rate:
        """The mean of recall and specificity."""
        mean = (_share(self.tp, self.fn) + _share(self.tn, self.fp)) / 2
        return self._report("Balanced accuracy", mean, _ONE_CLASS)

    @property
    def g_mean(self) -> _Rate:
        """The geometric mean of recall and specificity."""
        mean = np.sqrt(_share(self.tp, self.fn) * _share(self.tn, self.fp))
        return self._report("The G-mean", mean, _ONE_CLASS)

    @property
    def f1(self) -> _Rate:
        """The harmonic mean of precision and recall."""
        value = _share(2 * self.tp, self.fp + self.fn)
        return self._report("F1", value, "no row is positive or flagged")

    @property
    def mcc(self) -> _Rate:
        """Matthews' correlation between labels and flags, from -1 to 1."""
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        # As products of rates, which cannot overflow and which make a perfect score exactly 1.
        right = (_share(tp, fn) * _share(tn, fp)) * (_share(tp, fp) * _share(tn, fn))
        wrong = (_share(fn, tp) * _share(fp, tn)) * (_share(fp, tp) * _share(fn, tn))
        reason = "all labels or all predictions are the same"
        return self._report("MCC", np.sqrt(right) - np.sqrt(wrong), reason)

    def fbeta(self, beta: float) -> _Rate:
        """Return the F-score that counts recall `beta` times as much as precision.

        Parameters
        ----------
        beta : float
            Finite and not negative. 0 gives precision, and 1 gives `f1`.

        Returns
        -------
        float, or an array with one for each group

        Examples
        --------
        >>> import fastroc
        >>> fastroc.Confusion(tp=2, fp=2, fn=2, tn=9).fbeta(2)
        0.5
        """
        beta = float(non_negative("beta", beta))
        of_false_alarms = 1 / (1 + beta * beta)
        of_misses = 1 - of_false_alarms if beta > 1 else beta * beta * of_false_alarms
        value = _share(self.tp, of_misses * self.fn + of_false_alarms * self.fp)
        return self._report("The F-score", value, "no row that it counts is positive or flagged")


NAMES = tuple(name for name, member in vars(Rates).items() if isinstance(member, property))
