"""Numbering the groups of rows, and ranking the rows within each."""

from typing import NamedTuple

import numpy as np

from fastroc._engine.columns import Column
from fastroc._engine.partition import TASK_ROWS, all_rows, slot_tasks, sort_by_slot
from fastroc._engine.rows import Rows
from fastroc._engine.tables import trace_rows
from fastroc._engine.threads import Scratch, Team, blocks_of
from fastroc._errors import InputError
from fastroc._inputs.containers import EXACT_IN_FLOAT64
from fastroc._inputs.scores import Scores, read_scores
from fastroc._kernels.counts import bit_range
from fastroc._kernels.groups import area_of_segments, number_densely
from fastroc._types import Array, Counts, Floats, Keys, Slots


class Groups(NamedTuple):
    """The distinct keys in order, and each row's index among them."""

    keys: Array
    codes: Slots

    @property
    def total(self) -> int:
        """The number of groups."""
        return len(self.keys)

    def assign(self, keys: Keys, block: slice, scratch: Scratch) -> Slots:
        """Return the group of each row of a block."""
        return self.codes[block]


def read_groups(column: Column) -> Groups:
    """Return the groups of integers, floats, times, text or other objects that have an order."""
    values = column.values
    if column.categories is not None:
        used, codes = _number(read_scores(column._replace(categories=None), "lower"))
        return _in_order(column.name, column.categories[used], codes)
    if values.dtype.kind in "mM":
        as_integers = column._replace(values=values.astype(np.int64))
        times, codes = _number(read_scores(as_integers, "lower"))
        return Groups(times.astype(values.dtype), codes)
    return _number(read_scores(column, "lower"))


def _in_order(name: str, keys: Array, codes: Slots) -> Groups:
    try:
        order = np.argsort(keys)
    except TypeError as error:
        raise InputError(
            f"{name} mixes keys that cannot be ordered ({error}). Convert them to one type."
        ) from error
    return Groups(keys[order], np.argsort(order).astype(np.uint32)[codes])


def _number(scores: Scores) -> Groups:
    """Index values by their order: through a table if their range is small, else by sorting."""
    size = len(scores.column.values)
    rows = Rows(np.zeros(size, np.uint8), scores)
    team, blocks = Team(size // 4), blocks_of(size, TASK_ROWS)
    ranges = team.map(lambda block, scratch: bit_range(rows.keys(block, scratch)), blocks)
    low = min((low for low, _ in ranges), default=0)
    span = max((high for _, high in ranges), default=0) - low + 1
    if span > min(4 * size, 2**32):
        traced = trace_rows(rows)
        codes = (traced.places() >> 1).astype(np.uint32)
        return Groups(scores.type.to_scores(traced.table.keys), codes)
    codes, present = np.empty(size, np.uint32), np.zeros(span, np.uint8)
    team.map(
        lambda block, scratch: number_densely(
            rows.keys(block, scratch), low, codes[block], present
        ),
        blocks,
    )
    if not present.all():
        codes = (np.cumsum(present, dtype=np.uint32) - np.uint32(1))[codes]
    return Groups(scores.type.to_scores(np.flatnonzero(present) + low), codes)


def areas_by_group(rows: Rows, groups: Groups) -> tuple[Floats, Counts, Counts]:
    """Return each group's AUC, NaN if it lacks a class, and its positives and negatives."""
    team = Team(rows.size)
    keys, tags, starts = sort_by_slot(all_rows(rows, groups), groups, team)
    totals = np.empty((groups.total, 2), rows.count_type)
    results = np.empty(groups.total, rows.count_type)

    def measure(slots: slice, scratch: Scratch) -> None:
        room = int(np.diff(starts[slots]).max(initial=0)) + 1
        tp, fp = (scratch.take(name, room, rows.count_type) for name in ("tp", "fp"))
        pairs, areas = (results[slots], None) if rows.weights is None else (None, results[slots])
        area_of_segments(keys, tags, starts[slots], tp, fp, totals[slots], pairs, areas)

    team.map(measure, slot_tasks(starts))
    positives, negatives = totals.T.copy()
    if rows.weights is None:
        all_pairs = 2 * positives * negatives
        # Python's integers divide with one rounding at any size. Floats do until they round.
        exact_type = object if all_pairs.max(initial=0) > EXACT_IN_FLOAT64 else np.float64
        results = results.astype(exact_type) / np.maximum(all_pairs, 1).astype(exact_type)
    areas = np.where((positives > 0) & (negatives > 0), results.astype(np.float64), np.nan)
    return areas, positives, negatives
