"""A stable sort of keys, in linear time whatever their distribution."""

import numpy as np

from fastroc._kernels.cells import cell_of, grid_over, index_cells
from fastroc._kernels.compiler import kernel
from fastroc._types import Indices, Keys, Out, Slots, Tags

FEW_KEYS = 24
"""Up to here, insertion is quicker than another counting pass."""


def pending_needed(key_count: int) -> int:
    """Return the room that `sort_keys` needs to remember the crowded cells of so many keys."""
    return 2 * (key_count // FEW_KEYS + 1)


@kernel
def sort_keys(
    keys: Out[Keys],
    tags: Out[Tags | None],
    spare_keys: Out[Keys],
    spare_tags: Out[Tags | None],
    cells: Out[Slots],
    pending: Out[Slots],
) -> None:
    """Sort keys in place, and their tags with them.

    A counting sort spreads a range of keys over cells, and crowded cells are spread again. Each
    round uses up at least six bits of the key. One pass of insertion then orders the small cells.
    """
    pending[0], pending[1] = 0, len(keys)
    top = 2 if len(keys) > FEW_KEYS else 0
    while top:
        top -= 2
        start, stop = pending[top], pending[top + 1]
        part = keys[start:stop]
        low = high = part[0]
        for i in range(len(part)):
            low, high = min(low, part[i]), max(high, part[i])
        if low == high:
            continue
        grid = grid_over(low, high, len(part))
        if index_cells(part, grid, cells) > FEW_KEYS and grid.shift:
            for cell in range(cell_of(high, grid) + 1):
                if cells[cell + 1] > cells[cell] + FEW_KEYS:
                    pending[top], pending[top + 1] = start + cells[cell], start + cells[cell + 1]
                    top += 2
        for i in range(len(part)):
            key = part[i]
            cell = cell_of(key, grid)
            place = cells[cell]
            cells[cell] = place + 1
            spare_keys[place] = key
            if tags is not None and spare_tags is not None:
                spare_tags[place] = tags[start + i]
        for i in range(len(part)):
            part[i] = spare_keys[i]
            if tags is not None and spare_tags is not None:
                tags[start + i] = spare_tags[i]
    _insertion_sort(keys, tags)


@kernel
def _insertion_sort(keys: Out[Keys], tags: Out[Tags | None]) -> None:
    one = np.uint64(1)
    for i in range(1, len(keys)):
        place, key = np.uint64(i), keys[i]
        while place and keys[place - one] > key:
            keys[place], keys[place - one] = keys[place - one], key
            if tags is not None:
                tags[place], tags[place - one] = tags[place - one], tags[place]
            place -= one


@kernel
def gather_runs(
    values: Tags,
    origins: Indices,
    bounds: Slots,
    first: int,
    starts: Indices,
    gathered: Out[Tags],
) -> None:
    """Join the runs of each slot from `first` on, in order of block, at its place in `starts`."""
    for segment in range(len(starts) - 1):
        slot, place = first + segment, starts[segment]
        for block in range(len(origins)):
            origin = origins[block]
            run = values[origin + bounds[block, slot] : origin + bounds[block, slot + 1]]
            target = gathered[place:]
            for i in range(len(run)):
                target[i] = run[i]
            place += len(run)


@kernel
def sort_segments(
    keys: Out[Keys],
    tags: Out[Tags | None],
    starts: Indices,
    spare_keys: Out[Keys],
    spare_tags: Out[Tags | None],
    cells: Out[Slots],
    pending: Out[Slots],
) -> None:
    """Sort each segment ``starts[s]:starts[s + 1]`` on its own."""
    for segment in range(len(starts) - 1):
        start, stop = starts[segment], starts[segment + 1]
        own_tags = None if tags is None else tags[start:stop]
        sort_keys(keys[start:stop], own_tags, spare_keys, spare_tags, cells, pending)
