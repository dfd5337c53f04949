"""Working arrays that a thread reuses from block to block."""

from typing import Any

import numpy as np

from fastroc._types import Array

_LINE_BYTES = 64
_WORTH_ALIGNING = 1 << 12
"""Asking for an address takes a microsecond."""


class Buffers:
    """One thread's working arrays, reused because fresh memory costs page faults."""

    def __init__(self) -> None:
        self._arrays: dict[str, Array] = {}

    def take(self, name: str, size: int, dtype: Any) -> Array:
        """Return an uninitialised array, valid until `name` is taken again."""
        array = self._arrays.get(name)
        if array is None or len(array) < size or array.dtype != dtype:
            array = self._arrays[name] = np.empty(size + size // 16, dtype)
        return array[:size]


def aligned(size: int, dtype: Any) -> Array:
    """Return an uninitialised array that starts on a cache line, unless it is too small to gain."""
    if size < _WORTH_ALIGNING:
        return np.empty(size, dtype)
    array = np.empty(size + _LINE_BYTES, dtype)
    return array[-array.ctypes.data % _LINE_BYTES // array.itemsize :][:size]
