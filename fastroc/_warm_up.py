"""Compiling every kernel ahead of time."""

import numpy as np

from fastroc._algorithms.tables import FEW_ROWS
from fastroc._decisions.hull import convex_hull
from fastroc._errors import silenced
from fastroc._metrics.bootstrap import bootstrap
from fastroc._metrics.by_group import auc_by_group, confusion_by_group
from fastroc._metrics.delong import auc_interval, compare_auc
from fastroc._metrics.predicted import confusion
from fastroc._metrics.scored import average_precision, roc_auc, sketch, sweep
from fastroc._summaries.sweep import Sweep


def warm_up() -> None:
    """Compile all of fastroc now, and store it in the disk cache.

    Run it while building a container image, so that no job pays for compiling. The cache serves
    processes with the same versions of Python, NumPy and Numba, on the same model of CPU.

    Examples
    --------
    >>> import fastroc
    >>> fastroc.warm_up()
    """
    scores = np.arange(2.0 * FEW_ROWS)
    labels, groups = scores % 3 == 0, scores.astype(np.int64) % 4
    with silenced():
        for score_type in (np.float32, np.float64):
            roc_auc(labels, scores.astype(score_type))
            roc_auc(labels[:8], scores[:8].astype(score_type))
            confusion(labels, scores.astype(score_type), threshold=1)
        for label_type in ("i1", "i2", "i4", "i8", "f4", "f8"):
            confusion(labels.astype(label_type) + 1, labels, pos_label=2)
        for weights in (None, np.ones(len(scores))):
            roc_auc(labels, scores, sample_weight=weights)
            average_precision(labels, scores, sample_weight=weights)
            confusion(labels, labels, sample_weight=weights)
            table = sweep(labels, scores, sample_weight=weights)
            convex_hull(table + table)
            table.auc()
            table.average_precision()
            sketch(labels, scores, max_bins=16, sample_weight=weights).auc()
            auc_by_group(labels, scores, groups, sample_weight=weights)
            confusion_by_group(labels, labels, groups, sample_weight=weights)
        for clusters in (None, groups):
            auc_interval(labels, scores, clusters=clusters)
            compare_auc(labels, scores, scores, clusters=clusters)
            bootstrap(labels, scores, Sweep.auc, n_resamples=2, clusters=clusters)
