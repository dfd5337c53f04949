"""Columns of equal length, with the policy for missing values applied."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.arguments import one_of
from fastroc._inputs.containers.arrays import KEY_ARGUMENTS, NUMBER_TYPES
from fastroc._inputs.containers.lazy import computed
from fastroc._inputs.containers.unpacking import key_parts, unpack
from fastroc._inputs.contents import select
from fastroc._types import Array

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
            if (missing := _find_missing(column.values, None)) is not None:
                raise _missing_error(column.name, missing)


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
    if must_look and (missing := _find_missing(values, missing)) is not None:
        if gaps is None:
            raise _missing_error(name, missing)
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


def _find_missing(values: Array, known: Array | None) -> Array | None:
    if values.dtype.kind == "f":
        known = np.isnan(values) if known is None else known | np.isnan(values)
    return known if known is not None and known.any() else None


def _missing_error(name: str, missing: Array) -> InputError:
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
