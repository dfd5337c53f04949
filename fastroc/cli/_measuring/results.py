"""The figures of each detector in each group, and the entries that they make in the JSON."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import fastroc
from fastroc import Confusion, Interval, Sketch, Sweep
from fastroc._errors import absent_class, silenced
from fastroc._summaries.rates import NAMES

FORMAT = 1
Json = dict[str, Any]
Models = dict[str, Sweep | Confusion]
OMITTED = "positives", "negatives", "unlabelled"


class Figures(NamedTuple):
    """The fields of a result that are measured. Those that do not apply are None."""

    positives: float
    negatives: float
    auc: float | None = None
    auc_interval: list[float] | None = None
    auc_bounds: list[float] | None = None
    average_precision: float | None = None
    confusion: Json | None = None


@dataclass
class Tally:
    """One detector's rows in one group, or in all of them."""

    score: str
    group: dict[str, str] | None
    omitted: Any = None
    """Rows left out, in the order of `OMITTED`. None where that is not known."""
    summary: Sweep | Sketch | None = None
    confusion: Confusion | None = None
    interval: Interval | None = None
    cautions: list[str] = field(default_factory=list)
    figures: Figures | None = None
    """Given, in place of the summary and counts, where many groups were measured at once."""

    def sweep(self) -> Sweep | None:
        """Return the counts at each threshold, if the detector has scores."""
        return self.summary.to_sweep() if isinstance(self.summary, Sketch) else self.summary

    def class_sizes(self) -> tuple[float, float]:
        """Return the positives and the negatives."""
        if self.summary is not None:
            return self.summary.positives, self.summary.negatives
        negatives, positives = (
            self.confusion.matrix.sum(axis=1).tolist() if self.confusion else (0, 0)
        )
        return positives, negatives

    def result(self) -> Json:
        """Return the entry of ``results``."""
        measured = (self.figures or self._own_figures())._asdict()
        sizes = {name: measured.pop(name) for name in ("positives", "negatives")}
        return {
            "score": self.score,
            "group": self.group,
            **sizes,
            "omitted": dict(zip(OMITTED, self.omitted or [None] * 3, strict=True)),
            **measured,
            "undefined": absent_class(*sizes.values()),
        }

    def _own_figures(self) -> Figures:
        sweep, interval, counts = self.sweep(), self.interval, self.confusion
        sketch = self.summary if isinstance(self.summary, Sketch) else None
        with silenced():
            return Figures(
                *self.class_sizes(),
                auc=sweep.auc() if sweep else None,
                auc_interval=_pair(interval.low, interval.high) if interval else None,
                auc_bounds=_pair(*sketch.auc_bounds()) if sketch else None,
                average_precision=sweep.average_precision() if sweep else None,
                confusion=_counts_and_rates(counts) if counts else None,
            )


def _counts_and_rates(counts: Confusion) -> Json:
    return vars(counts) | {name: getattr(counts, name) for name in NAMES}


def _pair(low: float, high: float) -> list[float] | None:
    return None if math.isnan(low) else [low, high]


def models_of(tallies: list[Tally]) -> Models:
    """Return the detectors that have a curve or a point over all rows."""
    overall = (t for t in tallies if t.group is None and not absent_class(*t.class_sizes()))
    return {t.score: model for t in overall if (model := t.sweep() or t.confusion) is not None}


def hull_entries(models: Models, cost_ratio: float, prevalence: float | None) -> list[Json]:
    """Return the entries of ``hull``."""
    if not models:
        return []
    hull = fastroc.convex_hull(models)
    optimum = hull.optimum(1, cost_ratio, prevalence)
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
