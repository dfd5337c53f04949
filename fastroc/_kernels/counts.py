"""Confusion counts, and the check of weights."""

import numpy as np

from fastroc._kernels.compiler import kernel
from fastroc._kernels.sums import add
from fastroc._kernels.types import Array, Counts, Floats, Mask, Out, Slots

_NARROW_ROWS = 1 << 15
"""So many rows cannot overflow a 16-bit counter, of which a register holds four times as many."""


@kernel
def count_flags(positive: Mask, flagged: Mask) -> tuple[int, int, int]:
    """Return how many rows are positive, how many are flagged, and how many are both."""
    positives = flags = hits = 0
    for start in range(0, len(positive), _NARROW_ROWS):
        own_positive, own_flagged = positive[start : start + _NARROW_ROWS], flagged[start:]
        few_positives = few_flags = few_hits = np.uint16(0)
        for i in range(len(own_positive)):
            is_positive, is_flagged = own_positive[i] != 0, own_flagged[i] != 0
            few_positives = np.uint16(few_positives + is_positive)
            few_flags = np.uint16(few_flags + is_flagged)
            few_hits = np.uint16(few_hits + (is_positive & is_flagged))
        positives += int(few_positives)
        flags += int(few_flags)
        hits += int(few_hits)
    return positives, flags, hits


@kernel
def fill_matrices(
    positive: Mask,
    flagged: Mask,
    weights: Floats | None,
    groups: Slots | None,
    matrices: Out[Counts],
    errors: Out[Floats | None],
) -> None:
    """Add each row to its group's tn, fp, fn or tp, which lie in that order, four to a group."""
    for i in range(len(positive)):
        cell = 2 * (positive[i] != 0) + (flagged[i] != 0)
        if groups is not None:
            cell += 4 * groups[i]
        if weights is not None and errors is not None:
            matrices[cell], errors[cell] = add(matrices[cell], errors[cell], weights[i])
        else:
            matrices[cell] += 1


@kernel
def bit_range(bits: Array) -> tuple[int, int]:
    """Return the least and the greatest of some int64, of which there is at least one."""
    low = high = bits[0]
    for i in range(len(bits)):
        low, high = min(low, bits[i]), max(high, bits[i])
    return low, high
