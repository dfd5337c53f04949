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

from fastroc._algorithms.keys import LAST_KEY, UNCHANGED
from fastroc._algorithms.ranking.pivot_index import (
    Memory,
    PivotIndex,
    Stream,
    index_pivots,
    locate_rows,
)
from fastroc._algorithms.ranking.rare_class import shares_of
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.buckets import draw_sample, plan_buckets
from fastroc._algorithms.sorting.grid import (
    Grid,
    cells_needed,
    grid_over,
    index_cells,
    nearest_cell,
)
from fastroc._algorithms.sorting.partition import (
    Partitioning,
    Runs,
    Source,
    part_tasks,
    partition,
    row_blocks,
    sort_by_part,
)
from fastroc._algorithms.sorting.sort import Segments, longest_segment
from fastroc._algorithms.sums import PLAIN_TERMS, add, cumulative
from fastroc._errors import changed_error
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import KEYS_PER_LINE, count_below, prefetch
from fastroc._runtime.threads import Team, blocks_of
from fastroc._types import Counts, Floats, Indices32, Keys, Number, Out

_Result = TypeVar("_Result")
ROUNDS = 4
"""The larger class passes through one buffer in so many rounds, to hold memory to 4 bytes a row."""
MIN_ROUND_ROWS = 1 << 20
"""Less memory than this is not worth another pass over the pivots."""
MAX_HALVINGS = 3
"""Where finding a bucket takes more, as among logits, an index of the splitters is quicker."""


