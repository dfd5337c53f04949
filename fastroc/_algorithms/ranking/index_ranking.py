"""Ranking without moving the common class: index the rare one, and stream all rows past it.

One pass finds each other row's position among the pivots. Summing the positions gives the AUC.
Tallying them gives the curve. Memory grows with the rare class alone.
"""

import functools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.keys import LAST_KEY
from fastroc._algorithms.ranking.index_building import build_nodes, index_pivots, seldom_repeat
from fastroc._algorithms.ranking.index_layout import STRIDE
from fastroc._algorithms.ranking.pivot_index import (
    WORKSPACE_WORDS,
    Memory,
    PivotIndex,
    Stream,
    holds_workspace,
    locate_offsets,
    search_offset,
    workspace_in,
    write_offsets,
)
from fastroc._algorithms.ranking.rare_class import (
    PADDING,
    RareClass,
    SortedClass,
    drop_repeats,
    weigh_positions,
)
from fastroc._algorithms.ranking.sifting import VOTERS, elect, put_back, set_aside, sift, voting_row
from fastroc._algorithms.rows import Rows, take_class
from fastroc._algorithms.sorting.partition import BLOCK_ROWS, require_countable
from fastroc._algorithms.sorting.sort import sort_keys
from fastroc._algorithms.sums import add
from fastroc._errors import changed_error
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, prefetch
from fastroc._runtime.threads import Pace, Team, blocks_of
from fastroc._types import Counts, Floats, Indices, Indices32, Mask, Number, Out

RARE_BLOCK_ROWS = 1 << 18
"""Half a millisecond's work: Ctrl-C is heard, and sixteen threads do not queue for the GIL."""
MIN_BLOCKS = 8
"""Smaller inputs are cut into so many blocks, so that their threads finish together."""
ROWS_PER_POSITION = 8
"""A tally pays for being cleared and added up once it has so many rows for each entry."""
FEW_TALLIED = 1 << 18
"""A tally for more pivots leaves the second-level cache, while each bucket's stays in the first."""
MAX_TALLIES = 16
"""One for each thread of a large machine."""
_WORDS_PER_PIVOT, _FIXED_WORDS = 12, WORKSPACE_WORDS + 256
"""The memory of `_count_pairs_at_once`, with a word for each row. Most is never touched."""
_UNUSED = np.empty(0, np.uint32)
"""For an array that `rank_rows` can do without. None would compile that large kernel once more."""


class IndexedClass(NamedTuple):
    """One class, with the index of its pivots."""

    rare: RareClass
    pivot_index: PivotIndex

    @classmethod
    def of(cls, rows: Rows, label: bool, count: int) -> "IndexedClass":
        """Index the `count` rows that have this label."""
        return cls.from_rare(SortedClass.of(rows, label, count).without_repeats(), rows.size)

    @classmethod
    def from_rare(cls, rare: RareClass, row_count: int = sys.maxsize) -> "IndexedClass":
        """Index a class, for about so many rows to pass."""
        return cls(rare, index_pivots(rare.pivots[: len(rare.before)], row_count, distinct=True))

    def __reduce__(self) -> tuple[Any, ...]:
        # Most of an index is spare room. Building it again is quicker than sending that.
        return self.from_rare, (self.rare,)

    def count_pairs(self, rows: Rows) -> int:
        """Return twice the pairs in which the pivot comes first, a tie being half a pair."""
        twice_ahead = _UNUSED
        if not self.rare.all_distinct:
            twice_ahead = np.empty(self.rare.position_count, np.uint32)
            _count_twice_ahead(self.rare.before, twice_ahead)
        return _Ranking(rows, self.rare.label, self.pivot_index, twice_ahead).total()

    def weigh_pairs(self, rows: Rows, weights: Floats) -> tuple[float, float]:
        """Return the weight of the pairs in which the pivot comes first, and where it is last."""
        shares = self.rare.shares()

        def weigh(block: slice, buffers: Buffers) -> tuple[float, float]:
            positions = self.pivot_index.locate(rows, block, self.rare.label, buffers)
            positive = rows.positive[block]
            return weigh_positions(positions, positive, self.rare.label, weights[block], shares)

        sums = Team(rows.size, Pace.LOCATING_ROWS).map(weigh, stream_blocks(rows.size))
        return math.fsum(first for first, _ in sums), math.fsum(last for _, last in sums)

    def tally(self, rows: Rows) -> Counts:
        """Return the other class's rows, or their weight, at each position."""
        (rare, index), weights = self, rows.weights
        team, blocks = Team(rows.size, Pace.LOCATING_ROWS), stream_blocks(rows.size)
        # Counts add up alike in any split. Weights need one that no number of threads changes.
        worthwhile = rows.size // (ROWS_PER_POSITION * rare.position_count)
        affordable = min(max(worthwhile, 2), MAX_TALLIES, len(blocks))
        count = team.size if weights is None else 1 << (affordable or 1).bit_length() - 1

        def tally_blocks(first: int, buffers: Buffers) -> Counts:
            sums = rare.empty_tally(weighted=weights is not None)
            for block in team.until_cancelled(blocks[first::count]):
                if weights is None:
                    _Ranking(rows, rare.label, index, tally=sums).rank(block, buffers)
                else:
                    found = index.locate(rows, block, rare.label, buffers)
                    tally_positions(found, rows.positive[block], rare.label, weights[block], sums)
            return sums

        return total_tally(team.map(tally_blocks, range(count)))


