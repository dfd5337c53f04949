"""The one hash table, which gives each distinct key, or each bin of keys, a slot of its own.

A slot is a row of 64-bit words. The first holds a key, and the second is zero only while the slot
is empty. What else they say, and any further words, is up to the caller: `numbering` keeps a code
there, and `binning` counts rows in place, so that a row touches one cache line. Probing is
quadratic.
"""

import numpy as np

from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import bit_length
from fastroc._types import Keys, Number

KEY, TAKEN = 0, 1
GOLDEN_RATIO = 0x9E3779B97F4A7C15
"""Multiplying by it spreads neighbouring values evenly over the table."""


def empty_slots(least: int, width: int) -> Keys:
    """Return a table of at least so many slots, of `width` words each."""
    return np.zeros((1 << max(least - 1, 1).bit_length(), width), np.int64)


@kernel
def home_slot(slots: Keys, value: Number) -> Number:
    """Return the slot at which the search for a value starts."""
    return (np.uint64(value) * np.uint64(GOLDEN_RATIO)) >> np.uint64(65 - bit_length(len(slots)))


@kernel
def find_slot(slots: Keys, home: Number, key: int, shift: int, max_probes: int) -> int:
    """Return the slot whose key shares the bits above `shift`, or else an empty one, or -1."""
    slot = np.uint64(home)
    for probe in range(max_probes):
        if slots[slot, KEY] >> shift == key >> shift or not slots[slot, TAKEN]:
            return int(np.int64(slot))
        slot = (slot + np.uint64(probe + 1)) & np.uint64(len(slots) - 1)
    return -1
