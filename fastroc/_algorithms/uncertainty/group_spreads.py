"""The spreads of each group's AUC and average precision.

As in `group_areas`, each group's table is written into a buffer from its sorted rows, measured, and
overwritten by the next group's. The sums are those of a single table, so the bits are the same.
"""

import numpy as np

from fastroc._algorithms.sorting.partition import part_tasks
from fastroc._algorithms.sorting.sort import Segments
from fastroc._algorithms.tables.cumulative import accumulate_sorted
from fastroc._algorithms.uncertainty.placements import sum_table_deviations
from fastroc._algorithms.uncertainty.precisions import PHANTOM, Influences, sum_influences
from fastroc._algorithms.uncertainty.variances import Spread, spread_of_rows
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team
from fastroc._types import Counts, Floats, Out


def spreads_by_group(
    sorted_rows: Segments, auc: Floats, precision: Floats, sizes: Counts
) -> tuple[Spread, Spread, Spread]:
    """Return the spreads of the AUCs, and the observed and doubted ones of average precision.

    The rows have no weights. A group that has under two rows of a class gets NaN.
    """
    keys, signs, starts = sorted_rows
    sums = np.full((len(auc), 2 + 2 * len(Influences._fields)), np.nan)

    def measure(parts: slice, buffers: Buffers) -> None:
        longest = int(np.diff(starts[parts]).max(initial=0)) + 1
        room = buffers.take("table", 3 * longest, np.int64).reshape(3, -1)
        sum_segments(Segments(keys, signs, starts[parts]), auc[parts], room, sums[parts])

    Team(len(keys)).map(measure, part_tasks(starts))
    sizes = np.maximum(sizes, 2)  # Smaller groups have NaN sums, and must not divide by zero.
    observed, doubted = (Influences(*half).spread(sizes) for half in np.split(sums.T[2:], 2))
    return spread_of_rows(auc, sums.T[:2], sizes), observed._replace(estimate=precision), doubted


@kernel
def sum_segments(segments: Segments, auc: Floats, room: Out[Counts], sums: Out[Floats]) -> None:
    """Write each segment's squared deviations, and its `Influences` without and with the phantom.

    The three rows of `room` can hold the table of any one segment.
    """
    keys, signs, starts = segments
    distinct, tp, fp = room[0], room[1], room[2]
    tp[0] = fp[0] = 0
    for segment in range(len(starts) - 1):
        start, stop = starts[segment], starts[segment + 1]
        size = accumulate_sorted(
            keys[start:stop], signs[start:], tp[0], fp[0], distinct, tp[1:], fp[1:]
        )
        if min(tp[size], fp[size]) >= 2:
            table_tp, table_fp = tp[: size + 1], fp[: size + 1]
            found = (
                sum_table_deviations(table_tp, table_fp, auc[segment])
                + sum_influences(table_tp, table_fp, 0.0, None)
                + sum_influences(table_tp, table_fp, PHANTOM, None)
            )
            for column in range(len(found)):
                sums[segment, column] = found[column]
