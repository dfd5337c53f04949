"""From any column to its contents, and from any table to its columns.

Other libraries' objects are recognised by their methods, so that none of them is imported. The
methods are sought on the type, because pandas offers columns and labels as attributes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.containers.arrays import NUMBER_TYPES, require_one_column, unpack_array
from fastroc._inputs.containers.from_arrow import is_arrow, unpack_arrow
from fastroc._inputs.containers.from_dask import computed, is_lazy
from fastroc._inputs.containers.from_polars import is_polars, unpack_polars
from fastroc._inputs.contents import Contents
from fastroc._types import Array

_SHORT_FRAME = 1 << 14
"""Up to so many rows, making a pandas series of each column costs more than copying the frame."""


def unpack(name: str, data: Any) -> Contents:
    """Return the contents of anything that holds one value a row. NaN may remain in floats."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.type in NUMBER_TYPES:
        return Contents(data)
    if isinstance(data, Contents):
        return data
    if is_lazy(data):
        data = computed({name: data})[name]
    if (columns := frame_columns(data)) is not None:
        require_one_column(name, (len(data), len(columns)))
        data = columns[0]
    if hasattr(type(data), "factorize"):
        return _unpack_pandas(name, data)
    if is_polars(data):
        return unpack_polars(name, data)
    if is_arrow(data):
        return unpack_arrow(name, data)
    return unpack_array(name, data)


def _unpack_pandas(name: str, data: Any) -> Contents:
    if isinstance(data.dtype, np.dtype):
        return unpack_array(name, data.to_numpy())
    array = getattr(data, "array", data)
    # Dates and timestamps are left to pandas, so that they come back as its own objects.
    if str(getattr(array.dtype, "storage", "")).startswith("pyarrow") and array.dtype.kind != "M":
        return unpack_arrow(name, array.__arrow_array__())
    if hasattr(array, "categories"):
        if array.categories.inferred_type.startswith("mixed"):  # Unused text may sit among numbers.
            array = array.remove_unused_categories()
        return _unpack_coded(unpack(name, array.categories), array.codes)
    if getattr(array.dtype, "storage", None) == "python":
        return unpack_array(name, np.asarray(array))
    if array.dtype.kind in "OUM":
        codes, distinct = array.factorize()
        return _unpack_coded(unpack_array(name, np.asarray(distinct)), codes)
    missing = np.array(array.isna(), bool)
    # Converted along with the values, nulls would turn integers into floats.
    return unpack_array(name, array[~missing] if missing.any() else array).spread(missing)


def _unpack_coded(entries: Contents, codes: Array) -> Contents:
    """Return the entries that pandas' codes name. A negative code is a missing value."""
    missing = codes < 0
    if not len(entries.values):
        return Contents(np.zeros(len(codes)), missing)
    return entries.at(codes).lacking(missing)


def frame_columns(data: Any) -> list[Any] | None:
    """Return the columns of a pandas, Polars or Arrow table, and None for anything else."""
    if hasattr(type(data), "get_columns"):
        return list(data.get_columns())
    if hasattr(type(data), "column_names") and hasattr(data, "columns"):
        return list(data.columns)
    if not hasattr(type(data), "iloc") or data.ndim != 2:
        return None
    types = set(data.dtypes)
    if len(data) <= _SHORT_FRAME and len(types) == 1 and isinstance(types.pop(), np.dtype):
        return list(data.to_numpy().T)
    return [column for _, column in data.items()]


def key_parts(name: str, data: Any) -> dict[str, Any] | None:
    """Return the columns of a compound key by their names, and None for a key of one column."""
    if isinstance(data, Mapping):
        names, columns = list(data), list(data.values())
    elif len(columns := frame_columns(data) or []) > 1:
        names = list(data.column_names if hasattr(type(data), "column_names") else data.columns)
    else:
        return None
    parts = dict(zip(map(str, names), columns, strict=True))
    if not parts or len(parts) < len(names):
        raise InputError(
            f"{name} has the columns {names}. Pass at least one, each with a name of its own."
        )
    return parts
