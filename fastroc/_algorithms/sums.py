"""Sums that keep their precision over any number of rows.

Each addition also works out what its rounding lost, and those losses are summed on the side. This
is the two-sum of Knuth, The Art of Computer Programming, volume 2, section 4.2.2.
"""

import numpy as np

from fastroc._runtime.compiler import kernel
from fastroc._types import Counts, Number, Out

LEAST_SAFE_WEIGHT = 1e-280
"""Below this total, the products that weigh pairs may have lost digits to underflow."""
PLAIN_TERMS = 1024
"""So many floats can be added without compensation and stay good to 1e-13."""


@kernel
def add(total: Number, error: Number, term: Number) -> tuple[Number, Number]:
    """Add `term` to a running total, and what rounding lost to `error` (Knuth's two-sum).

    The sum so far is ``total + error``. For integers this compiles to a plain addition.
    """
    rounded = total + term
    taken = rounded - total
    return rounded, error + ((total - (rounded - taken)) + (term - taken))


def cumulative(counts: Counts) -> Counts:
    """Return running totals, with a zero ahead of them."""
    totals = np.empty(len(counts) + 1, counts.dtype)
    accumulate(np.ascontiguousarray(counts), totals)
    return totals


@kernel
def accumulate(counts: Counts, totals: Out[Counts]) -> None:
    """Write the running totals of `counts`, from an origin of zero."""
    totals[0] = total = error = 0
    for i in range(len(counts)):
        total, error = add(total, error, counts[i])
        totals[i + 1] = total + error
