"""Adding batches of rows to the tally of each detector and group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fastroc
from fastroc import Confusion, Sketch, Sweep
from fastroc._types import Array
from fastroc.cli._exits import collecting
from fastroc.cli._measuring.many_groups import areas_by_group, confusions_by_group
from fastroc.cli._measuring.results import Figures, Tally
from fastroc.cli._options.commands import Report
from fastroc.cli._options.request import Plan
from fastroc.cli._reading.meanings import Batch, Values
from fastroc.cli._spelling import typed_number

MANY_GROUPS = 1000
"""From here on, the fixed cost of each group's calls outweighs one more sort of all rows."""


class Tallies:
    """The tallies of a report. Without a sketch, all rows must come in one batch."""

    def __init__(self, options: Report) -> None:
        self._options = options
        self._threshold = None if options.threshold is None else typed_number(options.threshold)
        self._tallies: dict[tuple[str, int | None], Tally] = {}
        self._labelled = np.zeros(2)

    def add(self, batch: Batch, plan: Plan) -> None:
        """Add a batch."""
        counted = ~batch.label.missing
        weights = None
        if batch.weight is not None:
            counted &= ~batch.weight.missing
            weights = batch.weight.values
        for i, own in enumerate((counted & ~batch.label.values, counted & batch.label.values)):
            self._labelled[i] += (
                np.count_nonzero(own) if weights is None else weights[own].sum(dtype=float)
            )
        at_once = self._has_many_plain_groups(batch)
        for group, rows in [(None, slice(None)), *([] if at_once else _groups(batch))]:
            for name, detector in batch.detectors.items():
                tally = self._tallies.setdefault((name, group), Tally(name, None, [0, 0, 0]))
                kept, omitted = usable_rows(batch, [detector], rows)
                tally.omitted = [a + b for a, b in zip(tally.omitted, omitted, strict=True)]
                self._measure(tally, batch, kept, plan)
        for name in batch.detectors if at_once else ():
            self._measure_groups_at_once(name, batch, plan)

    def prevalence(self) -> float | None:
        """Return the share of positives among all labelled rows."""
        return float(self._labelled[1] / self._labelled.sum()) if self._labelled.all() else None

    def in_order(self, by: list[str], groups: list[tuple[str, ...]]) -> list[Tally]:
        """Return each detector's tally of all rows, followed by those of its groups."""
        tallies, order = [], sorted(range(len(groups)), key=groups.__getitem__)
        for name in (name for name, group in self._tallies if group is None):
            tallies.append(self._tallies[name, None])
            for group in order:
                tallies.append(self._tallies[name, group])
                tallies[-1].group = dict(zip(by, groups[group], strict=True))
        return tallies

    def _has_many_plain_groups(self, batch: Batch) -> bool:
        """Tell whether there are many groups, and `many_groups` gives all that is asked of them."""
        if batch.group is None or batch.cluster is not None or self._options.sketch:
            return False
        return int(batch.group.values.max()) + 1 >= MANY_GROUPS

    def _measure_groups_at_once(self, name: str, batch: Batch, plan: Plan) -> None:
        assert batch.group is not None
        detector, score, label = batch.detectors[name], plan.scores.get(name), batch.label
        kept, _ = usable_rows(batch, [detector], slice(None))
        left_out = ~batch.group.missing
        left_out[kept] = False
        known, count = left_out & ~label.missing, batch.group.values.max() + 1
        classes = known & label.values, known & ~label.values, left_out & label.missing
        omitted = np.array([np.bincount(batch.group.values[r], minlength=count) for r in classes])

        rows = [label.values[kept], detector.values[kept], batch.group.values[kept]]
        options: dict[str, Any] = {"sample_weight": batch.weight and batch.weight.values[kept]}
        areas, confusions = {}, {}
        if score is None:
            confusions = confusions_by_group(rows, **options)
        else:
            options["direction"] = score.direction
            areas = areas_by_group(rows, **options)
            if self._threshold is not None:
                confusions = confusions_by_group(rows, threshold=self._threshold, **options)

        for group, own in enumerate(omitted.T.tolist()):
            tally = self._tallies[name, group] = Tally(name, None, own)
            counts = confusions.get(group)
            if group in areas:
                figures, tally.cautions = areas[group]
                tally.figures = figures._replace(confusion=counts) if counts else figures
            elif counts:
                sizes = counts["tp"] + counts["fn"], counts["fp"] + counts["tn"]
                tally.figures = Figures(*sizes, confusion=counts)
            else:  # All its rows were omitted.
                self._measure(tally, batch, slice(0), plan)

    def _measure(self, tally: Tally, batch: Batch, rows: Any, plan: Plan) -> None:
        labels, values = batch.label.values[rows], batch.detectors[tally.score].values[rows]
        options: dict[str, Any] = {"sample_weight": batch.weight and batch.weight.values[rows]}
        threshold = None
        if score := plan.scores.get(tally.score):
            threshold, options["direction"] = self._threshold, score.direction
            summary: Any = (fastroc.sketch if self._options.sketch else fastroc.sweep)(
                labels, values, **options
            )
            tally.summary = summary if tally.summary is None else tally.summary + summary
        if score is None or threshold is not None:
            counts = fastroc.confusion(labels, values, threshold=threshold, **options)
            tally.confusion = counts if tally.confusion is None else tally.confusion + counts
        if score and self._options.has_intervals() and all(tally.class_sizes()):
            with collecting(tally.cautions):
                if batch.cluster is None:
                    tally.interval = summary.auc_interval()
                else:
                    clusters = batch.cluster.values[rows]
                    tally.interval = fastroc.auc_interval(
                        labels, values, clusters=clusters, direction=score.direction
                    )


def tally_of_saved(total: Confusion | Sweep | Sketch) -> Tally:
    """Return the tally of saved summaries, from their sum."""
    if isinstance(total, Confusion):
        return Tally("merged", None, confusion=total)
    tally = Tally("merged", None, summary=total)
    unweighted = isinstance(total.positives, int)
    if isinstance(total, Sweep) and total.exact and unweighted and all(tally.class_sizes()):
        with collecting(tally.cautions):
            tally.interval = total.auc_interval()
    return tally


def usable_rows(batch: Batch, detectors: list[Values], rows: Any) -> tuple[Any, list[int]]:
    """Return those of `rows` with no missing value, and the counts of the rest as in `OMITTED`."""
    needed = filter(None, [*detectors, batch.weight, batch.group, batch.cluster])
    unlabelled = batch.label.missing[rows]
    lacking = unlabelled.copy()
    for column in needed:
        lacking |= column.missing[rows]
    if not lacking.any():
        return rows, [0, 0, 0]
    labels = batch.label.values[rows][lacking & ~unlabelled]
    omitted = [int(np.count_nonzero(own)) for own in (labels, ~labels, unlabelled)]
    return ~lacking if isinstance(rows, slice) else rows[~lacking], omitted


def _groups(batch: Batch) -> Iterator[tuple[int, Array]]:
    """Yield each group's number and rows."""
    if batch.group is not None:
        codes = batch.group.values
        order = np.argsort(codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            if not batch.group.missing[rows[0]]:
                yield int(codes[rows[0]]), rows
