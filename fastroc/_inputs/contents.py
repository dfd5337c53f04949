"""What a column holds, whatever it came in, and moving that between rows."""

from typing import NamedTuple

import numpy as np

from fastroc._runtime.threads import Pace, Team, blocks_of
from fastroc._types import Array

LOOK_UP_ROWS = 1 << 16
"""NumPy widens indices to 64 bits before it uses them. So many then stay in the cache."""


class Contents(NamedTuple):
    """A column's values. With `categories`, they are indices into those, which are distinct."""

    values: Array
    missing: Array | None = None
    categories: Array | None = None

    def at(self, indices: Array) -> "Contents":
        """Return the rows that `indices` name, as a dictionary's codes name its entries."""
        rows = Contents(look_up(self.values, indices), None, self.categories)
        if self.missing is None or not self.missing.any():
            return rows
        return rows.lacking(look_up(self.missing, indices))

    def lacking(self, missing: Array | None) -> "Contents":
        """Return the column with more of its rows marked as missing."""
        if missing is None:
            return self
        return self._replace(missing=missing if self.missing is None else missing | self.missing)

    def spread(self, missing: Array) -> "Contents":
        """Return a longer column, with these rows wherever `missing` is false."""
        if not missing.any():
            return self
        values = np.zeros(len(missing), self.values.dtype)
        values[~missing] = self.values
        if self.missing is not None:
            missing = missing.copy()
            missing[~missing] = self.missing
        return Contents(values, missing, self.categories)


def categorical(categories: Array) -> Contents:
    """Return a column with one row for each of some distinct objects."""
    codes = np.arange(len(categories), dtype=np.uint8 if len(categories) <= 256 else np.int32)
    return Contents(codes, None, categories.astype(object, copy=False))


def look_up(table: Array, indices: Array) -> Array:
    """Return ``table[indices]``. An index out of range reads the nearer end."""
    found = np.empty(len(indices), table.dtype)
    Team(len(indices), Pace.COUNTING_ROWS).map(
        lambda block, _: table.take(indices[block], out=found[block], mode="clip"),
        blocks_of(len(indices), LOOK_UP_ROWS),
    )
    return found


def select(arrays: list[Array], kept: Array) -> list[Array]:
    """Return each array's rows that a mask marks.

    Indexing with the mask would mispredict a branch at every other row, and again for each array.
    """
    if len(kept) <= LOOK_UP_ROWS:
        rows = np.flatnonzero(kept)
        return [array[rows] for array in arrays]
    blocks = blocks_of(len(kept), LOOK_UP_ROWS)
    starts = np.cumsum([0, *(np.count_nonzero(kept[block]) for block in blocks)])
    selected = [np.empty(starts[-1], array.dtype) for array in arrays]

    def fill(i: int, _buffers: object) -> None:
        rows = np.flatnonzero(kept[blocks[i]])
        for array, own in zip(arrays, selected, strict=True):
            array[blocks[i]].take(rows, out=own[starts[i] : starts[i + 1]], mode="clip")

    Team(len(kept), Pace.COUNTING_ROWS).map(fill, range(len(blocks)))
    return selected
