"""Counting rows into bins without ordering the rows: for sketches, and for heavy ties.

A bin holds the keys that agree in all but their lowest `shift` bits. Bins live in a hash table
with quadratic probing. A slot is one row of 64-bit words: the least key, the greatest, the
negatives, the positives, and with weights the rounding errors of those two. `ranges` and `counts`
are two views of that memory, so that a row touches one cache line. An empty slot's least key is
above its greatest. When a table fills, its bins are merged under a greater shift.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.keys import LAST_KEY
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.partition import BLOCK_ROWS
from fastroc._algorithms.sorting.sort import Segments, sort_in_place, sorted_order
from fastroc._algorithms.sums import add
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, bit_length, prefetch
from fastroc._runtime.threads import Team, blocks_of
from fastroc._types import Counts, Floats, Indices32, Keys, Mask, Number, Out

MAX_PORTIONS = 8
"""Each portion of rows has a table to fill, drain and merge, so a few long portions are best."""
ROWS_PER_BIN = 64
"""A portion needs so many rows for each bin before its table pays for itself."""
SAMPLED_PER_BIN = 3
"""A sample of this size usually finds the final shift, so that no table has to start again."""
WIDTH = 4
LOW, HIGH, NEGATIVES, POSITIVES = range(WIDTH)
ERRORS = 2
"""How far a count's rounding error lies behind it."""
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
"""Multiplying by it spreads neighbouring bins evenly over the table."""
_MAX_PROBES = 128
"""Only keys made to collide need more. Giving up then keeps the time linear."""


class Bins(NamedTuple):
    """Rows counted by their key's bits above `shift`. Bins are occupied, and in order of key."""

    shift: int
    low: Keys
    high: Keys
    positives: Counts
    negatives: Counts


def least_shift(sorted_keys: Keys, max_bins: int) -> int:
    """Return the fewest low bits to drop so that the keys fill at most `max_bins` bins."""
    return fewest_bits(sorted_keys, min(max_bins, LAST_KEY), np.zeros(65, np.int64))


def combine_bins(parts: list[Bins], max_bins: int) -> Bins:
    """Add bins, in any order, at the finest shift that all can reach and that fits `max_bins`."""
    shifts, lows, *others = zip(*parts, strict=True)
    low, order = sorted_order(np.concatenate(lows))
    high, positives, negatives = (np.concatenate(column)[order] for column in others)
    shift = max(*shifts, least_shift(low, max_bins))
    if not len(low):
        return Bins(shift, low, high, positives, negatives)
    numbers = low >> shift
    firsts = np.flatnonzero(np.concatenate([[True], numbers[1:] != numbers[:-1]]))
    return Bins(
        shift,
        low[firsts],
        np.maximum.reduceat(high, firsts),
        np.add.reduceat(positives, firsts),
        np.add.reduceat(negatives, firsts),
    )


