"""The rows that can be measured, and the counts of those that cannot."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import fastroc
from fastroc import Sweep
from fastroc._algorithms.rows import Rows
from fastroc._inputs.scored_rows import read_rows
from fastroc._types import Array, Direction
from fastroc.cli._options.plan import Plan
from fastroc.cli._reading.meanings import Batch, Values

ALL_ROWS = slice(None)
MANY_ROWS = 1 << 16
"""With fewer, a complete sweep and its figures take less time than two passes."""
MAX_SHARE_IN_TWO_PASSES = 1 / 8
"""With more positives than this, ranking among them is slower than sorting all rows."""


class Sample(NamedTuple):
    """One detector's usable rows in one group. A flag is a score of 0 or 1, cut at 1."""

    labels: Array
    values: Array
    weights: Array | None
    clusters: Array | None
    series: Array | None
    times: Array | None
    direction: Direction
    threshold: float | None
    is_flag: bool

    @classmethod
    def of(cls, batch: Batch, plan: Plan, name: str, rows: Any) -> "Sample":
        """Return some rows of a batch. Where a value is missing, it is arbitrary."""
        roles = batch.label, batch.detectors[name], *_beside_scores(batch)
        columns = [None if role is None else role.values[rows] for role in roles]
        if score := plan.scores.get(name):
            return cls._make([*columns, score.direction, score.threshold, False])
        return cls._make([*columns, "higher", 1, True])

    def scored(self) -> dict[str, Any]:
        """Return the arguments that the library's functions of scores take."""
        return {"sample_weight": self.weights, "direction": self.direction}

    def flagged(self) -> dict[str, Any]:
        """Return the arguments that count the rows flagged at the threshold."""
        return self.scored() | ({} if self.is_flag else {"threshold": self.threshold})

    def checked(self) -> Rows:
        """Return the rows as the library's algorithms take them."""
        return read_rows(self.labels, self.values, self.weights, None, self.direction, "raise")

    def sweep(self, complete: bool) -> Sweep:
        """Return the sweep. Unless it must be `complete`, it may keep only the curve's corners."""
        size, positives = len(self.labels), np.count_nonzero(self.labels)
        if complete or size < MANY_ROWS or positives > MAX_SHARE_IN_TWO_PASSES * size:
            return fastroc.sweep(self.labels, self.values, **self.scored())
        batch: Any = self.labels, self.values, self.weights
        return fastroc.sweep_batches(lambda: [batch], direction=self.direction)


def _beside_scores(batch: Batch) -> tuple[Values | None, ...]:
    return batch.weight, batch.cluster, batch.series, batch.time


def usable_rows(batch: Batch, detectors: list[Values], rows: Any) -> tuple[Any, list[int]]:
    """Return those of `rows` with no missing value, and the counts of the rest as in `OMITTED`."""
    needed = filter(None, [*detectors, batch.group, *_beside_scores(batch)])
    unlabelled = batch.label.missing[rows]
    lacking = unlabelled.copy()
    for column in needed:
        lacking |= column.missing[rows]
    if not lacking.any():
        return rows, [0, 0, 0]
    labels = batch.label.values[rows][lacking & ~unlabelled]
    omitted = [int(np.count_nonzero(kind)) for kind in (labels, ~labels, unlabelled)]
    return ~lacking if isinstance(rows, slice) else rows[~lacking], omitted


def class_sizes(batch: Batch, rows: Any) -> list[float]:
    """Return the negatives and the positives among some rows, or their weight."""
    labels, counted = batch.label.values[rows], ~batch.label.missing[rows]
    if batch.weight is None:
        return [int(np.count_nonzero(counted & side)) for side in (~labels, labels)]
    counted &= ~batch.weight.missing[rows]
    return [
        batch.weight.values[rows][counted & side].sum(dtype=float) for side in (~labels, labels)
    ]


def rows_by_group(batch: Batch) -> Iterator[tuple[int, Array]]:
    """Yield the number of each group that has rows, with those rows in order."""
    if batch.group is not None:
        # Rows without a group come first, as 0. NumPy sorts one or two bytes in linear time.
        codes = batch.group.values + 1
        codes = codes.astype(np.min_scalar_type(codes.max()))
        ends = np.bincount(codes).cumsum()
        for number, rows in enumerate(np.split(np.argsort(codes, kind="stable"), ends)[1:]):
            if len(rows):
                yield number, rows


def named_groups(by: list[str], keys: list[tuple[str, ...]]) -> list[tuple[int, dict[str, str]]]:
    """Return each group's number with its key in each column, in the order of the keys."""
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return [(number, dict(zip(by, keys[number], strict=True))) for number in order]
