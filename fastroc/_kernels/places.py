"""Rows by their place in a table: twice the row of their score, plus one for a positive."""

import numpy as np

from fastroc._kernels.compiler import kernel
from fastroc._kernels.intrinsics import LOOK_AHEAD, prefetch
from fastroc._kernels.sums import add
from fastroc._types import Counts, Floats, Indices, Keys, Mask, Out, Slots, Tags


@kernel
def record_places(
    keys: Keys, signs: Tags, order: Indices, first_row: int, places: Out[Indices]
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
    signs: Tags,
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


@kernel
def sum_deviations(
    wins: Indices,
    positive: Mask,
    clusters: Slots | None,
    mean: float,
    class_sizes: Floats,
    sums: Out[Floats],
) -> None:
    """Sum the rows' placement values less their `mean`, over the size of their class.

    `sums` has a column for negatives and one for positives, and a row for each cluster. Without
    clusters it has one row, and sums the squares.
    """
    for i in range(len(wins)):
        own = int(positive[i] != 0)
        deviation = (wins[i] / (2 * class_sizes[1 - own]) - mean) / class_sizes[own]
        if clusters is None:
            sums[0, own] += deviation * deviation
        else:
            sums[clusters[i], own] += deviation


@kernel
def sum_table_deviations(tp: Counts, fp: Counts, auc: float) -> tuple[float, float]:
    """Return what `sum_deviations` sums without clusters, from the table alone."""
    positives, negatives = float(tp[len(tp) - 1]), float(fp[len(fp) - 1])
    below = below_error = above = above_error = 0.0
    for i in range(len(tp) - 1):
        negative = (float(tp[i]) + float(tp[i + 1])) / (2 * positives) - auc
        positive = (2 * negatives - float(fp[i]) - float(fp[i + 1])) / (2 * negatives) - auc
        below, below_error = add(below, below_error, (fp[i + 1] - fp[i]) * negative * negative)
        above, above_error = add(above, above_error, (tp[i + 1] - tp[i]) * positive * positive)
    return (below + below_error) / negatives**2, (above + above_error) / positives**2


@kernel
def count_drawn_rows(noise: Slots, wanted: int, places: Indices, counts: Out[Counts]) -> int:
    """Draw rows with words of random bits, and count them by place. Return the draws still wanted.

    A word is scaled to a row. The few that would favour some rows are skipped (Lemire's method).
    """
    size, word_bits = np.uint64(len(places)), np.uint64(32)
    uneven = np.uint32(2**32 % len(places))
    for i in range(min(len(noise), wanted)):
        scaled = noise[i] * size
        if np.uint32(scaled) >= uneven:
            counts[np.uint64(places[scaled >> word_bits])] += 1
            wanted -= 1
    return wanted


@kernel
def count_drawn_clusters(
    times_drawn: Indices, clusters: Slots, places: Indices, counts: Out[Counts]
) -> None:
    """Count each row by place, as often as its cluster was drawn."""
    for i in range(len(places)):
        counts[np.uint64(places[i])] += times_drawn[clusters[i]]


@kernel
def accumulate_places(
    counts: Counts, keys: Keys, kept: Out[Keys], tp: Out[Counts], fp: Out[Counts]
) -> int:
    """Write the table of the rows that have counts, and return its number of keys.

    The outputs need room for one row more than that.
    """
    tp[0] = fp[0] = positives = negatives = 0
    row, one = np.uint64(0), np.uint64(1)
    for i in range(len(keys)):
        negatives += counts[2 * i]
        positives += counts[2 * i + 1]
        kept[row], tp[row + one], fp[row + one] = keys[i], positives, negatives
        row += np.uint64(counts[2 * i] + counts[2 * i + 1] != 0)
    return int(np.int64(row))
