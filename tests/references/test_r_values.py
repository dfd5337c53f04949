"""Synthetic rows with ties against frozen values of pROC and ROCR, from r/values.R."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

import fastroc

VALUES = json.loads((Path(__file__).parent / "r/values.json").read_text())
LABELS, MODELS = VALUES["label"], VALUES["models"]
close = functools.partial(pytest.approx, abs=1e-12)
each_comparison = pytest.mark.parametrize(
    "expected", VALUES["comparisons"], ids=lambda comparison: "-".join(comparison["models"])
)


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture
def table(model):
    return fastroc.sweep(LABELS, model["score"])


def test_the_auc_equals_procs(model, table, route):
    assert fastroc.roc_auc(LABELS, model["score"]) == close(model["auc"])
    assert table.auc() == close(model["auc"])


def test_delongs_variance_and_interval_equal_procs(model, table):
    from_rows = fastroc.auc_interval(LABELS, model["score"], level=0.9, method="delong")
    for interval in (from_rows, table.auc_interval(0.9, method="delong")):
        assert interval.standard_error**2 == close(model["variance"])
        assert [interval.low, interval.high] == close(model["interval_90"])


def test_partial_areas_equal_procs(model, table):
    for area in model["partial"]:
        low, high = area["low"], area["high"]
        by_recall = area["focus"] == "sensitivity"
        bounds = {"tpr": (low, high)} if by_recall else {"fpr": (1 - high, 1 - low)}
        assert table.partial_auc(**bounds) == close(area["raw"])
        standardised = table.partial_auc(**bounds, standardize=True)
        if area["mcclish"] is None:  # pROC declines below the diagonal.
            assert standardised < 0.5
        else:
            assert standardised == close(area["mcclish"])


def test_youdens_point_is_the_strictest_of_procs(model, table):
    strictest = min(model["youden"], key=lambda counts: counts["tp"])
    assert table.best("youden").confusion == fastroc.Confusion(**strictest)


def test_the_hull_and_its_expected_cost_equal_rocrs(model, table):
    hull = fastroc.convex_hull(table)
    assert [hull.fpr, hull.tpr] == [close(axis) for axis in model["hull"].values()]
    corners = np.array(list(model["expected_cost"].values()))
    distinct = np.diff(corners[0], prepend=-1) > 1e-12  # ROCR repeats a corner at either end.
    assert list(hull.cost_curve()) == [close(axis) for axis in corners[:, distinct]]


@each_comparison
def test_the_paired_test_equals_procs(expected, route):
    found = fastroc.compare_auc(
        LABELS, *(MODELS[name]["score"] for name in expected["models"]), method="delong"
    )
    assert (found.z, found.p_value) == close((expected["z"], expected["p_value"]))
    assert [found.difference.low, found.difference.high] == close(expected["interval_95"])


@each_comparison
def test_the_unpaired_statistic_equals_procs(expected):
    """The p-values differ by design: pROC takes its own from Student's t."""
    tables = (fastroc.sweep(LABELS, MODELS[name]["score"]) for name in expected["models"])
    assert fastroc.compare_sweeps(*tables, method="delong").z == close(expected["unpaired_z"])
