"""Times of day and zoned times, which NumPy has no type for, from the integers that store them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastroc._inputs.contents import Contents
from fastroc._inputs.numbering import example_rows, number_sparse
from fastroc._types import Array, Indices


def unpack_clock_times(ticks: Array, objects_at: Callable[[Indices], list[Any]]) -> Contents:
    """Return times as Python objects, or as `ticks` if some are finer than those can hold.

    `ticks` is a timedelta64 from midnight, or a datetime64 in UTC. `objects_at` has the column's
    own library convert some rows.
    """
    distinct, codes = number_sparse(len(ticks), lambda block, _: ticks[block].astype(np.int64))
    if np.datetime_data(ticks.dtype)[0] == "ns" and (distinct % 1000).any():
        return Contents(ticks)
    objects = objects_at(example_rows(codes, len(distinct)))
    return Contents(codes, None, np.fromiter(objects, object, len(objects)))
