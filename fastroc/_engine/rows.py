"""Labelled scores that have passed the checks, and reading them block by block."""

from typing import Any, NamedTuple

import numpy as np

from fastroc._engine.labels import read_labels
from fastroc._engine.threads import Scratch
from fastroc._engine.weights import read_weighted
from fastroc._inputs.arguments import Direction
from fastroc._inputs.scores import Scores, read_scores
from fastroc._kernels.keys import find_class, remove_rows, sign_weights, take_rows
from fastroc._types import Array, Floats, Keys, Mask, Slots, Tags


class Rows(NamedTuple):
    """Labelled scores. All weights are above zero. Reading a NaN score raises the error for it."""

    positive: Mask
    scores: Scores
    weights: Floats | None = None

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.positive)

    @property
    def count_type(self) -> Any:
        """The type of sums over these rows."""
        return np.int64 if self.weights is None else np.float64

    def count_positives(self) -> int:
        """Return the number of positives. Rows of one class are never ranked, so check them now."""
        positives = int(np.count_nonzero(self.positive))
        if positives in (0, len(self.positive)):
            self.scores.column.refuse_nan()
        return positives

    def keys(self, block: slice, scratch: Scratch) -> Keys:
        """Return the keys of a block."""
        bits = self.scores.bits(block)
        return self.scores.encode(bits, scratch.take("keys", len(bits), np.int64))

    def signed_weights(self, block: slice, scratch: Scratch) -> Tags:
        """Return the weights of a block, negated for negatives."""
        positive = self.positive[block]
        weights = None if self.weights is None else self.weights[block]
        tags = scratch.take("tags", len(positive), np.int8 if weights is None else np.float64)
        sign_weights(positive, weights, tags)
        return tags

    def only(self, label: bool, block: slice, scratch: Scratch) -> tuple[Keys, Floats | None]:
        """Return the keys and weights of a block's rows of one class, in time for that class."""
        found = self._find(label, block, scratch)

        def taken(name: str, values: Array) -> Array:
            room = scratch.take(name, len(found), values.dtype)
            take_rows(values, found, room)
            return room

        bits = taken("bits", self.scores.bits(block))
        keys = self.scores.encode(bits, scratch.take("keys", len(found), np.int64))
        return keys, None if self.weights is None else taken("tags", self.weights[block])

    def without(self, label: bool, block: slice, scratch: Scratch) -> tuple[Keys, Floats | None]:
        """Return the keys and weights of a block's rows of the other class, in no order."""
        found, keys = self._find(label, block, scratch), self.keys(block, scratch)
        remove_rows(keys, found)
        remaining = len(keys) - len(found)
        if self.weights is None:
            return keys[:remaining], None
        weights = scratch.take("tags", len(keys), np.float64)
        weights[:] = self.weights[block]
        remove_rows(weights, found)
        return keys[:remaining], weights[:remaining]

    def _find(self, label: bool, block: slice, scratch: Scratch) -> Slots:
        found = scratch.take("rows", block.stop - block.start, np.uint32)
        return found[: find_class(self.positive[block], label, found)]


def read_rows(
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    pos_label: Any,
    direction: Direction,
    nan_policy: str,
) -> Rows:
    """Check the arguments that every ranking metric takes."""
    columns, weights = read_weighted(nan_policy, sample_weight, y_true=y_true, y_score=y_score)
    return Rows(read_labels(columns[0], pos_label), read_scores(columns[1], direction), weights)
