"""The rows at each position among a rare class's pivots, added up over any number of batches.

A position's counter has its rows or weight, and their most lenient key, in one cache line. The
gaps' counters come first and the ties' after them, so scores without ties touch only half.

Threads find the rows' positions, a block each. Then one thread adds the rows, in their order, so
there is one tally in memory, and sums of weights have the same bits on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.keys import UNCHANGED, Coding, key_of
from fastroc._algorithms.ranking.rare_class import RareClass, stream_blocks
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sums import add
from fastroc._algorithms.tables.cumulative import Table
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import KEYS_PER_LINE, prefetch
from fastroc._runtime.threads import Pace, Team, blocks_of
from fastroc._types import Array, Bits, Counts, Floats, Indices32, Keys, Mask, Out

ROUND_ROWS = 1 << 21
"""Rows that are located and then added. They stay in the third-level cache between the two."""
_ROWS_AHEAD = 96
"""A counter is asked for so many rows early. Adding a row is quick, and the counters of many
pivots lie in main memory, so any fewer would make the time per row grow with the pivots."""
_LEAST_KEY = -(2**63)
"""Counters hold keys as their distance from this, so that untouched memory is an empty counter."""


class Entries(NamedTuple):
    """Rows with their positions, ready to be added to a tally. An entry may stand for many rows."""

    positions: Indices32
    positive: Mask
    bits: Bits
    coding: Coding
    weights: Counts | None


def locate_entries(rare: RareClass, rows: Rows, whole: slice, positions: Indices32) -> Entries:
    """Fill `positions` for some rows, whose scores have the pivots' type. Nothing is copied."""

    def locate(block: slice, buffers: Buffers) -> None:
        in_rows = slice(whole.start + block.start, whole.start + block.stop)
        positions[block] = rare.pivots.locate(rows, in_rows, rare.label, buffers)

    Team(len(positions), Pace.LOCATING_ROWS).map(locate, stream_blocks(len(positions)))
    scores, weights = rows.scores, None if rows.weights is None else rows.weights[whole]
    return Entries(positions, rows.positive[whole], scores.bits(whole), scores.type.coding, weights)


class RunningTally:
    """The other class's rows at each position of `rare`. They have weights if that class has."""

    def __init__(self, rare: RareClass) -> None:
        self._rare, self._buffers = rare, Buffers()
        weighted = rare.before.dtype.kind == "f"
        # A count and a key. Weights add a rounding error, and a spare word to divide the line.
        width = 4 if weighted else 2
        memory = np.zeros(width * rare.pivots.position_count + KEYS_PER_LINE, rare.before.dtype)
        start = -(memory.ctypes.data // 8) % KEYS_PER_LINE
        self._sums = memory[start : start - KEYS_PER_LINE].reshape(-1, width)
        self._counters = self._sums, self._sums.view(np.uint64), self._sums if weighted else None

    def add(self, rows: Rows) -> None:
        """Add rows whose scores have the pivots' type. Those of the rare class are passed over."""
        for block in blocks_of(rows.size, ROUND_ROWS):
            positions = self._buffers.take("positions", block.stop - block.start, np.uint32)
            self.add_entries(locate_entries(self._rare, rows, block, positions))

    def add_entries(self, entries: Entries) -> None:
        """Add rows that were located among the same pivots."""
        add_to_counters(*entries, self._rare.label, *self._counters)

    def entries(self) -> Entries:
        """Return one entry for each position that has rows, at their most lenient key."""
        size = np.count_nonzero(self._sums[:, 0])
        positions, keys = np.empty(size + 1, np.uint32), np.empty(size + 1, np.int64)
        counts = np.empty(size + 1, self._sums.dtype)
        list_entries(*self._counters, positions, counts, keys)
        labels = np.full(size, not self._rare.label, np.uint8)
        return Entries(positions[:size], labels, keys[:size], UNCHANGED, counts[:size])

    def table(self) -> Table:
        """Return a row for each pivot, and one at the most lenient key of each gap with rows."""
        rare, pivots = self._rare, self._rare.pivots.pivots
        size = len(pivots) - 1 + np.count_nonzero(self._sums[: len(pivots), 0])
        keys = np.empty(size, np.int64)
        held, ranked = (np.zeros(size + 1, self._sums.dtype) for _ in range(2))
        write_corners(pivots, rare.before, *self._counters, keys, held, ranked)
        return Table(keys, held, ranked) if rare.label else Table(keys, ranked, held)


@kernel
def _counter_of(position: int, counter_count: int) -> int:
    return (position >> 1) + (position & 1) * ((counter_count + 1) >> 1)


@kernel
def add_to_counters(
    positions: Indices32,
    positive: Mask,
    bits: Bits,
    coding: Coding,
    weights: Counts | None,
    skipped: bool,
    sums: Out[Counts],
    lenient: Out[Array],
    errors: Out[Floats | None],
) -> None:
    """Add each row of some `Entries` to its position's counter, unless it has the `skipped` label.

    The last three are views of the counters' one memory, in which they use columns 0, 1 and 2.
    """
    for i in range(len(positions)):
        ahead = positions[np.uint64(min(i + _ROWS_AHEAD, len(positions) - 1))]
        prefetch(sums, _counter_of(ahead, len(sums)) * sums.shape[1])
        counter = np.uint64(_counter_of(positions[i], len(sums)))
        counted = np.int64((positive[i] != 0) != skipped)
        weight = counted if weights is None else counted * weights[i]
        if errors is None:
            sums[counter, 0] += weight
        else:
            sums[counter, 0], errors[counter, 2] = add(sums[counter, 0], errors[counter, 2], weight)
        distance = np.uint64((key_of(bits[i], coding) ^ _LEAST_KEY) & -counted)
        lenient[counter, 1] = max(lenient[counter, 1], distance)


@kernel
def list_entries(
    sums: Counts,
    lenient: Array,
    errors: Floats | None,
    positions: Out[Indices32],
    counts: Out[Counts],
    keys: Out[Keys],
) -> None:
    """Write the counters that have rows. The outputs need room for one more."""
    entry = np.uint64(0)
    for position in range(len(sums)):
        counter = np.uint64(_counter_of(position, len(sums)))
        positions[entry], keys[entry] = position, np.int64(lenient[counter, 1]) ^ _LEAST_KEY
        counts[entry] = sums[counter, 0] + (0 if errors is None else errors[counter, 2])
        entry += np.uint64(sums[counter, 0] != 0)


@kernel
def write_corners(
    pivots: Keys,
    before: Counts,
    sums: Counts,
    lenient: Array,
    errors: Floats | None,
    keys: Out[Keys],
    held: Out[Counts],
    ranked: Out[Counts],
) -> None:
    """Write the table's keys, and the cumulative rows of the pivots' class and of the other."""
    row = total = error = 0
    for position in range(len(sums)):
        counter, is_pivot = _counter_of(position, len(sums)), position & 1
        if is_pivot or sums[counter, 0]:
            total, error = add(total, error, sums[counter, 0])
            if errors is not None:
                error += errors[counter, 2]
            gap_key = np.int64(lenient[counter, 1]) ^ _LEAST_KEY
            keys[row] = pivots[position >> 1] if is_pivot else gap_key
            row += 1
            held[row], ranked[row] = before[(position + 1) >> 1], total + error
