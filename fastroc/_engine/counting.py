"""Confusion counts in one pass."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastroc._engine.columns import Column
from fastroc._engine.labels import BLOCK_ROWS, Labels, find_classes, read_predictions
from fastroc._engine.threads import Scratch, Team, blocks_of
from fastroc._inputs.arguments import Direction, one_of
from fastroc._inputs.scores import read_scores
from fastroc._kernels.counts import count_flags, fill_matrices
from fastroc._types import Counts, Floats, Mask, Slots

BLOCK_BYTES = 1 << 22
"""Narrow columns are counted so fast that it takes this much to dwarf the cost of a call."""
BYTES_PER_RANKED_ROW = 256
"""Counting reads about so many bytes in the time that ranking takes for a row."""
ROWS_PER_GROUP = 64
"""A span needs so many rows for each group to be worth its own matrices."""


class Flags(NamedTuple):
    """Which rows are positive and which are flagged, one block at a time."""

    size: int
    bytes_per_row: int
    positive: Callable[[slice, Scratch], Mask]
    flagged: Callable[[slice, Scratch], Mask]


def read_flags(
    truth: Column, predicted: Column, threshold: Any, pos_label: Any, direction: Direction
) -> Flags:
    """Check labels and their predictions, which are scores if there is a threshold."""
    shape = len(truth.values), truth.values.itemsize + predicted.values.itemsize
    if threshold is None:
        one_of("direction", direction, "higher", "lower")
        labels, predictions = read_predictions(truth, predicted, pos_label)
        return Flags(*shape, labels.mask, functools.partial(predictions.mask, name="flagged"))
    labels = Labels(truth, find_classes((truth,), pos_label))
    scores = read_scores(predicted, direction)
    last_key = scores.last_key(threshold)

    def flagged(block: slice, scratch: Scratch) -> Mask:
        flags = scratch.take("flagged", block.stop - block.start, np.uint8)
        return scores.flag(block, last_key, flags)

    return Flags(*shape, labels.mask, flagged)


def count_outcomes(flags: Flags) -> tuple[int, int, int, int]:
    """Return tn, fp, fn and tp."""
    team = Team(flags.size * flags.bytes_per_row // BYTES_PER_RANKED_ROW)
    counts = team.map(
        lambda block, scratch: count_flags(
            flags.positive(block, scratch), flags.flagged(block, scratch)
        ),
        blocks_of(flags.size, max(BLOCK_BYTES // flags.bytes_per_row, BLOCK_ROWS)),
    )
    positives, flagged, tp = map(sum, zip((0, 0, 0), *counts, strict=True))
    return flags.size - positives - flagged + tp, flagged - tp, positives - tp, tp


def sum_outcomes(
    flags: Flags, weights: Floats | None, groups: Slots | None = None, group_count: int = 1
) -> Counts:
    """Return a row of tn, fp, fn and tp for each group."""
    shape = group_count, 4

    def sum_span(span: slice, scratch: Scratch) -> Counts:
        matrices = np.zeros(4 * group_count, np.int64 if weights is None else np.float64)
        errors = None if weights is None else np.zeros(4 * group_count)
        for block in blocks_of(span.stop, BLOCK_ROWS, span.start):
            fill_matrices(
                flags.positive(block, scratch),
                flags.flagged(block, scratch),
                None if weights is None else weights[block],
                None if groups is None else groups[block],
                matrices,
                errors,
            )
            scratch.check_in()
        return (matrices if errors is None else matrices + errors).reshape(shape)

    spans = blocks_of(flags.size, max(BLOCK_ROWS, ROWS_PER_GROUP * group_count)) or [slice(0, 0)]
    return functools.reduce(np.add, Team(flags.size // 4).map(sum_span, spans))
