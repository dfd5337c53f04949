"""Choosing a row of a table, whose row 0 is the origin. Ties go to the stricter threshold."""

import bisect
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from fastroc._algorithms.convexity import hull_rows
from fastroc._types import Counts

_Criterion = Callable[[Fraction, Fraction, Fraction, Fraction], Fraction]


def _within_fpr(tp: Counts, fp: Counts, max_fpr: float) -> int:
    """Return the row of highest recall whose false positive rate is at most `max_fpr`."""
    last = bisect.bisect_right(fp, max_fpr, key=lambda count: count / fp[-1]) - 1
    return int(np.searchsorted(tp, tp[last]))


def _reaching_tpr(tp: Counts, fp: Counts, min_tpr: float) -> int:
    """Return the first row whose recall is at least `min_tpr`."""
    return bisect.bisect_left(tp, min_tpr, key=lambda count: count / tp[-1])


def _keeping_precision(tp: Counts, fp: Counts, min_precision: float) -> int:
    """Return the row of highest recall whose precision is at least `min_precision`."""
    enough = tp[1:] / (tp[1:] + fp[1:]) >= min_precision
    return int(np.searchsorted(tp, tp[1:].max(where=enough, initial=0)))


def _within_flagged(tp: Counts, fp: Counts, max_flagged: float) -> int:
    """Return the row of highest recall that flags at most `max_flagged`."""
    return int(np.searchsorted(tp, tp[last_within(tp, fp, max_flagged)]))


def last_within(tp: Counts, fp: Counts, limit: float) -> int:
    """Return the last row that flags at most `limit` rows, or so much weight."""
    return bisect.bisect_right(range(len(tp)), limit, key=lambda i: tp.item(i) + fp.item(i)) - 1


BOUNDS = {
    "max_fpr": _within_fpr,
    "min_tpr": _reaching_tpr,
    "min_precision": _keeping_precision,
    "max_flagged": _within_flagged,
}


def _youden(tp: Fraction, fp: Fraction, positives: Fraction, negatives: Fraction) -> Fraction:
    return tp / positives - fp / negatives


def _f1(tp: Fraction, fp: Fraction, positives: Fraction, negatives: Fraction) -> Fraction:
    return tp / (tp + fp + positives)


def _mcc(tp: Fraction, fp: Fraction, positives: Fraction, negatives: Fraction) -> Fraction:
    """Return the square of MCC times a constant. MCC is never negative on the hull."""
    margins = (tp + fp) * (positives + negatives - tp - fp)
    return margins and (tp * negatives - fp * positives) ** 2 / margins


CRITERIA: dict[str, _Criterion] = {"youden": _youden, "f1": _f1, "mcc": _mcc}


def best_row(tp: Counts, fp: Counts, criterion: str) -> int:
    """Return the row that maximises a criterion.

    Each is quasi-convex, so its maximum lies at one of the hull's few vertices. Those are compared
    as fractions, so that rounding breaks no tie.
    """

    def counts(row: int) -> tuple[Fraction, Fraction]:
        return Fraction(tp[row].item()), Fraction(fp[row].item())

    rows: list[int] = hull_rows(tp, fp).tolist()
    return max(rows, key=lambda row: CRITERIA[criterion](*counts(row), *counts(-1)))