def count_pairs_by_index(rows: Rows, ordered: SortedClass) -> int:
    """Return twice the pairs in which the row of the sorted class comes first."""
    label, keys, _ = ordered
    # The odd tie, as among float32 scores, can stay in the index. That saves a look-up a row.
    if seldom_repeat(keys[:-PADDING]):
        index = index_pivots(keys[: 1 - PADDING], rows.size, distinct=False)
        return _Ranking(rows, label, index).total()
    return IndexedClass.from_rare(ordered.without_repeats(), rows.size).count_pairs(rows)


def count_pairs_at_once(rows: Rows, label: bool, count: int) -> int | None:
    """Sort a class of `count` rows and do the same, or return None for anything unusual.

    It makes one allocation and one call, because on few rows Python's share of the time counts.
    """
    column, score_type = rows.scores
    words = np.empty(len(rows.positive) + _WORDS_PER_PIVOT * count + _FIXED_WORDS, np.int64)
    stream = Stream(score_type.bits(column.values), score_type.coding, rows.positive, label)
    pairs: int = _count_pairs_at_once(stream, count, Memory(words, words.view(np.uint32)))
    return None if pairs < 0 else pairs


class _Ranking(NamedTuple):
    """Unweighted rows, and what `rank_rows` does with each block of them."""

    rows: Rows
    skipped: bool
    pivot_index: PivotIndex
    values: Indices32 = _UNUSED
    tally: Indices32 = _UNUSED

    def total(self) -> int:
        size = self.rows.size
        return sum(Team(size, Pace.LOCATING_ROWS).map(self.rank, stream_blocks(size)))

    def rank(self, block: slice, buffers: Buffers) -> int:
        stream, memory = Stream.of(self.rows, block, self.skipped), Memory.from_buffers(buffers)
        total: int = rank_rows(stream, self.pivot_index, self.values, self.tally, memory)
        if total < 0:
            self.rows.scores.column.refuse_nan()
            raise changed_error()
        return total


def total_tally(tallies: Sequence[Counts]) -> Counts:
    """Add up what `tally_positions` filled, and return one number for each position."""
    sums: Counts = functools.reduce(operator.iadd, tallies)
    return sums[0::2] + sums[1::2] if sums.dtype.kind == "f" else sums.astype(np.int64)


def stream_blocks(row_count: int) -> list[slice]:
    """Return the blocks in which rows pass an index."""
    require_countable(row_count)
    size = min(max(row_count // MIN_BLOCKS + 1, BLOCK_ROWS), RARE_BLOCK_ROWS)
    return blocks_of(row_count, size)


@kernel
def _count_pairs_at_once(stream: Stream, count: int, memory: Memory) -> Number:
    """Gather, sort, index and rank in one memory. Return -1 for anything unusual."""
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
    index = PivotIndex(keys[: kept + 1], nodes, cells[: len(cells) - kept - 1], kept < count)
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
def _count_twice_ahead(before: Indices, twice_ahead: Out[Indices32]) -> None:
    """Write twice the rows ahead of each position, a tie counting as half."""
    for position in range(2 * len(before) - 1):
        twice_ahead[position] = before[position >> 1] + before[(position + 1) >> 1]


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
