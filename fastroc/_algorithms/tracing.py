"""The table, together with the way from each input row to its row of the table.

The rows are sorted with their own numbers as the payload. Walking them in that order then writes
each row's place: twice the table row of its key, plus one for a positive.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.buckets import draw_sample, plan_buckets
from fastroc._algorithms.partition import TASK_ROWS, all_rows, part_tasks, sort_by_part
from fastroc._algorithms.sorting import Segments
from fastroc._algorithms.tables import FEW_ROWS, Table, count_ahead, write_table
from fastroc._inputs.rows import Rows, sign_weights
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.intrinsics import LOOK_AHEAD, prefetch
from fastroc._runtime.threads import Team, blocks_of
from fastroc._types import Counts, Indices, Keys, Out, Payload


def order_rows(rows: Rows, team: Team) -> Segments:
    """Return the sorted keys, with their row numbers as the payload. Ties keep their order."""
    buckets = plan_buckets(draw_sample(rows), rows.size) if rows.size > FEW_ROWS else None
    return sort_by_part(all_rows(rows, buckets, numbered=True), buckets, team)


def trace_rows(rows: Rows) -> "Traced":
    """Return the table of unweighted rows, and the sort order that maps it to the input rows."""
    team = Team(rows.size)
    keys, order, starts = order_rows(rows, team)
    signs = np.empty(rows.size, np.int8)
    team.map(
        lambda block, _: sign_weights(rows.positive.take(order[block]), None, signs[block]),
        blocks_of(rows.size, TASK_ROWS),
    )
    segments = Segments(keys, signs, starts)
    first_row, before = count_ahead(segments, team)
    return Traced(write_table(segments, first_row, before, team), segments, order, first_row, team)


class Traced(NamedTuple):
    """A table, and the sorted rows behind it."""

    table: Table
    segments: Segments
    order: Indices
    first_row: Indices
    team: Team

    def places(self) -> Indices:
        """Return each row's place: twice its row in the table, plus one for a positive."""
        places = np.empty(len(self.order), np.int64)
        self._walk(record_places, places)
        return places

    def add_placements(self, factor: int, wins: Indices) -> None:
        """Add `factor` times twice the rightly ordered pairs that each row is in."""
        self._walk(add_placements, self.table.tp, self.table.fp, factor, wins)

    def _walk(self, visit: Callable[..., None], *arguments: object) -> None:
        keys, signs, starts = self.segments

        def walk(parts: slice, _: Buffers) -> None:
            span = slice(starts[parts.start], starts[parts.stop - 1])
            visit(
                keys[span], signs[span], self.order[span], self.first_row[parts.start], *arguments
            )

        self.team.map(walk, part_tasks(starts))


@kernel
def record_places(
    keys: Keys, signs: Payload, order: Indices, first_row: int, places: Out[Indices]
) -> None:
    """Write the place of each sorted key at the row that it came from."""
    row = first_row
    for i in range(len(keys)):
        row += keys[i] != keys[max(i - 1, 0)]
        prefetch(places, order[min(i + LOOK_AHEAD, len(keys) - 1)])
        places[np.uint64(order[i])] = 2 * row + (signs[i] > 0)


@kernel
def add_placements(
    keys: Keys,
    signs: Payload,
    order: Indices,
    first_row: int,
    tp: Counts,
    fp: Counts,
    factor: int,
    wins: Out[Indices],
) -> None:
    """Add `factor` times twice the rightly ordered pairs of each sorted key, at its own row."""
    row, negatives = first_row, fp[len(fp) - 1]
    for i in range(len(keys)):
        row += keys[i] != keys[max(i - 1, 0)]
        prefetch(wins, order[min(i + LOOK_AHEAD, len(keys) - 1)])
        as_positive, as_negative = 2 * negatives - fp[row] - fp[row + 1], tp[row] + tp[row + 1]
        wins[np.uint64(order[i])] += factor * (as_positive if signs[i] > 0 else as_negative)
