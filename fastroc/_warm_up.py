"""Compiling every kernel ahead of time."""

import numpy as np

from fastroc._algorithms.rare_class import ONE_CALL_ROWS
from fastroc._decisions.hull import convex_hull
from fastroc._errors import silenced
from fastroc._metrics.bootstrap import bootstrap
from fastroc._metrics.by_group import auc_by_group, confusion_by_group
from fastroc._metrics.delong import auc_interval, compare_auc
from fastroc._metrics.events import events
from fastroc._metrics.group_sweeps import sweep_by_group
from fastroc._metrics.predicted import confusion
from fastroc._metrics.scored import average_precision, roc_auc, sketch, sweep
from fastroc._metrics.vus import vus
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
    scores = np.arange(2.0 * ONE_CALL_ROWS)
    common, rare, groups = scores % 3 == 0, scores % 100 == 0, scores.astype(np.int64) % 4
    with silenced():
        for label_type in ("i1", "i2", "i4", "i8", "f4", "f8"):
            confusion(common.astype(label_type) + 1, common, pos_label=2)
        for own in (scores.astype(np.float32), scores):
            roc_auc(common[:8], own[:8])
            roc_auc(rare, own // 1000)
            confusion(common, own, threshold=1)
            events(rare, own, block=2)
        for keys in (np.array(list("abcd"))[groups], -scores):
            confusion_by_group(common, common, keys)
        vus(rare, scores, window=2)
        for weights in (None, np.ones(len(scores))):
            for labels in (common, rare):
                roc_auc(labels, scores, sample_weight=weights)
                average_precision(labels, scores, sample_weight=weights)
            confusion(common, common, sample_weight=weights)
            table = sweep(common, scores, sample_weight=weights)
            convex_hull(table + table)
            table.auc()
            table.average_precision()
            sketch(common, scores, max_bins=16, sample_weight=weights).auc()
            auc_by_group(common, scores, groups, sample_weight=weights)
            sweep_by_group(common, scores, groups, sample_weight=weights).sweeps[0]
            confusion_by_group(common, common, groups, sample_weight=weights)
            for clusters in (None, groups):
                bootstrap(
                    common,
                    scores,
                    Sweep.auc,
                    n_resamples=2,
                    clusters=clusters,
                    sample_weight=weights,
                )
        for clusters in (None, groups):
            auc_interval(rare, scores, clusters=clusters)
            compare_auc(rare, scores, scores, clusters=clusters)
