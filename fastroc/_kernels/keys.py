"""From the caller's columns to keys, masks and tags. The input checks ride along."""

import numpy as np

from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import bit_length, pack_mask, prefetch
from fastroc._types import (
    Array,
    Bits,
    Coding,
    Floats,
    Keys,
    Mask,
    Number,
    Out,
    Slots,
    Tags,
)

_STREAM_AHEAD = 512
"""Rows ahead to ask for, where gaps between the rows hide from the processor that they rise."""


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
    stray = np.uint8(0)
    for i in range(len(labels)):
        label = labels[i]
        mask[i] = label == positive
        stray = np.uint8(stray | np.uint8((label != positive) & (label != negative)))
    return not stray


@kernel
def find_class(positive: Mask, wanted: bool, rows: Out[Array]) -> int:
    """Write the rows of one class in order, and return how many there are.

    It packs 64 labels into a word and visits the set bits, so a rare class costs little.
    """
    count, one, in_words = np.uint64(0), np.uint64(1), len(positive) & ~63
    for start in range(0, in_words, 64):
        word = pack_mask(positive, start) if wanted else ~pack_mask(positive, start)
        while word:
            rest = word & (word - one)
            rows[count] = start + bit_length(word ^ rest) - 1
            word, count = rest, count + one
    for row in range(in_words, len(positive)):
        if (positive[row] != 0) == wanted:
            rows[count] = row
            count += one
    return int(np.int64(count))


@kernel
def take_rows(values: Array, rows: Slots, taken: Out[Array]) -> None:
    """Copy the values of some rows."""
    for i in range(len(rows)):
        prefetch(values, rows[i] + _STREAM_AHEAD)
        taken[i] = values[rows[i]]


@kernel
def remove_rows(values: Out[Array], rows: Slots) -> None:
    """Fill the places of `rows`, which are in order, with values from the end."""
    for i in range(1, len(rows) + 1):
        values[rows[np.uint64(len(rows) - i)]] = values[np.uint64(len(values) - i)]


@kernel
def sign_weights(positive: Mask, weights: Floats | None, tags: Out[Tags]) -> None:
    """Write each row's weight, negated for a negative, so that one tag carries both."""
    for i in range(len(positive)):
        sign = 1 if positive[i] else -1
        if weights is None:
            tags[i] = sign
        else:
            tags[i] = sign * weights[i]
