"""From integers to the distinct ones in order, and each row's index among them.

Integers of a small range index a table directly. Others are looked up in a hash table of the
distinct ones, which a sample finds if they are few, and a sort if they are many.
"""

from collections.abc import Callable

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.contents import look_up
from fastroc._inputs.keys import bit_range
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, prefetch
from fastroc._runtime.threads import SCAN_ROWS, Pace, Team, blocks_of
from fastroc._types import Array, Indices, Indices32, Keys, Mask, Out

_NO_CODE = 2**32 - 1
"""Marks an empty slot, and a row whose key the table lacks."""
_SAMPLE_STRIDE = 31
"""A prime, so that keys which repeat in a cycle seldom hide from the sample."""
_ROOMY_SLOTS = 1 << 18
"""Up to this size a table stays in the cache, so it is kept nearly empty to avoid collisions."""
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def number(size: int, read: Callable[[slice, Buffers], Keys]) -> tuple[Keys, Indices32]:
    """Return the distinct keys in order and each row's code. `read` gives the keys of a block."""
    team, blocks = Team(size, Pace.COUNTING_ROWS), blocks_of(size, SCAN_ROWS)
    ranges = team.map(lambda block, buffers: bit_range(read(block, buffers)), blocks)
    low = min((low for low, _ in ranges), default=0)
    span = max((high for _, high in ranges), default=0) - low + 1
    if span > min(4 * size, 2**32):
        keys = np.empty(size, np.int64)
        team.map(lambda block, buffers: np.copyto(keys[block], read(block, buffers)), blocks)
        return number_sparse(keys)
    codes, present = np.empty(size, np.uint32), np.zeros(span, np.uint8)
    in_range = team.map(
        lambda block, buffers: number_densely(read(block, buffers), low, codes[block], present),
        blocks,
    )
    if not all(in_range):
        raise InputError("The keys changed during the call. Pass a copy that nothing writes to.")
    if not present.all():
        codes = look_up(np.cumsum(present, dtype=np.uint32) - np.uint32(1), codes)
    return np.flatnonzero(present) + low, codes


def number_sparse(keys: Keys) -> tuple[Keys, Indices32]:
    """Return what `number` does, for keys of any range that no other thread can reach."""
    sample = keys[::_SAMPLE_STRIDE]
    distinct = _distinct(sample)
    if 2 * len(distinct) > len(sample):
        distinct = _distinct(keys)
    codes = np.empty(len(keys), np.uint32)
    if not _find_all(keys, distinct, codes):
        distinct = _distinct(np.concatenate([distinct, keys[codes == _NO_CODE]]))
        _find_all(keys, distinct, codes)
    return distinct, codes


def example_rows(codes: Array, total: int) -> Indices:
    """Return a row that has each code below `total`, or -1 where none has."""
    rows = np.full(total, -1, np.int64)
    for block in blocks_of(len(codes), SCAN_ROWS):
        note_rows(np.ascontiguousarray(codes[block], np.uint32), block.start, rows)
    return rows


def _distinct(keys: Keys) -> Keys:
    ordered = np.sort(keys)  # np.unique hashes instead, which is many times slower.
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return ordered.compress(is_new)


def _find_all(keys: Keys, distinct: Keys, codes: Indices32) -> bool:
    """Write each key's index in `distinct`, and tell whether all were there."""
    bits = max(2 * len(distinct), min(16 * len(distinct), _ROOMY_SLOTS), 1).bit_length()
    slots = np.full(1 << bits, _NO_CODE, np.uint32)
    for block in blocks_of(len(distinct), SCAN_ROWS):
        fill_slots(distinct[block], block.start, 64 - bits, slots)
    found = Team(len(keys), Pace.COUNTING_ROWS).map(
        lambda block, _: find_codes(keys[block], distinct, 64 - bits, slots, codes[block]),
        blocks_of(len(keys), SCAN_ROWS),
    )
    return all(found)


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
def fill_slots(distinct: Keys, first_code: int, shift: int, slots: Out[Indices32]) -> None:
    """Put each key's code in the first empty slot from its home on."""
    last = np.uint64(len(slots) - 1)
    for i in range(len(distinct)):
        prefetch(slots, home_slot(distinct[min(i + LOOK_AHEAD, len(distinct) - 1)], shift))
        slot = home_slot(distinct[i], shift)
        while slots[slot] != _NO_CODE:
            slot = (slot + np.uint64(1)) & last
        slots[slot] = first_code + i


@kernel
def find_codes(
    keys: Keys, distinct: Keys, shift: int, slots: Indices32, codes: Out[Indices32]
) -> bool:
    """Write each key's code, and tell whether all had one."""
    for i in range(len(keys)):  # With no branch, this loop has many cache misses under way at once.
        codes[i] = slots[home_slot(keys[i], shift)]
    last, found_all = np.uint64(len(slots) - 1), True
    for i in range(len(keys)):
        prefetch(distinct, codes[np.uint64(min(i + LOOK_AHEAD, len(keys) - 1))])
        code = codes[i]
        if code != _NO_CODE and distinct[code] == keys[i]:
            continue
        slot = home_slot(keys[i], shift)
        while code != _NO_CODE and distinct[code] != keys[i]:
            slot = (slot + np.uint64(1)) & last
            code = slots[slot]
        codes[i] = code
        found_all &= code != _NO_CODE
    return found_all
