"""Ranking without moving the common class: index the rare one, and stream all rows past it.

A ROC curve turns only where the classes meet. So the rare class's keys are gathered and sorted,
and become the pivots of an index. One pass then finds each other row's position among them, in
row order. Summing the positions gives the AUC. Tallying them gives the curve, with one point for
each pivot and each gap. Memory grows with the rare class alone.
"""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.keys import LAST_KEY, Coding
from fastroc._algorithms.ranking.pivot_index import (
    STRIDE,
    PivotIndex,
    build_nodes,
    index_pivots,
    locate_rows,
    seldom_repeat,
)
from fastroc._algorithms.rows import Rows, take_class
from fastroc._algorithms.sorting.partition import BLOCK_ROWS, require_countable, sort_all
from fastroc._algorithms.sorting.sort import PADDING, sort_keys
from fastroc._algorithms.sums import PLAIN_TERMS, add, cumulative
from fastroc._errors import changed_error
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, prefetch
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Array, Bits, Counts, Floats, Indices, Indices32, Keys, Mask, Number, Out

RARE_BLOCK_ROWS = 1 << 18
"""Half a millisecond's work: Ctrl-C is heard, and sixteen threads do not queue for the GIL."""
MIN_BLOCKS = 8
"""Smaller inputs are cut into so many blocks, so that their threads finish together."""
ROWS_PER_POSITION = 8
"""A tally pays for being cleared and added up once it has so many rows for each entry."""
MAX_TALLIES = 16
"""One for each thread of a large machine."""
ONE_CALL_ROWS = 1 << 18
"""Up to here a second thread gains nothing, and one kernel can do all the steps."""
_WORDS_PER_PIVOT, _FIXED_WORDS = 24, 1024
"""That kernel's memory, besides the positions. Most of it is spare, and is never touched."""


