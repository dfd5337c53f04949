"""Exact geometry of the few points that several models pool."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

Position: TypeAlias = tuple[Fraction, Fraction]
"""A false and a true positive rate."""

NOTHING: Position = (Fraction(0), Fraction(0))
EVERYTHING: Position = (Fraction(1), Fraction(1))
_SIMPLE_DENOMINATOR = 10**7
"""No two fractions with denominators up to this round to the same float of at most 1."""


def as_meant(value: float) -> Fraction:
    """Return the simple fraction that rounds to a float, if any, so that 0.1 is one in ten."""
    simple = Fraction(value).limit_denominator(_SIMPLE_DENOMINATOR)
    return simple if float(simple) == value else Fraction(value)


def upper_hull(positions: Sequence[Position]) -> list[Position]:
    """Return the vertices from (0, 0) to (1, 1) of the hull of the positions and those corners."""
    hull: list[Position] = []
    for x, y in sorted({NOTHING, *positions, EVERYTHING}):
        while len(hull) > 1:
            (ax, ay), (bx, by) = hull[-2:]
            if (by - ay) * (x - bx) > (y - by) * (bx - ax):
                break
            hull.pop()
        hull.append((x, y))
    return hull


def trapezoid_area(positions: Sequence[Position]) -> float:
    """Return the area under the line through ordered positions."""
    edges = itertools.pairwise(positions)
    return float(sum((bx - ax) * (ay + by) for (ax, ay), (bx, by) in edges) / 2)
