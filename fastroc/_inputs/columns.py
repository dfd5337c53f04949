"""Columns of equal length, with the policy for missing values applied."""

import functools
from typing import Any

import numpy as np

from fastroc._algorithms.checked import Column, find_missing, missing_error
from fastroc._algorithms.gathering import select
from fastroc._arguments import one_of
from fastroc._errors import InputError
from fastroc._inputs.containers.arrays import KEY_ARGUMENTS, NUMBER_TYPES
from fastroc._inputs.containers.from_dask import computed
from fastroc._inputs.containers.unpacking import key_parts, unpack
from fastroc._types import Array


def read_columns(nan_policy: str, **arguments: Any) -> list[Column]:
    """Read the arguments as columns, in order, and refuse or drop the rows with a missing value."""
    if nan_policy == "raise" and (columns := _as_plain_columns(arguments)):
        return columns
    one_of("nan_policy", nan_policy, "raise", "omit")
    columns = []
    gaps: list[Array] | None = [] if nan_policy == "omit" else None
    for name, data in computed(arguments).items():
        if name in KEY_ARGUMENTS and (parts := key_parts(name, data)):
            columns.append(_read_compound(name, parts, columns, gaps))
        else:
            columns.append(_read_column(name, data, columns, gaps))
    if not gaps:
        return columns
    return keep_rows(columns, ~functools.reduce(np.logical_or, gaps))


def _as_plain_columns(arguments: dict[str, Any]) -> list[Column] | None:
    """Return NumPy's numbers, of one length, as they are. Small calls have no time for more."""
    columns, shape = [], None
    for name, data in arguments.items():
        if type(data) is not np.ndarray or data.dtype.type not in NUMBER_TYPES:
            return None
        shape = shape or (data.size,)
        if data.shape != shape:
            return None
        columns.append(Column(name, data))
    return columns


def keep_rows(columns: list[Column], rows: Array) -> list[Column]:
    """Return columns of the same rows with only those that a Boolean mask marks."""
    kept = rows
    if (earlier := columns[0].kept) is not None:
        kept = earlier.copy()
        kept[earlier] = rows
    selected = iter(select([part.values for column in columns for part in column.flat()], rows))

    def shortened(column: Column) -> Column:
        if column.parts is None:
            return column._replace(values=next(selected), kept=kept)
        return _compound(column.name, {key: shortened(part) for key, part in column.parts.items()})

    return list(map(shortened, columns))


def _read_column(name: str, data: Any, earlier: list[Column], gaps: list[Array] | None) -> Column:
    """Read one column. Add a mask of its missing rows to `gaps`, or without `gaps` refuse them."""
    values, missing, categories = unpack(name, data)
    if earlier and len(values) != len(earlier[0].values):
        raise InputError(
            f"{earlier[0].name} has {len(earlier[0].values)} rows but {name} has "
            f"{len(values)}. Pass one value per row in each."
        )
    must_look = gaps is not None or (missing is not None and missing.any())
    if must_look and (missing := find_missing(values, missing)) is not None:
        if gaps is None:
            raise missing_error(name, missing)
        gaps.append(missing)
    return Column(name, values, categories)


def _read_compound(
    name: str, parts: dict[str, Any], earlier: list[Column], gaps: list[Array] | None
) -> Column:
    read: dict[str, Column] = {}
    for key, data in parts.items():
        read[key] = _read_column(f"{name}[{key!r}]", data, [*earlier, *read.values()], gaps)
    return _compound(name, read)


def _compound(name: str, parts: dict[str, Column]) -> Column:
    return next(iter(parts.values()))._replace(name=name, parts=parts)
