"""From the arguments of a metric of events to checked rows, which keep a missing score's place."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.checked import OMIT_ADVICE, Column, Groups, find_missing
from fastroc._algorithms.events.reaches import Ruler
from fastroc._algorithms.events.scan import Scan, scan_log
from fastroc._algorithms.events.timeline import OutOfOrderError, Timeline
from fastroc._algorithms.rows import Rows
from fastroc._arguments import whole_number
from fastroc._errors import InputError
from fastroc._inputs.columns import read_columns
from fastroc._inputs.containers.from_dask import computed
from fastroc._inputs.containers.unpacking import unpack
from fastroc._inputs.contents import Contents
from fastroc._inputs.groups import read_groups
from fastroc._inputs.labels import read_labels
from fastroc._inputs.scores import read_scores
from fastroc._inputs.times import DURATIONS, measured, ticks_of, unpack_times
from fastroc._types import Array, Direction


class Log(NamedTuple):
    """The rows that have a label, and a series and a time if those were given."""

    rows: Rows
    scored: Array | None
    """Which rows have a score, unless all do. The others are given the most lenient one."""
    series: Groups | None
    time: Column | None

    def scan(self, block: Any, tolerance: Any) -> tuple[Timeline, Scan]:
        """Check the two lengths, which count rows if there are no times, and read the log."""
        if self.time is None:
            ruler = self._in_rows(block, tolerance)
            timeline = Timeline.by_rows(self.rows.size, self.series)
            return timeline, scan_log(self.rows, self.scored, timeline, ruler)
        time, ticks = self.time, ticks_of(self.time.values)

        def along(timeline: Timeline) -> tuple[Timeline, Scan]:
            timeline, ruler = measured(timeline, time, block, tolerance)
            return timeline, scan_log(self.rows, self.scored, timeline, ruler)

        # Most logs are in order, and the pass that reads them finds that out at little cost.
        with contextlib.suppress(OutOfOrderError):
            return along(Timeline.in_order(ticks, self.series))
        return along(Timeline.sorted(ticks, self.series))

    def _in_rows(self, block: Any, tolerance: Any) -> Ruler:
        if isinstance(block, DURATIONS) or isinstance(tolerance, DURATIONS):
            raise InputError("A duration needs timestamps. Pass them as time=, or count in rows.")
        return Ruler(
            min(whole_number("block", block, least=1), self.rows.size + 1),
            min(whole_number("tolerance", tolerance, least=0), self.rows.size),
        )


@contextlib.contextmanager
def explaining_missing_scores() -> Iterator[None]:
    """Mend the advice for a missing score, which any pass may find. A log drops no row for it."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith("y_score "):
            raise
        advice = 'Pass nan_policy="omit" to keep those rows as ones that raise no alarm.'
        raise InputError(str(error).replace(OMIT_ADVICE, advice)) from None


def read_log(
    y_true: Any, y_score: Any, pos_label: Any, direction: Direction, nan_policy: str, **keys: Any
) -> Log:
    """Check the columns. `keys` may hold ``series`` and ``time``, and either may be None."""
    given = {name: column for name, column in keys.items() if column is not None}
    arguments = computed({"y_true": y_true, "y_score": y_score, **given})
    if "time" in arguments:
        arguments["time"] = unpack_times(arguments["time"], nan_policy)
    missing = None
    if nan_policy == "omit":
        values, missing, categories = unpack("y_score", arguments["y_score"])
        if (missing := find_missing(values, missing)) is not None:
            values = values.copy()
            values[missing] = _most_lenient(values.dtype, direction) if categories is None else 0
        arguments["y_score"] = Contents(values, None, categories)
    columns = dict(zip(arguments, read_columns(nan_policy, **arguments), strict=True))
    truth, series = columns["y_true"], columns.get("series")
    rows = Rows(read_labels(truth, pos_label), read_scores(columns["y_score"], direction))
    scored = None if missing is None else ~(missing if truth.kept is None else missing[truth.kept])
    return Log(rows, scored, series and read_groups(series), columns.get("time"))


def _most_lenient(dtype: np.dtype[Any], direction: Direction) -> Any:
    least, greatest = (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
    if dtype.kind in "iu":
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return greatest if direction == "lower" else least
