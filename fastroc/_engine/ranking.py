"""AUC and average precision without the table: sort the smaller class, rank the larger in it."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from fastroc._engine.buckets import Buckets, draw_sample, plan_buckets
from fastroc._engine.curves import area_under
from fastroc._engine.partition import (
    Runs,
    Segments,
    Source,
    partition,
    row_blocks,
    slot_tasks,
    sort_by_slot,
)
from fastroc._engine.rows import Rows
from fastroc._engine.tables import FEW_ROWS, cumulative, tabulate, tabulate_ties
from fastroc._engine.threads import Scratch, Team, blocks_of
from fastroc._kernels.cells import cells_needed
from fastroc._kernels.ranks import PADDING, rank_buckets, rank_few_rows, weigh_buckets
from fastroc._kernels.sorting import pending_needed
from fastroc._kernels.tables import accumulate_tally
from fastroc._types import Counts, Indices, Slots

_Result = TypeVar("_Result")

ROUNDS = 3
"""The larger class passes through one buffer in so many rounds, to hold memory to 4 bytes a row."""
MIN_ROUND_ROWS = 1 << 20
"""Less memory than this is not worth another pass over the pivots."""
MAX_JOINED_BLOCKS = 4
"""A rare class is read in larger blocks, or threads would queue for Python between short calls."""
_SAFE_WEIGHT = 1e-280
"""Pairs that weigh less in all have lost digits to underflow."""


def auc_of(rows: Rows, positives: int) -> float:
    """Return the AUC of rows that have both classes, `positives` of them positive."""
    negatives = rows.size - positives
    pivot_class = positives <= negatives
    pairs = 2 * positives * negatives
    if rows.size <= FEW_ROWS:
        if rows.weights is not None:
            return float(area_under(*tabulate(rows)[1:]))
        ahead = _rank_few_rows(rows, pivot_class, min(positives, negatives))
        return (ahead if pivot_class else pairs - ahead) / pairs
    team, sample = Team(rows.size), draw_sample(rows, pivot_class)
    if table := tabulate_ties(rows, sample, team):
        return float(area_under(table.tp, table.fp))
    ranking = _Ranking.prepare(rows, pivot_class, plan_buckets(sample, rows.size), team)
    if rows.weights is None:
        ahead = ranking.count_pairs(None)
        return (ahead if pivot_class else pairs - ahead) / pairs
    first, last = ranking.weigh_pairs()
    if first + last < _SAFE_WEIGHT:
        return float(area_under(*tabulate(rows)[1:]))
    return (first if pivot_class else last) / (first + last)


def recall_steps(rows: Rows, positives: int) -> tuple[Counts, Counts]:
    """Return `tp` and `fp` from the origin, at least at every score that a positive has."""
    if rows.size <= FEW_ROWS or rows.weights is not None or 2 * positives > rows.size:
        return tabulate(rows)[1:]
    team, sample = Team(rows.size), draw_sample(rows, True)
    if table := tabulate_ties(rows, sample, team):
        return table[1:]
    ranking = _Ranking.prepare(rows, True, plan_buckets(sample, rows.size), team)
    tally = np.zeros(positives + ranking.buckets.total, np.uint32)
    ranking.count_pairs(tally)
    tp, fp = np.empty(positives + 1, np.int64), np.empty(positives + 1, np.int64)
    size = 1 + accumulate_tally(ranking.pivots.keys, ranking.pivots.starts, tally, tp, fp)
    return tp[:size], fp[:size]


def _rank_few_rows(rows: Rows, pivot_class: bool, pivot_count: int) -> int:
    column, score_type = rows.scores
    ahead = rank_few_rows(
        score_type.bits(column.values),
        score_type.coding,
        rows.positive,
        pivot_class,
        np.empty(rows.size, np.int64),
        np.empty(2 * pivot_count + PADDING, np.int64),
        np.empty(cells_needed(pivot_count), np.uint32),
        np.empty(pending_needed(pivot_count), np.uint32),
    )
    if ahead < 0:
        column.refuse_nan()
    return ahead


class _Ranking(NamedTuple):
    """One class sorted into buckets, and the other waiting to be ranked among it."""

    pivots: Segments
    others: Source
    buckets: Buckets
    team: Team

    @classmethod
    def prepare(cls, rows: Rows, pivot_class: bool, buckets: Buckets, team: Team) -> "_Ranking":
        blocks = row_blocks(rows.size, buckets.total)
        masks = [rows.positive[block] for block in blocks]
        positives = [int(np.count_nonzero(mask)) for mask in masks]
        negatives = [len(mask) - count for mask, count in zip(masks, positives, strict=True)]
        few, many = (positives, negatives) if pivot_class else (negatives, positives)
        tag_type = None if rows.weights is None else np.float64
        pivots = Source(blocks, few, functools.partial(rows.only, pivot_class), tag_type)
        pivots = pivots.joined(min(rows.size // sum(few), MAX_JOINED_BLOCKS, len(blocks) // 8 + 1))
        others = Source(blocks, many, functools.partial(rows.without, pivot_class), tag_type)
        return cls(sort_by_slot(pivots, buckets, team), others, buckets, team)

    def count_pairs(self, tally: Counts | None) -> int:
        """Return twice the pairs in which the pivot comes first."""

        def rank(runs: Runs, first: int, starts: Indices, cells: Slots) -> int:
            return rank_buckets(
                runs.keys, runs.origins, runs.bounds, first, self.pivots.keys, starts, cells, tally
            )

        return sum(self._stream(rank))

    def weigh_pairs(self) -> tuple[float, float]:
        """Return the weight of the pairs in which the pivot comes first, and where it is last."""
        shares = cumulative(self.pivots.tags)
        with np.errstate(over="ignore"):  # NumPy 1 raises a false alarm on subnormal weights.
            shares /= shares[-1]

        def weigh(runs: Runs, first: int, starts: Indices, cells: Slots) -> tuple[float, float]:
            keys, weights, origins, bounds = runs
            pivots = self.pivots.keys
            return weigh_buckets(
                keys, weights, origins, bounds, first, pivots, starts, cells, shares
            )

        ahead, behind = zip(*self._stream(weigh), strict=True)
        return math.fsum(ahead), math.fsum(behind)

    def _stream(self, rank: Callable[[Runs, int, Indices, Slots], _Result]) -> Iterator[_Result]:
        """Partition the others round by round, and call `rank` on each range of buckets."""
        starts = self.pivots.starts
        cell_count = cells_needed(int(np.diff(starts).max()))
        # Every round indexes all pivots again, so many pivots call for few rounds.
        affordable = sum(self.others.sizes) // max(2 * int(starts[-1]), MIN_ROUND_ROWS)
        block_count = len(self.others.blocks)
        buffer = Scratch()

        def rank_task(runs: Runs, slots: slice, scratch: Scratch) -> _Result:
            cells = scratch.take("slots", cell_count, np.uint32)
            return rank(runs, slots.start, starts[slots], cells)

        for blocks in blocks_of(block_count, -(-block_count // min(max(affordable, 1), ROUNDS))):
            runs = partition(self.others.part(blocks), self.buckets, self.team, buffer)
            tasks = slot_tasks(runs.starts() + starts)
            yield from self.team.map(functools.partial(rank_task, runs), tasks)
