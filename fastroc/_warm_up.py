"""Compiling every kernel ahead of time."""

import numpy as np

from fastroc._algorithms.ranking.rare_class import ONE_CALL_ROWS
from fastroc._algorithms.ranking.two_passes import FirstPass, SecondPass
from fastroc._algorithms.rows import Rows
from fastroc._decisions.hull import convex_hull
from fastroc._errors import silenced
from fastroc._inputs.scored_rows import read_rows
from fastroc._metrics.bootstrap import bootstrap
from fastroc._metrics.by_group import auc_by_group, confusion_by_group
from fastroc._metrics.comparisons import compare_auc
from fastroc._metrics.events import events
from fastroc._metrics.group_sweeps import sweep_by_group
from fastroc._metrics.intervals import auc_interval, average_precision_interval
from fastroc._metrics.predicted import confusion
from fastroc._metrics.scored import average_precision, roc_auc, sketch, sweep
from fastroc._metrics.vus import vus
from fastroc._summaries.sweep import Sweep
from fastroc._types import Array, Floats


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
        for keys in (np.array(list("abcd"))[groups], -scores):
            confusion_by_group(common, common, keys)
        for own in (scores.astype(np.float32), scores):
            _for_score_type(common, rare, own)
        for weights in (None, np.ones(len(scores))):
            _for_weights(common, scores, groups, weights)
            roc_auc(rare, scores, sample_weight=weights)
            average_precision(rare, scores, sample_weight=weights)
            for own in (scores.astype(np.float32), scores, groups + 2**53):
                _in_two_passes(read_rows(rare, own, weights, None, "higher", "raise"))
        for clusters in (None, groups):
            auc_interval(rare, scores, clusters=clusters)
            average_precision_interval(rare, scores, clusters=clusters)
            compare_auc(rare, scores, scores, clusters=clusters)
        sweep_by_group(common, scores, groups)._bounds(0.95)
        vus(rare, scores, window=2)
        for time in (-scores, -scores.astype(np.int64)):
            events(rare, scores, block=2, time=time)


def _for_score_type(common: Array, rare: Array, scores: Array) -> None:
    roc_auc(common[:8], scores[:8])
    roc_auc(rare, scores // 1000)  # Few distinct scores.
    roc_auc(rare, scores % 50_000)  # Many, but the positives tie.
    confusion(common, scores, threshold=1)
    events(rare, scores, block=2)


def _for_weights(labels: Array, scores: Array, groups: Array, weights: Floats | None) -> None:
    roc_auc(labels, scores, sample_weight=weights)
    average_precision(labels, scores, sample_weight=weights)
    confusion(labels, labels, sample_weight=weights)
    table = sweep(labels, scores, sample_weight=weights)
    convex_hull(table + table)
    table.auc()
    table.average_precision()
    sketch(labels, scores, max_bins=16, sample_weight=weights).auc()
    auc_by_group(labels, scores, groups, sample_weight=weights)
    sweep_by_group(labels, scores, groups, sample_weight=weights).sweeps[0]
    confusion_by_group(labels, labels, groups, sample_weight=weights)
    for clusters in (None, groups):
        bootstrap(
            labels, scores, Sweep.auc, n_resamples=2, clusters=clusters, sample_weight=weights
        )


def _in_two_passes(rows: Rows) -> None:
    first = FirstPass("higher")
    first.add(rows)
    second = SecondPass(first.finish())
    second.add(rows)
    second.finish()
    second.tally.add_entries(second.tally.entries())  # As Dask adds its tallies.
