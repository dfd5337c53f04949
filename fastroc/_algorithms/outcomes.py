"""Confusion counts in one pass.

Without weights or groups, 64 labels and 64 flags are packed into two words, and the set bits are
counted. Otherwise each row is added to one of its group's four outcomes.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.masks import MASK_ROWS
from fastroc._algorithms.sums import add
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import bit_count, pack_mask
from fastroc._runtime.threads import Pace, Team, blocks_of
from fastroc._types import Counts, Floats, Indices32, Mask, Out

BLOCK_BYTES = 1 << 22
"""Narrow columns are counted so fast that it takes this much to dwarf the cost of a call."""
ROWS_PER_GROUP = 64
"""A portion needs so many rows for each group to be worth its own matrices."""


class Flags(NamedTuple):
    """Which rows are positive and which are flagged, one block at a time."""

    size: int
    bytes_per_row: int
    positive: Callable[[slice, Buffers], Mask]
    flagged: Callable[[slice, Buffers], Mask]


def count_outcomes(flags: Flags) -> tuple[int, int, int, int]:
    """Return tn, fp, fn and tp."""
    team = Team(flags.size * flags.bytes_per_row, Pace.READING_BYTES)
    counts = team.map(
        lambda block, buffers: count_flags(
            flags.positive(block, buffers), flags.flagged(block, buffers)
        ),
        blocks_of(flags.size, max(BLOCK_BYTES // flags.bytes_per_row, MASK_ROWS)),
    )
    positives, flagged, tp = map(sum, zip((0, 0, 0), *counts, strict=True))
    return flags.size - positives - flagged + tp, flagged - tp, positives - tp, tp


def sum_outcomes(
    flags: Flags, weights: Floats | None, groups: Indices32 | None = None, group_count: int = 1
) -> Counts:
    """Return a row of tn, fp, fn and tp for each group."""
    shape, team = (group_count, 4), Team(flags.size, Pace.COUNTING_ROWS)

    def sum_portion(portion: slice, buffers: Buffers) -> Counts:
        matrices = np.zeros(4 * group_count, np.int64 if weights is None else np.float64)
        errors = None if weights is None else np.zeros(4 * group_count)
        for block in team.until_cancelled(blocks_of(portion.stop, MASK_ROWS, portion.start)):
            fill_matrices(
                flags.positive(block, buffers),
                flags.flagged(block, buffers),
                None if weights is None else weights[block],
                None if groups is None else groups[block],
                matrices,
                errors,
            )
        return (matrices if errors is None else matrices + errors).reshape(shape)

    portions = blocks_of(flags.size, max(MASK_ROWS, ROWS_PER_GROUP * group_count)) or [slice(0, 0)]
    return functools.reduce(np.add, team.map(sum_portion, portions))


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
    groups: Indices32 | None,
    matrices: Out[Counts],
    errors: Out[Floats | None],
) -> None:
    """Add each row to its group's tn, fp, fn or tp, which lie in that order, four to a group."""
    for i in range(len(positive)):
        outcome = 2 * (positive[i] != 0) + (flagged[i] != 0)
        if groups is not None:
            outcome += 4 * groups[i]
        if weights is not None and errors is not None:
            matrices[outcome], errors[outcome] = add(matrices[outcome], errors[outcome], weights[i])
        else:
            matrices[outcome] += 1
