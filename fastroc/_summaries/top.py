"""The most alarming rows of a table, whose row 0 is the origin, up to a number or a weight."""

import bisect
from fractions import Fraction

import numpy as np

from fastroc._summaries.confusion import Confusion
from fastroc._types import Counts


def row_within(tp: Counts, fp: Counts, max_flagged: float) -> int:
    """Return the strictest row of highest recall among those that flag at most `max_flagged`."""
    return int(np.searchsorted(tp, tp[_last_within(tp, fp, max_flagged)]))


def counts_of_top(tp: Counts, fp: Counts, k: float) -> Confusion:
    """Return the counts when exactly `k` are flagged, sharing the row at the cut in proportion."""
    row = _last_within(tp, fp, k)
    hits, false_alarms = Fraction(tp.item(row)), Fraction(fp.item(row))
    if row + 1 < len(tp):
        before, after = (Fraction(_flagged(tp, fp, each)) for each in (row, row + 1))
        share = (Fraction(k) - before) / (after - before)
        hits += share * (Fraction(tp.item(row + 1)) - hits)
        false_alarms += share * (Fraction(fp.item(row + 1)) - false_alarms)
    counts = hits, false_alarms, Fraction(tp.item(-1)) - hits, Fraction(fp.item(-1)) - false_alarms
    are_whole = tp.dtype.kind != "f" and all(count.denominator == 1 for count in counts)
    return Confusion._of(*map(int if are_whole else float, counts))


def _flagged(tp: Counts, fp: Counts, row: int) -> float:
    return tp.item(row) + fp.item(row)  # type: ignore[no-any-return]


def _last_within(tp: Counts, fp: Counts, limit: float) -> int:
    return bisect.bisect_right(range(len(tp)), limit, key=lambda row: _flagged(tp, fp, row)) - 1
