"""From rows to the table: the cumulative positives and negatives at each distinct key.

The rows are sorted, with their signed weights as the payload. One pass totals each segment, so
that a second can write all segments at once, each from the counts ahead of it. Where a sample
shows few distinct keys, a hash table counts them instead. Two tables merge as sorted lists do.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.buckets import draw_sample, sampled_rows
from fastroc._algorithms.sorting.partition import FEW_ROWS, part_tasks, sort_rows
from fastroc._algorithms.sorting.sort import Segments
from fastroc._algorithms.sums import add, cumulative
from fastroc._algorithms.tables.binning import count_distinct
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team
from fastroc._types import Counts, Indices, Keys, Number, Out, Payload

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


def tabulate_ties(rows: Rows) -> Table | None:
    """Return the table by counting alone, if a sample suggests few scores and is right."""
    glance = rows.scores.column.values[sampled_rows(rows.size, GLANCE_ROWS)].tolist()
    if len(set(glance)) == len(glance):
        return None
    sample = draw_sample(rows)
    repeats = np.diff(np.flatnonzero(np.concatenate([[True], sample[1:] != sample[:-1], [True]])))
    once, twice = np.count_nonzero(repeats == 1), np.count_nonzero(repeats == 2)
    expected = len(repeats) + once * (once - 1) // (2 * twice + 2)  # Chao's estimate.
    if expected > FEW_DISTINCT:
        return None
    bins = count_distinct(rows, 4 * max(int(expected), 1024), Team(rows.size))
    return bins and Table(bins.low, cumulative(bins.positives), cumulative(bins.negatives))


def count_ahead(segments: Segments, team: Team) -> tuple[Indices, Counts]:
    """Return the distinct keys and the rows of each class ahead of each segment and the end."""
    keys, signed_weights, starts = segments
    distinct = np.empty(len(starts) - 1, np.int64)
    before = np.zeros((len(starts), 2), np.result_type(signed_weights, np.int64))
    totals = before[1:]
    team.map(
        lambda parts, _: total_segments(
            keys, signed_weights, starts[parts], distinct[parts], totals[parts]
        ),
        part_tasks(starts),
    )
    return cumulative(distinct), before.cumsum(axis=0)


def write_table(segments: Segments, first_row: Indices, before: Counts, team: Team) -> Table:
    """Return the table of sorted segments, from what `count_ahead` found."""
    keys, signed_weights, starts = segments
    size = int(first_row[-1])
    tp, fp = np.empty(size + 1, before.dtype), np.empty(size + 1, before.dtype)
    tp[0] = fp[0] = 0
    # Without ties every key stays where it is.
    table = Table(keys[:size] if size == len(signed_weights) else np.empty(size, np.int64), tp, fp)

    def write_rows(parts: slice, _: Buffers) -> None:
        row = first_row[parts.start]
        accumulate_segments(
            keys,
            signed_weights,
            starts[parts],
            before[parts],
            table.keys[row:],
            tp[row + 1 :],
            fp[row + 1 :],
        )

    team.map(write_rows, part_tasks(starts))
    return table


def merged(first: Table, second: Table) -> Table:
    """Return the table of the rows of two tables whose keys and counts are of one kind."""
    room = len(first.keys) + len(second.keys) + 1
    keys, tp, fp = (np.empty(room, array.dtype) for array in first)
    size = merge_tables(*first, *second, keys, tp, fp)
    table = Table(keys[:size], tp[: size + 1], fp[: size + 1])
    return table if size == room - 1 else Table(*(array.copy() for array in table))


@kernel
def total_segments(
    keys: Keys,
    signed_weights: Payload,
    starts: Indices,
    distinct: Out[Indices],
    totals: Out[Counts],
) -> None:
    """Write each sorted segment's number of distinct keys, and its positives and negatives."""
    for segment in range(len(starts) - 1):
        own_keys, own_weights = (
            keys[starts[segment] : starts[segment + 1]],
            signed_weights[starts[segment] :],
        )
        steps = 0
        for i in range(len(own_keys) - 1):
            steps += own_keys[i] != own_keys[i + 1]
        distinct[segment] = steps + (len(own_keys) > 0)
        tp = tp_error = fp = fp_error = 0
        for i in range(len(own_keys)):
            tp, tp_error = add(tp, tp_error, max(own_weights[i], 0))
            fp, fp_error = add(fp, fp_error, max(-own_weights[i], 0))
        totals[segment, 0], totals[segment, 1] = tp + tp_error, fp + fp_error


@kernel
def accumulate_sorted(
    keys: Keys,
    signed_weights: Payload,
    tp_before: Number,
    fp_before: Number,
    distinct_keys: Out[Keys],
    tp_after: Out[Counts],
    fp_after: Out[Counts],
) -> int:
    """Write one row for each distinct key, and return how many there are."""
    if len(keys) == 0:
        return 0
    row, previous = np.uint64(0), keys[0]
    tp = tp_error = fp = fp_error = 0
    for i in range(len(keys)):
        tp, tp_error = add(tp, tp_error, max(signed_weights[i], 0))
        fp, fp_error = add(fp, fp_error, max(-signed_weights[i], 0))
        row += np.uint64(keys[i] != previous)  # A tie overwrites its row, with no branch.
        previous = distinct_keys[row] = keys[i]
        tp_after[row], fp_after[row] = tp_before + (tp + tp_error), fp_before + (fp + fp_error)
    return int(np.int64(row)) + 1


@kernel
def accumulate_segments(
    keys: Keys,
    signed_weights: Payload,
    starts: Indices,
    before: Counts,
    distinct_keys: Out[Keys],
    tp_after: Out[Counts],
    fp_after: Out[Counts],
) -> None:
    """Write the rows of consecutive segments. `before` has the totals ahead of each."""
    row = 0
    for segment in range(len(starts) - 1):
        start, stop = starts[segment], starts[segment + 1]
        row += accumulate_sorted(
            keys[start:stop],
            signed_weights[start:stop],
            before[segment, 0],
            before[segment, 1],
            distinct_keys[row:],
            tp_after[row:],
            fp_after[row:],
        )


@kernel
def merge_tables(
    keys_a: Keys,
    tp_a: Counts,
    fp_a: Counts,
    keys_b: Keys,
    tp_b: Counts,
    fp_b: Counts,
    keys: Out[Keys],
    tp: Out[Counts],
    fp: Out[Counts],
) -> int:
    """Write the table of the rows of both tables, and return its number of keys."""
    tp[0] = fp[0] = a = b = row = 0
    while a < len(keys_a) or b < len(keys_b):
        from_a = a < len(keys_a) and (b == len(keys_b) or keys_a[a] <= keys_b[b])
        from_b = b < len(keys_b) and (a == len(keys_a) or keys_b[b] <= keys_a[a])
        keys[row] = keys_a[a] if from_a else keys_b[b]
        a, b, row = a + from_a, b + from_b, row + 1
        tp[row], fp[row] = tp_a[a] + tp_b[b], fp_a[a] + fp_b[b]
    return row
