"""Ranking one class among another that is too large to index: partition both into buckets.

The smaller class is sorted by bucket, and gives the pivots. The larger passes through one reused
buffer, where it is partitioned by the same buckets. A bucket's pivots then fit in cache. Each key
finds its cell of a grid over them, and is compared with four pivots at once, or by bisection if
the cell is crowded.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.buckets import Buckets, draw_sample, plan_buckets
from fastroc._algorithms.sorting.grid import (
    Grid,
    cells_needed,
    grid_over,
    index_cells,
    nearest_cell,
)
from fastroc._algorithms.sorting.partition import (
    Runs,
    Source,
    part_tasks,
    partition,
    row_blocks,
    sort_by_part,
)
from fastroc._algorithms.sorting.sort import Segments
from fastroc._algorithms.sums import PLAIN_TERMS, add, cumulative
from fastroc._errors import changed_error
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import KEYS_PER_LINE, count_below, prefetch
from fastroc._runtime.threads import Team, blocks_of
from fastroc._types import Counts, Floats, Indices, Indices32, Keys, Number, Out

_Result = TypeVar("_Result")
ROUNDS = 4
"""The larger class passes through one buffer in so many rounds, to hold memory to 4 bytes a row."""
MIN_ROUND_ROWS = 1 << 20
"""Less memory than this is not worth another pass over the pivots."""


class BucketRanking(NamedTuple):
    """One class sorted into buckets, and the other waiting to be ranked among it."""

    pivots: Segments
    others: Source
    buckets: Buckets
    team: Team

    @classmethod
    def of(cls, rows: Rows, label: bool, count: int) -> "BucketRanking":
        """Sort the `count` rows that have this label."""
        buckets = plan_buckets(draw_sample(rows), rows.size)
        team, blocks = Team(rows.size), row_blocks(rows.size, buckets.total)
        few = [rows.count_class(label, block) for block in blocks]
        many = [block.stop - block.start - own for block, own in zip(blocks, few, strict=True)]
        if sum(few) != count:
            raise changed_error()
        payload_type = None if rows.weights is None else np.float64
        pivots = Source(blocks, few, functools.partial(rows.only, label), payload_type)
        others = Source(blocks, many, functools.partial(rows.without, label), payload_type)
        return cls(sort_by_part(pivots, buckets, team), others, buckets, team)

    def curve(self) -> tuple[Counts, Counts]:
        """Return the rows of each class at or ahead of each distinct pivot, from the origin."""
        keys, _, starts = self.pivots
        tally = np.zeros(starts[-1] + self.buckets.total, np.uint32)
        self.count_pairs(tally)
        own, other = np.empty((2, starts[-1] + 1), np.int64)
        size = 1 + accumulate_tally(keys, starts, tally, own, other)
        return own[:size], other[:size]

    def count_pairs(self, tally: Counts | None = None) -> int:
        """Return twice the pairs in which the pivot comes first."""

        def rank(runs: Runs, first: int, starts: Indices, cells: Indices32) -> int:
            return rank_buckets(
                runs.keys, runs.origins, runs.bounds, first, self.pivots.keys, starts, cells, tally
            )

        return sum(self._stream(rank))

    def weigh_pairs(self) -> tuple[float, float]:
        """Return the weight of the pairs in which the pivot comes first, and where it is last."""
        shares = cumulative(self.pivots.payload)
        with np.errstate(over="ignore"):  # NumPy 1 raises a false alarm on subnormal weights.
            shares /= shares[-1]

        def weigh(runs: Runs, first: int, starts: Indices, cells: Indices32) -> tuple[float, float]:
            keys, weights, origins, bounds = runs
            pivots = self.pivots.keys
            return weigh_buckets(
                keys, weights, origins, bounds, first, pivots, starts, cells, shares
            )

        ahead, behind = zip(*self._stream(weigh), strict=True)
        return math.fsum(ahead), math.fsum(behind)

    def _stream(
        self, rank: Callable[[Runs, int, Indices, Indices32], _Result]
    ) -> Iterator[_Result]:
        """Partition the others round by round, and call `rank` on each range of buckets."""
        starts = self.pivots.starts
        cell_count = cells_needed(int(np.diff(starts).max()))
        # Every round indexes all pivots again, so many pivots call for few rounds.
        affordable = sum(self.others.sizes) // max(2 * int(starts[-1]), MIN_ROUND_ROWS)
        block_count = len(self.others.blocks)
        buffer = Buffers()

        def rank_task(runs: Runs, parts: slice, buffers: Buffers) -> _Result:
            cells = buffers.take("cells", cell_count, np.uint32)
            return rank(runs, parts.start, starts[parts], cells)

        for blocks in blocks_of(block_count, -(-block_count // min(max(affordable, 1), ROUNDS))):
            runs = partition(self.others.of_blocks(blocks), self.buckets, self.team, buffer)
            tasks = part_tasks(runs.starts() + starts)
            yield from self.team.map(functools.partial(rank_task, runs), tasks)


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
def _bracket(key: int, pivots: Keys, grid: Grid, cells: Indices32) -> tuple[int, int]:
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
def _index_pivots(pivots: Keys, count: int, cells: Out[Indices32]) -> Grid:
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
    keys: Out[Keys], pivots: Keys, grid: Grid, cells: Indices32, tally: Out[Counts | None]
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
    bounds: Indices32,
    first: int,
    pivots: Keys,
    starts: Indices,
    cells: Out[Indices32],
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
    bounds: Indices32,
    first: int,
    pivots: Keys,
    starts: Indices,
    cells: Out[Indices32],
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
def accumulate_tally(
    pivots: Keys, starts: Indices, tally: Counts, tp: Out[Counts], fp: Out[Counts]
) -> int:
    """Write a row for each distinct positive from `rank_buckets`' tally, and return how many."""
    tp[0] = fp[0] = negatives = row = 0
    for bucket in range(len(starts) - 1):
        for i in range(starts[bucket], starts[bucket + 1]):
            negatives += tally[i + bucket]
            row += i == 0 or pivots[i] != pivots[i - 1]
            tp[row], fp[row] = i + 1, negatives
        negatives += tally[starts[bucket + 1] + bucket]
    return row
