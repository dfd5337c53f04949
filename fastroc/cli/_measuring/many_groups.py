"""The figures of many groups at once, where a call to the library for each would take longer."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fastroc
from fastroc._errors import silenced
from fastroc._types import Array
from fastroc.cli._measuring.results import Json, Measurement, ends_of
from fastroc.cli._measuring.samples import ALL_ROWS, Sample, usable_rows
from fastroc.cli._options.plan import Plan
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
    without_rows = _figures_of_nothing(Sample.of(batch, plan, name, slice(0)))
    found = [Measurement(name, None, row, figures=dict(without_rows)) for row in omitted.T.tolist()]
    is_scored = ~(batch.group.missing | batch.detectors[name].missing)
    for number in np.flatnonzero(np.bincount(groups[is_scored])):
        found[number].has_scores = True
    if sample.threshold is not None:
        _add_confusions(found, rows, **sample.flagged())
    if not sample.is_flag:
        _add_areas(found, rows, **sample.scored())
    return found


def _figures_of_nothing(empty: Sample) -> Json:
    measurement = Measurement("", None)
    if not empty.is_flag:
        measurement.summary = fastroc.sweep(empty.labels, empty.values, **empty.scored())
    if empty.threshold is not None:
        measurement.confusion = fastroc.confusion(empty.labels, empty.values, **empty.flagged())
    measurement.summarise(has_intervals=False)
    return measurement.figures


def _add_confusions(groups: list[Measurement], rows: list[Array], **options: Any) -> None:
    """Give each group its counts and rates, from the labels, values and groups of rows."""
    with silenced():
        columns = fastroc.confusion_by_group(*rows, **options).to_dict()
    for number, counts in _entries(columns.pop("keys"), columns):
        sizes = {"positives": counts["tp"] + counts["fn"], "negatives": counts["fp"] + counts["tn"]}
        groups[number].figures |= sizes | {"confusion": counts}


def _add_areas(groups: list[Measurement], rows: list[Array], **options: Any) -> None:
    """Give each group its areas, with their intervals unless the rows have weights."""
    with silenced():
        grouped = fastroc.sweep_by_group(*rows, **options)
    names = "positives", "negatives", "auc", "average_precision"
    for number, figures in _entries(grouped.keys, {name: getattr(grouped, name) for name in names}):
        groups[number].figures |= figures
    if options["sample_weight"] is not None:
        return
    bounds = dict(zip(names[2:], grouped._bounds(_LEVEL), strict=True))
    for number, ends in _entries(grouped.keys, bounds):
        groups[number].figures |= {f"{name}_interval": ends_of(*ends[name]) for name in ends}
    # The library words the cautions, which are alike for all groups with one row of a class.
    if (is_lone := np.minimum(grouped.positives, grouped.negatives) == 1).any():
        sweep, example = grouped.sweeps[int(np.argmax(is_lone))], Measurement("", None)
        example.add_intervals(sweep.auc_interval, sweep.average_precision_interval)
        for number in grouped.keys[is_lone].tolist():
            groups[number].cautions = example.cautions


def _entries(numbers: Array, columns: dict[str, Array]) -> Iterator[tuple[int, Json]]:
    for number, *row in zip(*(each.tolist() for each in (numbers, *columns.values())), strict=True):
        yield number, dict(zip(columns, row, strict=True))
