"""From the caller's columns to keys, masks and tags. The input checks ride along."""

import numpy as np

from fastroc._kernels.compiler import kernel
from fastroc._kernels.types import Array, Bits, Coding, Floats, Keys, Mask, Number, Out, Tags


@kernel
def key_of(bits: int, coding: Coding) -> int:
    """Turn a float's sign and magnitude into two's complement, where -0.0 meets 0.0."""
    negative = (bits >> 63) & coding.magnitude
    return ((bits ^ negative) + (negative & 1)) ^ coding.flip


@kernel
def encode(bits: Bits, coding: Coding, keys: Out[Keys]) -> bool:
    """Write each score's key, and tell whether all scores were numbers."""
    greatest = 0
    for i in range(len(bits)):
        greatest = max(greatest, bits[i] & coding.magnitude)
        keys[i] = key_of(bits[i], coding)
    return greatest <= coding.infinity


@kernel
def decode(keys: Out[Keys], coding: Coding) -> None:
    """Turn keys back into the bits of their scores, in place."""
    for i in range(len(keys)):
        value = keys[i] ^ coding.flip
        negative = (value >> 63) & coding.magnitude
        keys[i] = (value - (negative & 1)) ^ negative


@kernel
def flag_through(bits: Bits, coding: Coding, last_key: int, flags: Out[Mask]) -> bool:
    """Flag the scores whose key is at most `last_key`, and tell whether all were numbers."""
    greatest = 0
    for i in range(len(bits)):
        greatest = max(greatest, bits[i] & coding.magnitude)
        flags[i] = key_of(bits[i], coding) <= last_key
    return greatest <= coding.infinity


@kernel
def match_labels(labels: Array, positive: Number, negative: Number, mask: Out[Mask]) -> bool:
    """Mark the positives, and tell whether every other label is `negative`."""
    stray = False
    for i in range(len(labels)):
        label = labels[i]
        mask[i] = label == positive
        stray |= (label != positive) & (label != negative)
    return not stray


@kernel
def select(values: Array, mask: Mask, wanted: bool, chosen: Out[Array]) -> int:
    """Copy the values of one class and return how many. `chosen` needs room for one more."""
    count = np.uint64(0)
    for i in range(len(values)):
        chosen[count] = values[i]
        count += np.uint64((mask[i] != 0) == wanted)
    return int(np.int64(count))


@kernel
def sign_weights(positive: Mask, weights: Floats | None, tags: Out[Tags]) -> None:
    """Write each row's weight, negated for a negative, so that one tag carries both."""
    for i in range(len(positive)):
        sign = 1 if positive[i] else -1
        if weights is None:
            tags[i] = sign
        else:
            tags[i] = sign * weights[i]
