"""From integers to the distinct ones in order, and each row's index among them.

Integers of a small range index a table directly. Others go through a hash table for each thread,
which leaves only the distinct ones to sort. If hardly any repeat, all are sorted instead.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fastroc._algorithms.gathering import LOOK_UP_ROWS, look_up
from fastroc._algorithms.keys import bit_range
from fastroc._algorithms.tables.radix import number_by_sorting
from fastroc._errors import changed_error
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, bit_length, prefetch
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Array, Indices, Indices32, Keys, Mask, Out

_PROBED_SHARE = 32
"""One row in so many, from the start, is hashed to see whether keys repeat."""
_MOST_DIFFER = 0.93
"""If this share of those rows differ, a key has under five rows in all, and sorting is quicker."""
_ROOMY_SLOTS = 1 << 16
"""Up to this size a table stays in the cache, so it is kept nearly empty to avoid collisions."""
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)

ReadKeys: TypeAlias = Callable[[slice, Buffers], Keys]
"""Gives the keys of a block, in an array that no other thread can reach."""


def number(size: int, read: ReadKeys) -> tuple[Keys, Indices32]:
    """Return the distinct keys in order and each row's code."""
    team, blocks = Team(size, Pace.COUNTING_ROWS), blocks_of(size, SCAN_ROWS)
    ranges = team.map(lambda block, buffers: bit_range(read(block, buffers)), blocks)
    low = min((low for low, _ in ranges), default=0)
    width = max((high for _, high in ranges), default=0) - low + 1
    if width > min(4 * size, 2**32):
        return number_sparse(size, read)
    codes, present = np.empty(size, np.uint32), np.zeros(width, np.uint8)
    in_range = team.map(
        lambda block, buffers: number_densely(read(block, buffers), low, codes[block], present),
        blocks,
    )
    if not all(in_range):
        raise changed_error()
    if not present.all():
        codes = look_up(np.cumsum(present, dtype=np.uint32) - np.uint32(1), codes)
    return np.flatnonzero(present) + low, codes


def number_sparse(size: int, read: ReadKeys) -> tuple[Keys, Indices32]:
    """Return what `number` does, for keys of any range."""
    team, codes = Team(size, Pace.COUNTING_ROWS), np.empty(size, np.uint32)

    def hash_portion(portion: slice, buffers: Buffers) -> Keys:
        table = _HashTable()
        for block in blocks_of(portion.stop, LOOK_UP_ROWS, portion.start):
            table.add(read(block, buffers), codes[block])
            team.stop_if_cancelled()
        return table.distinct[: table.count]

    probed = size // _PROBED_SHARE
    if len(hash_portion(slice(0, probed), Buffers())) >= _MOST_DIFFER * probed:
        keys, blocks = np.empty(size, np.int64), blocks_of(size, LOOK_UP_ROWS)
        team.map(lambda block, buffers: np.copyto(keys[block], read(block, buffers)), blocks)
        return number_by_sorting(keys)
    portions = blocks_of(size, -(-size // team.size))
    found = team.map(hash_portion, portions)
    distinct, ranks = number_by_sorting(np.concatenate(found))
    ranks_by_portion = np.split(ranks, np.cumsum(list(map(len, found))))

    def renumber(i: int, _buffers: Buffers) -> None:
        for block in blocks_of(portions[i].stop, LOOK_UP_ROWS, portions[i].start):
            codes[block] = ranks_by_portion[i].take(codes[block])

    team.map(renumber, range(len(portions)))
    return distinct, codes


def example_rows(codes: Array, total: int) -> Indices:
    """Return a row that has each code below `total`, or -1 where none has."""
    rows = np.full(total, -1, np.int64)
    for block in blocks_of(len(codes), SCAN_ROWS):
        note_rows(np.ascontiguousarray(codes[block], np.uint32), block.start, rows)
    return rows


class _HashTable:
    """Gives keys their codes in the order in which they first come."""

    def __init__(self) -> None:
        self.count, self.distinct = 0, np.empty(0, np.int64)
        self._resize(1 << 10)

    def add(self, keys: Keys, codes: Indices32) -> None:
        """Write each key's code."""
        while True:
            done, self.count = hash_keys(keys, self._slots, self.distinct, self.count, codes)
            if done == len(keys):
                return
            keys, codes = keys[done:], codes[done:]
            self._resize(4 * len(self._slots))

    def _resize(self, slot_count: int) -> None:
        known = self.distinct[: self.count]
        room = slot_count // (8 if slot_count <= _ROOMY_SLOTS else 2)
        self._slots = np.zeros((slot_count, 2), np.int64)
        self.count, self.distinct = 0, np.empty(room, np.int64)
        self.add(known, np.empty(len(known), np.uint32))


@kernel
def number_densely(keys: Keys, low: int, codes: Out[Indices32], present: Out[Mask]) -> bool:
    """Write each key's distance from `low` and mark it. Tell whether all were within `present`."""
    for i in range(len(keys)):
        code = np.uint64(keys[i] - low)
        if code >= np.uint64(len(present)):
            return False
        codes[i] = code
        if not present[code]:  # Threads share the marks, and only read them once they are set.
            present[code] = 1
    return True


@kernel
def note_rows(codes: Indices32, first_row: int, rows: Out[Indices]) -> None:
    """Write each row's number at its code."""
    for i in range(len(codes)):
        code = codes[i]
        if code < len(rows):
            rows[code] = first_row + i


@kernel
def home_slot(key: int, shift: int) -> np.uint64:
    """Return where a key's search starts. Two rounds scatter evenly spaced keys, such as dates."""
    mixed = np.uint64(key) * _GOLDEN_RATIO
    return ((mixed ^ (mixed >> np.uint64(32))) * _GOLDEN_RATIO) >> np.uint64(shift)


@kernel
def hash_keys(
    keys: Keys, slots: Out[Indices], distinct: Out[Keys], count: int, codes: Out[Indices32]
) -> tuple[int, int]:
    """Write codes until `distinct` is full. Return the rows done and the new `count` of keys.

    A slot holds a key and its code plus one, or zeros if it is empty.
    """
    last = np.uint64(len(slots) - 1)
    shift = 64 - bit_length(last)
    for i in range(len(keys)):
        ahead = keys[np.uint64(min(i + 2 * LOOK_AHEAD, len(keys) - 1))]
        prefetch(slots, np.uint64(2) * home_slot(ahead, shift))
        key = keys[i]
        slot = home_slot(key, shift)
        while slots[slot, 0] != key and slots[slot, 1]:
            slot = (slot + np.uint64(1)) & last
        if not slots[slot, 1]:
            if count == len(distinct):
                return i, count
            distinct[count] = slots[slot, 0] = key
            count = slots[slot, 1] = count + 1
        codes[i] = slots[slot, 1] - 1
    return len(keys), count
