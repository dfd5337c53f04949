"""Exact AUC from sweeps too large to merge: cut them at shared scores, and count in each range."""

import itertools
from fractions import Fraction
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import delayed

import fastroc
from fastroc._algorithms.tables.areas import area_under
from fastroc._errors import absent_class, undefined
from fastroc._summaries.merge import merge
from fastroc._summaries.sweep import Curve, Sweep
from fastroc.dask._shards import Shards

FAN_OUT = 12
"""Pieces that a sweep is cut into at once. More ranges take more stages, not more tasks each."""
MAX_SAMPLES = 1024
"""From one sweep, so that one task can pool those of many thousands."""
SAMPLES_PER_RANGE = 4
"""With so many from each sweep, no range is more than about a quarter too large."""


class Pairs(NamedTuple):
    """The rows of a range of scores, and their pairs that are in the right order."""

    positives: Fraction
    negatives: Fraction
    ordered: Fraction


def shuffled_auc(shards: Shards) -> float:
    """Return the AUC from one pass, in which no task holds a whole class."""
    positives, negatives, ordered = shards.compute(fastroc.sweep, _count_pairs)
    if reason := absent_class(positives, negatives):
        return undefined("AUC", reason)
    return float(ordered / (positives * negatives))


def _count_pairs(sweeps: list[Any]) -> Any:
    """Return the task that counts the pairs of all rows, from the tasks that sweep each shard."""
    samples = [delayed(_sample)(table, len(sweeps)) for table in sweeps]
    splitters = delayed(_choose_splitters)(samples, len(sweeps))
    return delayed(_join)(_count_by_range(sweeps, splitters, 0))


def _count_by_range(sweeps: list[Any], splitters: Any, first: int) -> list[Any]:
    """Return the tasks that count the ranges from `first` on: as many as there are sweeps."""
    if len(sweeps) == 1:
        return [delayed(_count)(sweeps[0])]
    fan_out = min(len(sweeps), FAN_OUT)
    edges = [first + len(sweeps) * i // fan_out for i in range(fan_out + 1)]
    cuts = [delayed(_cut)(table, splitters, edges[1:-1]) for table in sweeps]
    counts = []
    for i, (start, stop) in enumerate(itertools.pairwise(edges)):
        # Taken apart at once, or a cut that was spilled to disk is read again for every piece.
        with dask.annotate(priority=1):
            pieces = [cut[i] for cut in cuts]
        merged = [delayed(merge)(pieces[j :: stop - start]) for j in range(stop - start)]
        counts += _count_by_range(merged, splitters, start)
    return counts


def _sample(table: Sweep, ranges: int) -> list[tuple[Any, int]]:
    """Return evenly spaced thresholds, each with the number that it stands for."""
    step = max(len(table.thresholds) // min(SAMPLES_PER_RANGE * ranges, MAX_SAMPLES), 1)
    return [(threshold, step) for threshold in table.thresholds[step // 2 :: step].tolist()]


def _choose_splitters(samples: list[list[tuple[Any, int]]], ranges: int) -> list[Any]:
    pooled = sorted(itertools.chain.from_iterable(samples)) or [(0, 1)]
    covered = np.cumsum([step for _, step in pooled])
    return [
        pooled[i][0] for i in np.searchsorted(covered, np.arange(1, ranges) * covered[-1] / ranges)
    ]


def _cut(table: Sweep, splitters: list[Any], edges: list[int]) -> list[Sweep]:
    """Return the sweep of each range, strictest first. Equal scores land in the same range."""
    strictest_first = splitters[::-1] if table.direction == "higher" else splitters
    ends = [table._flagged_rows(strictest_first[edge - 1]) for edge in edges]
    pieces = []
    for start, stop in itertools.pairwise([0, *ends, len(table.thresholds)]):
        tp, fp = (counts[start : stop + 1] - counts[start] for counts in table._curve)
        pieces.append(
            Sweep._from_curve(table.thresholds[start:stop].copy(), Curve(tp, fp), table.direction)
        )
    return pieces


def _count(table: Sweep) -> Pairs:
    positives, negatives = Fraction(table.positives), Fraction(table.negatives)
    pairs = positives * negatives
    return Pairs(positives, negatives, pairs and pairs * area_under(*table._curve))


def _join(ranges: list[Pairs]) -> Pairs:
    positives = negatives = ordered = Fraction(0)
    for part in ranges:
        ordered += part.ordered + positives * part.negatives
        positives, negatives = positives + part.positives, negatives + part.negatives
    return Pairs(positives, negatives, ordered)
