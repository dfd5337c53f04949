"""What a column holds, whatever it came in, and moving that between rows."""

from typing import NamedTuple

import numpy as np

from fastroc._algorithms.gathering import look_up
from fastroc._types import Array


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
