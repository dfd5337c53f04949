"""From lists, arrays, series and tensors to a NumPy array and a mask of what is missing.

Other libraries' objects are recognised by their methods, so that none of them is imported.
"""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._types import Array

EXACT_IN_FLOAT64 = 2**53
"""Every integer up to here is a float64."""
KEY_ARGUMENTS = ("groups", "clusters", "series")
"""The arguments that name groups of rows, and so may be compound."""
# How pandas, Polars and Arrow, in that order, find nulls, drop them, and make a list.
_NULL_METHODS = (
    ("isna", "dropna", "tolist"),
    ("is_null", "drop_nulls", "to_list"),
    ("is_null", "drop_null", "to_pylist"),
)


class Contents(NamedTuple):
    """A column's values. With `categories`, they are indices into those."""

    values: Array
    missing: Array | None = None
    categories: Array | None = None


def unpack(name: str, data: Any) -> Contents:
    """Return the contents of anything that holds one value a row. NaN may remain in floats."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind in "biuf":
        return Contents(data)
    if isinstance(data, Contents):
        return data
    if (columns := frame_columns(data)) is not None:
        _require_one_column(name, (len(data), len(columns)))
        data = columns[0]
    if _is_pandas_objects(data):
        codes, categories = data.factorize()
        return _spread(_categorise(name, np.asarray(categories), codes[codes >= 0]), codes < 0)
    for methods in () if _is_numpy_backed(data) else _NULL_METHODS:
        if all(hasattr(data, method) for method in methods):
            return _unpack_nullable(name, data, *methods)
    return _unpack_array(name, data)


def _unpack_nullable(name: str, data: Any, find: str, drop: str, to_list: str) -> Contents:
    """Convert without the nulls, which would turn integers into floats."""
    try:
        if hasattr(getattr(data, "type", None), "index_type"):
            data = data.cast(data.type.value_type)  # An Arrow dictionary can hide a null.
        missing = np.asarray(getattr(data, find)(), dtype=bool)
        present = np.asarray(getattr(data, drop)() if missing.any() else data)
    except MemoryError:
        raise
    except Exception:  # Rare types, such as 128-bit integers, convert only one by one.
        return _unpack_array(name, getattr(data, to_list)())
    return _spread(_unpack_array(name, present), missing)


def frame_columns(data: Any) -> list[Any] | None:
    """Return the columns of a pandas, Polars or Arrow table, and None for anything else."""
    if hasattr(data, "get_columns"):
        return list(data.get_columns())
    if _is_arrow_table(data):
        return list(data.columns)
    if hasattr(data, "iloc") and getattr(data, "ndim", None) == 2:
        return [column for _, column in data.items()]
    return None


def key_parts(name: str, data: Any) -> dict[str, Any] | None:
    """Return the columns of a compound key by their names, and None for a key of one column."""
    if isinstance(data, Mapping):
        names, columns = list(data), list(data.values())
    elif len(columns := frame_columns(data) or []) > 1:
        names = list(data.column_names if _is_arrow_table(data) else data.columns)
    else:
        return None
    parts = dict(zip(map(str, names), columns, strict=True))
    if not parts or len(parts) < len(names):
        raise InputError(
            f"{name} has the columns {names}. Pass at least one, each with a name of its own."
        )
    return parts


def to_array(name: str, data: Any) -> Array:
    """Return `data` as a NumPy array of any shape, with no value changed and no mask lost."""
    try:
        if hasattr(data, "detach"):
            data = data.detach()
            data = data.float() if "bfloat16" in str(data.dtype) else data
        elif hasattr(data, "__dask_graph__"):
            data = data.compute()
        if isinstance(data, np.ma.MaskedArray):
            return data
        if isinstance(data, list | tuple) and data and isinstance(data[0], np.ma.MaskedArray):
            return np.ma.stack(data)
        array = np.asarray(data)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be read as an array ({error}). Pass one value per row, in CPU memory."
        ) from error
    if not hasattr(data, "__array__") and array.ndim and _may_have_changed(array):
        return np.asarray(data, dtype=object)
    return array


def _may_have_changed(array: Array) -> bool:
    """Tell whether NumPy may have turned a list's numbers into text, or rounded its integers."""
    if array.dtype.kind == "f":
        return bool((np.isfinite(array) & (np.abs(array) >= np.float64(EXACT_IN_FLOAT64))).any())
    return array.dtype.kind in "US"


