"""Building the table of cumulative counts. Row 0 of `tp` and `fp` is the origin."""

import numpy as np

from fastroc._kernels.compiler import kernel
from fastroc._kernels.sums import add
from fastroc._types import Counts, Indices, Keys, Number, Out, Tags


@kernel
def total_segments(
    keys: Keys, tags: Tags, starts: Indices, distinct: Out[Indices], totals: Out[Counts]
) -> None:
    """Write each sorted segment's number of distinct keys, and its positives and negatives."""
    for segment in range(len(starts) - 1):
        own_keys, own_tags = keys[starts[segment] : starts[segment + 1]], tags[starts[segment] :]
        steps = 0
        for i in range(len(own_keys) - 1):
            steps += own_keys[i] != own_keys[i + 1]
        distinct[segment] = steps + (len(own_keys) > 0)
        tp = tp_error = fp = fp_error = 0
        for i in range(len(own_keys)):
            tp, tp_error = add(tp, tp_error, max(own_tags[i], 0))
            fp, fp_error = add(fp, fp_error, max(-own_tags[i], 0))
        totals[segment, 0], totals[segment, 1] = tp + tp_error, fp + fp_error


@kernel
def accumulate_sorted(
    keys: Keys,
    tags: Tags,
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
        tp, tp_error = add(tp, tp_error, max(tags[i], 0))
        fp, fp_error = add(fp, fp_error, max(-tags[i], 0))
        row += np.uint64(keys[i] != previous)  # A tie overwrites its row, with no branch.
        previous = distinct_keys[row] = keys[i]
        tp_after[row], fp_after[row] = tp_before + (tp + tp_error), fp_before + (fp + fp_error)
    return int(np.int64(row)) + 1


@kernel
def accumulate_segments(
    keys: Keys,
    tags: Tags,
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
            tags[start:stop],
            before[segment, 0],
            before[segment, 1],
            distinct_keys[row:],
            tp_after[row:],
            fp_after[row:],
        )


@kernel
def accumulate(counts: Counts, cumulative: Out[Counts]) -> None:
    """Write the running totals of `counts`, from an origin of zero."""
    cumulative[0] = total = error = 0
    for i in range(len(counts)):
        total, error = add(total, error, counts[i])
        cumulative[i + 1] = total + error


@kernel
def accumulate_tally(
    pivots: Keys, starts: Indices, tally: Counts, tp: Out[Counts], fp: Out[Counts]
) -> int:
    """Write a row for each distinct positive from `rank_buckets`' tally, and return how many."""
    tp[0] = fp[0] = negatives = row = 0
    for bucket in range(len(starts) - 1):
        for i in range(starts[bucket], starts[bucket + 1]):
            negatives += tally[i + bucket]
            row += i == 0 or pivots[i] != pivots[i - 1]
            tp[row], fp[row] = i + 1, negatives
        negatives += tally[starts[bucket + 1] + bucket]
    return row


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
