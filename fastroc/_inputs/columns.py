"""Columns of equal length, with the policy for missing values applied."""

from typing import Any, NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._inputs.arguments import one_of
from fastroc._inputs.containers import unpack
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

    def keep(self, rows: Array) -> "Column":
        """Return the column with only the rows that a Boolean mask marks."""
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
        if (missing := _find_missing(self.values, None)) is not None:
            raise _missing_error(self.name, missing)


def read_columns(nan_policy: str, **arguments: Any) -> list[Column]:
    """Read the arguments as columns, in order, and refuse or drop the rows with a missing value."""
    omit = nan_policy != "raise"
    if omit:
        one_of("nan_policy", nan_policy, "raise", "omit")
    columns: list[Column] = []
    dropped = None
    for name, data in arguments.items():
        values, missing, categories = unpack(name, data)
        if columns and len(values) != len(columns[0].values):
            raise InputError(
                f"{columns[0].name} has {len(columns[0].values)} rows but {name} has "
                f"{len(values)}. Pass one value per row in each."
            )
        columns.append(Column(name, values, categories))
        must_look = omit or (missing is not None and missing.any())
        if must_look and (missing := _find_missing(values, missing)) is not None:
            if not omit:
                raise _missing_error(name, missing)
            dropped = missing if dropped is None else dropped | missing
    return columns if dropped is None else [column.keep(~dropped) for column in columns]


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
