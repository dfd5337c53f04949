"""Exact, fast metrics for binary classifiers and outlier detectors."""

from fastroc._decisions.dominance import dominates
from fastroc._decisions.hull import Hull, convex_hull
from fastroc._decisions.points import Points
from fastroc._engine.threads import threads
from fastroc._errors import InputError, UndefinedMetricWarning
from fastroc._inference.bootstrap import bootstrap
from fastroc._inference.delong import Comparison, auc_interval, compare_auc, compare_sweeps
from fastroc._metrics.columns import auc_by_column
from fastroc._metrics.confusion import Confusion, confusion
from fastroc._metrics.groups import auc_by_group, confusion_by_group
from fastroc._metrics.interval import Interval
from fastroc._metrics.point import OperatingPoint
from fastroc._metrics.scored import average_precision, roc_auc, sweep
from fastroc._metrics.sweep import Sweep
from fastroc._summaries.files import load, save
from fastroc._summaries.merge import merge
from fastroc._summaries.sketch import Sketch, sketch
from fastroc._warm_up import warm_up

__all__ = [
    "Comparison",
    "Confusion",
    "Hull",
    "InputError",
    "Interval",
    "OperatingPoint",
    "Points",
    "Sketch",
    "Sweep",
    "UndefinedMetricWarning",
    "auc_by_column",
    "auc_by_group",
    "auc_interval",
    "average_precision",
    "bootstrap",
    "compare_auc",
    "compare_sweeps",
    "confusion",
    "confusion_by_group",
    "convex_hull",
    "dominates",
    "load",
    "merge",
    "roc_auc",
    "save",
    "sketch",
    "sweep",
    "threads",
    "warm_up",
]
