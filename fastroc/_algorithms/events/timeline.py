"""The order in which a log is walked: each series together, by time or else as its rows came.

A row's **position** is its place in that order. Times are **ticks**: int64 or float64 numbers.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.gathering import look_up
from fastroc._algorithms.score_types import score_type
from fastroc._algorithms.sorting.partition import sort_all
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Array, Indices


class Timeline(NamedTuple):
    """The rows of a log, series by series."""

    order: Indices | None
    """The row at each position, or None if the rows need not move."""
    ends: Indices
    """The position at which each series ends."""
    ticks: Array | None = None
    """The time at each position, or None if each row lasts one tick."""
    duration: int = 0
    """The ticks that all series last together, where `by_time` was told what a day is."""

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
    def by_time(cls, ticks: Array, series: Groups | None, day: int) -> "Timeline":
        """Return the timeline of rows in any order. A NaN goes to an end of its series.

        A gap between two times adds at most `day` ticks to the duration.
        """
        timeline = cls.by_rows(len(ticks), series)
        timeline = timeline._replace(ticks=timeline.arranged(ticks))
        in_order, duration = timeline._survey(day)
        if not in_order:
            timeline = cls._sorted(ticks, series)
            _, duration = timeline._survey(day)
        return timeline._replace(duration=duration)

    @classmethod
    def _sorted(cls, ticks: Array, series: Groups | None) -> "Timeline":
        rising = score_type(ticks.dtype, "lower")
        keys, order = rising.to_keys(ticks), np.arange(len(ticks))
        sort_all(keys, order)
        series = series and series._replace(codes=look_up(series.codes, order))
        grouped = cls.by_rows(len(ticks), series)
        return cls(grouped.arranged(order), grouped.ends, grouped.arranged(rising.to_scores(keys)))

    def _survey(self, day: int) -> tuple[bool, int]:
        """Tell whether time never falls within a series, and return the sum of the gaps."""
        ticks, ends = self.ticks, self.ends
        assert ticks is not None

        def survey(block: slice, _: Buffers) -> tuple[int, int, int]:
            later_ends = ends[ends.searchsorted(block.start, "right") :]
            return sum_gaps(ticks, later_ends, block.start, block.stop, day)

        sums = Team(len(ticks), Pace.CHECKING_ROWS).map(survey, blocks_of(len(ticks), SCAN_ROWS))
        duration = sum((upper << 32) + lower for _, upper, lower in sums)
        return not any(falls for falls, _, _ in sums), duration

    def arranged(self, values: Array) -> Array:
        """Return a column's value at each position."""
        return values if self.order is None else look_up(values, self.order)

    def rows_at(self, positions: Indices) -> Indices:
        """Return the rows at some positions."""
        return positions if self.order is None else self.order[positions]

    def rows_in(self, block: slice) -> slice | Indices:
        """Return what selects the rows at consecutive positions."""
        return block if self.order is None else self.order[block]


@kernel
def sum_gaps(ticks: Array, ends: Indices, first: int, stop: int, day: int) -> tuple[int, int, int]:
    """Look at the gap after each position from `first` to `stop`, unless its series ends there.

    Return how many gaps are negative or NaN, and the sum of the gaps, each counted up to `day`.
    The upper and lower 32 bits are summed apart, since many series of nanoseconds would overflow.
    """
    falls = upper = lower = 0
    for end in ends:
        times = ticks[first : min(end, stop + 1)]
        later = times[1:]
        for i in range(len(later)):
            falls += not later[i] >= times[i]
        for i in range(len(later) if day else 0):
            gap = min(np.int64(later[i] - times[i]), day)
            upper, lower = upper + (gap >> 32), lower + (gap & 0xFFFFFFFF)
        if end >= stop:
            break
        first = end
    return falls, upper, lower
