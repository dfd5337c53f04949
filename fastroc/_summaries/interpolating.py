"""Figures that join a table's points with straight lines. Row 0 is the origin."""

import bisect
from fractions import Fraction
from typing import Any

import numpy as np

from fastroc._arguments import rate
from fastroc._errors import InputError
from fastroc._summaries.choosing import last_within
from fastroc._summaries.confusion import Confusion
from fastroc._types import Counts


def equal_error_rate(tp: Counts, fp: Counts) -> float:
    """Return the false positive rate at which the curve meets ``fpr = 1 - tpr``."""

    def share(counts: Counts, row: int) -> Fraction:
        return Fraction(counts[row].item()) / Fraction(counts[-1].item())

    def excess(row: int) -> Fraction:
        return share(fp, row) + share(tp, row) - 1

    row = bisect.bisect_left(range(len(tp)), Fraction(0), key=excess)
    past = excess(row) / (excess(row) - excess(row - 1))
    return float(share(fp, row) - past * (share(fp, row) - share(fp, row - 1)))


def counts_of_top(tp: Counts, fp: Counts, k: float) -> Confusion:
    """Return the counts when exactly `k` are flagged, sharing the row at the cut in proportion."""
    row = last_within(tp, fp, k)
    hits, false_alarms = Fraction(tp.item(row)), Fraction(fp.item(row))
    if row + 1 < len(tp):
        before, after = (Fraction(tp.item(i) + fp.item(i)) for i in (row, row + 1))
        share = (Fraction(k) - before) / (after - before)
        hits += share * (Fraction(tp.item(row + 1)) - hits)
        false_alarms += share * (Fraction(fp.item(row + 1)) - false_alarms)
    counts = hits, false_alarms, Fraction(tp.item(-1)) - hits, Fraction(fp.item(-1)) - false_alarms
    are_whole = tp.dtype.kind != "f" and all(count.denominator == 1 for count in counts)
    return Confusion._of(*map(int if are_whole else float, counts))


def read_range(name: str, bounds: Any) -> tuple[float, float]:
    """Check a range of rates."""
    try:
        low, high = bounds
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair such as (0, 0.1), not {bounds!r}.") from None
    low, high = rate(name, low), rate(name, high)
    if low >= high:
        raise InputError(f"{name}=({low}, {high}) is reversed or empty. Put the lower rate first.")
    return low, high


def mean_height(along: Counts, up: Counts, low: float, high: float) -> float:
    """Return the mean of one rate while the other goes from `low` to `high`."""
    first = bisect.bisect_right(along, low, key=lambda count: count / along[-1]) - 1
    last = bisect.bisect_left(along, high, key=lambda count: count / along[-1])
    x, y = along[first : last + 1] / along[-1], up[first : last + 1] / up[-1]
    y[0], y[-1] = np.interp(low, x[:2], y[:2]), np.interp(high, x[-2:], y[-2:])
    x[0], x[-1] = low, high
    widths = np.diff(x)
    return float(np.sum(widths * ((y[1:] + y[:-1]) / 2)) / np.sum(widths))
