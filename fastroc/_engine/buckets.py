"""Planning buckets of about equal size from a sample. A bad plan costs time, never exactness."""

import functools
from typing import NamedTuple

import numpy as np

from fastroc._engine.rows import Rows
from fastroc._engine.threads import Scratch
from fastroc._kernels.partition import assign_buckets
from fastroc._kernels.ranks import LAST_KEY
from fastroc._types import Floats, Grid, Indices, Keys, Slots

SAMPLE_SIZE = 4096
"""A few keys for each bucket. Buckets need to be only roughly equal."""
RARE_CLASS_PROBES = 8 * SAMPLE_SIZE
"""Enough to find a sample's worth of a class that is too large to stay in cache undivided."""
ROWS_PER_BUCKET = 1 << 15
"""A bucket of this size is sorted within the second-level cache."""
MAX_BUCKETS = 512
"""With more places to write to at once, scattering loses more than sorting gains."""
GRID_BITS = 14
"""The busy part of a table of this size stays in the first-level cache."""
TOLERATED_CROWDING = 4
"""A bucket of up to so many times the planned size is cheaper than a search for every row."""


class Buckets(NamedTuple):
    """Consecutive ranges of keys. The other fields are `assign_buckets`' arguments."""

    total: int
    grid: Grid
    first_bucket: Slots
    splitters: Keys
    depth: int

    def assign(self, keys: Keys, block: slice, scratch: Scratch) -> Slots:
        """Return the bucket of each key."""
        slots = scratch.take("slots", len(keys), np.uint32)
        assign_buckets(keys, self.grid, self.first_bucket, self.splitters, self.depth, slots)
        return slots


def draw_sample(rows: Rows, favoured: bool | None = None) -> Keys:
    """Return the sorted keys of some scattered rows, with extra ones of a `favoured` class."""
    probes = sampled_rows(rows.size)
    chosen = probes[:SAMPLE_SIZE]
    if favoured is not None:
        others = probes[SAMPLE_SIZE:]
        extra = others[(rows.positive[others] != 0) == favoured]
        chosen = np.concatenate([chosen, extra[:SAMPLE_SIZE]])
    keys = rows.scores.encode(rows.scores.bits(chosen), np.empty(len(chosen), np.int64))
    keys.sort()
    return keys


def sampled_rows(row_count: int) -> Indices:
    """Return the rows that a sample may look at."""
    return (_scattered_fractions() * row_count).astype(np.int64)


@functools.cache
def _scattered_fractions() -> Floats:
    # Random, so that no period in the rows can resonate with it. Fixed, so that sums repeat.
    return np.random.default_rng(0).random(SAMPLE_SIZE + RARE_CLASS_PROBES)


def plan_buckets(sample: Keys, row_count: int) -> Buckets:
    """Return buckets that split the sorted `sample` evenly."""
    wanted = min(max(row_count // ROWS_PER_BUCKET, 2), MAX_BUCKETS)
    splitters = np.unique(sample[np.arange(1, wanted) * len(sample) // wanted])
    low, high = int(splitters[0]), int(splitters[-1])
    shift = max((high - low).bit_length() - GRID_BITS, 0)
    cells = (splitters.view(np.uint64) - splitters[:1].view(np.uint64)) >> np.uint64(shift)
    per_cell = np.bincount(cells.astype(np.int64))
    crowding = int(per_cell.max())
    first_bucket = (np.cumsum(per_cell) - per_cell).astype(np.uint32)
    depth = crowding.bit_length() if crowding > TOLERATED_CROWDING else 0
    padded = np.concatenate([splitters, np.full(1 << depth, LAST_KEY)])
    return Buckets(len(splitters) + 1, Grid(low, high, shift), first_bucket, padded, depth)
