"""The upper convex hull of a ROC curve, with exact orientation tests."""

from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import fused_multiply_add, wide_product
from fastroc._kernels.sums import add
from fastroc._types import Counts, Floats, Indices, Out

EXPANSION_SIZE = 12
"""A cross product is six products, and each takes two floats to hold exactly."""
_ROUNDING_BOUND = 2.0**-50
"""More than the relative error of a cross product in floats."""


@kernel
def upper_hull(
    fp: Counts, tp: Counts, expansion: Out[Floats | None], vertices: Out[Indices]
) -> int:
    """Write the upper hull's vertex indices and return how many there are.

    Monotone chain. The points are already ordered, so each is pushed and popped at most once.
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
