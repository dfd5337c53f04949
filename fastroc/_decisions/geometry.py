"""Exact geometry of the few points that several models pool."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

Position: TypeAlias = tuple[Fraction, Fraction]
"""A false and a true positive rate."""
_Homogeneous: TypeAlias = tuple[int, int, int]
"""A position as two numerators and their common denominator."""

NOTHING: Position = (Fraction(0), Fraction(0))
EVERYTHING: Position = (Fraction(1), Fraction(1))
_SIMPLE_DENOMINATOR = 10**7
"""No two fractions with denominators up to this round to the same float of at most 1."""


def as_meant(value: float) -> Fraction:
    """Return the simple fraction that rounds to a float, if any, so that 0.1 is one in ten."""
    simple = Fraction(value).limit_denominator(_SIMPLE_DENOMINATOR)
    return simple if float(simple) == value else Fraction(value)


def upper_hull(positions: Sequence[Position]) -> list[Position]:
    """Return the hull's vertices, from distinct positions that include (0, 0) and (1, 1)."""
    # Floats settle nearly every comparison, and whole numbers multiply faster than fractions.
    ordered = sorted(positions, key=lambda p: (float(p[0]), p[0], p[1]))
    hull: list[tuple[Position, _Homogeneous]] = []
    for position in ordered:
        x, y = position
        whole = (
            x.numerator * y.denominator,
            y.numerator * x.denominator,
            x.denominator * y.denominator,
        )
        while len(hull) > 1 and not _turns_right(hull[-2][1], hull[-1][1], whole):
            hull.pop()
        hull.append((position, whole))
    return [position for position, _ in hull]


def _turns_right(a: _Homogeneous, b: _Homogeneous, c: _Homogeneous) -> bool:
    (ax, ay, aw), (bx, by, bw), (cx, cy, cw) = a, b, c
    return aw * (bx * cy - by * cx) - bw * (ax * cy - ay * cx) + cw * (ax * by - ay * bx) < 0


def trapezoid_area(positions: Sequence[Position]) -> float:
    """Return the area under the line through ordered positions."""
    edges = itertools.pairwise(positions)
    return float(sum((bx - ax) * (ay + by) for (ax, ay), (bx, by) in edges) / 2)