def _is_arrow_table(data: Any) -> bool:
    # Ask the type, because a pandas frame offers its columns as attributes.
    return hasattr(type(data), "column_names") and hasattr(data, "columns")


def _is_numpy_backed(data: Any) -> bool:
    return isinstance(getattr(data, "dtype", None), np.dtype)


def _is_pandas_objects(data: Any) -> bool:
    return hasattr(data, "factorize") and data.dtype.kind in "OUM" and not _is_numpy_backed(data)


def _require_one_column(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) == 1 or shape[1:] == (1,):
        return
    hint = "Pass a list, an array or a series with one value per row."
    if shape[1:] == (2,) and name not in (*KEY_ARGUMENTS, "sample_weight"):
        hint = f"If it has a column for each class, pass the positive one: {name}[:, 1]."
    raise InputError(f"{name} must be one column, but its shape is {shape}. {hint}")


def _unpack_array(name: str, data: Any) -> Contents:
    array = to_array(name, data)
    _require_one_column(name, array.shape)
    if isinstance(array, np.ma.MaskedArray):
        return _spread(_unpack_array(name, array.compressed()), np.ma.getmaskarray(array).ravel())
    array = array if array.ndim == 1 else array[:, 0]
    if array.dtype.kind in "biuf":
        return Contents(array)
    if array.dtype.kind in "mM":
        return Contents(array, np.isnat(array))
    if array.dtype.kind in "OUST":
        return _categorise(name, array)
    if np.can_cast(array.dtype, np.float32):  # Such as the bfloat16 of JAX.
        return Contents(array.astype(np.float32))
    raise InputError(f"{name} has type {array.dtype}, which has no order. Pass real numbers.")


def _categorise(name: str, array: Array, rows: Array | None = None) -> Contents:
    """Give each distinct object a code, so that it is examined once. `rows` index `array`."""
    items = array.tolist()
    try:
        code_of = dict.fromkeys(items, 0)
    except TypeError as error:
        raise InputError(f"{name} must hold one value per row, but it has an {error}.") from error
    present = [item for item in code_of if not is_missing(item)]
    code_of = dict.fromkeys(code_of, -1) | {item: code for code, item in enumerate(present)}
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    codes = codes if rows is None else codes[rows]
    missing = codes < 0
    if array.dtype.kind in "biufmM":
        return Contents(array[codes], missing)
    if (as_numbers := _exact_numbers(present)) is not None:
        return Contents(as_numbers[codes] if present else np.zeros(len(codes)), missing)
    return Contents(codes, missing, np.fromiter(present, object, len(present)))


def is_missing(item: Any) -> bool:
    """Tell whether a Python object is None, NaN, NaT or ``pd.NA``."""
    try:
        return item is None or bool(item != item)
    except TypeError:
        return True


def _exact_numbers(items: list[Any]) -> Array | None:
    """Return Python objects in a NumPy type that holds them all exactly, if there is one."""
    kinds = set(map(type, items))
    if not all(issubclass(kind, numbers.Number | np.bool_) for kind in kinds):
        return None
    plain = [item.item() if isinstance(item, np.generic) else item for item in items]
    natural = np.array(items).dtype
    for dtype in (natural if natural.kind in "biuf" else np.float64, np.int64, np.uint64):
        try:
            converted = np.array(plain, dtype)
        except (OverflowError, TypeError, ValueError):
            continue
        if converted.tolist() == plain:
            return converted
    return None


def _spread(present: Contents, missing: Array) -> Contents:
    """Put the values that are present back at their rows."""
    if not missing.any():
        return present
    values = np.zeros(len(missing), present.values.dtype)
    values[~missing] = present.values
    if present.missing is not None:
        missing = missing.copy()
        missing[~missing] = present.missing
    return Contents(values, missing, present.categories)
