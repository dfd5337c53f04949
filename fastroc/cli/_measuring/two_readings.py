"""Exact measurements from two readings of the files, which hold only the positives.

An ROC curve turns only at the scores of positives. The first reading keeps those, and does all the
counting. The second ranks the negatives among them.
"""

from collections.abc import Iterable

from fastroc import Sweep
from fastroc._algorithms.ranking.two_passes import FirstPass, PassesDifferError, SecondPass
from fastroc.cli._measuring.measurements import Measurements
from fastroc.cli._measuring.samples import ALL_ROWS, Sample, usable_rows
from fastroc.cli._options.commands import Report
from fastroc.cli._reading.batches import Batches
from fastroc.cli._reading.meanings import Batch


def read_twice(
    first_reading: Iterable[Batch], batches: Batches, options: Report
) -> Measurements | None:
    """Return the finished measurements, or None if a score's type changes from batch to batch.

    Such batches cannot be counted one by one, since a threshold is rounded to the type that holds
    them all, and only the last batch settles that.
    """
    measurements = Measurements(options)
    firsts = {name: FirstPass(score.direction) for name, score in batches.plan.scores.items()}
    types: dict[str, object] = {}
    for batch in first_reading:
        for name, sample in measurements.count(batch, batches.plan).items():
            scores, missing = batch.detectors[name]
            if not missing.all() and types.setdefault(name, scores.dtype) != scores.dtype:
                return None
            firsts[name].add(sample.checked())
    try:
        measurements.finish(_rank_negatives(firsts, batches))
    except PassesDifferError:
        raise batches.changed_error() from None
    return measurements


def _rank_negatives(firsts: dict[str, FirstPass], batches: Batches) -> dict[str, Sweep]:
    seconds = {name: SecondPass(first.finish()) for name, first in firsts.items()}
    for batch in batches:
        for name in seconds:
            kept, _ = usable_rows(batch, [batch.detectors[name]], ALL_ROWS)
            seconds[name].add(Sample.of(batch, batches.plan, name, kept).checked())
    # Each index is freed before the next sweep is made.
    return {name: Sweep._from_second_pass(seconds.pop(name)) for name in firsts}
