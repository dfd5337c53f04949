"""What the values of each role mean, consistently across all batches and files."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from fastroc._errors import InputError
from fastroc._types import Array
from fastroc.cli._options.request import ORDERINGS, Condition, Plan, Request
from fastroc.cli._reading.columns import MISSING, FileColumn, RefusedError
from fastroc.cli._reading.keys import Groups, ManyKeys, TooManyKeysError, numbered
from fastroc.cli._reading.times import Clock, holds_times
from fastroc.cli._spelling import MISSING_WORDS, folded, meaning, number_in

_USUAL_NULL = -999.25
_MAX_SERIES = 2**31 - 1
"""All that a code can number."""


class Values(NamedTuple):
    """A value for each row, and which rows have none."""

    values: Array
    missing: Array


class Batch(NamedTuple):
    """Rows in their roles. Labels and flags are Boolean, and all keys are numbered."""

    label: Values
    detectors: dict[str, Values]
    weight: Values | None = None
    group: Values | None = None
    cluster: Values | None = None
    series: Values | None = None
    time: Values | None = None
    """Numbers, or datetime64 once all rows are joined."""


class Meanings:
    """Turns columns into batches. It remembers the two classes, and the keys seen so far."""

    def __init__(self, request: Request, plan: Plan, max_groups: int) -> None:
        self.groups = Groups(len(request.by), max_groups)
        self._request, self._plan, self._max_groups = request, plan, max_groups
        self._clusters = ManyKeys()
        self._clock = Clock("ns", plan.time and plan.time.unit)
        self._time_is_numbers: bool | None = None
        self._cluster_clock = Clock("us")
        if plan.cluster and plan.time and folded(plan.cluster.column) == folded(plan.time.column):
            self._cluster_clock = self._clock
        self._series = Groups(len(request.series), _MAX_SERIES)
        self._classes: list[object] = (
            [1, 0] if request.positive is None else [meaning(request.positive)]
        )

    def batch(self, columns: dict[str, FileColumn]) -> Batch:
        """Return the loaded rows of the columns."""
        request, plan = self._request, self._plan
        label = self._truth(columns[plan.label.column], plan.label, self._label_code)
        detectors = {name: self._numbers(columns[s.column]) for name, s in plan.scores.items()}
        for name, flag in plan.flags.items():
            detectors[name] = self._truth(columns[flag.column], flag, self._flag_code)
        time = plan.time and self._time(columns[plan.time.column])
        return Batch(
            label,
            detectors,
            None if request.weight is None else self._weights(columns[request.weight]),
            self._group([columns[name] for name in request.by]) if request.by else None,
            plan.cluster and self._cluster(columns[plan.cluster.column], plan.cluster.width, time),
            self._combined([columns[name] for name in request.series], self._series)
            if request.series
            else None,
            time,
        )

    def finished(self, rows: Batch) -> Batch:
        """Return all rows with typed times, and with blocks for clusters, none in two series.

        This waits for the last row, since that row's zone may decide which clock counts.
        """
        if rows.time and not self._time_is_numbers:
            rows = rows._replace(time=Values(rows.time.values.view("M8[ns]"), rows.time.missing))
        column, width = self._plan.cluster or ("", None)
        if rows.cluster is None:
            return rows
        blocks, missing = rows.cluster
        if width is None:
            numbers, self._clusters = self._clusters.numbers_of(blocks), ManyKeys()  # Frees them.
            return rows._replace(cluster=Values(numbers, missing))
        series = rows.series or rows.group
        if self._request.takes_row_order_for_time() and _falls(rows.cluster, series):
            raise InputError(
                f"--events takes the order of the rows for time, but {column!r} does not rise in "
                f"them. Add --time {column}, or --series if it starts again in each series."
            )
        if isinstance(width, timedelta):
            self._cluster_clock.to_blocks(blocks, width)
        else:
            np.floor(np.divide(blocks, width, blocks), blocks)
        if rows.series is None:
            return rows
        blocks += 0  # So that -0.0 has the bits of 0.0.
        distinct, codes = numbered(blocks.view(np.int64))
        pairs = np.multiply(
            rows.series.values, len(distinct), blocks.view(np.int64), dtype=np.int64
        )
        pairs += codes
        return rows._replace(cluster=Values(pairs, missing))

    def _allowed(self, column: FileColumn, values: Array, missing: Array) -> Values:
        if not self._request.omit and missing.any():
            complaint = "the value is missing. Pass --missing omit to leave such rows out."
            raise column.error(np.argmax(missing), complaint)
        return Values(values, missing)

    def _numbers(self, column: FileColumn, ranked: bool = True) -> Values:
        values, missing = column.numbers(ranked)
        if (odd := (values == _USUAL_NULL) & ~missing).any():
            advice = (
                f"{_USUAL_NULL} counts as a number. If it is missing, pass --null {_USUAL_NULL}"
            )
            column.warn("usual null", np.argmax(odd), advice)
        return self._allowed(column, values, missing)

    def _truth(
        self, column: FileColumn, condition: Condition, class_of: Callable[[str], int]
    ) -> Values:
        _, relation, value = condition
        if relation in ORDERINGS:
            numbers, missing = self._numbers(column)
            with np.errstate(over="ignore"):
                return Values(ORDERINGS[relation](numbers, number_in(value)), missing)
        named = meaning(value) if relation else self._classes[0]

        def code_of(text: str) -> int:
            # Among names of classes, such as kinds of attack, "None" is one.
            is_class = text == named or (isinstance(named, str) and text.lower() == "none")
            if text.lower() in MISSING_WORDS and not is_class:
                return MISSING
            return (meaning(text) == named) != (relation == "!=") if relation else class_of(text)

        codes = column.codes(code_of)
        return self._allowed(column, codes == 1, codes == MISSING)

    def _label_code(self, text: str) -> int:
        label, classes = meaning(text), self._classes
        if label not in classes:
            if isinstance(label, float) and not label.is_integer():
                raise RefusedError("is not a class label. Compare the column, as in 'COLUMN>0.5'.")
            if self._request.positive is None:
                hint = " Outlier detectors mark outliers with -1." * (label == -1)
                raise RefusedError(
                    "is not 0, 1, true or false. Name the positive value: --positive VALUE for "
                    f"labels, and COLUMN=VALUE for a flag.{hint}"
                )
            if len(classes) == 2:
                raise RefusedError(
                    f"is neither --positive {classes[0]!r} nor the other label, {classes[1]!r}. "
                    "For one value against all others, write COLUMN=VALUE."
                )
            classes.append(label)
        return label == classes[0]

    def _flag_code(self, text: str) -> int:
        if text.lower() not in ("true", "false"):
            return self._label_code(text)
        if self._classes[0] == 0:
            raise RefusedError("may mean flagged or the label 1. Write the flag as COLUMN=VALUE.")
        return text.lower() == "true"

    def _weights(self, column: FileColumn) -> Values:
        weights, missing = column.numbers(ranked=False)
        if (invalid := ((weights < 0) | np.isinf(weights)) & ~missing).any():
            row = np.argmax(invalid)
            raise column.error(
                row, f"a weight must be finite and not negative, not {weights[row]}."
            )
        return self._allowed(column, weights, missing)

    def _keys(self, column: FileColumn, code_of: Callable[[str], int]) -> Values:
        codes = column.codes(code_of)
        return self._allowed(column, codes, codes == MISSING)

    def _combined(self, columns: list[FileColumn], known: Groups) -> Values:
        """Return a number for each row's combination of keys."""
        keys = list(map(self._keys, columns, [each.number_of for each in known.keys]))
        missing = np.logical_or.reduce([own.missing for own in keys])
        return Values(known.combine([own.values for own in keys], missing), missing)

    def _group(self, columns: list[FileColumn]) -> Values:
        try:
            return self._combined(columns, self.groups)
        except TooManyKeysError:
            raise InputError(
                f"--by {' --by '.join(self._request.by)} makes more groups than the limit of "
                f"{self._max_groups:,}. Choose a coarser column, or call fastroc.auc_by_group."
            ) from None

    def _time(self, column: FileColumn) -> Values:
        if self._time_is_numbers is None and (is_times := holds_times(column)) is not None:
            self._time_is_numbers = not (is_times or self._clock.unit)
        if self._time_is_numbers:
            return self._positions(column)
        return self._allowed(column, *self._clock.read(column))

    def _positions(self, column: FileColumn) -> Values:
        numbers, missing = self._numbers(column, ranked=False)
        if (infinite := np.isinf(numbers) & ~missing).any():
            raise column.error(np.argmax(infinite), "it is not finite. Use --null to drop it.")
        return Values(numbers, missing)

    def _cluster(
        self, column: FileColumn, width: float | timedelta | None, time: Values | None
    ) -> Values:
        """Return tickets for keys, or the numbers or ticks that `finished` will cut into blocks."""
        if width is None:
            return self._keys(column, self._clusters.ticket_of)
        clock = self._cluster_clock
        if isinstance(width, timedelta):
            if time and clock is self._clock and not self._time_is_numbers:
                return time
            return self._allowed(column, *clock.read(column))
        needs_unit = "it holds times. Give the width a unit: s, min, h or d, as in COLUMN:1d."
        if clock.unit:
            raise column.error(0, needs_unit)
        try:
            positions, missing = self._numbers(column, ranked=False)
        except InputError as error:
            raise column.error(0, needs_unit) if holds_times(column) else error from None
        return Values(positions.astype(np.float64, copy=False), missing)


def _falls(positions: Values, series: Values | None) -> bool:
    """Tell whether some row lies before the row above it in its series."""
    known = ~(positions.missing | series.missing) if series else ~positions.missing
    values, same_series = positions.values[known], np.True_
    if series:
        codes = series.values[known]
        order = np.argsort(codes, kind="stable")
        values, same_series = values[order], np.diff(codes[order]) == 0
    return bool(((values[1:] < values[:-1]) & same_series).any())