class RareClass(NamedTuple):
    """One class, indexed. `before` has its rows or weight ahead of each pivot, and of the end."""

    label: bool
    pivots: PivotIndex
    before: Counts

    @classmethod
    def of(cls, rows: Rows, label: bool, count: int) -> "RareClass":
        """Index the `count` rows that have this label."""
        return cls.from_keys(label, *gather_class(rows, label, count), rows.size)

    @classmethod
    def from_keys(
        cls, label: bool, keys: Keys, weights: Floats | None, row_count: int = sys.maxsize
    ) -> "RareClass":
        """Index keys in any order, whose memory this takes over. `PADDING` follows them."""
        sort_all(keys[:-PADDING], weights)
        return cls.from_sorted(label, keys, weights, row_count)

    @classmethod
    def from_sorted(
        cls, label: bool, keys: Keys, weights: Floats | None, row_count: int
    ) -> "RareClass":
        """Do the same for keys that are in order."""
        before = np.empty(len(keys), np.int64)
        count = drop_repeats(keys, before)
        before = before[: count + 1]
        index = index_pivots(keys[: count + 1], row_count)
        return cls(label, index, before if weights is None else cumulative(weights)[before])

    @property
    def all_distinct(self) -> bool:
        """Whether no two unweighted rows tie, so that a position is twice the rows ahead."""
        return bool(self.before.item(-1) == len(self.before) - 1)

    def count_pairs(self, rows: Rows) -> int:
        """Return twice the pairs in which the pivot comes first, a tie being half a pair."""
        if self.all_distinct:
            return _sum_positions(self.pivots, rows, self.label, None)
        twice_ahead = np.empty(self.pivots.position_count, np.uint32)
        _count_twice_ahead(self.before, twice_ahead)
        return _sum_positions(self.pivots, rows, self.label, twice_ahead)

    def weigh_pairs(self, rows: Rows, weights: Floats) -> tuple[float, float]:
        """Return the weight of the pairs in which the pivot comes first, and where it is last."""
        with np.errstate(over="ignore"):  # NumPy 1 raises a false alarm on subnormal weights.
            shares = self.before / self.before[-1]

        def weigh(block: slice, buffers: Buffers) -> tuple[float, float]:
            positions, _ = self.pivots.locate(rows, block, self.label, buffers)
            own = rows.positive[block], self.label, weights[block]
            return weigh_positions(positions, *own, shares)

        sums = Team(rows.size, Pace.LOCATING_ROWS).map(weigh, stream_blocks(rows.size))
        return math.fsum(first for first, _ in sums), math.fsum(last for _, last in sums)

    def tally(self, rows: Rows) -> Counts:
        """Return the other class's rows, or their weight, at each position."""
        team, size = Team(rows.size, Pace.LOCATING_ROWS), self.pivots.position_count
        blocks = stream_blocks(rows.size)
        # Counts add up alike in any split. Weights need one that no number of threads changes.
        affordable = min(max(rows.size // (ROWS_PER_POSITION * size), 2), MAX_TALLIES, len(blocks))
        count = team.size if rows.weights is None else 1 << (affordable or 1).bit_length() - 1

        def tally_blocks(first: int, buffers: Buffers) -> Counts:
            sums = self.empty_tally(weighted=rows.weights is not None)
            for block in blocks[first::count]:
                positions, _ = self.pivots.locate(rows, block, self.label, buffers)
                weights = None if rows.weights is None else rows.weights[block]
                tally_positions(positions, rows.positive[block], self.label, weights, sums)
                team.stop_if_cancelled()
            return sums

        return total_tally(team.map(tally_blocks, range(count)))

    def empty_tally(self, *, weighted: bool) -> Counts:
        """Return what `tally_positions` adds to."""
        size = self.pivots.position_count
        return np.zeros(2 * size) if weighted else np.zeros(size, np.uint32)

    def curve(self, tally: Counts) -> tuple[Counts, Counts]:
        """Return `tp` and `fp` at the origin and after each position."""
        own, other = np.repeat(self.before, 2), cumulative(tally)
        return (own, other) if self.label else (other, own)


def count_pairs_by_index(rows: Rows, label: bool, count: int) -> int:
    """Return twice the pairs in which the one of the `count` rows with this label comes first."""
    (column, score_type), size = rows.scores, len(rows.positive)
    if size <= ONE_CALL_ROWS:
        # One allocation and one call, because at this size Python's share of the time counts.
        memory = np.empty(size // 2 + _WORDS_PER_PIVOT * count + _FIXED_WORDS, np.int64)
        views = memory, memory.view(np.uint32), memory.view(np.uint16)
        bits = score_type.bits(column.values)
        pairs: int = _count_pairs_at_once(
            bits, score_type.coding, rows.positive, label, count, *views
        )
        if pairs >= 0:
            return pairs
    keys, _ = gather_class(rows, label, count)
    sort_all(keys[:count], None)
    # The odd tie, as among float32 scores, can stay in the index. That saves a look-up a row.
    if seldom_repeat(keys[:count]):
        return _sum_positions(index_pivots(keys[: count + 1], size), rows, label, None)
    return RareClass.from_sorted(label, keys, None, size).count_pairs(rows)


def _sum_positions(index: PivotIndex, rows: Rows, skipped: bool, values: Indices32 | None) -> int:
    """Return the sum of the other class's positions, or of the `values` at those."""

    def add_up(block: slice, buffers: Buffers) -> int:
        positions, total = index.locate(rows, block, skipped, buffers)
        return total if values is None else int(_sum_at(values, positions))

    return sum(Team(rows.size, Pace.LOCATING_ROWS).map(add_up, stream_blocks(rows.size)))


def total_tally(tallies: Sequence[Counts]) -> Counts:
    """Add up what `tally_positions` filled, and return one number for each position."""
    sums: Counts = functools.reduce(operator.iadd, tallies)
    return sums[0::2] + sums[1::2] if sums.dtype.kind == "f" else sums.astype(np.int64)


def stream_blocks(row_count: int) -> list[slice]:
    """Return the blocks in which rows pass an index."""
    require_countable(row_count)
    size = min(max(row_count // MIN_BLOCKS + 1, BLOCK_ROWS), RARE_BLOCK_ROWS)
    return blocks_of(row_count, size)


def gather_class(rows: Rows, label: bool, count: int) -> tuple[Keys, Floats | None]:
    """Return the keys of a class's `count` rows, followed by `PADDING`, and their weights."""
    keys = np.empty(count + PADDING, np.int64)
    keys[count:] = LAST_KEY
    weights = None if rows.weights is None else np.empty(count)
    blocks, ends = [slice(0, rows.size)], [0, count]
    if rows.size > SCAN_ROWS:
        blocks = blocks_of(rows.size, SCAN_ROWS)
        ends = list(
            itertools.accumulate((rows.count_class(label, block) for block in blocks), initial=0)
        )

    def take(number: int, buffers: Buffers) -> None:
        place = slice(ends[number], ends[number + 1])
        rows.take(
            label,
            blocks[number],
            keys[:count][place],
            weights if weights is None else weights[place],
            buffers,
        )

    if ends[-1] != count:
        raise changed_error()
    # A byte for each label, and a cache line for each score that is taken.
    Team(rows.size + 64 * count, Pace.GATHERING_BYTES).map(take, range(len(blocks)))
    return keys, weights


@kernel
def _count_pairs_at_once(
    bits: Bits,
    coding: Coding,
    positive: Mask,
    label: bool,
    count: int,
    words: Out[Indices],
    halves: Out[Indices32],
    quarters: Out[Array],
) -> Number:
    """Do all the steps of `count_pairs_by_index`, in three views of one memory.

    Return -1 for anything unusual, which the separate steps then deal with.
    """
    pivots_at = 2 * STRIDE + len(bits) // 2 + 64
    before_at = pivots_at + count + PADDING
    nodes_at = before_at + count + PADDING
    cells_at = nodes_at + 4 * count + 64
    cells_at += -(int(np.int64(words.ctypes.data)) // 8 + cells_at) & 7  # On a cache line.
    positions, cells = halves[4 * STRIDE : 2 * pivots_at], halves[2 * cells_at :]
    keys, before, nodes = words[pivots_at:before_at], words[before_at:], words[nodes_at:cells_at]
    if not take_class(bits, coding, positive, label, positions, keys[:count]):
        return -1
    sort_keys(keys[:count], None, before, None, cells, halves[2 * nodes_at :])
    keys[count] = LAST_KEY
    kept = count if seldom_repeat(keys[:count]) else drop_repeats(keys, before)
    pivots, fingerprints = keys[: kept + 1], quarters[4 * cells_at :]
    if not build_nodes(pivots, len(bits), nodes, cells, fingerprints, words):
        return -1
    total = locate_rows(
        bits, coding, positive, label, pivots, nodes, fingerprints, words, positions
    )
    if total < 0 or kept == count:
        return total
    _count_twice_ahead(before[: kept + 1], cells)
    return _sum_at(cells, positions[: len(bits)])


@kernel
def drop_repeats(keys: Out[Keys], before: Out[Indices]) -> int:
    """Keep one of each sorted key, write how many lay ahead of it, and return how many remain."""
    size, count, previous = len(keys) - PADDING, np.uint64(0), ~keys[0]
    for i in range(size):
        key = keys[count] = keys[i]
        before[count] = i
        count += np.uint64(key != previous)
        previous = key
    keys[count], before[count] = LAST_KEY, size
    return int(np.int64(count))


@kernel
def _count_twice_ahead(before: Indices, twice_ahead: Out[Indices32]) -> None:
    """Write twice the rows ahead of each position, a tie counting as half."""
    for position in range(2 * len(before) - 1):
        twice_ahead[position] = before[position >> 1] + before[(position + 1) >> 1]


@kernel
def _sum_at(values: Indices32, positions: Indices32) -> Number:
    total = 0
    for i in range(len(positions)):
        total += values[positions[i]]
    return total


@kernel
def weigh_positions(
    positions: Indices32, positive: Mask, skipped: bool, weights: Floats, shares: Floats
) -> tuple[float, float]:
    """Return twice the weight that lies behind the pivots, and twice that ahead of them.

    Each row counts by the share of the pivots' weight on that side of it. Keeping both sums lets
    a perfect ranking come out as exactly 1.
    """
    behind = behind_error = ahead = ahead_error = 0.0
    one = np.uint64(1)
    for start in range(0, len(positions), PLAIN_TERMS):
        own, labels = positions[start : start + PLAIN_TERMS], positive[start:]
        own_weights, own_behind, own_ahead = weights[start:], 0.0, 0.0
        for i in range(len(own)):
            position = np.uint64(own[i])
            share = shares[position >> one] + shares[(position + one) >> one]
            weight = own_weights[i] * ((labels[i] != 0) != skipped)
            own_behind += weight * share
            own_ahead += weight * (2 - share)
        behind, behind_error = add(behind, behind_error, own_behind)
        ahead, ahead_error = add(ahead, ahead_error, own_ahead)
    return behind + behind_error, ahead + ahead_error


@kernel
def tally_positions(
    positions: Indices32, positive: Mask, skipped: bool, weights: Floats | None, sums: Out[Counts]
) -> None:
    """Add each row to its position's sums: a count, or a weight and its rounding error."""
    last = len(positions) - 1
    for i in range(len(positions)):
        position, counted = positions[i], (positive[i] != 0) != skipped
        if weights is None:
            sums[position] += counted
        else:
            prefetch(sums, 2 * positions[np.uint64(min(i + 2 * LOOK_AHEAD, last))])
            total, error = np.uint64(2 * position), np.uint64(2 * position + 1)
            sums[total], sums[error] = add(sums[total], sums[error], weights[i] * counted)
