"""AUC and curves without the full table, by whichever route suits the rows."""

from enum import Enum, auto

from fastroc._algorithms.ranking.bucket_ranking import BucketRanking
from fastroc._algorithms.ranking.pivot_index import MAX_PIVOTS
from fastroc._algorithms.ranking.rare_class import ONE_CALL_ROWS, RareClass, count_pairs_by_index
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.buckets import draw_sample, plan_buckets
from fastroc._algorithms.sorting.partition import require_countable
from fastroc._algorithms.sums import LEAST_SAFE_WEIGHT
from fastroc._algorithms.tables.areas import area_under
from fastroc._algorithms.tables.cumulative import Table, tabulate, tabulate_ties
from fastroc._types import Counts

RARE = 5
"""With fewer rows than this for each pivot, sorting and indexing the pivots is most of the work."""
FEW_PIVOTS = 1 << 19
"""The index of so many stays in the third-level cache, with a tally beside it."""
VERY_RARE = 16
"""With so many rows for each pivot, even an index in main memory beats moving the rows."""
FEW_TALLIED = 1 << 18
"""A tally for more pivots leaves the second-level cache, while each bucket's stays in the first."""


class Route(Enum):
    """How one class is ranked among the other."""

    INDEX = auto()
    BUCKETS = auto()


def choose_route(rows: Rows, pivot_count: int, *, buckets_tally: bool = False) -> Route | Table:
    """Return the quickest route, or the table where finding that out has produced it.

    `buckets_tally` says that the work needs a tally, and that the buckets could give it too.
    """
    size = len(rows.positive)
    require_countable(size)
    # Few rows leave no time for a sample, and the index needs none.
    if size <= ONE_CALL_ROWS // 2:
        return Route.INDEX
    # Few distinct scores need no ordering at all: a hash table counts them.
    if table := tabulate_ties(rows):
        return table
    # The index reads each row once and moves none, and wins while it is small beside the rows.
    if buckets_tally:
        most = min(size // (2 * RARE), FEW_TALLIED)
    else:
        most = max(min(size // RARE, FEW_PIVOTS), min(size // VERY_RARE, MAX_PIVOTS))
    if pivot_count <= most:
        return Route.INDEX
    # Buckets move every row once, and in return all their searches stay in cache.
    return Route.BUCKETS


def auc_of(rows: Rows, positives: int) -> float:
    """Return the AUC of rows that have both classes, `positives` of them positive."""
    negatives = len(rows.positive) - positives
    label, count = (True, positives) if positives <= negatives else (False, negatives)
    route = choose_route(rows, count)
    if isinstance(route, Table):
        return float(area_under(route.tp, route.fp))
    if rows.weights is None:
        if route is Route.INDEX:
            first = count_pairs_by_index(rows, label, count)
        else:
            first = _in_buckets(rows, label, count).count_pairs()
        pairs = 2 * positives * negatives
        return (first if label else pairs - first) / pairs
    if route is Route.INDEX:
        weights = RareClass.of(rows, label, count).weigh_pairs(rows, rows.weights)
    else:
        weights = _in_buckets(rows, label, count).weigh_pairs()
    if sum(weights) < LEAST_SAFE_WEIGHT:
        return float(area_under(*tabulate(rows)[1:]))
    return weights[not label] / sum(weights)


def recall_steps(rows: Rows, positives: int) -> tuple[Counts, Counts]:
    """Return `tp` and `fp` from the origin, at least at every score that a positive has."""
    if 2 * positives > rows.size:
        return tabulate(rows)[1:]
    route = choose_route(rows, positives, buckets_tally=rows.weights is None)
    if route is Route.BUCKETS and rows.weights is None:
        return _in_buckets(rows, True, positives).curve()
    return _curve(rows, route, True, positives)


def corners(rows: Rows, positives: int) -> tuple[Counts, Counts]:
    """Return `tp` and `fp` from the origin, at least wherever the ROC curve turns."""
    count = min(positives, rows.size - positives)
    return _curve(rows, choose_route(rows, count), count == positives, count)


def _curve(rows: Rows, route: Route | Table, label: bool, count: int) -> tuple[Counts, Counts]:
    if route is Route.INDEX:
        rare = RareClass.of(rows, label, count)
        return rare.curve(rare.tally(rows))
    return (route if isinstance(route, Table) else tabulate(rows))[1:]


def _in_buckets(rows: Rows, label: bool, count: int) -> BucketRanking:
    return BucketRanking.of(rows, label, count, plan_buckets(draw_sample(rows), rows.size))
