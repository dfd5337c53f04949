"""The variance of an AUC, from placement values.

A row's placement value is the share of the other class that it is rightly ordered against. Their
mean over either class is the AUC, and their spread gives its variance (DeLong, DeLong and
Clarke-Pearson, 1988). For correlated rows they are first summed by cluster (Obuchowski, 1997).
"""

from fastroc._algorithms.sums import add
from fastroc._runtime.compiler import kernel
from fastroc._types import Counts, Floats, Indices, Indices32, Mask, Out


@kernel
def sum_deviations(
    wins: Indices,
    positive: Mask,
    clusters: Indices32 | None,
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
