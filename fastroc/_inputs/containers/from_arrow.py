"""Arrow arrays, chunked or not, read through their own methods."""

import sys
from typing import Any

import numpy as np

from fastroc._inputs.clocks import unpack_clock_times
from fastroc._inputs.containers.arrays import unpack_array
from fastroc._inputs.contents import Contents
from fastroc._inputs.text import as_two_labels

_TEXT = ("string", "large_string", "binary", "large_binary")
_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}
"""Arrow cannot filter these types, so they are cast first."""


def is_arrow(data: Any) -> bool:
    """Tell whether this is an Arrow array."""
    return hasattr(type(data), "to_pylist") and hasattr(type(data), "drop_null")


def unpack_arrow(name: str, data: Any) -> Contents:
    """Return the contents of an Arrow array of any type and encoding."""
    try:
        return _unpack(name, data)
    except NotImplementedError:  # Rare types, such as unions, convert only one value at a time.
        return unpack_array(name, data.to_pylist())


def _unpack(name: str, data: Any) -> Contents:
    if not len(data):
        return unpack_array(name, [] if data.type.num_fields else np.asarray(data))
    if hasattr(data.type, "run_end_type"):
        return _unpack_runs(name, _in_one_piece(data))
    if str(data.type) in _VIEWS:
        data = data.cast(_VIEWS[str(data.type)])
    if hasattr(data.type, "index_type"):
        return _unpack_dictionary(name, data)
    if not data.null_count:
        return _unpack_present(name, data)
    # Converted along with the values, nulls would turn integers into floats.
    return _unpack_present(name, data.drop_null()).spread(np.asarray(data.is_null()))


def _unpack_present(name: str, data: Any) -> Contents:
    kind = str(data.type)
    if kind in _TEXT and len(data):
        if "pyarrow.compute" in sys.modules and (labels := as_two_labels(_Comparable(data))):
            return labels
        encoded = _in_one_piece(data.dictionary_encode())
        return Contents(np.asarray(encoded.indices), None, np.asarray(encoded.dictionary))
    if kind.startswith(("time32", "time64")) or getattr(data.type, "tz", None):
        stored = np.asarray(data.cast(f"int{data.type.bit_width}"))
        ticks = stored.astype(f"{'M' if kind.startswith('timestamp') else 'm'}8[{data.type.unit}]")
        return unpack_clock_times(ticks, lambda rows: data.take(rows).to_pylist())
    return unpack_array(name, np.asarray(data))


class _Comparable:
    """Arrow text with NumPy's operators. Comparing it twice is quicker than encoding it."""

    def __init__(self, data: Any) -> None:
        self._data, self.dtype = data, data.type

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, rows: int | list[int]) -> Any:
        if isinstance(rows, list):
            return np.array([self[row] for row in rows], object)
        return self._data[rows].as_py()

    def __ne__(self, text: object) -> Any:
        return sys.modules["pyarrow.compute"].not_equal(self._data, text)


def _unpack_dictionary(name: str, data: Any) -> Contents:
    """Read the dictionary as a column of its own, since it may hold nulls or repeat a value."""
    chunks = getattr(data, "chunks", [data])
    if any(chunk.dictionary.null_count for chunk in chunks) and len(chunks) > 1:
        return unpack_arrow(name, data.cast(data.type.value_type))  # Arrow cannot join those.
    data = _in_one_piece(data)
    indices = unpack_arrow(name, data.indices)
    if not len(data.dictionary):
        return indices
    return unpack_arrow(name, data.dictionary).at(indices.values).lacking(indices.missing)


def _unpack_runs(name: str, data: Any) -> Contents:
    # A slice keeps all the runs of the array that it came from.
    ends = np.clip(np.asarray(data.run_ends).astype(np.int64) - data.offset, 0, len(data))
    runs = np.repeat(np.arange(len(ends), dtype=np.uint32), np.diff(ends, prepend=0))
    return unpack_arrow(name, data.values).at(runs)


def _in_one_piece(data: Any) -> Any:
    if not hasattr(data, "chunks"):
        return data
    return data.chunk(0) if data.num_chunks == 1 else data.combine_chunks()
