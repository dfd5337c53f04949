"""The events that a detector catches, with its false alarms and what chance would catch."""

from typing import Any

import numpy as np

import fastroc
from fastroc._algorithms.tables.numbering import example_rows
from fastroc._errors import InputError, silenced
from fastroc.cli._measuring.results import Json, ends_of
from fastroc.cli._measuring.samples import Sample, usable_rows
from fastroc.cli._options.commands import OfRows
from fastroc.cli._options.plan import Plan
from fastroc.cli._reading.meanings import Batch, Values

EVENT_FIELDS = (
    "events",
    "quiet_blocks",
    "threshold",
    "caught",
    "false_alarms",
    "chance",
    "median_delay",
    "recall",
    "recall_interval",
    "false_alarms_per_day",
)


def ready_for_events(batch: Batch, options: OfRows) -> Batch:
    """Return all rows with their series, once they have proved to suit --events."""
    if batch.time is not None:
        _check_units(batch.time.values.dtype.kind == "M", options)
    elif options.time:  # There are no rows to tell the column's type.
        times = np.zeros(0, "datetime64[s]" if options.has_durations() else float)
        batch = batch._replace(time=Values(times, np.zeros(0, bool)))
    if batch.group is None or batch.series is None:
        return batch._replace(series=batch.series or batch.group)
    _check_whole_series(batch.group, batch.series, options)
    return batch


def _check_units(has_timestamps: bool, options: OfRows) -> None:
    if has_timestamps and not options.has_durations():
        raise InputError(
            f"--time {options.time} holds timestamps, so --events {options.events} needs units. "
            "Add s, min, h or d, as in 1h:5min."
        )
    if options.has_durations() and not has_timestamps:
        raise InputError(
            f"--events {options.events} is a duration, but --time {options.time} holds bare "
            f"numbers. If they count from 1970, give their unit, as in --time {options.time}:s. "
            "It is s, ms, us or ns."
        )


def _check_whole_series(group: Values, series: Values, options: OfRows) -> None:
    """Refuse a group with only some of a series' rows: it would split events and join others."""
    known = ~(group.missing | series.missing)
    groups, codes = group.values[known], series.values[known]
    group_of_series = groups[example_rows(codes, int(codes.max(initial=-1)) + 1)]
    if (group_of_series[codes] != groups).any():
        cuts = " ".join(f"--series {by}" for by in options.by if by not in options.series)
        raise InputError(
            "--events needs each series within one group, and --by splits one. "
            f"Drop --by, or cut the series there by adding {cuts}."
        )


class Incidents:
    """One detector's events in some rows, and its alerts at the threshold that the options ask for.

    A row without a score stays, and raises no alarm. Leaving it out would hide the incidents that a
    silent detector missed.
    """

    def __init__(self, batch: Batch, plan: Plan, name: str, rows: Any, options: OfRows) -> None:
        kept, _ = usable_rows(batch, [], rows)
        sample, unscored = Sample.of(batch, plan, name, kept), batch.detectors[name].missing[kept]
        block, tolerance = options.block_and_tolerance()
        # Where no row has a score, every threshold misses every event.
        is_silent = sample.threshold is None and sample.labels.any() and unscored.all()
        self._shows_threshold = not (sample.is_flag or is_silent)
        with silenced():
            self.found = fastroc.events(
                sample.labels,
                np.ma.masked_array(sample.values, unscored) if unscored.any() else sample.values,
                block=block,
                tolerance=tolerance,
                series=sample.series,
                time=sample.times,
                direction=sample.direction,
                nan_policy="omit",
            )
            self.alerts = self._choose(0 if is_silent else sample.threshold, options)

    def _choose(self, threshold: float | None, options: OfRows) -> "fastroc.Alerts | None":
        table = self.found.sweep()
        if threshold is not None:
            return self.found.at(threshold=threshold)
        if not (table.positives and table.negatives):
            return None
        criterion, value = options.alert_criterion()
        if criterion == "cost_ratio":
            return self.found._cheapest(value)
        return self.found.at(**{criterion: value})

    def notes(self) -> list[str]:
        """Return the reason why nothing is flagged, if ties are to blame."""
        reason = self.alerts and self.alerts._why_nothing
        return [reason] if reason else []

    def entry(self) -> Json:
        """Return a result's ``events``."""
        table = self.found.sweep()
        entry: Json = dict.fromkeys(EVENT_FIELDS)
        if self.alerts is None:
            return entry | {"events": table.positives, "quiet_blocks": table.negatives}
        entry = {name: getattr(self.alerts, name) for name in EVENT_FIELDS}
        entry["recall_interval"] = ends_of(*self.alerts.recall_interval)
        if isinstance(delay := entry["median_delay"], np.timedelta64):
            entry["median_delay"] = float(delay / np.timedelta64(1, "s"))
        return entry if self._shows_threshold else entry | {"threshold": None}


def compare_incidents(baseline: Incidents, candidate: Incidents) -> Json:
    """Return the ``events`` of `compare`."""
    test: Json = dict.fromkeys(["only_baseline", "only_candidate", "p_value"])
    if baseline.alerts and candidate.alerts:
        found = fastroc.compare_alerts(baseline.alerts, candidate.alerts)
        test = dict(zip(test, (found.only_a, found.only_b, found.p_value), strict=True))
    return {"baseline": baseline.entry(), "candidate": candidate.entry(), **test}
