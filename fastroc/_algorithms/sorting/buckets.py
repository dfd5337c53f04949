"""Cutting the range of keys into buckets of about equal size, from a sample.

The splitters are quantiles of the sample, as in a sample sort. A small table maps a key's cell to
its bucket. Where splitters crowd one cell, a few halvings without a branch finish the job. A
misleading sample costs time, never exactness.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.keys import LAST_KEY
from fastroc._algorithms.rows import Rows
from fastroc._algorithms.sorting.grid import Grid, nearest_cell
from fastroc._algorithms.sorting.sort import first_of_ties, sort_in_cache
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._types import Floats, Indices, Indices32, Keys, Out

SAMPLE_SIZE = 4096
"""A few keys for each bucket. Buckets need to be only roughly equal."""
ROWS_PER_BUCKET = 1 << 15
"""A bucket of this size is sorted within the second-level cache."""
MAX_BUCKETS = 512
"""With more places to write to at once, scattering loses more than sorting gains."""
GRID_BITS = 14
"""The busy part of a table of this size stays in the first-level cache."""
TOLERATED_CROWDING = 4
"""A bucket of up to so many times the planned size is cheaper than a search for every row."""
_SQUARES: Floats = np.modf(np.arange(SAMPLE_SIZE) ** 2 * np.sqrt(2))[0]
"""Unlike multiples of one step, these meet each other about as often as random fractions do."""


class Buckets(NamedTuple):
    """Consecutive ranges of keys, between `splitters`."""

    total: int
    grid: Grid
    first_bucket: Indices32
    """For each cell of the grid, the first bucket that its keys may be in."""
    splitters: Keys
    depth: int
    """The halvings that search a cell's splitters, which are padded for them."""

    def assign(self, keys: Keys, block: slice, buffers: Buffers) -> Indices32:
        """Return the bucket of each key."""
        parts = buffers.take("parts", len(keys), np.uint32)
        assign_buckets(keys, self, parts)
        return parts


def draw_sample(rows: Rows | Keys) -> Keys:
    """Return the keys of some scattered rows, in order."""
    if isinstance(rows, Rows):
        sample = rows.scores.keys(sampled_rows(rows.size), Buffers())
    else:
        sample = rows[glanced_rows(rows.size)]
    sort_in_cache(sample, None, Buffers())
    return sample


def glanced_rows(row_count: int, count: int = SAMPLE_SIZE) -> Indices:
    """Return scattered rows without ``numpy.random``, whose import takes longer than most calls."""
    return (_SQUARES[:count] * row_count).astype(np.int64)


def sampled_rows(row_count: int) -> Indices:
    """Return the rows that decide the buckets of scores, and so how sums of weights round."""
    return (_scattered_fractions() * row_count).astype(np.int64)


@functools.cache
def _scattered_fractions() -> Floats:
    # Random, so that no period in the rows can resonate with it. Fixed, so that sums repeat.
    return np.random.default_rng(0).random(SAMPLE_SIZE)


def plan_buckets(sample: Keys, row_count: int) -> Buckets:
    """Return buckets that split the sorted `sample` evenly."""
    wanted = min(max(row_count // ROWS_PER_BUCKET, 2), MAX_BUCKETS)
    quantiles = sample[np.arange(1, wanted) * len(sample) // wanted]
    splitters = quantiles[first_of_ties(quantiles)]
    low, high = int(splitters[0]), int(splitters[-1])
    shift = max((high - low).bit_length() - GRID_BITS, 0)
    cells = (splitters.view(np.uint64) - splitters[:1].view(np.uint64)) >> np.uint64(shift)
    per_cell = np.bincount(cells.astype(np.int64))
    crowding = int(per_cell.max())
    first_bucket = (np.cumsum(per_cell) - per_cell).astype(np.uint32)
    depth = crowding.bit_length() if crowding > TOLERATED_CROWDING else 0
    padded = np.concatenate([splitters, np.full(1 << depth, LAST_KEY)])
    return Buckets(len(splitters) + 1, Grid(low, high, shift), first_bucket, padded, depth)


@kernel
def assign_buckets(keys: Keys, buckets: Buckets, found: Out[Indices32]) -> None:
    """Write each key's bucket: the number of splitters below it.

    Each step is a loop over all the keys, which vectorises or at least never branches.
    """
    for i in range(len(keys)):
        found[i] = nearest_cell(keys[i], buckets.grid)
    for i in range(len(keys)):
        found[i] = buckets.first_bucket[found[i]]
    for level in range(buckets.depth):
        step = 1 << (buckets.depth - 1 - level)
        ahead = buckets.splitters[step - 1 :]
        for i in range(len(keys)):
            found[i] += step * (ahead[found[i]] < keys[i])
