"""Labels and their predictions, as two masks that are read block by block."""

import functools
from typing import Any

import numpy as np

from fastroc._algorithms.checked import Column
from fastroc._algorithms.outcomes import Flags
from fastroc._arguments import one_of
from fastroc._inputs.labels import Labels, find_classes, read_predictions
from fastroc._inputs.scores import read_scores
from fastroc._runtime.buffers import Buffers
from fastroc._types import Direction, Mask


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
    last_key = scores.type.last_key(threshold)

    def flagged(block: slice, buffers: Buffers) -> Mask:
        flags = buffers.take("flagged", block.stop - block.start, np.uint8)
        return scores.flag(block, last_key, flags)

    return Flags(*shape, labels.mask, flagged)
