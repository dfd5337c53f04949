"""Ranking the rows of the larger class among the sorted keys of the smaller: the pivots."""

import numpy as np

from fastroc._kernels.cells import close_gaps, grid_over, index_cells, nearest_cell
from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import KEYS_PER_LINE, LANES, count_below, prefetch
from fastroc._kernels.keys import encode, find_class
from fastroc._kernels.sorting import sort_keys
from fastroc._kernels.sums import add
from fastroc._types import (
    Bits,
    Coding,
    Counts,
    Floats,
    Grid,
    Indices,
    Keys,
    Mask,
    Number,
    Out,
    Slots,
)

PADDING = LANES + 1
"""Copies of `LAST_KEY` that follow the pivots, so that no search tests for their end."""
LAST_KEY = 2**63 - 1
PLAIN_TERMS = 1024
"""So many floats can be added without compensation and stay good to 1e-13."""


@kernel
def _first_above(pivots: Keys, start: int, stop: int, key: int) -> int:
    if start == stop or pivots[stop - 1] <= key:  # Long runs of ties end here.
        return stop
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (pivots[np.uint64(start + half - 1)] <= key)
        size -= half
    return start


@kernel
def _bracket(key: int, pivots: Keys, grid: Grid, cells: Slots) -> tuple[int, int]:
    """Return how many pivots lie below `key`, and how many at or below it."""
    cell = nearest_cell(key, grid)
    below = cells[cell] + count_below(pivots, cells[cell], key)
    if pivots[below] > key:
        return below, below
    if pivots[below] < key:
        below = _first_above(pivots, below, cells[cell + 1], key - 1)
        if pivots[below] > key:
            return below, below
    return below, _first_above(pivots, below, cells[cell + 1], key)


@kernel
def _index_pivots(pivots: Keys, count: int, cells: Out[Slots]) -> Grid:
    grid = grid_over(pivots[0], pivots[max(count - 1, 0)], count)
    index_cells(pivots[:count], grid, cells)
    return grid


@kernel
def _announce(keys: Keys, start: int) -> None:
    """Fetch the start of the next run, which the processor has no way to foresee."""
    for ahead in range(0, 16 * KEYS_PER_LINE, KEYS_PER_LINE):
        prefetch(keys, start + ahead)


@kernel
def _rank_run(
    keys: Out[Keys], pivots: Keys, grid: Grid, cells: Slots, tally: Out[Counts | None]
) -> int:
    twice_ahead = 0
    for i in range(len(keys)):
        below, through = _bracket(keys[i], pivots, grid, cells)
        twice_ahead += below + through
        if tally is not None:
            keys[i] = below
    if tally is not None:  # In a loop of its own, so that no search waits for a store.
        for i in range(len(keys)):
            tally[np.uint64(keys[i])] += 1
    return twice_ahead


@kernel
def rank_buckets(
    keys: Out[Keys],
    origins: Indices,
    bounds: Slots,
    first: int,
    pivots: Keys,
    starts: Indices,
    cells: Out[Slots],
    tally: Out[Counts | None],
) -> int:
    """Return twice the pairs in which the pivot comes first, a tie being half a pair.

    `starts` delimits the pivots of the buckets from `first` on. `tally` counts the keys by the
    pivots below them, and uses them up. Bucket ``b`` writes it ``b`` places further on, so that
    none shares an entry.
    """
    twice_ahead = 0
    for segment in range(len(starts) - 1):
        bucket, start = first + segment, starts[segment]
        own_pivots = pivots[start:]
        own_tally = None if tally is None else tally[start + bucket :]
        grid = _index_pivots(own_pivots, starts[segment + 1] - start, cells)
        for block in range(len(origins)):
            origin = origins[block]
            run = keys[origin + bounds[block, bucket] : origin + bounds[block, bucket + 1]]
            if block + 1 < len(origins):
                _announce(keys, origins[block + 1] + bounds[block + 1, bucket])
            twice_ahead += 2 * start * len(run) + _rank_run(run, own_pivots, grid, cells, own_tally)
    return twice_ahead


@kernel
def weigh_buckets(
    keys: Keys,
    weights: Floats,
    origins: Indices,
    bounds: Slots,
    first: int,
    pivots: Keys,
    starts: Indices,
    cells: Out[Slots],
    share_before: Floats,
) -> tuple[Number, Number]:
    """Return the weight of the pairs in which the pivot comes first, and of those where it is last.

    As `rank_buckets`, with `share_before` the share of the pivots' weight before each of them.
    """
    ahead = ahead_error = behind = behind_error = 0.0
    for segment in range(len(starts) - 1):
        bucket, start = first + segment, starts[segment]
        own_pivots, own_shares = pivots[start:], share_before[start:]
        grid = _index_pivots(own_pivots, starts[segment + 1] - start, cells)
        for block in range(len(origins)):
            stop = origins[block] + bounds[block, bucket + 1]
            for piece in range(origins[block] + bounds[block, bucket], stop, PLAIN_TERMS):
                run, run_weights = keys[piece : min(piece + PLAIN_TERMS, stop)], weights[piece:]
                run_ahead = run_behind = 0.0
                for i in range(len(run)):
                    below, through = _bracket(run[i], own_pivots, grid, cells)
                    share = own_shares[np.uint64(below)] + own_shares[np.uint64(through)]
                    run_ahead += run_weights[i] * share
                    run_behind += run_weights[i] * (2 - share)
                ahead, ahead_error = add(ahead, ahead_error, run_ahead)
                behind, behind_error = add(behind, behind_error, run_behind)
    return ahead + ahead_error, behind + behind_error


@kernel
def rank_few_rows(
    bits: Bits,
    coding: Coding,
    positive: Mask,
    pivot_class: bool,
    keys: Out[Keys],
    pivots: Out[Keys],
    cells: Out[Slots],
    pending: Out[Slots],
) -> int:
    """Do all of `rank_buckets` for rows that need no partition. Return -1 if a score is NaN.

    One call does it all because, at this size, Python's share of the time is the larger.
    `pivots` needs room for twice the pivots and their padding.
    """
    if not encode(bits, coding, keys):
        return -1
    count = find_class(positive, pivot_class, pivots)
    for i in range(count - 1, -1, -1):  # `take_rows` and `remove_rows` in one.
        row = pivots[i]
        pivots[i], keys[row] = keys[row], keys[len(keys) - count + i]
    sort_keys(pivots[:count], None, pivots[count:], None, cells, pending)
    others = keys[: len(keys) - count]
    close_gaps(pivots[:count], others)
    for i in range(PADDING):
        pivots[count + i] = LAST_KEY
    grid = _index_pivots(pivots, count, cells)
    return _rank_run(others, pivots, grid, cells, None)
