"""Confusion counts, and the check of weights."""

from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import bit_count, pack_mask
from fastroc._kernels.sums import add
from fastroc._types import Array, Counts, Floats, Mask, Out, Slots


@kernel
def count_flags(positive: Mask, flagged: Mask) -> tuple[int, int, int]:
    """Return how many rows are positive, how many are flagged, and how many are both."""
    positives = flags = hits = 0
    in_words = len(positive) & ~63
    for start in range(0, in_words, 64):
        are_positive, are_flagged = pack_mask(positive, start), pack_mask(flagged, start)
        positives += bit_count(are_positive)
        flags += bit_count(are_flagged)
        hits += bit_count(are_positive & are_flagged)
    for row in range(in_words, len(positive)):
        positives += positive[row] != 0
        flags += flagged[row] != 0
        hits += positive[row] != 0 and flagged[row] != 0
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
