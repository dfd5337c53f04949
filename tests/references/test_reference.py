"""Real data against the values of pROC, ROCR, Qhull and scikit-learn.

The data are not ours to pass on, so these tests skip where they are absent.
"""

import functools

import numpy as np
import pandas as pd
import pytest

import fastroc

close = functools.partial(pytest.approx, abs=1e-12)
MARKERS = ["s100b", "ndka", "wfns"]


@pytest.fixture
def read(data_folder):
    return lambda name: pd.read_csv(data_folder / f"{name}.csv")


def test_rocrs_simple_example(read, reference):
    rows = read("rocr_simple")
    hull = fastroc.convex_hull(fastroc.sweep(rows.label, rows.score))
    assert fastroc.roc_auc(rows.label, rows.score) == close(reference["rocr_simple.auc"])
    assert [hull.fpr, hull.tpr] == [close(axis) for axis in reference["rocr_simple.rch"].values()]
    assert list(hull.cost_curve()) == [
        close(axis) for axis in reference["rocr_simple.ecost"].values()
    ]


@pytest.mark.parametrize("model", ["logreg", "naive_bayes", "tree", "iforest_neg"])
def test_mammography_scores(model, read, reference, route):
    rows = read("mammography_scores")
    rows = rows.label, rows[model]
    found = {
        "auc": fastroc.roc_auc(*rows),
        "average_precision": fastroc.average_precision(*rows),
        "hull_auc": fastroc.convex_hull(fastroc.sweep(*rows)).auc(),
    }
    assert found == close({name: reference[f"mammography_scores.{model}.{name}"] for name in found})


@pytest.mark.parametrize("marker", MARKERS)
def test_asah_markers(marker, read, reference):
    rows = read("asah")
    expected = {name.removeprefix(f"asah.{marker}."): value for name, value in reference.items()}
    table = fastroc.sweep(rows.outcome, rows[marker], pos_label="Poor")
    assert fastroc.roc_auc(rows.outcome, rows[marker], pos_label="Poor") == close(expected["auc"])
    interval = table.auc_interval(method="delong")
    assert interval.standard_error**2 == close(expected["delong_var"])
    assert [interval.low, interval.high] == close(expected["delong_ci95"])
    counts = vars(table.best("youden").confusion)
    assert counts == {name: expected["youden"][name] for name in counts}
    for high, low in ((1, 0.8), (1, 0.9), (0.9, 0.8)):
        ranges = {"specificity": {"fpr": (1 - high, 1 - low)}, "sensitivity": {"tpr": (low, high)}}
        for focus, bounds in ranges.items():
            name = f"pauc.{focus}.{high}-{low}"
            assert table.partial_auc(**bounds) == close(expected[f"{name}.raw"])
            if expected[f"{name}.mcclish"] is not None:
                assert table.partial_auc(**bounds, standardize=True) == close(
                    expected[f"{name}.mcclish"]
                )


@pytest.mark.parametrize(("a", "b"), [("s100b", "ndka"), ("s100b", "wfns"), ("ndka", "wfns")])
def test_asah_comparisons(a, b, read, reference):
    rows = read("asah")
    paired = fastroc.compare_auc(rows.outcome, rows[a], rows[b], pos_label="Poor", method="delong")
    expected = reference[f"asah.{a}_vs_{b}.paired"]
    assert (paired.z, paired.p_value) == close((expected["statistic"], expected["p_value"]))
    assert [paired.difference.low, paired.difference.high] == close(expected["diff_ci95"])
    tables = (fastroc.sweep(rows.outcome, rows[marker], pos_label="Poor") for marker in (a, b))
    unpaired = fastroc.compare_sweeps(*tables, method="delong")
    assert unpaired.z == close(reference[f"asah.{a}_vs_{b}.unpaired"]["statistic"])


def test_wells(read, reference):
    rows = read("wells")
    options = {"direction": "lower", "nan_policy": "omit"}
    flags = rows.iforest_pred.map({-1: 1, 1: 0})
    auc = fastroc.roc_auc(rows.label, rows.iforest, **options)
    assert auc == close(reference["wells.all.iforest.auc"])
    counts = fastroc.confusion(rows.label, flags, **options)
    assert vars(counts) == reference["wells.all.iforest_pred.confusion"]
    with pytest.warns(fastroc.UndefinedMetricWarning, match="1 of 3 groups"):
        areas = fastroc.auc_by_group(rows.label, rows.iforest, rows.well, **options)
    counts = fastroc.confusion_by_group(rows.label, flags, rows.well, **options)
    for i, well in enumerate(areas.keys):
        assert areas.auc[i] == close(reference[f"wells.{well}.iforest.auc"] or np.nan, nan_ok=True)
        expected = reference[f"wells.{well}.iforest_pred.confusion"]
        assert {name: getattr(counts, name)[i] for name in expected} == expected
    well = rows[rows.well == "15/9-19SR"]
    errors = [
        fastroc.auc_interval(well.label, well.iforest, clusters=clusters, **options).standard_error
        for clusters in (None, well.depth // 10)
    ]
    assert errors == close(list(reference["wells.15/9-19SR.iforest.standard_error"].values()))


def test_the_resampling_hull(read, reference):
    curves = {
        name: fastroc.Points(curve.fp_pct / 100, curve.tp_pct / 100, curve.param)
        for name, curve in read("mammography_resampling_points").groupby("curve")
    }
    from_counts = {
        name: fastroc.Points.from_confusions(
            {
                setting: [
                    fastroc.Confusion(**fold)
                    for fold in folds[["tp", "fp", "fn", "tn"]].to_dict("records")
                ]
                for setting, folds in curve.groupby("param")
            }
        )
        for name, curve in read("mammography_resampling_counts").groupby("curve")
    }
    expected = reference["mammography_resampling_points.hull"]
    breaks = reference["mammography_resampling_points.cost_ratio_breaks"]
    for models, prevalence in ((curves, 260 / 11183), (from_counts, None)):
        hull = fastroc.convex_hull(models)
        assert [hull.fpr, hull.tpr, hull.auc()] == [
            close(expected[n]) for n in ("fpr", "tpr", "auc")
        ]
        assert [vertex.source for vertex in hull.vertices] == expected["source"]
        assert [each.low for each in hull.cost_ranges(prevalence)[1:]] == pytest.approx(
            breaks, rel=1e-12
        )
    areas = [curves["naive_bayes"].auc(from_origin) for from_origin in (True, False)]
    assert areas == close(list(reference["mammography_resampling_points.naive_bayes.auc"].values()))
