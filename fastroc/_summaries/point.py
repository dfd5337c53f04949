"""One point of ROC space, and how to reach it."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastroc._algorithms.checked import OMIT_ADVICE
from fastroc._errors import InputError, undefined
from fastroc._inputs.columns import read_columns
from fastroc._inputs.scores import read_scores
from fastroc._summaries.confusion import Confusion
from fastroc._summaries.values import Built
from fastroc._types import Direction

Rule: TypeAlias = Direction | Literal["nothing", "everything"] | None
"""How a point flags scores. None is for a classifier that has no scores."""


class OperatingPoint(Built):
    """A classifier at one threshold, as `Sweep.at`, `Sweep.best` and `Hull` return it.

    Attributes
    ----------
    fpr, tpr : float
        The false and the true positive rate.
    threshold : object
        The score threshold, or the setting of a `Points` model. None where nothing is flagged, at
        a hull's corners, and for a `Confusion` model.
    source : object
        The model's name in a hull of named models. Otherwise, and at the corners, None.
    confusion : Confusion or None
        The counts, where they are known.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.sweep([0, 0, 1, 1], [1, 3, 2, 4]).at(max_fpr=0)
    OperatingPoint(fpr=0, tpr=0.5, threshold=4)
    """

    fpr: float
    tpr: float
    threshold: Any
    source: Any
    confusion: Confusion | None
    _rule: Rule

    @property
    def recall(self) -> float:
        """The share of positives that are flagged, which is `tpr`."""
        return self.tpr

    @property
    def specificity(self) -> float:
        """The share of negatives that are not flagged."""
        return 1 - self.fpr if self.confusion is None else self.confusion.specificity

    @property
    def precision(self) -> float:
        """The share of flagged rows that are positive. NaN if there are none, or no counts."""
        if self.confusion is None:
            return undefined("Precision", "the point has rates but no counts")
        return self.confusion.precision

    def flag(self, y_score: ArrayLike) -> NDArray[np.bool_]:
        """Apply the point to scores, in the direction of the model that it came from.

        Parameters
        ----------
        y_score : array-like of shape (n,)
            Scores of that model, with no missing value.

        Returns
        -------
        ndarray of bool, of shape (n,)

        Examples
        --------
        >>> import fastroc
        >>> point = fastroc.sweep([0, 1], [0.7, 0.2], direction="lower").best("youden")
        >>> point.flag([0.1, 0.2, 0.3])
        array([ True,  True, False])
        """
        if self._rule is None:
            raise InputError(
                "This point has no score threshold: it comes from Points or a Confusion. "
                "Deploy the classifier that its source and threshold name."
            )
        try:
            (column,) = read_columns("raise", y_score=y_score)
            column.refuse_nan()
        except InputError as error:
            way_out = "Drop or fill them first."
            raise InputError(str(error).replace(OMIT_ADVICE, way_out)) from None
        scores = read_scores(column, "lower" if self._rule == "lower" else "higher")
        if self._rule in ("nothing", "everything"):
            return np.full(len(column.values), self._rule == "everything")
        flags = np.empty(len(column.values), np.uint8)
        return scores.flag(slice(None), scores.type.last_key(self.threshold), flags).view(np.bool_)

    def __repr__(self) -> str:
        shown = repr if isinstance(self.threshold, str) else str
        source = "" if self.source is None else f", source={self.source!r}"
        return (
            f"OperatingPoint(fpr={self.fpr:.4g}, tpr={self.tpr:.4g}, "
            f"threshold={shown(self.threshold)}{source})"
        )
