"""Ranking without moving the common class: index the rare one, and stream all rows past it.

A ROC curve turns only where the classes meet. So the rare class's keys are gathered and sorted,
and become the pivots of an index. One pass then finds each other row's position among them.
Summing the positions gives the AUC. Tallying them gives the curve, with one point for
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

from fastroc._algorithms.keys import LAST_KEY
from fastroc._algorithms.ranking.pivot_index import (
    STRIDE,
    WORKSPACE_WORDS,
    Memory,
    PivotIndex,
    Stream,
    build_nodes,
    holds_workspace,
    index_pivots,
    locate_offsets,
    search_offset,
    seldom_repeat,
    workspace_in,
    write_offsets,
)
from fastroc._algorithms.ranking.sifting import (
    VOTERS,
    elect,
    put_back,
    set_aside,
    sift,
    sort_sifted,
    voting_row,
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
from fastroc._types import Counts, Floats, Indices, Indices32, Keys, Mask, Number, Out

RARE_BLOCK_ROWS = 1 << 18
"""Half a millisecond's work: Ctrl-C is heard, and sixteen threads do not queue for the GIL."""
MIN_BLOCKS = 8
"""Smaller inputs are cut into so many blocks, so that their threads finish together."""
ROWS_PER_POSITION = 8
"""A tally pays for being cleared and added up once it has so many rows for each entry."""
MAX_TALLIES = 16
"""One for each thread of a large machine."""
ONE_CALL_ROWS = 1 << 19
"""Up to here a second thread gains nothing, and one kernel can do all the steps."""
_WORDS_PER_PIVOT, _FIXED_WORDS = 12, WORKSPACE_WORDS + 256
"""The memory of `_count_pairs_at_once`, with a word for each row. Most is never touched."""
_UNUSED = np.empty(0, np.uint32)
"""For an array that `rank_rows` can do without. None would compile that large kernel once more."""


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
        if weights is None:
            sort_sifted(keys[:-PADDING])
        else:
            sort_all(keys[:-PADDING], weights)
        return cls.from_sorted(label, keys, weights, row_count)

    @classmethod
    def from_sorted(
        cls, label: bool, keys: Keys, weights: Floats | None, row_count: int
    ) -> "RareClass":
        """Index keys that are in order, as `from_keys` does."""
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
        twice_ahead = _UNUSED
        if not self.all_distinct:
            twice_ahead = np.empty(self.pivots.position_count, np.uint32)
            _count_twice_ahead(self.before, twice_ahead)
        return _Ranking(rows, self.label, self.pivots, twice_ahead).total()

    def weigh_pairs(self, rows: Rows, weights: Floats) -> tuple[float, float]:
        """Return the weight of the pairs in which the pivot comes first, and where it is last."""
        shares = shares_of(self.before.copy())

        def weigh(block: slice, buffers: Buffers) -> tuple[float, float]:
            positions = self.pivots.locate(rows, block, self.label, buffers)
            positive = rows.positive[block]
            return weigh_positions(positions, positive, self.label, weights[block], shares)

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
                if rows.weights is None:
                    _Ranking(rows, self.label, self.pivots, tally=sums).rank(block, buffers)
                else:
                    positions = self.pivots.locate(rows, block, self.label, buffers)
                    weights = rows.weights[block]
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
        rare, common = np.repeat(self.before, 2), cumulative(tally)
        return (rare, common) if self.label else (common, rare)


def count_pairs_by_index(rows: Rows, label: bool, count: int) -> int:
    """Return twice the pairs in which the one of the `count` rows with this label comes first."""
    (column, score_type), size = rows.scores, len(rows.positive)
    if size <= ONE_CALL_ROWS:
        # One allocation and one call, because at this size Python's share of the time counts.
        words = np.empty(size + _WORDS_PER_PIVOT * count + _FIXED_WORDS, np.int64)
        stream = Stream(score_type.bits(column.values), score_type.coding, rows.positive, label)
        pairs: int = _count_pairs_at_once(stream, count, Memory(words, words.view(np.uint32)))
        if pairs >= 0:
            return pairs
    keys, _ = gather_class(rows, label, count)
    sort_sifted(keys[:count])
    # The odd tie, as among float32 scores, can stay in the index. That saves a look-up a row.
    if seldom_repeat(keys[:count]):
        return _Ranking(rows, label, index_pivots(keys[: count + 1], size)).total()
    return RareClass.from_sorted(label, keys, None, size).count_pairs(rows)


class _Ranking(NamedTuple):
    """Unweighted rows, and what `rank_rows` does with each block of them."""

    rows: Rows
    skipped: bool
    pivots: PivotIndex
    values: Indices32 = _UNUSED
    tally: Indices32 = _UNUSED

    def total(self) -> int:
        size = self.rows.size
        return sum(Team(size, Pace.LOCATING_ROWS).map(self.rank, stream_blocks(size)))

    def rank(self, block: slice, buffers: Buffers) -> int:
        stream, memory = Stream.of(self.rows, block, self.skipped), Memory.from_buffers(buffers)
        total: int = rank_rows(stream, self.pivots, self.values, self.tally, memory)
        if total < 0:
            self.rows.scores.column.refuse_nan()
            raise changed_error()
        return total


