"""Labels as masks: a byte for each row, which is not zero for a positive."""

from typing import Any

import numpy as np

from fastroc._algorithms.checked import plain
from fastroc._runtime.compiler import kernel
from fastroc._types import Array, Mask, Number, Out

MASK_ROWS = 1 << 19
"""A mask of this size stays in the second-level cache, and dwarfs the cost of a call."""


def boolean_mask(values: Array) -> Mask:
    """Return Booleans as a mask."""
    return plain(values, np.bool_).view(np.uint8)


def mark_positives(labels: Array, positive: Any, negative: Any, mask: Mask) -> bool:
    """Fill `mask` from numbers of any type, and tell whether each was one of the two labels."""
    pair = np.array([positive, negative], labels.dtype.newbyteorder("="))
    if labels.dtype.kind != "f":  # Signed or not, equal integers have equal bits.
        bits = f"i{labels.itemsize}"
        labels, pair = plain(labels, pair.dtype).view(bits), pair.view(bits)
    elif labels.itemsize in (4, 8):
        labels = plain(labels, pair.dtype)
    else:
        labels = np.select([labels == label for label in pair], [1, 0], -1).astype(np.int8)
        pair = np.array([1, 0], np.int8)
    return match_labels(labels, pair[0], pair[1], mask)


@kernel
def match_labels(labels: Array, positive: Number, negative: Number, mask: Out[Mask]) -> bool:
    """Mark the positives, and tell whether every other label is `negative`."""
    stray = np.uint8(0)
    for i in range(len(labels)):
        label = labels[i]
        mask[i] = label == positive
        stray = np.uint8(stray | np.uint8((label != positive) & (label != negative)))
    return not stray
