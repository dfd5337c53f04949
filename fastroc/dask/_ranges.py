"""Exact AUC from sweeps too large to merge: cut them at shared scores, and count in each range."""

import itertools
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed

from fastroc._engine.curves import area_under
from fastroc._metrics.sweep import Sweep
from fastroc._summaries.merge import merge

MAX_RANGES = 256
"""There is a task for every shard and range, and the scheduler must keep up with them."""
SAMPLES_PER_RANGE = 4
"""With so many from each sweep, no range is more than about a quarter too large."""


class Pairs(NamedTuple):
    """The rows of a range of scores, and their pairs that are in the right order."""

    positives: Fraction
    negatives: Fraction
    ordered: Fraction


def count_pairs(sweeps: list[Any]) -> Any:
    """Return the task that counts the pairs of all rows, from the tasks that sweep each shard."""
    ranges = min(len(sweeps), MAX_RANGES)
    samples = [delayed(_sample)(table, ranges) for table in sweeps]
    splitters = delayed(_choose_splitters)(samples, ranges)
    pieces = [delayed(_cut, nout=ranges)(table, splitters) for table in sweeps]
    return delayed(_join)([delayed(_count)([own[r] for own in pieces]) for r in range(ranges)])


def _sample(table: Sweep, ranges: int) -> list[tuple[Any, int]]:
    """Return evenly spaced thresholds, each with the number that it stands for."""
    step = max(len(table.thresholds) // (SAMPLES_PER_RANGE * ranges), 1)
    return [(threshold, step) for threshold in table.thresholds[step // 2 :: step].tolist()]


def _choose_splitters(samples: list[list[tuple[Any, int]]], ranges: int) -> list[Any]:
    pooled = sorted(itertools.chain.from_iterable(samples)) or [(0, 1)]
    covered = np.cumsum([step for _, step in pooled])
    return [
        pooled[i][0] for i in np.searchsorted(covered, np.arange(1, ranges) * covered[-1] / ranges)
    ]


def _cut(table: Sweep, splitters: list[Any]) -> list[Sweep]:
    """Return the sweep of each range, strictest first. Equal scores land in the same range."""
    ends = sorted(table._flagged_rows(splitter) for splitter in splitters)
    pieces = []
    for start, stop in itertools.pairwise([0, *ends, len(table.thresholds)]):
        tp, fp = (counts[start : stop + 1] - counts[start] for counts in (table._tp, table._fp))
        pieces.append(Sweep._of(table.thresholds[start:stop].copy(), tp, fp, table.direction, True))
    return pieces


def _count(pieces: list[Sweep]) -> Pairs:
    table = merge(pieces)
    positives, negatives = Fraction(table.positives), Fraction(table.negatives)
    pairs = positives * negatives
    return Pairs(positives, negatives, pairs and pairs * area_under(table._tp, table._fp))


def _join(ranges: list[Pairs]) -> Pairs:
    positives = negatives = ordered = Fraction(0)
    for own in ranges:
        ordered += own.ordered + positives * own.negatives
        positives, negatives = positives + own.positives, negatives + own.negatives
    return Pairs(positives, negatives, ordered)
