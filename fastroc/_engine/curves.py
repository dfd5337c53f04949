"""The area and the hull of a curve of cumulative counts that starts at the origin."""

import math
from fractions import Fraction

import numpy as np

from fastroc._kernels.areas import count_pairs, weighted_area
from fastroc._kernels.hull import EXPANSION_SIZE, upper_hull
from fastroc._kernels.types import Counts, Indices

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
    expansion = None
    if tp.dtype.kind == "f":
        tp, fp = (np.ldexp(sums, _HULL_EXPONENT - math.frexp(sums[-1])[1]) for sums in (tp, fp))
        expansion = np.empty(EXPANSION_SIZE)
    vertices = np.empty(len(tp), np.int64)
    return vertices[: upper_hull(fp, tp, expansion, vertices)].copy()