def shares_of(totals: Floats) -> Floats:
    """Divide running totals by the last, in place."""
    with np.errstate(over="ignore"):  # NumPy 1 raises a false alarm on subnormal weights.
        totals /= totals[-1]
    return totals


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
        ends = [0, *itertools.accumulate(rows.count_class(label, block) for block in blocks)]

    def take(number: int, buffers: Buffers) -> None:
        taken = slice(ends[number], ends[number + 1])
        taken_weights = None if weights is None else weights[taken]
        rows.take(label, blocks[number], keys[taken], taken_weights, buffers)

    if ends[-1] != count:
        raise changed_error()
    # A byte for each label, and a cache line for each score that is taken.
    Team(rows.size + 64 * count, Pace.GATHERING_BYTES).map(take, range(len(blocks)))
    return keys, weights


@kernel
def _count_pairs_at_once(stream: Stream, count: int, memory: Memory) -> Number:
    """Do all the steps of `count_pairs_by_index` in one memory.

    Return -1 for anything unusual, which the separate steps then deal with.
    """
    (bits, coding, positive, label), (words, halves) = stream, memory
    # The workspace, the pivots, `before`, the nodes, the cells, and last the values. Gathering and
    # sorting borrow the room of what is written later.
    before_at = WORKSPACE_WORDS + count + PADDING
    nodes_at = before_at + count + PADDING
    cells_at = nodes_at + 4 * count + len(bits) // 4 + 64
    keys, before = words[WORKSPACE_WORDS:before_at], words[before_at:nodes_at]
    nodes, cells = words[nodes_at:cells_at], words[cells_at:]
    if not take_class(bits, coding, positive, label, halves[2 * cells_at :], keys[:count]):
        return -1
    remaining, common = set_aside(keys[:count], words)
    sort_keys(keys[:remaining], None, before, None, halves[2 * cells_at :], halves[2 * nodes_at :])
    put_back(keys, remaining, common)
    keys[count] = LAST_KEY
    kept = count if seldom_repeat(keys[:count]) else drop_repeats(keys, before)
    values = halves[len(halves) - (2 * kept + 1 if kept < count else 0) :]
    if kept < count:
        _count_twice_ahead(before[: kept + 1], values)
    index = PivotIndex(keys[: kept + 1], nodes, cells[: len(cells) - kept - 1])
    if not build_nodes(index.pivots, len(bits), index.nodes, index.cells, words):
        return -1
    return rank_rows(stream, index, values, halves[:0], memory)


@kernel
def rank_rows(
    stream: Stream, index: PivotIndex, values: Indices32, tally: Out[Indices32], memory: Memory
) -> Number:
    """Add each row to the `tally` of its position, if there is a tally.

    Otherwise return the sum of the `values` at the positions, or of the positions themselves. The
    order of the rows does not matter to either, so they can be sifted. Return -1 for a NaN score.
    """
    if not holds_workspace(memory):
        return -1
    (bits, coding, positive, skipped), work = stream, workspace_in(memory)
    total: Number = 0
    for voter in range(VOTERS):
        work.fetched[voter] = bits[voting_row(voter, len(bits))] if len(bits) else 0
    write_offsets(work.fetched[:VOTERS], coding, index, work.offsets)
    common = elect(work.offsets)
    for start in range(0, len(bits), STRIDE):
        stride = bits[start : start + STRIDE]
        if not write_offsets(stride, coding, index, work.offsets):
            return -1
        count, common = sift(work.offsets[: len(stride)], positive[start:], skipped, common)
        locate_offsets(count, index, work, stride, work.positions)
        if len(tally):
            for i in range(count):
                tally[work.positions[i]] += 1
        elif len(values):
            for i in range(count):
                total += values[work.positions[i]]
        else:
            for i in range(count):
                total += work.positions[i]
    for offset, rows in ((common.low, common.low_rows), (common.high, common.high_rows)):
        position = search_offset(offset, index)
        if len(tally):
            tally[position] += rows
        else:
            total += rows * (values[position] if len(values) else position)
    return total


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
        piece, labels = positions[start : start + PLAIN_TERMS], positive[start:]
        piece_weights, piece_behind, piece_ahead = weights[start:], 0.0, 0.0
        for i in range(len(piece)):
            position = np.uint64(piece[i])
            share = shares[position >> one] + shares[(position + one) >> one]
            weight = piece_weights[i] * ((labels[i] != 0) != skipped)
            piece_behind += weight * share
            piece_ahead += weight * (2 - share)
        behind, behind_error = add(behind, behind_error, piece_behind)
        ahead, ahead_error = add(ahead, ahead_error, piece_ahead)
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
