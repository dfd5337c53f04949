"""From rows to the table of cumulative counts at each distinct score."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastroc._engine.bins import count_distinct
from fastroc._engine.buckets import draw_sample, plan_buckets
from fastroc._engine.partition import TASK_ROWS, Segments, all_rows, slot_tasks, sort_by_slot
from fastroc._engine.rows import Rows
from fastroc._engine.threads import Scratch, Team, blocks_of
from fastroc._kernels.keys import sign_weights
from fastroc._kernels.places import add_placements, record_places
from fastroc._kernels.tables import accumulate, accumulate_segments, merge_tables, total_segments
from fastroc._types import Counts, Indices, Keys

FEW_ROWS = 1 << 17
"""Up to here the rows stay in cache, and a partition costs more than it saves."""
FEW_DISTINCT = 1 << 13
"""Up to so many distinct scores, counting them in a hash table beats any ordering."""


class Table(NamedTuple):
    """Distinct keys in order. `tp` and `fp` have one row more: the origin, ahead of the rest."""

    keys: Keys
    tp: Counts
    fp: Counts


def tabulate(rows: Rows) -> Table:
    """Return the table of the rows."""
    team, buckets = Team(rows.size), None
    if rows.size > FEW_ROWS:
        sample = draw_sample(rows)
        if table := tabulate_ties(rows, sample, team):
            return table
        buckets = plan_buckets(sample, rows.size)
    segments = sort_by_slot(all_rows(rows, buckets), buckets, team)
    return _write_table(segments, *_count_ahead(segments, team), team)


def tabulate_ties(rows: Rows, sample: Keys, team: Team) -> Table | None:
    """Return the table by counting alone, if the sample suggests few scores and is right."""
    repeats = np.diff(np.flatnonzero(np.concatenate([[True], sample[1:] != sample[:-1], [True]])))
    once, twice = np.count_nonzero(repeats == 1), np.count_nonzero(repeats == 2)
    expected = len(repeats) + once * (once - 1) // (2 * twice + 2)  # Chao's estimate.
    if expected > FEW_DISTINCT:
        return None
    bins = count_distinct(rows, 4 * max(int(expected), 1024), team)
    return bins and Table(bins.low, cumulative(bins.positives), cumulative(bins.negatives))


def order_rows(rows: Rows, team: Team) -> Segments:
    """Return the sorted keys, tagged with the rows that they came from. Ties keep their order."""
    buckets = plan_buckets(draw_sample(rows), rows.size) if rows.size > FEW_ROWS else None
    return sort_by_slot(all_rows(rows, buckets, numbered=True), buckets, team)


def trace_rows(rows: Rows) -> "Traced":
    """Return the table of unweighted rows, with the way back to them."""
    team = Team(rows.size)
    keys, order, starts = order_rows(rows, team)
    signs = np.empty(rows.size, np.int8)
    team.map(
        lambda block, _: sign_weights(rows.positive.take(order[block]), None, signs[block]),
        blocks_of(rows.size, TASK_ROWS),
    )
    segments = Segments(keys, signs, starts)
    first_row, before = _count_ahead(segments, team)
    return Traced(_write_table(segments, first_row, before, team), segments, order, first_row, team)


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

        def walk(slots: slice, _: Scratch) -> None:
            span = slice(starts[slots.start], starts[slots.stop - 1])
            visit(
                keys[span], signs[span], self.order[span], self.first_row[slots.start], *arguments
            )

        self.team.map(walk, slot_tasks(starts))


def _count_ahead(segments: Segments, team: Team) -> tuple[Indices, Counts]:
    """Return the distinct keys and the rows of each class ahead of each segment and the end."""
    keys, tags, starts = segments
    distinct = np.empty(len(starts) - 1, np.int64)
    before = np.zeros((len(starts), 2), np.result_type(tags, np.int64))
    totals = before[1:]
    team.map(
        lambda slots, _: total_segments(keys, tags, starts[slots], distinct[slots], totals[slots]),
        slot_tasks(starts),
    )
    return cumulative(distinct), before.cumsum(axis=0)


def _write_table(segments: Segments, first_row: Indices, before: Counts, team: Team) -> Table:
    keys, tags, starts = segments
    size = int(first_row[-1])
    tp, fp = np.empty(size + 1, before.dtype), np.empty(size + 1, before.dtype)
    tp[0] = fp[0] = 0
    # Without ties every key stays where it is.
    table = Table(keys[:size] if size == len(tags) else np.empty(size, np.int64), tp, fp)

    def write_rows(slots: slice, _: Scratch) -> None:
        row = first_row[slots.start]
        accumulate_segments(
            keys, tags, starts[slots], before[slots], table.keys[row:], tp[row + 1 :], fp[row + 1 :]
        )

    team.map(write_rows, slot_tasks(starts))
    return table


def merged(first: Table, second: Table) -> Table:
    """Return the table of the rows of two tables whose keys and counts are of one kind."""
    room = len(first.keys) + len(second.keys) + 1
    keys, tp, fp = (np.empty(room, array.dtype) for array in first)
    size = merge_tables(*first, *second, keys, tp, fp)
    table = Table(keys[:size], tp[: size + 1], fp[: size + 1])
    return table if size == room - 1 else Table(*(array.copy() for array in table))


def cumulative(counts: Counts) -> Counts:
    """Return running totals, with a zero ahead of them."""
    totals = np.empty(len(counts) + 1, counts.dtype)
    accumulate(np.ascontiguousarray(counts), totals)
    return totals
