"""DeLong's variance of each group's AUC.

As in `group_areas`, each group's table is written into a buffer from its sorted rows, measured, and
overwritten by the next group's. The sums are those of a single table, so the bits are the same.
"""

import numpy as np

from fastroc._algorithms.sorting.partition import part_tasks
from fastroc._algorithms.sorting.sort import Segments
from fastroc._algorithms.tables.cumulative import accumulate_sorted
from fastroc._algorithms.uncertainty.placements import sum_table_deviations
from fastroc._algorithms.uncertainty.variances import delong_variance
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._runtime.threads import Team
from fastroc._types import Counts, Floats, Indices, Keys, Out, Payload


def variances_by_group(sorted_rows: Segments, auc: Floats, sizes: Counts) -> Floats:
    """Return the variance of each unweighted group's AUC, NaN if a class has under 2 rows."""
    keys, signs, starts = sorted_rows
    squares = np.full((len(auc), 2), np.nan)

    def measure(parts: slice, buffers: Buffers) -> None:
        room = int(np.diff(starts[parts]).max(initial=0)) + 1
        distinct, tp, fp = (buffers.take(name, room, np.int64) for name in ("keys", "tp", "fp"))
        deviations_of_segments(
            keys, signs, starts[parts], auc[parts], distinct, tp, fp, squares[parts]
        )

    Team(len(keys)).map(measure, part_tasks(starts))
    return np.asarray(delong_variance(squares.T, np.maximum(sizes, 2)))


@kernel
def deviations_of_segments(
    keys: Keys,
    signs: Payload,
    starts: Indices,
    auc: Floats,
    distinct: Out[Keys],
    tp: Out[Counts],
    fp: Out[Counts],
    squares: Out[Floats],
) -> None:
    """Write each sorted segment's sums. `distinct`, `tp` and `fp` are room for any one's table."""
    tp[0] = fp[0] = 0
    for segment in range(len(starts) - 1):
        start, stop = starts[segment], starts[segment + 1]
        size = accumulate_sorted(
            keys[start:stop], signs[start:], tp[0], fp[0], distinct, tp[1:], fp[1:]
        )
        if min(tp[size], fp[size]) >= 2:
            sums = sum_table_deviations(tp[: size + 1], fp[: size + 1], auc[segment])
            squares[segment, 0], squares[segment, 1] = sums
