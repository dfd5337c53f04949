"""Sums that keep their precision over any number of rows."""

from fastroc._kernels.compiler import kernel
from fastroc._types import Number


@kernel
def add(total: Number, error: Number, term: Number) -> tuple[Number, Number]:
    """Add `term` to a running total, and what rounding lost to `error` (Knuth's two-sum).

    The sum so far is ``total + error``. For integers this compiles to a plain addition.
    """
    rounded = total + term
    taken = rounded - total
    return rounded, error + ((total - (rounded - taken)) + (term - taken))
