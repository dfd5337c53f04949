"""From rows to the table: the cumulative positives and negatives at each distinct key.

The rows are sorted, with their signed weights as the payload. One pass totals each segment, so
that a second can write all segments at once, each from the counts ahead of it. Where a sample
shows few distinct keys, a hash table counts them instead. Two tables merge as sorted lists do.
"""

from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.buckets import draw_sample, glanced_rows
from fastroc._algorithms.sorting.partition import FEW_ROWS, part_tasks, sort_rows
from fastroc._algorithms.sorting.sort import Segments, first_of_ties
from fastroc._algorithms.sums import add, cumulative
from fastroc._algorithms.tables.binning import count_distinct
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team
from fastroc._types import Array, Counts, Indices, Keys, Number, Out

FEW_DISTINCT = 1 << 13
"""Up to so many distinct scores, counting them in a hash table beats any ordering."""
GLANCE_ROWS = 256
"""So few rows nearly always repeat one of that many scores, and cost far less than a sample."""


class Table(NamedTuple):
    """Distinct keys in order. `tp` and `fp` have one row more: the origin, ahead of the rest."""

    keys: Keys
    tp: Counts
    fp: Counts


def tabulate(rows: Rows) -> Table:
    """Return the table of the rows."""
    if rows.size > FEW_ROWS and (table := tabulate_ties(rows)):
        return table
    team = Team(rows.size)
    segments = sort_rows(rows, team)
    return write_table(segments, *count_ahead(segments, team), team)


def tabulate_ties(rows: Rows, most: int | None = None) -> Table | None:
    """Return the table by counting alone, if a sample suggests few scores and is right.

    It draws no sample if a glance suggests more than `most` scores.
    """
    glance = rows.scores.column.values[glanced_rows(rows.size, GLANCE_ROWS)]
    if len(set(glance.tolist())) == len(glance):
        return None
    if most is not None and _expected_distinct(np.sort(glance)) > most:
        return None
    expected = _expected_distinct(draw_sample(rows))
    if expected > FEW_DISTINCT:
        return None
    bins = count_distinct(rows, 4 * max(expected, 1024), Team(rows.size))
    return bins and Table(bins.low, cumulative(bins.positives), cumulative(bins.negatives))


