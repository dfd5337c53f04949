"""Exact geometry of the few points that several models pool."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

Location: TypeAlias = tuple[Fraction, Fraction]
"""A false and a true positive rate."""
_Homogeneous: TypeAlias = tuple[int, int, int]
"""A location as two numerators and their common denominator."""

NOTHING: Location = (Fraction(0), Fraction(0))
EVERYTHING: Location = (Fraction(1), Fraction(1))
_SIMPLE_DENOMINATOR = 10**7
"""No two fractions with denominators up to this round to the same float of at most 1."""


def as_meant(value: float) -> Fraction:
    """Return the simple fraction that rounds to a float, if any, so that 0.1 is one in ten."""
    simple = Fraction(value).limit_denominator(_SIMPLE_DENOMINATOR)
    return simple if float(simple) == value else Fraction(value)


def upper_hull(locations: Sequence[Location]) -> list[Location]:
    """Return the hull's vertices, from distinct locations that include (0, 0) and (1, 1)."""
    # Floats settle nearly every comparison, and whole numbers multiply faster than fractions.
    ordered = sorted(locations, key=lambda p: (float(p[0]), p[0], p[1]))
    hull: list[tuple[Location, _Homogeneous]] = []
    for location in ordered:
        x, y = location
        whole = (
            x.numerator * y.denominator,
            y.numerator * x.denominator,
            x.denominator * y.denominator,
        )
        while len(hull) > 1 and not _turns_right(hull[-2][1], hull[-1][1], whole):
            hull.pop()
        hull.append((location, whole))
    return [location for location, _ in hull]


def _turns_right(a: _Homogeneous, b: _Homogeneous, c: _Homogeneous) -> bool:
    (ax, ay, aw), (bx, by, bw), (cx, cy, cw) = a, b, c
    return aw * (bx * cy - by * cx) - bw * (ax * cy - ay * cx) + cw * (ax * by - ay * bx) < 0


def trapezoid_area(locations: Sequence[Location]) -> float:
    """Return the area under the line through ordered locations."""
    edges = itertools.pairwise(locations)
    return float(sum((bx - ax) * (ay + by) for (ax, ay), (bx, by) in edges) / 2)
