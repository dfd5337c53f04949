"""Numbering groups, and the area under each one's curve."""

import numpy as np

from fastroc._kernels.areas import count_pairs, weighted_area
from fastroc._kernels.compiler import kernel
from fastroc._kernels.tables import accumulate_sorted
from fastroc._types import Counts, Floats, Indices, Keys, Mask, Out, Slots, Tags


@kernel
def number_densely(keys: Keys, low: int, codes: Out[Slots], present: Out[Mask]) -> None:
    """Write each key's distance from `low`, and mark the distances that occur."""
    for i in range(len(keys)):
        code = codes[i] = np.uint32(keys[i] - low)
        if not present[code]:  # Threads share the marks, and only read them once they are set.
            present[code] = 1


@kernel
def area_of_segments(
    keys: Out[Keys],
    tags: Tags,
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
        own_keys, own_tags = keys[starts[segment] : starts[segment + 1]], tags[starts[segment] :]
        size = accumulate_sorted(own_keys, own_tags, tp[0], fp[0], own_keys, tp[1:], fp[1:])
        totals[segment, 0], totals[segment, 1] = tp[size], fp[size]
        if pairs is not None:
            pairs[segment] = count_pairs(tp[: size + 1], fp[: size + 1])[1]
        if areas is not None:
            areas[segment] = weighted_area(tp[: size + 1], fp[: size + 1])
