"""What the values of each role mean, consistently across all batches and files."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from fastroc._algorithms.tables.numbering import number
from fastroc._errors import InputError
from fastroc._types import Array
from fastroc.cli._options.commands import OfRows
from fastroc.cli._options.plan import ORDERINGS, Condition, Plan
from fastroc.cli._reading.columns import MISSING, FileColumn, RefusedError
from fastroc.cli._reading.keys import Groups, ManyKeys, paired
from fastroc.cli._reading.times import Clock
from fastroc.cli._spelling import MISSING_WORDS, folded, meaning, number_in

_NEEDS_UNIT = "it holds times. Give the width a unit: s, min, h or d, as in COLUMN:1d."
_NEEDS_TIMES = (
    "it holds no times. For numbers that count from 1970, add --time COLUMN:UNIT, where UNIT is "
    "s, ms, us or ns. For others, give the width without a unit."
)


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

    def __init__(self, options: OfRows, plan: Plan, max_groups: int) -> None:
        self.groups = Groups(options.by, max_groups)
        self._options, self._plan = options, plan
        self._clusters = ManyKeys()
        self._clock = Clock("ns", plan.time and plan.time.unit)
        self._cluster_clock = Clock("us")
        if plan.cluster and plan.time and folded(plan.cluster.column) == folded(plan.time.column):
            self._cluster_clock = self._clock
        self._series = Groups(options.series)
        self._classes: list[object] = (
            [1, 0] if options.positive is None else [meaning(options.positive)]
        )

    def batch(self, columns: dict[str, FileColumn]) -> Batch:
        """Return the loaded rows of the columns."""
        options, plan = self._options, self._plan
        label = self._truth(columns[plan.label.column], plan.label, self._label_code)
        detectors = {name: self._numbers(columns[s.column]) for name, s in plan.scores.items()}
        for name, flag in plan.flags.items():
            detectors[name] = self._truth(columns[flag.column], flag, self._flag_code)
        time = plan.time and self._times(columns[plan.time.column], self._clock)
        return Batch(
            label,
            detectors,
            None if options.weight is None else self._weights(columns[options.weight]),
            self._combined(columns, self.groups),
            plan.cluster and self._cluster(columns[plan.cluster.column], plan.cluster.width, time),
            self._combined(columns, self._series),
            time,
        )

    def finished(self, rows: Batch) -> Batch:
        """Return all rows with typed times and final clusters. None of a width spans two series.

        This waits for the last row, since that row's zone may decide which clock counts.
        """
        if rows.time:
            rows = rows._replace(
                time=rows.time._replace(values=self._clock.typed(rows.time.values))
            )
        if not (rows.cluster and self._plan.cluster):
            return rows
        (values, missing), (column, width) = rows.cluster, self._plan.cluster
        if width is None:
            numbers, self._clusters = self._clusters.numbers_of(values), ManyKeys()  # Frees them.
            return rows._replace(cluster=Values(numbers, missing))
        series = rows.series or rows.group
        if self._options.takes_row_order_for_time() and _falls(rows.cluster, series):
            raise InputError(
                f"--events takes the order of the rows for time, but {column!r} does not rise in "
                f"them. Add --time {column}, or --series if it starts again in each series."
            )
        clusters = self._cluster_clock.clusters(values, width)
        if rows.series:
            clusters += 0  # So that -0.0 has the bits of 0.0.
            bits = clusters.view(np.int64)
            _, codes = number(len(bits), lambda block, _: bits[block])
            clusters = paired(rows.series.values, codes, out=bits)
        return rows._replace(cluster=Values(clusters, missing))

    def _allowed(self, column: FileColumn, values: Array, missing: Array) -> Values:
        if self._options.missing != "omit" and missing.any():
            complaint = "the value is missing. Pass --missing omit to leave such rows out."
            raise column.error(np.argmax(missing), complaint)
        return Values(values, missing)

    def _numbers(self, column: FileColumn) -> Values:
        return self._allowed(column, *column.numbers(ranked=True))

    def _times(self, column: FileColumn, clock: Clock) -> Values:
        return self._allowed(column, *clock.read(column))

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
            if self._options.positive is None:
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

    def _combined(self, columns: dict[str, FileColumn], known: Groups) -> Values | None:
        """Return a number for each row's combination of keys, if there are any."""
        if not known.columns:
            return None
        pairs = zip(known.columns, known.keys, strict=True)
        keys = [self._keys(columns[name], each.number_of) for name, each in pairs]
        missing = np.logical_or.reduce([key.missing for key in keys])
        return Values(known.combine([key.values for key in keys], missing), missing)

    def _cluster(
        self, column: FileColumn, width: float | timedelta | None, time: Values | None
    ) -> Values:
        """Return tickets for keys, or the times that `finished` will cut by the width."""
        if width is None:
            return self._keys(column, self._clusters.ticket_of)
        clock = self._cluster_clock
        if clock.is_plain_in(column) == isinstance(width, timedelta):
            raise column.error(0, _NEEDS_TIMES if isinstance(width, timedelta) else _NEEDS_UNIT)
        return time if time and clock is self._clock else self._times(column, clock)


def _falls(positions: Values, series: Values | None) -> bool:
    """Tell whether some row lies before the row above it in its series."""
    known = ~(positions.missing | series.missing) if series else ~positions.missing
    values, same_series = positions.values[known], np.True_
    if series:
        codes = series.values[known]
        order = np.argsort(codes, kind="stable")
        values, same_series = values[order], np.diff(codes[order]) == 0
    return bool(((values[1:] < values[:-1]) & same_series).any())
