"""The area under each group's curve.

The rows are partitioned by group and sorted within each. A group's table is then written into a
buffer, measured, and overwritten by the next group's.
"""

import numpy as np

from fastroc._algorithms.areas import count_pairs, weighted_area
from fastroc._algorithms.partition import all_rows, part_tasks, sort_by_part
from fastroc._algorithms.tables import accumulate_sorted
from fastroc._inputs.containers import EXACT_IN_FLOAT64
from fastroc._inputs.groups import Groups
from fastroc._inputs.rows import Rows
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team
from fastroc._types import Counts, Floats, Indices, Keys, Out, Payload


def areas_by_group(rows: Rows, groups: Groups) -> tuple[Floats, Counts, Counts]:
    """Return each group's AUC, NaN if it lacks a class, and its positives and negatives."""
    team = Team(rows.size)
    keys, signed_weights, starts = sort_by_part(all_rows(rows, groups), groups, team)
    totals = np.empty((groups.total, 2), rows.count_type)
    results = np.empty(groups.total, rows.count_type)

    def measure(parts: slice, buffers: Buffers) -> None:
        room = int(np.diff(starts[parts]).max(initial=0)) + 1
        tp, fp = (buffers.take(name, room, rows.count_type) for name in ("tp", "fp"))
        pairs, areas = (results[parts], None) if rows.weights is None else (None, results[parts])
        area_of_segments(keys, signed_weights, starts[parts], tp, fp, totals[parts], pairs, areas)

    team.map(measure, part_tasks(starts))
    positives, negatives = totals.T.copy()
    if rows.weights is None:
        all_pairs = 2 * positives * negatives
        # Python's integers divide with one rounding at any size. Floats do until they round.
        exact_type = object if all_pairs.max(initial=0) > EXACT_IN_FLOAT64 else np.float64
        results = results.astype(exact_type) / np.maximum(all_pairs, 1).astype(exact_type)
    areas = np.where((positives > 0) & (negatives > 0), results.astype(np.float64), np.nan)
    return areas, positives, negatives


@kernel
def area_of_segments(
    keys: Out[Keys],
    signed_weights: Payload,
    starts: Indices,
    tp: Out[Counts],
    fp: Out[Counts],
    totals: Out[Counts],
    pairs: Out[Indices | None],
    areas: Out[Floats | None],
) -> None:
    """Write each sorted segment's positives and negatives, and its `pairs` or weighted `areas`.

    `tp` and `fp` are room for the longest segment's table, and the keys are used up.
    """
    tp[0] = fp[0] = 0
    for segment in range(len(starts) - 1):
        own_keys, own_weights = (
            keys[starts[segment] : starts[segment + 1]],
            signed_weights[starts[segment] :],
        )
        size = accumulate_sorted(own_keys, own_weights, tp[0], fp[0], own_keys, tp[1:], fp[1:])
        totals[segment, 0], totals[segment, 1] = tp[size], fp[size]
        if pairs is not None:
            pairs[segment] = count_pairs(tp[: size + 1], fp[: size + 1])[1]
        if areas is not None:
            areas[segment] = weighted_area(tp[: size + 1], fp[: size + 1])
