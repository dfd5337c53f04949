"""The order in which a log is walked: each series together, by time or else as its rows came.

A row's **ordinal** is its number in that order. Times are **ticks**: int64 or float64 numbers.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.gathering import look_up
from fastroc._algorithms.score_types import score_type
from fastroc._algorithms.sorting.partition import sort_all
from fastroc._runtime.compiler import kernel
from fastroc._types import Array, Indices

_Selection = TypeVar("_Selection", slice, Indices)
_LOW_BITS = 2**32 - 1


class OutOfOrderError(Exception):
    """Time falls within a series of a timeline that took its rows to be in order."""


class Timeline(NamedTuple):
    """The rows of a log, series by series."""

    order: Indices | None
    """The row at each ordinal, or None if the rows need not move."""
    ends: Indices
    """The ordinal at which each series ends."""
    ticks: Array | None = None
    """The time at each ordinal, or None if each row lasts one tick."""
    day: int = 0
    """The ticks in a day, if they are timestamps."""

    @classmethod
    def by_rows(cls, size: int, series: Groups | None) -> "Timeline":
        """Return the timeline of rows that are in order within each series."""
        if series is None or series.total < 2:
            return cls(None, np.array([size], np.int64))
        changes = series.codes[1:] != series.codes[:-1]
        if np.count_nonzero(changes) < series.total:
            return cls(None, np.append(np.flatnonzero(changes) + 1, size))
        # NumPy sorts integers of one or two bytes in linear time.
        codes = series.codes.astype(np.min_scalar_type(series.total - 1))
        return cls(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())

    @classmethod
    def in_order(cls, ticks: Array, series: Groups | None) -> "Timeline":
        """Return the timeline of rows that are taken to be in order of time within each series."""
        timeline = cls.by_rows(len(ticks), series)
        return timeline._replace(ticks=timeline.arranged(ticks))

    @classmethod
    def sorted(cls, ticks: Array, series: Groups | None) -> "Timeline":
        """Return the timeline of rows in any order. A NaN goes to an end of its series."""
        rising = score_type(ticks.dtype, "lower")
        keys, order = rising.to_keys(ticks), np.arange(len(ticks))
        sort_all(keys, order)
        series = series and series._replace(codes=look_up(series.codes, order))
        grouped = cls.in_order(rising.to_scores(keys), series)
        return grouped._replace(order=grouped.arranged(order))

    def duration_of(self, block: slice) -> int:
        """Return the sum of the gaps after a block's rows, each counted up to a day.

        Raise `OutOfOrderError` if one is negative or NaN.
        """
        if self.ticks is None:
            return 0
        ends = self.ends[self.ends.searchsorted(block.start, "right") :]
        falls, upper, lower = sum_gaps(self.ticks, ends, block.start, block.stop, self.day)
        if falls:
            raise OutOfOrderError
        return (upper << 32) + lower

    def arranged(self, values: Array) -> Array:
        """Return a column's value at each ordinal."""
        return values if self.order is None else look_up(values, self.order)

    def rows_at(self, ordinals: _Selection) -> _Selection | Indices:
        """Return what selects the rows with some ordinals."""
        return ordinals if self.order is None else self.order[ordinals]


@kernel
def sum_gaps(ticks: Array, ends: Indices, first: int, stop: int, day: int) -> tuple[int, int, int]:
    """Look at the gap after each ordinal from `first` to `stop`, unless its series ends there.

    Return how many gaps are negative or NaN, and the sum of the gaps, each counted up to `day`.
    The upper and lower 32 bits are summed apart, since many series of nanoseconds would overflow.
    """
    falls = upper = lower = 0
    for end in ends:
        times = ticks[first : min(end, stop + 1)]
        later = times[1:]
        for i in range(len(later)):
            falls += not later[i] >= times[i]
        for i in range(len(later) if day and not falls else 0):
            gap = min(int(later[i] - times[i]), day)
            upper, lower = upper + ((gap >> 32) & _LOW_BITS), lower + (gap & _LOW_BITS)
        if end >= stop:
            break
        first = end
    return falls, upper, lower
