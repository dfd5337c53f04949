"""The area and the hull of a curve of cumulative counts that starts at the origin."""

import math
from fractions import Fraction

import numpy as np

from fastroc._kernels.areas import count_pairs, weighted_area
from fastroc._kernels.hull import EXPANSION_SIZE, upper_hull
from fastroc._types import Counts, Indices

STRETCH = 64
"""Rows that one test can rule out of the hull. Longer stretches are ruled out less often."""
_CLEARLY_BELOW = 1 - 1e-9
"""A margin far wider than rounding, so that only the exact test ever decides a close case."""
_SAFE_RATE = 1e-290
"""Smaller rates have lost digits to underflow."""
_HULL_EXPONENT = 500
"""Weights scaled to this power of two have products that neither overflow nor underflow."""


def area_under(tp: Counts, fp: Counts) -> Fraction:
    """Return the area under a curve that has both classes. For integer counts it is exact."""
    if tp.dtype.kind == "f":
        return Fraction(weighted_area(tp, fp))
    high, low = count_pairs(tp, fp)
    return Fraction((high << 64) + low, 2 * int(tp[-1]) * int(fp[-1]))


def hull_rows(tp: Counts, fp: Counts) -> Indices:
    """Return the rows that are vertices of the upper convex hull, the origin first."""
    if len(tp) <= STRETCH * STRETCH:
        return _exact_hull(tp, fp)
    rows = _near_the_hull(tp, fp)
    return rows[_exact_hull(tp[rows], fp[rows])]


def _near_the_hull(tp: Counts, fp: Counts) -> Indices:
    """Return the rows in order, without the stretches that lie wholly below a rough hull."""
    last = len(tp) - 1
    ends = np.append(np.arange(0, last, STRETCH), last)
    end_tp, end_fp = tp[ends], fp[ends]
    rough = hull_rows(end_tp, end_fp)
    tpr, fpr = end_tp / tp[last], end_fp / fp[last]
    line = np.interp(fpr[:-1], fpr[rough], tpr[rough])
    # No row of a stretch is further left than its first, or higher than its last.
    below = (tpr[1:] < line * _CLEARLY_BELOW) & (line <= 1) & (fpr[:-1] > _SAFE_RATE)
    below[[0, -1]] = False
    rows = (ends[:-1][~below, None] + np.arange(1, STRETCH + 1)).ravel()
    return np.append(0, rows[rows <= last])


def _exact_hull(tp: Counts, fp: Counts) -> Indices:
    expansion = None
    if tp.dtype.kind == "f":
        tp, fp = (np.ldexp(sums, _HULL_EXPONENT - math.frexp(sums[-1])[1]) for sums in (tp, fp))
        expansion = np.empty(EXPANSION_SIZE)
    vertices = np.empty(len(tp), np.int64)
    return vertices[: upper_hull(fp, tp, expansion, vertices)].copy()
