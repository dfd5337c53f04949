"""The events that a detector catches, with its false alarms and what chance would catch."""

import numpy as np

import fastroc
from fastroc import Events
from fastroc._algorithms.tables.numbering import example_rows
from fastroc._errors import InputError, silenced
from fastroc.cli._measuring.results import Json
from fastroc.cli._measuring.samples import Sample
from fastroc.cli._options.commands import Report
from fastroc.cli._reading.meanings import Batch

EVENT_FIELDS = (
    "events",
    "quiet_blocks",
    "threshold",
    "caught",
    "false_alarms",
    "chance",
    "median_delay",
)


def with_whole_series(batch: Batch, options: Report) -> Batch:
    """Return the rows with series that no group cuts. Without --series, the groups are the series.

    A group that took some of a series' rows would split its events, and join rows that lie apart.
    """
    if batch.group is None or batch.series is None:
        return batch._replace(series=batch.series or batch.group)
    known = ~(batch.group.missing | batch.series.missing)
    groups, series = batch.group.values[known], batch.series.values[known]
    group_of_series = groups[example_rows(series, int(series.max(initial=-1)) + 1)]
    if (group_of_series[series] != groups).any():
        cuts = " ".join(f"--series {by}" for by in options.by if by not in options.series)
        raise InputError(
            "--events needs each series within one group, and --by splits one. "
            f"Drop --by, or cut the series there by adding {cuts}."
        )
    return batch


def find_events(sample: Sample, options: Report) -> Events:
    """Return the events of rows that are in the order of the files."""
    block, tolerance = options.block_and_tolerance()
    with silenced():
        return fastroc.events(
            sample.labels,
            sample.values,
            block=block,
            tolerance=tolerance,
            series=sample.series,
            direction=sample.direction,
        )


def events_entry(found: Events, sample: Sample, max_fpr: float) -> Json:
    """Return a result's ``events``: at the detector's threshold, or else the best within budget."""
    table = found.sweep()
    entry: Json = dict.fromkeys(EVENT_FIELDS)
    entry |= {"events": table.positives, "quiet_blocks": table.negatives}
    both = table.positives and table.negatives
    if sample.threshold is None and not both:
        return entry
    with silenced():
        point = table.at(
            threshold=sample.threshold, max_fpr=max_fpr if sample.threshold is None else None
        )
    assert point.confusion is not None
    entry |= {"caught": point.confusion.tp, "false_alarms": point.confusion.fp}
    if not sample.is_flag:
        entry["threshold"] = point.threshold
    if both:
        entry["chance"] = found.chance(point.fpr)
    if point.confusion.tp:
        entry["median_delay"] = float(np.nanmedian(found.delays(point.threshold)))
    return entry
