"""From the arguments of a metric of events to checked rows, which keep a missing score's place."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from fastroc._algorithms.checked import Column, Groups, find_missing
from fastroc._algorithms.events.reaches import Ruler
from fastroc._algorithms.events.timeline import Timeline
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
from fastroc._inputs.times import Clock, read_clock, unpack_times
from fastroc._types import Array, Direction


class Log(NamedTuple):
    """The rows that have a label, and a series and a time if those were given."""

    rows: Rows
    scored: Array | None
    """Which rows have a score, unless all do. The scores of the others mean nothing."""
    series: Groups | None
    time: Column | None

    def clock(self, block: Any, tolerance: Any) -> Clock:
        """Check the two lengths, which count rows if there are no times, and order the rows."""
        if self.time is not None:
            return read_clock(self.time, self.series, block, tolerance)
        if any(
            isinstance(each, datetime.timedelta | np.timedelta64) for each in (block, tolerance)
        ):
            raise InputError("A duration needs timestamps. Pass them as time=, or count in rows.")
        ruler = Ruler(
            min(whole_number("block", block, least=1), self.rows.size + 1),
            min(whole_number("tolerance", tolerance, least=0), self.rows.size),
        )
        return Clock(None, Timeline.by_rows(self.rows.size, self.series), ruler)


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
            values = np.where(missing, values.dtype.type(0), values).view(values.dtype)
        arguments["y_score"] = Contents(values, None, categories)
    columns = dict(zip(arguments, read_columns(nan_policy, **arguments), strict=True))
    truth, series = columns["y_true"], columns.get("series")
    rows = Rows(read_labels(truth, pos_label), read_scores(columns["y_score"], direction))
    scored = None if missing is None else ~(missing if truth.kept is None else missing[truth.kept])
    return Log(rows, scored, series and read_groups(series), columns.get("time"))
