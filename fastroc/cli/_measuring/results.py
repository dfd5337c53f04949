"""The figures of each detector in each group, and the entries that they make in the JSON."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

import fastroc
from fastroc import Confusion, Interval, Sketch, Sweep
from fastroc._errors import absent_class, silenced
from fastroc._summaries.rates import NAMES
from fastroc.cli._exits import collecting

FORMAT = 1
Json = dict[str, Any]
Models = dict[str, Sweep | Confusion]
_GetsInterval = Callable[[], Interval]
OMITTED = "positives", "negatives", "unlabelled"
COUNTS = "tp", "fp", "fn", "tn"
SHOWN_RATES = {
    "confusion": (
        "recall",
        "specificity",
        "precision",
        "accuracy",
        "balanced_accuracy",
        "f1",
        "mcc",
    ),
    "at_max_fpr": ("recall", "specificity", "precision"),
    "top": ("recall", "specificity", "precision"),
}
"""For each field that holds counts, the rates that the tables print and that get an interval."""
_FIRST = "score", "group", "positives", "negatives", "omitted"
_MEASURED = "auc", "auc_interval", "auc_bounds", "average_precision", "confusion"
_LAST = "undefined", "average_precision_interval", "average_precision_bounds"
"""Fields that were added later come last, so that the earlier columns of the CSV stay in place."""


@dataclass
class Measurement:
    """What is known of one detector in one group, or in all rows."""

    score: str
    group: dict[str, str] | None
    omitted: Any = None
    """Rows left out, in the order of `OMITTED`. None where that is not known."""
    has_scores: bool = False
    """Whether any of a group's rows has a score, even one that was left out."""
    summary: Sweep | Sketch | None = None
    confusion: Confusion | None = None
    events: "fastroc.Events | None" = None
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What explains a figure that would puzzle its reader."""
    figures: Json = field(default_factory=dict)
    """The fields of the result that apply, once all rows are in."""

    @classmethod
    def of_saved(cls, total: Confusion | Sweep | Sketch) -> Self:
        """Return the finished measurement of saved summaries, from their sum."""
        if isinstance(total, Confusion):
            self = cls("merged", None, confusion=total)
        else:
            self = cls("merged", None, summary=total)
        counts_rows = isinstance(total, Sweep) and total.exact and isinstance(total.positives, int)
        self.summarise(has_intervals=counts_rows)
        return self

    def name(self) -> str:
        """Return the detector and the group, as a message names them."""
        return f"{self.score}, {group_name(self.group)}"

    def sweep(self) -> Sweep | None:
        """Return the counts at each threshold, if the detector has scores."""
        return self.summary.to_sweep() if isinstance(self.summary, Sketch) else self.summary

    def class_sizes(self) -> tuple[float, float]:
        """Return the positives and the negatives in the summary or the counts."""
        if self.summary is not None:
            return self.summary.positives, self.summary.negatives
        negatives, positives = (
            self.confusion.matrix.sum(axis=1).tolist() if self.confusion else (0, 0)
        )
        return positives, negatives

    def summarise(
        self, has_intervals: bool, max_fpr: float | None = None, k: float | None = None
    ) -> None:
        """Work out the figures that follow from the summary and the counts."""
        sweep, sizes, found = self.sweep(), self.class_sizes(), self.figures
        found["positives"], found["negatives"] = sizes
        if sweep and has_intervals and all(sizes):
            self.add_intervals(sweep.auc_interval, sweep.average_precision_interval)
        with silenced():
            if self.confusion:
                found["confusion"] = _with_rates(self.confusion)
            if sweep:
                found |= {"auc": sweep.auc(), "average_precision": sweep.average_precision()}
            if isinstance(sketch := self.summary, Sketch):
                found["auc_bounds"] = ends_of(*sketch.auc_bounds())
                found["average_precision_bounds"] = ends_of(*sketch.average_precision_bounds())
            if sweep and max_fpr is not None and all(sizes):
                point = sweep.at(max_fpr=max_fpr)
                found["at_max_fpr"] = {"threshold": point.threshold} | _with_rates(point.confusion)
                if point.threshold is None:
                    self.notes.append(_why_nothing_is_flagged(sweep))
            if sweep and k is not None:
                found["top"] = {"k": k} | _with_rates(sweep.top(k))

    def add_intervals(self, of_auc: _GetsInterval, of_precision: _GetsInterval) -> None:
        """Work out the intervals of both areas, and keep the warnings about them."""
        with collecting(self.cautions):
            for name, found in (("auc", of_auc()), ("average_precision", of_precision())):
                self.figures[f"{name}_interval"] = ends_of(found.low, found.high)

    def result(self, asked: Collection[str] = ()) -> Json:
        """Return the entry of ``results``, with the optional fields that are `asked` for."""
        known = self.figures | {
            "score": self.score,
            "group": self.group,
            "omitted": dict(zip(OMITTED, self.omitted or [None] * 3, strict=True)),
            "undefined": why_undefined(self.figures, self.omitted or [0, 0, 0]),
        }
        return {name: known.get(name) for name in (*_FIRST, *_MEASURED, *asked, *_LAST)}


def why_undefined(sizes: Json, omitted: list[int]) -> str | None:
    """Say which class is absent from the rows that were used, and whether it was omitted."""
    positives, negatives = sizes["positives"], sizes["negatives"]
    if not (positives or negatives) and any(omitted):
        return "all rows were omitted"
    if not positives and omitted[0]:
        return "all positives were omitted"
    if not negatives and omitted[1]:
        return "all negatives were omitted"
    return absent_class(positives, negatives)


def _why_nothing_is_flagged(sweep: Sweep) -> str:
    first = int(np.argmax(sweep.tp > 0))
    tied = sweep.fp[first] > (sweep.fp[first - 1] if first else 0)
    return (
        f"--max-fpr flags nothing. The strictest threshold that catches a positive, "
        f"{sweep.thresholds[first]!s}, flags {sweep.fpr[first]:.4g} of the negatives"
        f"{', some of which tie with it' * bool(tied)}."
    )


def _with_rates(counts: Confusion | None) -> Json:
    return vars(counts) | {name: getattr(counts, name) for name in NAMES}


def ends_of(low: float, high: float) -> list[float] | None:
    """Return an interval as the JSON has it."""
    return None if math.isnan(low) else [low, high]


def interval_of(result: Json, name: str = "auc") -> Any:
    """Return the interval of a result's figure, in closed form or else resampled, if it has one."""
    return result.get(f"{name}_interval") or result.get("intervals", {}).get(name)


