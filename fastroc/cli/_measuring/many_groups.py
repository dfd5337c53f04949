"""The figures of many groups at once, where a call to the library for each would take longer."""

from typing import Any

import numpy as np

import fastroc
from fastroc import GroupedSweep
from fastroc._errors import silenced
from fastroc._types import Array
from fastroc.cli._exits import collecting
from fastroc.cli._measuring.results import Figures, Json, Measurement
from fastroc.cli._measuring.samples import Sample, usable_rows
from fastroc.cli._options.request import Plan
from fastroc.cli._reading.meanings import Batch

_LEVEL = 0.95


def measurements_by_group(batch: Batch, plan: Plan, name: str) -> list[Measurement]:
    """Return one detector's measurement in each group, in the order of the groups' numbers."""
    assert batch.group is not None
    label, groups = batch.label, batch.group.values
    kept, _ = usable_rows(batch, [batch.detectors[name]], slice(None))
    left_out = ~batch.group.missing
    left_out[kept] = False
    known, count = left_out & ~label.missing, groups.max() + 1
    classes = known & label.values, known & ~label.values, left_out & label.missing
    omitted = np.array([np.bincount(groups[own], minlength=count) for own in classes])

    sample = Sample.of(batch, plan, name, kept)
    rows = [sample.labels, sample.values, groups[kept]]
    areas = {} if sample.is_flag else _areas_by_group(rows, **sample.scored())
    confusions = {} if sample.threshold is None else _confusions_by_group(rows, **sample.flagged())
    without_rows = _figures_of_nothing(Sample.of(batch, plan, name, slice(0)))

    measurements = [
        Measurement(name, None, own, figures=without_rows) for own in omitted.T.tolist()
    ]
    for group, measurement in enumerate(measurements):
        counts = confusions.get(group)
        if group in areas:
            figures, measurement.cautions = areas[group]
            measurement.figures = figures._replace(confusion=counts) if counts else figures
        elif counts:
            sizes = counts["tp"] + counts["fn"], counts["fp"] + counts["tn"]
            measurement.figures = Figures(*sizes, confusion=counts)
    return measurements


def _figures_of_nothing(empty: Sample) -> Figures:
    measurement = Measurement("", None)
    if not empty.is_flag:
        measurement.summary = fastroc.sweep(empty.labels, empty.values, **empty.scored())
    if empty.threshold is not None:
        measurement.confusion = fastroc.confusion(empty.labels, empty.values, **empty.flagged())
    measurement.summarise(None)
    return measurement.figures


def _confusions_by_group(rows: list[Array], **options: Any) -> dict[int, Json]:
    """Return the counts and rates of each group, from the labels, values and groups of rows."""
    with silenced():
        columns = fastroc.confusion_by_group(*rows, **options).to_dict()
    numbers = columns.pop("keys").tolist()
    entries = zip(*(column.tolist() for column in columns.values()), strict=True)
    return {
        n: dict(zip(columns, own, strict=True)) for n, own in zip(numbers, entries, strict=True)
    }


def _areas_by_group(rows: list[Array], **options: Any) -> dict[int, tuple[Figures, list[str]]]:
    """Return the figures of each group, and the cautions about its interval."""
    with silenced():
        grouped = fastroc.sweep_by_group(*rows, **options)
    columns = (
        grouped.keys,
        grouped.positives,
        grouped.negatives,
        grouped.auc,
        grouped.average_precision,
    )
    weighted = options["sample_weight"] is not None
    intervals = [(None, [])] * len(grouped.keys) if weighted else _intervals(grouped)
    return {
        number: (Figures(positives, negatives, auc, interval, None, precision), cautions)
        for number, positives, negatives, auc, precision, (interval, cautions) in zip(
            *(column.tolist() for column in columns), intervals, strict=True
        )
    }


def _intervals(grouped: GroupedSweep) -> list[tuple[list[float] | None, list[str]]]:
    """Return the interval of each group's AUC, if it has one, and the cautions about it."""
    fewest = np.minimum(grouped.positives, grouped.negatives)
    cautions: list[str] = []
    if 1 in fewest:  # The library words them.
        with collecting(cautions):
            grouped.sweeps[int(np.argmax(fewest == 1))].auc_interval()
    of_auc, _ = grouped._bounds(_LEVEL)
    return [
        (bounds if rows > 1 else None, cautions if rows == 1 else [])
        for bounds, rows in zip(of_auc.tolist(), fewest.tolist(), strict=True)
    ]
