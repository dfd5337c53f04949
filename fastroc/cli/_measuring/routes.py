"""The choice of how often a report reads its files, and of what it holds meanwhile."""

import contextlib
import itertools

from fastroc.cli._measuring.measurements import Measurements
from fastroc.cli._measuring.two_readings import read_twice
from fastroc.cli._options.commands import Report
from fastroc.cli._reading.batches import Batches
from fastroc.cli._reading.joining import HeldRows

SMALL_BYTES = 128 << 20
"""Rows that take no more are held. A second reading would cost time, and save little."""
MAX_SHARE_READ_TWICE = 1 / 4
"""Two readings take about 80 bytes a positive, and one takes 33 a row."""


def measure_files(batches: Batches, options: Report) -> Measurements:
    """Return the finished measurements of all rows, by the route that holds least."""
    # Sketches and the counts of flags add up, so they need no row after its batch.
    if options.sketch or not (options.score or options.needs_every_row()):
        return Measurements.of_batches(batches, options)
    if options.needs_every_row() or not batches.can_be_read_again():
        return _hold_all(batches, options)
    return _hold_until_large(batches, options)


def _hold_all(batches: Batches, options: Report) -> Measurements:
    return Measurements.of_all_rows(batches.joined(), batches.plan, options)


def _hold_until_large(batches: Batches, options: Report) -> Measurements:
    """Hold the rows until they prove many and their positives few, and then let them go.

    A file's size would not tell: it may be compressed, or consist mostly of other columns.
    """
    held = HeldRows()
    with contextlib.closing(iter(batches)) as unread:
        for batch in unread:
            held.add(batch)
            few_positives = held.positives <= MAX_SHARE_READ_TWICE * held.rows
            if held.size_in_bytes > SMALL_BYTES and few_positives:
                break
        else:
            return Measurements.of_all_rows(held.joined(), batches.plan, options)
        measurements = read_twice(itertools.chain(held.released(), unread), batches, options)
    return measurements or _hold_all(batches, options)