class _HashTable:
    """The hash table that `count_into_bins` fills."""

    def __init__(self, rows: Rows, capacity: int, shift: int) -> None:
        self.shift = shift
        self._rows = rows
        self._room = capacity
        slots = 1 << (capacity + capacity // 2).bit_length()
        width = WIDTH if rows.weights is None else WIDTH + ERRORS
        self._words = np.zeros((slots, width), np.int64)
        self._words[:, LOW], self._words[:, HIGH] = LAST_KEY, ~LAST_KEY
        self._counts = self._words.view(rows.count_type)

    def count(self, portion: slice, team: Team, buffers: Buffers, stopped: list[bool]) -> int:
        """Count a portion's rows until the table is full, and return the first one left out."""
        rows = self._rows
        for block in blocks_of(portion.stop, BLOCK_ROWS, portion.start):
            keys = rows.scores.keys(block, buffers)
            weights = None if rows.weights is None else rows.weights[block]
            done, self._room = count_into_bins(
                keys,
                rows.positive[block],
                weights,
                self.shift,
                self._room,
                buffers.take("homes", len(keys) + LOOK_AHEAD, np.uint32),
                self._words,
                self._counts,
            )
            team.stop_if_cancelled()
            if done < len(keys) or stopped:
                return int(block.start + done)
        return int(portion.stop)

    def drain(self) -> Bins:
        """Return the bins, in no order."""
        words = self._words[self._words[:, LOW] <= self._words[:, HIGH]]
        counts = words.view(self._rows.count_type)
        totals = [counts[:, word::ERRORS].sum(axis=1) for word in (POSITIVES, NEGATIVES)]
        return Bins(self.shift, words[:, LOW], words[:, HIGH], *totals)


def _portions(row_count: int, max_bins: int) -> list[slice]:
    worthwhile = row_count // max(ROWS_PER_BIN * max_bins, 2 * BLOCK_ROWS)
    count = 1 << (min(max(worthwhile, 1), MAX_PORTIONS).bit_length() - 1)
    return blocks_of(row_count, max(-(-row_count // count), 1))


def count_distinct(rows: Rows, limit: int, team: Team) -> Bins | None:
    """Count the rows by key, or give up once a portion has more than `limit` distinct ones."""
    overflowed: list[bool] = []

    def count_portion(portion: slice, buffers: Buffers) -> Bins:
        table = _HashTable(rows, limit, 0)
        if table.count(portion, team, buffers, overflowed) < portion.stop:
            overflowed.append(True)
        return table.drain()

    parts = team.map(count_portion, _portions(rows.size, limit))
    return None if overflowed else combine_bins(parts, MAX_PORTIONS * limit)


def _shift_of_sample(rows: Rows, max_bins: int) -> int:
    """Return the shift that some of the rows need. All of them need at least that."""
    step = rows.size // (SAMPLED_PER_BIN * max_bins)
    if step < 2:
        return 0
    buffers = Buffers()
    sample = rows.scores.keys(slice(None, None, step), buffers).copy()
    sort_in_place(Segments(sample, None, np.array([0, len(sample)])), buffers)
    return least_shift(sample, max_bins)


def count_coarsely(rows: Rows, max_bins: int) -> Bins:
    """Count the rows into at most `max_bins` bins, as fine as those can be."""
    team = Team(rows.size)
    shift = _shift_of_sample(rows, max_bins)
    # With room to spare, a full table shows how much coarser the bins must get.
    capacity = min(max_bins + max_bins // 4 + 16, rows.size)

    def count_portion(portion: slice, buffers: Buffers) -> list[Bins]:
        parts: list[Bins] = []
        while True:
            table = _HashTable(rows, capacity, parts[0].shift if parts else shift)
            portion = slice(table.count(portion, team, buffers, []), portion.stop)
            parts.append(table.drain())
            if portion.start == portion.stop:
                return parts
            parts = [combine_bins(parts, max_bins)]

    portions = _portions(rows.size, max_bins) or [slice(0, 0)]
    return combine_bins(
        [part for parts in team.map(count_portion, portions) for part in parts], max_bins
    )


@kernel
def _home_slot(key: int, shift: int, hash_shift: int) -> Number:
    return (np.uint64(key >> shift) * np.uint64(_GOLDEN_RATIO)) >> np.uint64(hash_shift)


@kernel
def _find_slot(key: int, shift: int, home: Number, ranges: Keys) -> Number:
    """Return the slot of the key's bin, or an empty one for it, or -1."""
    slot = np.int64(home)
    for probe in range(_MAX_PROBES):
        low, high = ranges[np.uint64(slot), LOW], ranges[np.uint64(slot), HIGH]
        if low >> shift == key >> shift or low > high:
            return slot
        slot = (slot + probe + 1) & (len(ranges) - 1)
    return -1


@kernel
def count_into_bins(
    keys: Keys,
    positive: Mask,
    weights: Floats | None,
    shift: int,
    room: int,
    homes: Out[Indices32],
    ranges: Out[Keys],
    counts: Out[Counts],
) -> tuple[int, int]:
    """Count rows until one needs a new bin and there is no `room`. Return rows done and room left.

    The number of slots is a power of two. `homes` has room for the keys and `LOOK_AHEAD` more.
    """
    width = WIDTH if weights is None else WIDTH + ERRORS
    # Past this check the compiler knows the width, which saves three multiplications a row.
    if ranges.shape[1] != width or counts.shape[1] != width:
        raise ValueError("The hash table's slots do not suit these rows.")
    hash_shift = 65 - bit_length(len(ranges))
    for i in range(len(keys)):
        homes[i] = _home_slot(keys[i], shift, hash_shift)
    for i in range(len(keys)):
        prefetch(ranges, homes[i + LOOK_AHEAD] * ranges.shape[1])
        key, slot = keys[i], np.uint64(homes[i])
        if not ranges[slot, LOW] <= key <= ranges[slot, HIGH]:
            found = _find_slot(key, shift, slot, ranges)
            if found < 0:
                return i, room
            slot = np.uint64(found)
            low, high = ranges[slot, LOW], ranges[slot, HIGH]
            if low > high:
                if room == 0:
                    return i, room
                room -= 1
            ranges[slot, LOW], ranges[slot, HIGH] = min(low, key), max(high, key)
        word = NEGATIVES + (positive[i] != 0)
        if weights is None:
            counts[slot, word] += 1
        else:
            counts[slot, word], counts[slot, word + ERRORS] = add(
                counts[slot, word], counts[slot, word + ERRORS], weights[i]
            )
    return len(keys), room


@kernel
def fewest_bits(keys: Keys, max_bins: int, splits: Out[Counts]) -> int:
    """Return the fewest low bits to drop so that sorted keys fill at most `max_bins` bins.

    `splits` arrives as 65 zeros, and counts neighbours by the highest bit in which they differ.
    """
    for i in range(len(keys) - 1):
        splits[bit_length(keys[i] ^ keys[i + 1])] += 1
    shift, bins = 64, 1
    while shift > 0 and bins + splits[shift] <= max_bins:
        bins += splits[shift]
        shift -= 1
    return shift
