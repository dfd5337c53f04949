"""Partitioning rows by bucket or group, and sorting each part.

Each block of rows is partitioned on its own while it is in cache, so the input is read once and
threads share nothing. Blocks do not depend on the number of threads, and so neither does a result.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastroc._engine.rows import Rows
from fastroc._engine.threads import Scratch, Team, blocks_of
from fastroc._errors import InputError
from fastroc._kernels.cells import cells_needed
from fastroc._kernels.partition import scatter
from fastroc._kernels.ranks import LAST_KEY, PADDING
from fastroc._kernels.sorting import gather_runs, pending_needed, sort_segments
from fastroc._types import Indices, Keys, Slots, Tags

BLOCK_ROWS = 1 << 16
"""About what the second-level cache holds, and enough to dwarf the Python calls for a block."""
BLOCKS = 64
"""Blocks grow up to fourfold, which saves calls, as long as so many remain for the threads."""
ROWS_PER_RUN = 64
"""With many slots, blocks grow until a run is worth fetching."""
TASK_ROWS = 1 << 17
"""Threads take about so many rows at a time: a millisecond's work, so they finish together."""
MAX_ROWS = 2**32 - 2
"""Kernels count a segment's rows in 32 bits, and pairs of rows in 64."""


class Source(NamedTuple):
    """Keys and tags to be read in blocks, each of which yields a known number of them."""

    blocks: list[slice]
    sizes: list[int]
    read: Callable[[slice, Scratch], tuple[Keys, Tags | None]]
    tag_type: Any

    def joined(self, count: int) -> "Source":
        """Return the same rows with every `count` blocks made one."""
        spans = blocks_of(len(self.blocks), count)
        blocks = [slice(self.blocks[s.start].start, self.blocks[s.stop - 1].stop) for s in spans]
        return self._replace(blocks=blocks, sizes=[sum(self.sizes[span]) for span in spans])

    def part(self, blocks: slice) -> "Source":
        """Return some of the blocks."""
        return self._replace(blocks=self.blocks[blocks], sizes=self.sizes[blocks])


class Slotting(Protocol):
    """A rule that sends each row to one of `total` slots."""

    @property
    def total(self) -> int:
        """The number of slots."""

    def assign(self, keys: Keys, block: slice, scratch: Scratch) -> Slots:
        """Return the slot of each key of a block."""


class Runs(NamedTuple):
    """Partitioned blocks. Block b's run for slot s is at ``origins[b] + bounds[b, s : s + 2]``."""

    keys: Keys
    tags: Any
    origins: Indices
    bounds: Slots

    def starts(self) -> Indices:
        """Return where each slot would start if its runs were joined, and where the last ends."""
        starts: Indices = self.bounds.sum(axis=0, dtype=np.int64)
        return starts


class Segments(NamedTuple):
    """Sorted keys with their tags, slot s at ``starts[s]:starts[s + 1]``, then `PADDING`."""

    keys: Keys
    tags: Any
    starts: Indices


def row_blocks(row_count: int, slot_count: int) -> list[slice]:
    """Return the blocks in which to partition rows into so many slots."""
    if row_count > MAX_ROWS:
        raise InputError(
            f"One call ranks at most {MAX_ROWS:,} rows, not {row_count:,}. "
            "Summarise them in shards with sweep or sketch, and merge those."
        )
    size = min(max(row_count // BLOCKS, BLOCK_ROWS), 4 * BLOCK_ROWS)
    return blocks_of(row_count, max(size, ROWS_PER_RUN * slot_count))


def all_rows(rows: Rows, slotting: Slotting | None, *, numbered: bool = False) -> Source:
    """Return every row, tagged with its signed weight or else its number."""
    blocks = row_blocks(rows.size, slotting.total if slotting else 1)

    def read(block: slice, scratch: Scratch) -> tuple[Keys, Tags]:
        tags = (
            np.arange(block.start, block.stop) if numbered else rows.signed_weights(block, scratch)
        )
        return rows.keys(block, scratch), tags

    tag_type = np.int64 if numbered else np.int8 if rows.weights is None else np.float64
    return Source(blocks, [block.stop - block.start for block in blocks], read, tag_type)


def partition(source: Source, slotting: Slotting, team: Team, reused: Scratch) -> Runs:
    """Partition each block of the source, into memory taken from `reused`."""
    ends = list(itertools.accumulate(source.sizes, initial=0))
    runs = Runs(
        reused.take("keys", ends[-1], np.int64),
        source.tag_type and reused.take("tags", ends[-1], source.tag_type),
        np.array(ends[:-1], np.int64),
        np.zeros((len(source.blocks), slotting.total + 1), np.uint32),
    )

    def scatter_block(number: int, scratch: Scratch) -> None:
        block, place = source.blocks[number], slice(ends[number], ends[number + 1])
        keys, tags = source.read(block, scratch)
        if len(keys) != source.sizes[number]:
            raise InputError("y_true changed during the call. Pass a copy that nothing writes to.")
        slots = slotting.assign(keys, block, scratch)
        placed_tags = None if runs.tags is None else runs.tags[place]
        scatter(keys, tags, slots, runs.bounds[number], runs.keys[place], placed_tags)

    team.map(scatter_block, range(len(source.blocks)))
    return runs


def slot_tasks(starts: Indices) -> list[slice]:
    """Cut the slots into ranges of about `TASK_ROWS` rows. Each slice selects from `starts`."""
    last = len(starts) - 1
    if starts[last] <= TASK_ROWS:
        return [slice(0, last + 1)]
    cuts = np.unique([0, *np.searchsorted(starts, np.arange(0, starts[last], TASK_ROWS)), last])
    return [slice(first, end + 1) for first, end in itertools.pairwise(cuts.tolist())]


def sort_by_slot(source: Source, slotting: Slotting | None, team: Team) -> Segments:
    """Return the source ordered by slot, if there are slots, and then by key."""
    size = sum(source.sizes)
    keys = np.empty(size + PADDING, np.int64)
    keys[size:] = LAST_KEY
    tags = source.tag_type and np.empty(size, source.tag_type)
    if slotting is None:
        scratch, place = Scratch(), 0
        for block in source.blocks:
            block_keys, block_tags = source.read(block, scratch)
            keys[place : place + len(block_keys)] = block_keys
            if tags is not None:
                tags[place : place + len(block_keys)] = block_tags
            place += len(block_keys)
        segments = Segments(keys, tags, np.array([0, size]))
        sort_in_place(segments, scratch)
        return segments
    runs = partition(source, slotting, team, Scratch())
    starts = runs.starts()

    def gather_and_sort(slots: slice, scratch: Scratch) -> None:
        gather_runs(runs.keys, runs.origins, runs.bounds, slots.start, starts[slots], keys)
        if runs.tags is not None:
            gather_runs(runs.tags, runs.origins, runs.bounds, slots.start, starts[slots], tags)
        sort_in_place(Segments(keys, tags, starts[slots]), scratch)

    team.map(gather_and_sort, slot_tasks(starts))
    return Segments(keys, tags, starts)


def sort_in_place(segments: Segments, scratch: Scratch) -> None:
    """Sort each segment."""
    keys, tags, starts = segments
    longest = int((starts[1:] - starts[:-1]).max(initial=0))
    sort_segments(
        keys,
        tags,
        starts,
        scratch.take("keys", longest, np.int64),
        None if tags is None else scratch.take("tags", longest, tags.dtype),
        scratch.take("slots", cells_needed(longest), np.uint32),
        scratch.take("pending", pending_needed(longest), np.uint32),
    )
