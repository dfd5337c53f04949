"""Columns, groups and flags as the algorithms get them: plain arrays that passed the checks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._runtime.buffers import Buffers
from fastroc._types import Array, Indices32, Keys, Mask

MASK_ROWS = 1 << 19
"""A mask of this size stays in the second-level cache, and dwarfs the cost of a call."""


OMIT_ADVICE = 'Pass nan_policy="omit" to drop those rows.'


class Column(NamedTuple):
    """One argument's values. NaN may remain in floats, for the first pass over them to find."""

    name: str
    values: Array
    categories: Array | None = None
    """If present, `values` are indices into these Python objects."""
    kept: Array | None = None
    """Which of the caller's rows remain, if some were dropped."""
    parts: "dict[str, Column] | None" = None
    """The columns of a compound key, by name. `values` are then those of the first."""

    def flat(self) -> "list[Column]":
        """Return the parts of a compound key, and otherwise the column alone."""
        return list(self.parts.values()) if self.parts else [self]

    def locate(self, row: int | np.integer[Any]) -> int:
        """Return a row's number in the caller's data."""
        return int(row if self.kept is None else np.flatnonzero(self.kept)[row])

    def refuse_nan(self) -> None:
        """Raise the error for missing values, if there is a NaN."""
        for column in self.flat():
            if (missing := find_missing(column.values, None)) is not None:
                raise missing_error(column.name, missing)


def find_missing(values: Array, known: Array | None) -> Array | None:
    if values.dtype.kind == "f":
        known = np.isnan(values) if known is None else known | np.isnan(values)
    return known if known is not None and known.any() else None


def missing_error(name: str, missing: Array) -> InputError:
    count, first = np.count_nonzero(missing), np.argmax(missing)
    found = f"{count} missing values, the first" if count > 1 else "1 missing value,"
    return InputError(f"{name} has {found} at row {first}. {OMIT_ADVICE}")


def plain(values: Array, dtype: Any) -> Array:
    """Return values as kernels take them: contiguous, aligned and native. Copy only if need be."""
    if values.dtype == dtype:
        flags = values.flags
        if flags.c_contiguous and flags.aligned:
            return values
    return values.astype(dtype, order="C")


class Groups(NamedTuple):
    """The distinct keys in order, and each row's index among them."""

    keys: Array
    codes: Indices32

    @property
    def total(self) -> int:
        """The number of groups."""
        return len(self.keys)

    def assign(self, keys: Keys, block: slice, buffers: Buffers) -> Indices32:
        """Return the group of each row of a block."""
        return self.codes[block]


class Flags(NamedTuple):
    """Which rows are positive and which are flagged, one block at a time."""

    size: int
    bytes_per_row: int
    positive: Callable[[slice, Buffers], Mask]
    flagged: Callable[[slice, Buffers], Mask]
