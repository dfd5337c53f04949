"""The upper convex hull of a ROC curve, with exact orientation tests.

The hull of every 64th point first rules out the stretches that lie clearly below it. The rest go
through Andrew's monotone chain. Counts are compared by 128-bit products. Weights are compared as
floats where that is safe, and otherwise by an expansion: a sum of floats that share no bits, as in
Shewchuk's robust predicates.
"""

import math

import numpy as np

from fastroc._algorithms.sums import add
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import fused_multiply_add, wide_product
from fastroc._types import Counts, Floats, Indices, Out

STRETCH = 64
"""Rows that one test can rule out of the hull. Longer stretches are ruled out less often."""
_CLEARLY_BELOW = 1 - 1e-9
"""A margin far wider than rounding, so that only the exact test ever decides a close case."""
_SAFE_RATE = 1e-290
"""Smaller rates have lost digits to underflow."""
_HULL_EXPONENT = 500
"""Weights scaled to this power of two have products that neither overflow nor underflow."""
EXPANSION_SIZE = 12
"""A cross product is six products, and each takes two floats to hold exactly."""
_ROUNDING_BOUND = 2.0**-50
"""More than the relative error of a cross product in floats."""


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


@kernel
def upper_hull(
    fp: Counts, tp: Counts, expansion: Out[Floats | None], vertices: Out[Indices]
) -> int:
    """Write the upper hull's vertex indices and return how many there are.

    The points are already ordered, so each is pushed and popped at most once.
    Float counts come with an `expansion` to work in, and scaled so that products stay in range.
    """
    vertices[0] = 0
    count, last = 1, len(fp) - 1
    for point in range(1, last + 1):
        # Only an outer corner of the staircase can be a vertex. Where rounding has absorbed a
        # weight, a point repeats, and the first of the copies stands for all.
        if point < last and tp[point] == tp[point - 1]:
            continue
        if point < last and fp[point] == fp[point + 1] and tp[point] < tp[point + 1]:
            continue
        if fp[point] == fp[vertices[count - 1]] and tp[point] == tp[vertices[count - 1]]:
            continue
        while count > 1:
            a, b = vertices[count - 2], vertices[count - 1]
            if expansion is None:
                if _counts_turn_right(fp, tp, a, b, point):
                    break
            elif _floats_turn_right(fp, tp, a, b, point, expansion):
                break
            count -= 1
        vertices[count] = point
        count += 1
    return count


@kernel
def _counts_turn_right(x: Counts, y: Counts, a: int, b: int, c: int) -> bool:
    left_high, left_low = wide_product(y[b] - y[a], x[c] - x[b])
    right_high, right_low = wide_product(y[c] - y[b], x[b] - x[a])
    turns: bool = left_high > right_high or (left_high == right_high and left_low > right_low)
    return turns


@kernel
def _floats_turn_right(
    x: Floats, y: Floats, a: int, b: int, c: int, expansion: Out[Floats]
) -> bool:
    left, right = (y[b] - y[a]) * (x[c] - x[b]), (y[c] - y[b]) * (x[b] - x[a])
    if abs(left - right) > _ROUNDING_BOUND * (left + right):
        return bool(left > right)
    # Too close for floats: add the products without error, as floats that share no bits.
    size = 0
    for first, second in ((a, b), (b, c), (c, a)):
        size = _add_product(expansion, size, y[first], x[second])
        size = _add_product(expansion, size, -x[first], y[second])
    while size > 1 and expansion[size - 1] == 0:
        size -= 1
    return bool(expansion[size - 1] > 0)


@kernel
def _add_product(expansion: Out[Floats], size: int, left: float, right: float) -> int:
    rounded = left * right
    for term in (fused_multiply_add(left, right, -rounded), rounded):
        for i in range(size):
            term, expansion[i] = add(term, 0.0, expansion[i])
        expansion[size] = term
        size += 1
    return size
