"""A stable sort of keys, in linear time whatever their distribution.

A counting sort spreads the keys over the cells of a grid, about two cells to a key. A crowded cell
is spread again over a grid of its own, and each such round uses up at least six bits of the key.
One pass of insertion then orders the small cells. Each key may carry a payload along.
"""

from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.sorting.grid import cell_of, cells_needed, grid_over, index_cells
from fastroc._runtime.buffers import Buffers
from fastroc._runtime.compiler import kernel
from fastroc._types import Array, Indices, Indices32, Keys, Out, Payload

FEW_KEYS = 24
"""Up to here, insertion is quicker than another counting pass."""


class Segments(NamedTuple):
    """Sorted keys with their payload, segment s at ``starts[s]:starts[s + 1]``."""

    keys: Keys
    payload: Any
    starts: Indices

    def only(self, parts: slice) -> "Segments":
        """Return the segments between some of the `starts`."""
        return Segments(self.keys, self.payload, self.starts[parts])


def longest_segment(starts: Indices) -> int:
    """Return the rows of the longest segment."""
    return int((starts[1:] - starts[:-1]).max(initial=0))


def first_of_ties(sorted_keys: Keys) -> Array:
    """Tell which keys differ from the one before. ``np.unique`` would import ``numpy.ma``."""
    is_first = np.ones(len(sorted_keys), bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    return is_first


def sort_in_cache(
    keys: Keys, payload: Payload | None, buffers: Buffers, starts: Indices | None = None
) -> None:
    """Sort few keys in place, or else each segment of them that `starts` marks."""
    longest = len(keys) if starts is None else longest_segment(starts)
    sort_segments(
        keys,
        payload,
        np.array([0, longest]) if starts is None else starts,
        buffers.take("keys", longest, np.int64),
        None if payload is None else buffers.take("payload", longest, payload.dtype),
        buffers.take("cells", cells_needed(longest), np.uint32),
        buffers.take("pending", 2 * (longest // FEW_KEYS + 1), np.uint32),
    )


@kernel
def sort_keys(
    keys: Out[Keys],
    payload: Out[Payload | None],
    spare_keys: Out[Keys],
    spare_payload: Out[Payload | None],
    cells: Out[Indices32],
    pending: Out[Indices32],
) -> None:
    """Sort keys in place, and their payload with them. The other arrays are room to work in.

    `pending` is a stack of the start and stop of each crowded cell.
    """
    pending[0], pending[1] = 0, len(keys)
    top = 2 if len(keys) > FEW_KEYS else 0
    while top:
        top -= 2
        start, stop = pending[top], pending[top + 1]
        stretch = keys[start:stop]
        low = high = stretch[0]
        for i in range(len(stretch)):
            low, high = min(low, stretch[i]), max(high, stretch[i])
        if low == high:
            continue
        grid = grid_over(low, high, len(stretch))
        if index_cells(stretch, grid, cells) > FEW_KEYS and grid.shift:
            for cell in range(cell_of(high, grid) + 1):
                if cells[cell + 1] > cells[cell] + FEW_KEYS:
                    pending[top], pending[top + 1] = start + cells[cell], start + cells[cell + 1]
                    top += 2
        for i in range(len(stretch)):
            key = stretch[i]
            cell = cell_of(key, grid)
            place = cells[cell]
            cells[cell] = place + 1
            spare_keys[place] = key
            if payload is not None and spare_payload is not None:
                spare_payload[place] = payload[start + i]
        for i in range(len(stretch)):
            stretch[i] = spare_keys[i]
            if payload is not None and spare_payload is not None:
                payload[start + i] = spare_payload[i]
    if payload is None and len(keys) > 3:
        _sort_through_window(keys)
    _insertion_sort(keys, payload)


@kernel
def _sort_through_window(keys: Out[Keys]) -> None:
    """Order the cells of up to four keys without a branch, so that insertion seldom has to move."""
    first, second, third = keys[0], keys[1], keys[2]
    ahead = keys[3:]
    for i in range(len(ahead)):
        keys[i], greater = min(first, ahead[i]), max(first, ahead[i])
        first, greater = min(second, greater), max(second, greater)
        second, third = min(third, greater), max(third, greater)
    keys[len(keys) - 3], keys[len(keys) - 2], keys[len(keys) - 1] = first, second, third


@kernel
def _insertion_sort(keys: Out[Keys], payload: Out[Payload | None]) -> None:
    one = np.uint64(1)
    for i in range(1, len(keys)):
        place, key = np.uint64(i), keys[i]
        while place and keys[place - one] > key:
            keys[place], keys[place - one] = keys[place - one], key
            if payload is not None:
                payload[place], payload[place - one] = payload[place - one], payload[place]
            place -= one


@kernel
def sort_segments(
    keys: Out[Keys],
    payload: Out[Payload | None],
    starts: Indices,
    spare_keys: Out[Keys],
    spare_payload: Out[Payload | None],
    cells: Out[Indices32],
    pending: Out[Indices32],
) -> None:
    """Sort each segment ``starts[s]:starts[s + 1]`` on its own."""
    for segment in range(len(starts) - 1):
        start, stop = starts[segment], starts[segment + 1]
        carried = None if payload is None else payload[start:stop]
        sort_keys(keys[start:stop], carried, spare_keys, spare_payload, cells, pending)
