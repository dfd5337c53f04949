"""Columns of equal length, with the policy for missing values applied."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.arguments import one_of
from fastroc._inputs.containers import KEY_ARGUMENTS, key_parts, unpack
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

    def keep(self, rows: Array) -> "Column":
        """Return the column with only the rows that a Boolean mask marks."""
        if self.parts is not None:
            return _compound(self.name, {key: part.keep(rows) for key, part in self.parts.items()})
        kept = rows
        if self.kept is not None:
            kept = self.kept.copy()
            kept[self.kept] = rows
        return self._replace(values=self.values[rows], kept=kept)

    def locate(self, row: int | np.integer[Any]) -> int:
        """Return a row's number in the caller's data."""
        return int(row if self.kept is None else np.flatnonzero(self.kept)[row])

    def refuse_nan(self) -> None:
        """Raise the error for missing values, if there is a NaN."""
        for column in self.parts.values() if self.parts else [self]:
            if (missing := _find_missing(column.values, None)) is not None:
                raise _missing_error(column.name, missing)


def read_columns(nan_policy: str, **arguments: Any) -> list[Column]:
    """Read the arguments as columns, in order, and refuse or drop the rows with a missing value."""
    omit = nan_policy != "raise"
    if omit:
        one_of("nan_policy", nan_policy, "raise", "omit")
    columns: list[Column] = []
    gaps: list[Array] | None = [] if omit else None
    for name, data in arguments.items():
        if name in KEY_ARGUMENTS and (parts := key_parts(name, data)):
            columns.append(_read_compound(name, parts, columns, gaps))
        else:
            columns.append(_read_column(name, data, columns, gaps))
    if not gaps:
        return columns
    complete = ~functools.reduce(np.logical_or, gaps)
    return [column.keep(complete) for column in columns]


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
