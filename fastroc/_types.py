"""The vocabulary of kernel signatures. Every array is C-contiguous, aligned and native-endian."""

from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

WRITTEN = "written"
_Array = TypeVar("_Array")
Out: TypeAlias = Annotated[_Array, WRITTEN]
"""An array that the kernel writes. All others are compiled as read-only."""

Array: TypeAlias = NDArray[Any]
Number: TypeAlias = Any
"""A scalar whose type follows the arrays: an integer without weights, a float with them."""

Bits: TypeAlias = NDArray[np.signedinteger[Any]]
"""Scores, seen as the int32 or int64 of the same bytes."""
Keys: TypeAlias = NDArray[np.int64]
"""Scores as integers that rise from the strictest threshold to the most lenient."""
Mask: TypeAlias = NDArray[np.uint8]
"""One byte a row, where anything but zero means yes."""
Tags: TypeAlias = NDArray[Any]
"""Whatever travels with a key through a sort: a signed weight or a row number."""
Counts: TypeAlias = NDArray[Any]
"""int64 without weights, float64 with them."""
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Slots: TypeAlias = NDArray[np.uint32]
"""Small indices. They are unsigned so that Numba adds no test for negative ones."""


class Coding(NamedTuple):
    """How the bits of one score type become keys."""

    magnitude: int
    """All of a float's bits but the sign. Zero for integers."""
    infinity: int
    """The greatest magnitude that is not NaN."""
    flip: int
    """The bits to invert, so that the strictest score has the least key."""


class Grid(NamedTuple):
    """Cells of ``2 ** shift`` keys each, which cover the keys from `low` to `high`."""

    low: int
    high: int
    shift: int
