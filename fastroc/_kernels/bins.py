"""Counting keys into bins that share their leading bits, in a hash table.

A slot is one row of 64-bit words: the least key, the greatest, the negatives, the positives, and
with weights the rounding errors of those two. `ranges` and `counts` are two views of the same
memory, so that a row touches one cache line. An empty slot's least key is above its greatest.
"""

import numpy as np

from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import LOOK_AHEAD, bit_length, prefetch
from fastroc._kernels.sums import add
from fastroc._types import Counts, Floats, Keys, Mask, Number, Out, Slots

WIDTH = 4
LOW, HIGH, NEGATIVES, POSITIVES = range(WIDTH)
ERRORS = 2
"""How far a count's rounding error lies behind it."""
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
"""Multiplying by it spreads neighbouring bins evenly over the table."""
_MAX_PROBES = 128
"""Only keys made to collide need more. Giving up then keeps the time linear."""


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
    homes: Out[Slots],
    ranges: Out[Keys],
    counts: Out[Counts],
) -> tuple[int, int]:
    """Count rows until one needs a new bin and there is no `room`. Return rows done and room left.

    The number of slots is a power of two. `homes` has room for the keys and `LOOK_AHEAD` more.
    """
    width = WIDTH if weights is None else WIDTH + ERRORS
    # Past this check the compiler knows the width, which saves three multiplications a row.
    if ranges.shape[1] != width or counts.shape[1] != width:
        raise ValueError("The table's slots do not suit these rows.")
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
