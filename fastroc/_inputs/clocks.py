"""Times of day and zoned times, which NumPy has no type for, from the integers that store them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastroc._algorithms.tables.numbering import example_rows, number_sparse
from fastroc._inputs.contents import Contents
from fastroc._types import Array, Indices

_FIRST_DAY, _LAST_DAY = np.datetime64("0001-01-02"), np.datetime64("9999-12-30")
"""Python's dates reach a day further, which leaves room for any zone."""


def unpack_clock_times(ticks: Array, objects_at: Callable[[Indices], list[Any]]) -> Contents:
    """Return times as Python objects, or as `ticks` if those cannot hold them all.

    `ticks` is a timedelta64 from midnight, or a datetime64 in UTC. `objects_at` has the column's
    own library convert some rows.
    """
    distinct, codes = number_sparse(len(ticks), lambda block, _: ticks[block].astype(np.int64))
    if not _fit_python(distinct.view(ticks.dtype)):
        return Contents(ticks)
    try:
        objects = objects_at(example_rows(codes, len(distinct)))
    except (ValueError, KeyError):  # This machine does not know the zone. pytz has the second.
        return Contents(ticks)
    return Contents(codes, None, np.fromiter(objects, object, len(objects)))


def _fit_python(times: Array) -> bool:
    if np.datetime_data(times.dtype)[0] == "ns":  # Their whole range is a few centuries.
        return not (times.view(np.int64) % 1000).any()
    return times.dtype.kind == "m" or bool(((times >= _FIRST_DAY) & (times <= _LAST_DAY)).all())
