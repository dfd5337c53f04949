"""The figures of many groups at once, where a call to the library for each would take longer."""

from typing import Any

import numpy as np

import fastroc
from fastroc._errors import silenced
from fastroc._types import Array
from fastroc.cli._measuring.results import Figures, Json, Measurement, ends_of
from fastroc.cli._measuring.samples import ALL_ROWS, Sample, usable_rows
from fastroc.cli._options.request import Plan
from fastroc.cli._reading.meanings import Batch

_LEVEL = 0.95


def measurements_by_group(batch: Batch, plan: Plan, name: str) -> list[Measurement]:
    """Return one detector's measurement in each group, in the order of the groups' numbers."""
    assert batch.group is not None
    label, groups = batch.label, batch.group.values
    kept, _ = usable_rows(batch, [batch.detectors[name]], ALL_ROWS)
    left_out = ~batch.group.missing
    left_out[kept] = False
    known, count = left_out & ~label.missing, groups.max() + 1
    classes = known & label.values, known & ~label.values, left_out & label.missing
    omitted = np.array([np.bincount(groups[kind], minlength=count) for kind in classes])

    sample = Sample.of(batch, plan, name, kept)
    rows = [sample.labels, sample.values, groups[kept]]
    areas = {} if sample.is_flag else _areas_by_group(rows, **sample.scored())
    confusions = {} if sample.threshold is None else _confusions_by_group(rows, **sample.flagged())
    without_rows = _figures_of_nothing(Sample.of(batch, plan, name, slice(0)))

    measurements = [
        Measurement(name, None, row, figures=without_rows) for row in omitted.T.tolist()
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
    measurement.summarise(has_intervals=False)
    return measurement.figures


def _confusions_by_group(rows: list[Array], **options: Any) -> dict[int, Json]:
    """Return the counts and rates of each group, from the labels, values and groups of rows."""
    with silenced():
        columns = fastroc.confusion_by_group(*rows, **options).to_dict()
    numbers = columns.pop("keys")
    return _by_number(numbers, {name: column.tolist() for name, column in columns.items()})


def _areas_by_group(rows: list[Array], **options: Any) -> dict[int, tuple[Figures, list[str]]]:
    """Return the figures of each group, and the cautions about its intervals."""
    with silenced():
        grouped = fastroc.sweep_by_group(*rows, **options)
    names = "positives", "negatives", "auc", "average_precision"
    columns = {name: getattr(grouped, name).tolist() for name in names}
    lone = Measurement("", None)
    has_lone_row = np.minimum(grouped.positives, grouped.negatives) == 1
    if options["sample_weight"] is None:
        for name, bounds in zip(names[2:], grouped._bounds(_LEVEL), strict=True):
            columns[f"{name}_interval"] = [ends_of(*ends) for ends in bounds.tolist()]
        if has_lone_row.any():  # The library words the cautions, which are alike for all of these.
            sweep = grouped.sweeps[int(np.argmax(has_lone_row))]
            lone.intervals(sweep.auc_interval, sweep.average_precision_interval)
    return {
        number: (Figures(**figures), lone.cautions if is_lone else [])
        for (number, figures), is_lone in zip(
            _by_number(grouped.keys, columns).items(), has_lone_row.tolist(), strict=True
        )
    }


def _by_number(numbers: Array, columns: dict[str, list[Any]]) -> dict[int, Json]:
    entries = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return dict(zip(numbers.tolist(), entries, strict=True))
