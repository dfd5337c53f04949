"""AUC and curves without the full table, by whichever route suits the rows."""

from enum import Enum, auto

from fastroc._algorithms.ranking.bucket_ranking import BucketRanking
from fastroc._algorithms.ranking.rare_class import ONE_CALL_ROWS, RareClass, count_pairs_by_index
from fastroc._algorithms.ranking.sifting import uncommon_share
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.partition import FEW_ROWS, require_countable
from fastroc._algorithms.sums import LEAST_SAFE_WEIGHT
from fastroc._algorithms.tables.areas import area_under
from fastroc._algorithms.tables.cumulative import Table, tabulate, tabulate_ties
from fastroc._types import Counts

RARE = 5
"""With fewer rows than this for each pivot, sorting and indexing the pivots is most of the work."""
VERY_RARE = 16
"""With so many rows for each pivot, even an index in main memory beats moving the rows."""
FEW_PIVOTS = 1 << 19
"""The index of so many stays in the third-level cache, even if other programs share that."""
FEW_TALLIED = 1 << 18
"""A tally for more pivots leaves the second-level cache, while each bucket's stays in the first."""
FEW_HASHED = 1 << 11
"""On up to `ONE_CALL_ROWS` rows, a hash table of more scores takes longer than the index."""
MOSTLY_COMMON = 0.4
"""Where sifting leaves less of the pivots, buckets would be uneven and the index is small."""
SETUP_PIVOTS = 1 << 12
"""A curve takes more calls by the index than by a sort: as long as indexing so many pivots."""


class Route(Enum):
    """How one class is ranked among the other."""

    INDEX = auto()
    BUCKETS = auto()
    SORT = auto()


class Goal(Enum):
    """What the ranking is for."""

    PAIRS = auto()
    """Their number or weight, for the AUC."""
    STEPS = auto()
    """The unweighted curve at each positive, which the buckets can give."""
    CORNERS = auto()
    """Any other curve."""


def choose_route(rows: Rows, label: bool, pivot_count: int, goal: Goal) -> Route | Table:
    """Return the quickest route, or the table where finding that out has produced it."""
    size = len(rows.positive)
    require_countable(size)
    # A hash table orders nothing. Few rows leave no time for the sample that finds few scores.
    if size > ONE_CALL_ROWS // 2:
        most = FEW_HASHED if size <= ONE_CALL_ROWS and RARE * pivot_count <= size else None
        if table := tabulate_ties(rows, most):
            return table
    # The index reads each row once and moves none, and wins while it is small beside the rows.
    if _index_wins(rows, label, pivot_count, goal):
        return Route.INDEX
    # Buckets move every row once, and in return all their searches stay in cache.
    if goal is Goal.PAIRS or (goal is Goal.STEPS and size > FEW_ROWS):
        return Route.BUCKETS
    # A sort gives any curve, and on few rows it needs no partition.
    return Route.SORT


def _index_wins(rows: Rows, label: bool, pivot_count: int, goal: Goal) -> bool:
    size = len(rows.positive)
    load = (
        pivot_count if rows.weights is None else 2 * pivot_count
    )  # A weight is as large as a key.
    # Where the rows stay in cache, the other routes gain nothing by moving them or by threads.
    if goal is Goal.PAIRS and size <= ONE_CALL_ROWS and 2 * load <= ONE_CALL_ROWS:
        return True
    if goal is not Goal.PAIRS and size <= ONE_CALL_ROWS // 2:
        return 5 * (load + SETUP_PIVOTS) <= 3 * size
    most = size // RARE
    if goal is Goal.STEPS:
        most = min(most, FEW_TALLIED)
    elif goal is Goal.PAIRS:
        most = max(min(most, FEW_PIVOTS), size // VERY_RARE)
    if pivot_count <= most or rows.weights is not None:
        return pivot_count <= most
    # A common score is one pivot. Its rows are still gathered, so it must hold most of the class.
    share = uncommon_share(rows, label)
    return share < MOSTLY_COMMON and pivot_count * share < most


def auc_of(rows: Rows, positives: int) -> float:
    """Return the AUC of rows that have both classes, `positives` of them positive."""
    negatives = len(rows.positive) - positives
    label, count = (True, positives) if positives <= negatives else (False, negatives)
    route = choose_route(rows, label, count, Goal.PAIRS)
    if isinstance(route, Table):
        return float(area_under(route.tp, route.fp))
    if rows.weights is None:
        if route is Route.INDEX:
            first = count_pairs_by_index(rows, label, count)
        else:
            first = BucketRanking.of(rows, label, count).count_pairs()
        pairs = 2 * positives * negatives
        return (first if label else pairs - first) / pairs
    if route is Route.INDEX:
        weights = RareClass.of(rows, label, count).weigh_pairs(rows, rows.weights)
    else:
        weights = BucketRanking.of(rows, label, count).weigh_pairs()
    if sum(weights) < LEAST_SAFE_WEIGHT:
        return float(area_under(*tabulate(rows)[1:]))
    return weights[not label] / sum(weights)


def recall_steps(rows: Rows, positives: int) -> tuple[Counts, Counts]:
    """Return `tp` and `fp` from the origin, at least at every score that a positive has."""
    goal = Goal.STEPS if rows.weights is None else Goal.CORNERS
    return curve_by(choose_route(rows, True, positives, goal), rows, True, positives)


def corners(rows: Rows, positives: int) -> tuple[Counts, Counts]:
    """Return `tp` and `fp` from the origin, at least wherever the ROC curve turns."""
    count = min(positives, rows.size - positives)
    label = count == positives
    return curve_by(choose_route(rows, label, count, Goal.CORNERS), rows, label, count)


def curve_by(route: Route | Table, rows: Rows, label: bool, count: int) -> tuple[Counts, Counts]:
    """Return `tp` and `fp` by one route, with the `count` rows of this label as the pivots."""
    if route is Route.INDEX:
        rare = RareClass.of(rows, label, count)
        return rare.curve(rare.tally(rows))
    if route is Route.BUCKETS:
        return BucketRanking.of(rows, label, count).curve()
    return (route if isinstance(route, Table) else tabulate(rows))[1:]
