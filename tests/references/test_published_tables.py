"""Two small tables from the literature, with the values that outside tools give for them."""

import functools

import numpy as np
import pytest

import fastroc

close = functools.partial(pytest.approx, abs=1e-12)

# The twenty instances of Fawcett (2006), An introduction to ROC analysis, Pattern Recognition
# Letters 27(8).
FAWCETT_POSITIVES = [0.9, 0.8, 0.6, 0.55, 0.54, 0.51, 0.4, 0.38, 0.34, 0.3]
FAWCETT_NEGATIVES = [0.7, 0.53, 0.52, 0.505, 0.39, 0.37, 0.36, 0.35, 0.33, 0.1]


def test_fawcetts_instances_have_the_area_and_hull_of_rocr():
    """The values are those of ROCR 1.0-11."""
    rows = np.repeat([1, 0], 10), FAWCETT_POSITIVES + FAWCETT_NEGATIVES
    hull = fastroc.convex_hull(fastroc.sweep(*rows))
    assert fastroc.roc_auc(*rows) == close(0.68)
    assert hull.fpr == close([0, 0, 0.1, 0.5, 0.9, 1])
    assert hull.tpr == close([0, 0.2, 0.5, 0.8, 1, 1])


def test_hanley_and_mcneils_ratings_have_the_area_and_interval_of_proc():
    """The table is that of Hanley and McNeil (1982), Radiology 143. The values are pROC 1.18's."""
    labels, ratings = np.repeat([0, 1], 5), np.tile(np.arange(1, 6), 2)
    counts = [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    assert fastroc.roc_auc(labels, ratings, sample_weight=counts) == close(0.8931710615280595)
    rows = np.repeat(labels, counts), np.repeat(ratings, counts)
    interval = fastroc.auc_interval(*rows, method="delong")
    assert interval.standard_error == close(0.030724408379381115)
    assert (interval.low, interval.high) == close((0.8329523276581718, 0.9533897953979471))