def _expected_distinct(sample: Array) -> int:
    """Return Chao's estimate of the distinct values in all rows, from a sample in order."""
    repeats = np.diff(np.flatnonzero(first_of_ties(sample)), append=len(sample))
    once, twice = np.count_nonzero(repeats == 1), np.count_nonzero(repeats == 2)
    return int(len(repeats) + once * (once - 1) // (2 * twice + 2))


def count_ahead(rows: Segments, team: Team) -> tuple[Indices, Counts]:
    """Return the distinct keys and the rows of each class ahead of each segment and the end."""
    distinct = np.empty(len(rows.starts) - 1, np.int64)
    before = np.zeros((len(rows.starts), 2), count_type_of(rows))
    totals = before[1:]
    team.map(
        lambda parts, _: total_segments(rows.only(parts), distinct[parts], totals[parts]),
        part_tasks(rows.starts),
    )
    return cumulative(distinct), before.cumsum(axis=0)


def write_table(rows: Segments, first_row: Indices, before: Counts, team: Team) -> Table:
    """Return the table of sorted segments, from what `count_ahead` found."""
    size = int(first_row[-1])
    # Without ties every key stays where it is.
    keys = rows.keys[:size] if size == len(rows.payload) else np.empty(size, np.int64)
    table = empty_table(keys, before.dtype)
    team.map(
        lambda parts, _: write_segments(rows.only(parts), first_row[parts], before[parts], table),
        part_tasks(rows.starts),
    )
    return table


def merged(first: Table, second: Table) -> Table:
    """Return the table of the rows of two tables whose keys and counts are of one kind."""
    table = empty_table(np.empty(len(first.keys) + len(second.keys), np.int64), first.tp.dtype)
    size = merge_tables(first, second, table)
    if size == len(table.keys):
        return table
    return Table(table.keys[:size].copy(), table.tp[: size + 1].copy(), table.fp[: size + 1].copy())


def empty_table(keys: Keys, count_type: Any) -> Table:
    """Return a table that will be written over `keys`. So far it has only the origin."""
    tp, fp = np.empty(len(keys) + 1, count_type), np.empty(len(keys) + 1, count_type)
    tp[0] = fp[0] = 0
    return Table(keys, tp, fp)


def count_type_of(rows: Segments) -> Any:
    """Return the type of sums of the rows' signed weights."""
    return np.result_type(rows.payload, np.int64)


@kernel
def total_segments(rows: Segments, distinct: Out[Indices], totals: Out[Counts]) -> None:
    """Write each segment's number of distinct keys, and its positives and negatives."""
    for segment in range(len(rows.starts) - 1):
        start, stop = rows.starts[segment], rows.starts[segment + 1]
        keys, signed_weights = rows.keys[start:stop], rows.payload[start:stop]
        steps = 0
        for i in range(len(keys) - 1):
            steps += keys[i] != keys[i + 1]
        distinct[segment] = steps + (len(keys) > 0)
        tp = tp_error = fp = fp_error = 0
        for i in range(len(keys)):
            tp, tp_error = add(tp, tp_error, max(signed_weights[i], 0))
            fp, fp_error = add(fp, fp_error, max(-signed_weights[i], 0))
        totals[segment, 0], totals[segment, 1] = tp + tp_error, fp + fp_error


@kernel
def write_segment(
    rows: Segments, segment: int, before: tuple[Number, Number], table: Out[Table], first_row: int
) -> int:
    """Write a row for each distinct key of a segment, and return how many there are.

    The counts go on from the positives and negatives `before` it.
    """
    start, stop = rows.starts[segment], rows.starts[segment + 1]
    if start == stop:
        return 0
    keys, signed_weights = rows.keys[start:stop], rows.payload[start:stop]
    tp_after, fp_after = table.tp[1:], table.fp[1:]
    row, previous = np.uint64(first_row), keys[0]
    tp = tp_error = fp = fp_error = 0
    for i in range(len(keys)):
        tp, tp_error = add(tp, tp_error, max(signed_weights[i], 0))
        fp, fp_error = add(fp, fp_error, max(-signed_weights[i], 0))
        row += np.uint64(keys[i] != previous)  # A tie overwrites its row, with no branch.
        previous = table.keys[row] = keys[i]
        tp_after[row], fp_after[row] = before[0] + (tp + tp_error), before[1] + (fp + fp_error)
    return int(np.int64(row)) + 1 - first_row


@kernel
def write_segments(rows: Segments, first_row: Indices, before: Counts, table: Out[Table]) -> None:
    """Write each segment's rows of the table. `before` has the totals ahead of each."""
    for segment in range(len(rows.starts) - 1):
        ahead = before[segment, 0], before[segment, 1]
        write_segment(rows, segment, ahead, table, first_row[segment])


@kernel
def merge_tables(first: Table, second: Table, both: Out[Table]) -> int:
    """Write the table of the rows of both tables, and return its number of keys."""
    keys_a, keys_b = first.keys, second.keys
    a = b = row = 0
    while a < len(keys_a) or b < len(keys_b):
        from_a = a < len(keys_a) and (b == len(keys_b) or keys_a[a] <= keys_b[b])
        from_b = b < len(keys_b) and (a == len(keys_a) or keys_b[b] <= keys_a[a])
        both.keys[row] = keys_a[a] if from_a else keys_b[b]
        a, b, row = a + from_a, b + from_b, row + 1
        both.tp[row], both.fp[row] = first.tp[a] + second.tp[b], first.fp[a] + second.fp[b]
    return row
