"""Adding batches of rows to the measurement of each detector and group."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

import fastroc
from fastroc import Sweep
from fastroc.cli._exits import collecting
from fastroc.cli._measuring.incidents import Incidents, ready_for_events
from fastroc.cli._measuring.many_groups import measurements_by_group
from fastroc.cli._measuring.resampled import bootstrap_intervals
from fastroc.cli._measuring.results import Json, Measurement
from fastroc.cli._measuring.samples import ALL_ROWS, Sample, class_sizes, rows_by_group, usable_rows
from fastroc.cli._options.commands import Report
from fastroc.cli._options.plan import Plan
from fastroc.cli._reading.batches import Batches
from fastroc.cli._reading.meanings import Batch

MANY_GROUPS = 1000
"""From here on, the fixed cost of each group's calls outweighs one more sort of all rows."""


class Measurements:
    """All that a report measures: `of_all_rows`, `of_batches`, or by `count` and then `finish`."""

    def __init__(self, options: Report) -> None:
        self._options = options
        self._measurements: dict[tuple[str, int | None], Measurement] = {}
        self._labelled = np.zeros(2)

    @classmethod
    def of_all_rows(cls, batch: Batch, plan: Plan, options: Report) -> Self:
        """Return the finished measurements of a batch that holds all rows."""
        self = cls(options)
        if options.events:
            batch = ready_for_events(batch, options)
        at_once = self._has_many_plain_groups(batch)
        for name in batch.detectors if at_once else ():
            for number, measurement in enumerate(measurements_by_group(batch, plan, name)):
                self._measurements[name, number] = measurement
        for measurement, sample, rows in self._count(batch, plan, in_groups=not at_once):
            is_overall = rows is ALL_ROWS
            _measure(measurement, sample, options, is_saved=is_overall and bool(options.save))
            if options.events:
                found = Incidents(batch, plan, measurement.score, rows, options)
                measurement.events, measurement.figures["events"] = found.found, found.entry()
                measurement.notes += found.notes()
            if not is_overall:  # Only the hulls and the picture need more than figures.
                measurement.summary = measurement.events = None
        return self

    @classmethod
    def of_batches(cls, batches: Batches, options: Report) -> Self:
        """Return the finished counts and sketches, which hold no row after its batch."""
        self = cls(options)
        for batch in batches:
            for measurement, sample, _ in self._count(batch, batches.plan, in_groups=True):
                if not sample.is_flag:
                    sketch: Any = fastroc.sketch(sample.labels, sample.values, **sample.scored())
                    measurement.summary = (measurement.summary or 0) + sketch
        self.finish({})
        return self

    def count(self, batch: Batch, plan: Plan) -> dict[str, Sample]:
        """Add a batch to the counts alone. Return each score's usable rows, to be swept."""
        counted = self._count(batch, plan, in_groups=False)
        return {each.score: sample for each, sample, _ in counted if not sample.is_flag}

    def finish(self, sweeps: dict[str, Sweep]) -> None:
        """Work out the figures of all batches. After `count`, each score needs its sweep."""
        options = self._options
        for name, sweep in sweeps.items():
            self._measurements[name, None].summary = sweep
        for measurement in self._measurements.values():
            measurement.summarise(options.has_closed_intervals(), options.max_fpr, options.top_k())

    def prevalence(self) -> float | None:
        """Return the share of positives among all labelled rows."""
        return float(self._labelled[1] / self._labelled.sum()) if self._labelled.all() else None

    def in_order(self, groups: list[tuple[int, dict[str, str]]]) -> list[Measurement]:
        """Return each detector's measurement of all rows, and then those of the named groups."""
        measurements = []
        for name in (name for name, number in self._measurements if number is None):
            measurements.append(self._measurements[name, None])
            for number, group in groups:
                measurements.append(self._measurements[name, number])
                measurements[-1].group = group
        return measurements

    def _count(
        self, batch: Batch, plan: Plan, in_groups: bool
    ) -> Iterator[tuple[Measurement, Sample, Any]]:
        """Count a batch's rows, and yield each measurement with its sample and its group's rows."""
        self._labelled += class_sizes(batch, ALL_ROWS)
        # All rows come last, since their sweep stays, and would add to what the groups take.
        groups: Iterable[tuple[int | None, Any]] = rows_by_group(batch) if in_groups else ()
        for group, rows in itertools.chain(groups, [(None, ALL_ROWS)]):
            for name, detector in batch.detectors.items():
                measurement = self._measurements.setdefault(
                    (name, group), Measurement(name, None, [0, 0, 0])
                )
                kept, omitted = usable_rows(batch, [detector], rows)
                measurement.omitted = [
                    a + b for a, b in zip(measurement.omitted, omitted, strict=True)
                ]
                measurement.has_scores |= not detector.missing[rows].all()
                sample = Sample.of(batch, plan, name, kept)
                if sample.threshold is not None:
                    counts = fastroc.confusion(sample.labels, sample.values, **sample.flagged())
                    measurement.confusion = (measurement.confusion or 0) + counts
                yield measurement, sample, rows

    def _has_many_plain_groups(self, batch: Batch) -> bool:
        """Tell whether there are many groups, and `many_groups` gives all that is asked of them."""
        if batch.group is None or batch.cluster is not None or self._options.optional_fields():
            return False
        return int(batch.group.values.max()) + 1 >= MANY_GROUPS


def _measure(measurement: Measurement, sample: Sample, options: Report, is_saved: bool) -> None:
    """Work out what is asked of one detector's scored rows in one group."""
    has_intervals, rows = options.has_closed_intervals(), (sample.labels, sample.values)
    is_clustered = sample.clusters is not None
    has_both_classes = sample.labels.any() and not sample.labels.all()
    if not sample.is_flag:
        # These come first, so that their memory is free again when the sweep is made.
        if has_intervals and is_clustered and has_both_classes:
            given: Json = {"clusters": sample.clusters, "direction": sample.direction}
            measurement.add_intervals(
                lambda: fastroc.auc_interval(*rows, **given),
                lambda: fastroc.average_precision_interval(*rows, **given),
            )
        measurement.summary = sample.sweep(complete=is_saved)
    measurement.summarise(has_intervals and not is_clustered, options.max_fpr, options.top_k())
    if options.bootstrap:
        with collecting(measurement.cautions):
            figures = measurement.figures
            figures["intervals"] = bootstrap_intervals(sample, figures, options)
