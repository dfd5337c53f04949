"""The rows at each position among a rare class's pivots, added up over any number of batches.

A position's counter has its rows or weight, and their most lenient key, in one cache line. The
gaps' counters come first and the ties' after them, so scores without ties touch only half.

There is one tally however many threads fill it. They first find the rows' positions, a block each.
Then each takes its own stripes of positions, and adds the rows that fall there. So every counter
gets its rows in their order, and sums of weights have the same bits on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.keys import Coding, key_of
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
STRIPE_BITS = 7
"""A stripe of 128 positions fills whole cache lines, so that threads seldom write to one line."""
_CHOSEN_ROWS = 256
"""Rows whose counters are asked for before the first is used."""
_LEAST_KEY = -(2**63)
"""Counters hold keys as their distance from this, so that untouched memory is an empty counter."""
_AS_THEY_ARE = Coding(0, 0, 0)


class Entries(NamedTuple):
    """The positions of a tally that have rows, with their rows or weight and most lenient key."""

    positions: Indices32
    counts: Counts
    keys: Keys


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
        team = Team(min(rows.size, ROUND_ROWS), Pace.LOCATING_ROWS)
        for block in blocks_of(rows.size, ROUND_ROWS):
            self._add_round(rows, block, team)

    def _add_round(self, rows: Rows, whole: slice, team: Team) -> None:
        label, size = self._rare.label, whole.stop - whole.start
        positions = self._buffers.take("positions", size, np.uint32)

        def locate(block: slice, buffers: Buffers) -> None:
            in_rows = slice(whole.start + block.start, whole.start + block.stop)
            positions[block] = self._rare.pivots.locate(rows, in_rows, label, buffers)[0]

        team.map(locate, stream_blocks(size))
        weights = None if rows.weights is None else rows.weights[whole]
        own = positions, rows.positive[whole], label, weights, rows.scores.bits(whole)
        coding, shares = rows.scores.type.coding, 1 << team.size.bit_length() - 1
        team.map(
            lambda share, _: add_to_counters(
                *own, coding, share, shares, _room_to_choose(), *self._counters
            ),
            range(shares),
        )

    def add_entries(self, entries: Entries) -> None:
        """Add what another tally among the same pivots holds."""
        positions, counts, keys = entries
        rows = positions, np.zeros(len(keys), np.uint8), True, counts, keys, _AS_THEY_ARE
        add_to_counters(*rows, 0, 1, _room_to_choose(), *self._counters)

    def entries(self) -> Entries:
        """Return the tally in a size that grows with its rows, and not with the pivots."""
        room = np.count_nonzero(self._sums[:, 0]) + 1
        positions, keys = np.empty(room, np.uint32), np.empty(room, np.int64)
        counts = np.empty(room, self._sums.dtype)
        list_entries(*self._counters, positions, counts, keys)
        return Entries(positions[:-1], counts[:-1], keys[:-1])

    def table(self) -> Table:
        """Return a row for each pivot, and one at the most lenient key of each gap with rows."""
        rare, pivots = self._rare, self._rare.pivots.pivots
        size = len(pivots) - 1 + np.count_nonzero(self._sums[: len(pivots), 0])
        keys = np.empty(size, np.int64)
        own, other = (np.zeros(size + 1, self._sums.dtype) for _ in range(2))
        write_corners(pivots, rare.before, *self._counters, keys, own, other)
        return Table(keys, own, other) if rare.label else Table(keys, other, own)


def _room_to_choose() -> Indices32:
    return np.empty(_CHOSEN_ROWS, np.uint32)


@kernel
def _counter_of(position: int, counter_count: int) -> int:
    return (position >> 1) + (position & 1) * ((counter_count + 1) >> 1)


@kernel
def add_to_counters(
    positions: Indices32,
    positive: Mask,
    skipped: bool,
    weights: Counts | None,
    bits: Bits,
    coding: Coding,
    share: int,
    shares: int,
    chosen: Out[Indices32],
    sums: Out[Counts],
    lenient: Out[Array],
    errors: Out[Floats | None],
) -> None:
    """Add the rows in one of a power of two `shares` of the stripes.

    The last three are views of one memory, in which they own columns 0, 1 and 2.
    """
    for start in range(0, len(positions), len(chosen)):
        own, labels, count = positions[start : start + len(chosen)], positive[start:], np.uint64(0)
        for i in range(len(own)):
            chosen[count] = start + i
            in_share = (own[i] >> STRIPE_BITS) & (shares - 1) == share
            count += np.uint64(in_share & ((labels[i] != 0) != skipped))
        for i in range(count):
            prefetch(sums, _counter_of(positions[chosen[i]], len(sums)) * sums.shape[1])
        for i in range(count):
            row = chosen[i]
            counter = np.uint64(_counter_of(positions[row], len(sums)))
            weight = 1 if weights is None else weights[row]
            if errors is None:
                sums[counter, 0] += weight
            else:
                sums[counter, 0], errors[counter, 2] = add(
                    sums[counter, 0], errors[counter, 2], weight
                )
            distance = np.uint64(key_of(bits[row], coding) ^ _LEAST_KEY)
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
    own: Out[Counts],
    other: Out[Counts],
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
            own[row], other[row] = before[(position + 1) >> 1], total + error