class BucketRanking(NamedTuple):
    """One class sorted into buckets, and the other waiting to be ranked among it."""

    pivots: Segments
    others: Source
    buckets: Partitioning
    team: Team

    @classmethod
    def of(cls, rows: Rows, label: bool, count: int) -> "BucketRanking":
        """Sort the `count` rows that have this label."""
        buckets = _choose_buckets(rows)
        team, blocks = Team(rows.size), row_blocks(rows.size, buckets.total)
        few = [rows.count_class(label, block) for block in blocks]
        many = [block.stop - block.start - taken for block, taken in zip(blocks, few, strict=True)]
        if sum(few) != count:
            raise changed_error()
        payload_type = None if rows.weights is None else np.float64
        pivots = Source(blocks, few, functools.partial(rows.only, label), payload_type)
        others = Source(blocks, many, functools.partial(rows.without, label), payload_type)
        return cls(sort_by_part(pivots, buckets, team), others, buckets, team)

    def curve(self) -> tuple[Counts, Counts]:
        """Return the rows of each class at or ahead of each distinct pivot, from the origin."""
        pivot_count = self.pivots.starts[-1]
        tally = np.zeros(pivot_count + self.buckets.total, np.uint32)
        self.count_pairs(tally)
        tp, fp = np.empty((2, pivot_count + 1), np.int64)
        size = 1 + accumulate_tally(self.pivots, tally, tp, fp)
        return tp[:size], fp[:size]

    def count_pairs(self, tally: Counts | None = None) -> int:
        """Return twice the pairs in which the pivot comes first."""
        return sum(self._stream(rank_buckets, tally))

    def weigh_pairs(self) -> tuple[float, float]:
        """Return the weight of the pairs in which the pivot comes first, and where it is last."""
        shares = shares_of(cumulative(self.pivots.payload))
        ahead, behind = zip(*self._stream(weigh_buckets, shares), strict=True)
        return math.fsum(ahead), math.fsum(behind)

    def _stream(self, rank: Callable[..., _Result], by_pivot: Counts | None) -> Iterator[_Result]:
        """Partition the others round by round, and call a kernel on each range of buckets."""
        starts = self.pivots.starts
        cell_count = cells_needed(longest_segment(starts))
        # Every round indexes all pivots again, so many pivots call for few rounds.
        affordable = sum(self.others.sizes) // max(2 * int(starts[-1]), MIN_ROUND_ROWS)
        block_count = len(self.others.blocks)
        buffer = Buffers()

        def rank_task(runs: Runs, parts: slice, buffers: Buffers) -> _Result:
            cells = buffers.take("cells", cell_count, np.uint32)
            return rank(runs, parts.start, self.pivots.only(parts), cells, by_pivot)

        for blocks in blocks_of(block_count, -(-block_count // min(max(affordable, 1), ROUNDS))):
            runs = partition(self.others.of_blocks(blocks), self.buckets, self.team, buffer)
            tasks = part_tasks(runs.starts() + starts)
            yield from self.team.map(functools.partial(rank_task, runs), tasks)


class _IndexedBuckets(NamedTuple):
    """The same buckets as `plan_buckets` gives, with their splitters as the pivots of an index."""

    total: int
    splitters: PivotIndex

    def assign(self, keys: Keys, block: slice, buffers: Buffers) -> Indices32:
        """Return the bucket of each key: the number of splitters below it."""
        stream = Stream(keys, UNCHANGED, np.zeros(len(keys), np.uint8), skipped=True)
        positions = buffers.take("parts", len(keys) + 64, np.uint32)
        locate_rows(stream, self.splitters, Memory.from_buffers(buffers), positions)
        positions >>= 1
        return positions[: len(keys)]


def _choose_buckets(rows: Rows) -> Partitioning:
    buckets = plan_buckets(draw_sample(rows), rows.size)
    if buckets.depth <= MAX_HALVINGS:
        return buckets
    splitters = np.append(buckets.splitters[: buckets.total - 1], LAST_KEY)
    return _IndexedBuckets(buckets.total, index_pivots(splitters, rows.size))


class _Bucket(NamedTuple):
    """One bucket's pivots, followed by greater keys, and where each cell of their grid starts."""

    pivots: Keys
    grid: Grid
    cells: Indices32


@kernel
def _lay_grid(pivots: Segments, segment: int, cells: Out[Indices32]) -> _Bucket:
    keys = pivots.keys[pivots.starts[segment] :]
    count = pivots.starts[segment + 1] - pivots.starts[segment]
    grid = grid_over(keys[0], keys[max(count - 1, 0)], count)
    index_cells(keys[:count], grid, cells)
    return _Bucket(keys, grid, cells)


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
def _bracket(key: int, bucket: _Bucket) -> tuple[int, int]:
    """Return how many pivots lie below `key`, and how many at or below it."""
    pivots, grid, cells = bucket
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
def _open_run(runs: Runs, block: int, part: int) -> tuple[int, int]:
    """Return where a run starts and stops. Fetch the next, which the processor cannot foresee."""
    if block + 1 < len(runs.origins):
        following = runs.origins[block + 1] + runs.bounds[block + 1, part]
        for ahead in range(0, 16 * KEYS_PER_LINE, KEYS_PER_LINE):
            prefetch(runs.keys, following + ahead)
    origin = runs.origins[block]
    return origin + runs.bounds[block, part], origin + runs.bounds[block, part + 1]


@kernel
def rank_buckets(
    runs: Out[Runs], first: int, pivots: Segments, cells: Out[Indices32], tally: Out[Counts | None]
) -> int:
    """Return twice the pairs in which the pivot comes first, a tie being half a pair.

    `pivots` has the buckets from `first` on. `tally` counts the keys by the pivots below them,
    and overwrites the keys. Bucket ``b`` writes it ``b`` entries further on, so that no two
    buckets share one.
    """
    twice_ahead = 0
    for segment in range(len(pivots.starts) - 1):
        bucket, earlier = _lay_grid(pivots, segment, cells), pivots.starts[segment]
        for block in range(len(runs.origins)):
            start, stop = _open_run(runs, block, first + segment)
            keys = runs.keys[start:stop]
            twice_ahead += 2 * earlier * len(keys)
            for i in range(len(keys)):
                below, through = _bracket(keys[i], bucket)
                twice_ahead += below + through
                if tally is not None:
                    keys[i] = below
            if tally is not None:  # In a loop of its own, so that no search waits for a store.
                for i in range(len(keys)):
                    tally[np.uint64(earlier + first + segment + keys[i])] += 1
    return twice_ahead


@kernel
def weigh_buckets(
    runs: Runs, first: int, pivots: Segments, cells: Out[Indices32], share_before: Floats
) -> tuple[Number, Number]:
    """Return the weight of the pairs in which the pivot comes first, and of those where it is last.

    As `rank_buckets`, with `share_before` the share of the pivots' weight before each of them.
    """
    ahead = ahead_error = behind = behind_error = 0.0
    for segment in range(len(pivots.starts) - 1):
        bucket, shares = _lay_grid(pivots, segment, cells), share_before[pivots.starts[segment] :]
        for block in range(len(runs.origins)):
            start, stop = _open_run(runs, block, first + segment)
            for piece in range(start, stop, PLAIN_TERMS):
                keys = runs.keys[piece : min(piece + PLAIN_TERMS, stop)]
                weights, piece_ahead, piece_behind = runs.payload[piece:], 0.0, 0.0
                for i in range(len(keys)):
                    below, through = _bracket(keys[i], bucket)
                    share = shares[np.uint64(below)] + shares[np.uint64(through)]
                    piece_ahead += weights[i] * share
                    piece_behind += weights[i] * (2 - share)
                ahead, ahead_error = add(ahead, ahead_error, piece_ahead)
                behind, behind_error = add(behind, behind_error, piece_behind)
    return ahead + ahead_error, behind + behind_error


@kernel
def accumulate_tally(pivots: Segments, tally: Counts, tp: Out[Counts], fp: Out[Counts]) -> int:
    """Write a row for each distinct positive from `rank_buckets`' tally, and return how many."""
    keys, _, starts = pivots
    tp[0] = fp[0] = negatives = row = 0
    for bucket in range(len(starts) - 1):
        for i in range(starts[bucket], starts[bucket + 1]):
            negatives += tally[i + bucket]
            row += i == 0 or keys[i] != keys[i - 1]
            tp[row], fp[row] = i + 1, negatives
        negatives += tally[starts[bucket + 1] + bucket]
    return row
