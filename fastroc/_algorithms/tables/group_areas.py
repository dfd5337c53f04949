"""The areas under each group's curves.

The rows are partitioned by group and sorted within each. A group's table is then written into a
buffer, measured, and overwritten by the next group's. The sorted rows stay as they are, so that any
group's table can be made again.
"""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.checked import Groups
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.score_types import EXACT_IN_FLOAT64
from fastroc._algorithms.sorting.partition import part_tasks, sort_rows
from fastroc._algorithms.sorting.sort import Segments
from fastroc._algorithms.tables.areas import count_pairs, mean_precision, weighted_area
from fastroc._algorithms.tables.cumulative import Table, accumulate_sorted
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team
from fastroc._types import Counts, Floats, Indices, Keys, Out, Payload


class GroupAreas(NamedTuple):
    """Each group's AUC, which is NaN if it lacks a class, and what that came from."""

    auc: Floats
    positives: Counts
    negatives: Counts
    sorted_rows: Segments
    """A segment for each group, with signed weights as the payload."""


def areas_by_group(rows: Rows, groups: Groups, precisions: Floats | None = None) -> GroupAreas:
    """Measure each group. If `precisions` is given, write the average precisions there too."""
    team = Team(rows.size)
    keys, signed_weights, starts = segments = sort_rows(rows, team, groups)
    totals = np.empty((groups.total, 2), rows.count_type)
    results = np.empty(groups.total, rows.count_type)

    def measure(parts: slice, buffers: Buffers) -> None:
        room = int(np.diff(starts[parts]).max(initial=0)) + 1
        area_of_segments(
            keys,
            signed_weights,
            starts[parts],
            buffers.take("keys", room, np.int64),
            buffers.take("tp", room, rows.count_type),
            buffers.take("fp", room, rows.count_type),
            totals[parts],
            results[parts] if rows.weights is None else None,
            None if rows.weights is None else results[parts],
            None if precisions is None else precisions[parts],
        )

    team.map(measure, part_tasks(starts))
    positives, negatives = totals.T.copy()
    if rows.weights is None:
        all_pairs = 2 * positives * negatives
        # Python's integers divide with one rounding at any size. Floats do until they round.
        exact_type = object if all_pairs.max(initial=0) > EXACT_IN_FLOAT64 else np.float64
        results = results.astype(exact_type) / np.maximum(all_pairs, 1).astype(exact_type)
    areas = np.where((positives > 0) & (negatives > 0), results.astype(np.float64), np.nan)
    return GroupAreas(areas, positives, negatives, segments)


def table_of_group(sorted_rows: Segments, group: int) -> Table:
    """Return the table of one group."""
    keys, signed_weights, starts = sorted_rows
    own = slice(starts[group], starts[group + 1])
    distinct = np.empty(np.count_nonzero(keys[own][1:] != keys[own][:-1]) + 1, np.int64)
    tp, fp = np.zeros((2, len(distinct) + 1), np.result_type(signed_weights, np.int64))
    accumulate_sorted(keys[own], signed_weights[own], tp[0], fp[0], distinct, tp[1:], fp[1:])
    return Table(distinct, tp, fp)


@kernel
def area_of_segments(
    keys: Keys,
    signed_weights: Payload,
    starts: Indices,
    distinct: Out[Keys],
    tp: Out[Counts],
    fp: Out[Counts],
    totals: Out[Counts],
    pairs: Out[Indices | None],
    areas: Out[Floats | None],
    precisions: Out[Floats | None],
) -> None:
    """Write each sorted segment's positives and negatives, and each result that is not None.

    `distinct`, `tp` and `fp` are room for the longest segment's table.
    """
    tp[0] = fp[0] = 0
    for segment in range(len(starts) - 1):
        own_keys, own_weights = (
            keys[starts[segment] : starts[segment + 1]],
            signed_weights[starts[segment] :],
        )
        size = accumulate_sorted(own_keys, own_weights, tp[0], fp[0], distinct, tp[1:], fp[1:])
        own_tp, own_fp = tp[: size + 1], fp[: size + 1]
        totals[segment, 0], totals[segment, 1] = tp[size], fp[size]
        if pairs is not None:
            pairs[segment] = count_pairs(own_tp, own_fp)[1]
        if areas is not None:
            areas[segment] = weighted_area(own_tp, own_fp)
        if precisions is not None:
            precisions[segment] = mean_precision(own_tp, own_fp) if tp[size] else np.nan