def group_name(group: dict[str, str] | None) -> str:
    """Return a group as its keys."""
    return "(all rows)" if group is None else ", ".join(f"{k}={v}" for k, v in group.items())


def interval_name(field: str, rate: str) -> str:
    """Return the name in ``intervals`` of a rate in one of the fields of `SHOWN_RATES`."""
    return rate if field == "confusion" else f"{field}.{rate}"


def models_of(measurements: list[Measurement]) -> Models:
    """Return the detectors that have a curve or a point over all rows."""
    overall = (m for m in measurements if m.group is None and not absent_class(*m.class_sizes()))
    return {m.score: model for m in overall if (model := m.sweep() or m.confusion) is not None}


def events_of(measurements: list[Measurement]) -> dict[str, "fastroc.Events"]:
    """Return each detector's events over all rows, where there are also quiet blocks."""
    found = {m.score: m.events for m in measurements if m.events is not None}
    return {name: e for name, e in found.items() if e.sweep().positives and e.sweep().negatives}


def event_hull_entries(measurements: list[Measurement], cost_ratio: float | None) -> list[Json]:
    """Return the entries of ``event_hull``, in which a miss is a whole event."""
    sweeps = {name: found.sweep() for name, found in events_of(measurements).items()}
    # Detectors share their events, but each lacks the quiet blocks in which it has no score.
    shares = [sweep.positives / (sweep.positives + sweep.negatives) for sweep in sweeps.values()]
    flags = {m.score for m in measurements if "auc" not in m.figures}
    models: Any = {n: s.at(threshold=1).confusion if n in flags else s for n, s in sweeps.items()}
    return hull_entries(models, cost_ratio, min(shares, default=None))


def hull_entries(models: Models, cost_ratio: float | None, prevalence: float | None) -> list[Json]:
    """Return the entries of ``hull``."""
    if not models:
        return []
    hull = fastroc.convex_hull(models)
    optimum = hull.optimum(1, 1 if cost_ratio is None else cost_ratio, prevalence)
    return [
        {
            "source": each.point.source,
            "threshold": each.point.threshold,
            "fpr": each.point.fpr,
            "tpr": each.point.tpr,
            "cost_ratio": [each.low, each.high],
            "optimal": each.point is optimum,
        }
        for each in hull.cost_ranges(prevalence)
    ]
