"""Speed against the fastest libraries. Every race checks the answer that it times."""

import MLstatkit
import numpy as np
import polars as pl
import polars_ds
import pytest
import rapidstats
import scors
from scipy.spatial import ConvexHull
from sklearn import metrics

import fastroc
from benchmarks import plain_numpy
from benchmarks.table import speed_up
from fastroc import compat
from tests.distributions import standard


@pytest.fixture(scope="module")
def rows(sized):
    return standard(sized(10_000_000))


def test_roc_auc(rows, race, report):
    y, s = rows
    times, answers = race(
        lambda: fastroc.roc_auc(y, s),
        fastroc_on_one_thread(lambda: fastroc.roc_auc(y, s)),
        lambda: rapidstats.metrics.roc_auc(y, s),
        rounds=3,
        repeats=2,
    )
    assert answers[1:] == pytest.approx([answers[0]] * 2, abs=1e-9)
    report(*speed_up("roc_auc", times[0], "rapidstats", times[2], 10, 30))
    report(*speed_up("roc_auc, one thread", times[1], "rapidstats", times[2], 7))


def test_weighted_roc_auc(rows, race, report):
    w = np.random.default_rng(1).random(len(rows[0]))
    times, answers = race(
        lambda: fastroc.roc_auc(*rows, sample_weight=w),
        lambda: rapidstats.metrics.roc_auc(*rows, w),
        rounds=4,
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-8)
    report(*speed_up("roc_auc, weighted", times[0], "rapidstats", times[1], 5))


def fastroc_on_one_thread(work):
    def capped():
        with fastroc.threads(1):
            return work()

    return capped


def test_roc_auc_of_ties(rows, race, report):
    y, s = rows[0], rows[1].round(2)
    frame = pl.DataFrame({"y": y, "s": s})
    times, answers = race(
        lambda: fastroc.roc_auc(y, s),
        lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
        rounds=5,
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-9)
    report(*speed_up("roc_auc, two decimals", times[0], "polars-ds", times[1], 2))


@pytest.mark.parametrize(("size", "limits"), [(100_000, (3,)), (1000, (1, 2.5))])
def test_roc_auc_of_few_rows(size, limits, race, report):
    y, s = standard(size)
    times, answers = race(
        lambda: fastroc.roc_auc(y, s), lambda: scors.roc_auc(y, s), rounds=20, repeats=20
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-9)
    report(*speed_up(f"roc_auc, {size:,} rows", times[0], "scors", times[1], *limits))


def test_scikit_learns_roc_auc_score(rows, race, report):
    y, s = rows[0].astype(np.int64), rows[1]
    times, answers = race(
        lambda: compat.roc_auc_score(y, s), lambda: metrics.roc_auc_score(y, s), rounds=2
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-12)
    report(*speed_up("compat.roc_auc_score, int64 labels", times[0], "scikit-learn", times[1], 30))


def test_average_precision(rows, race, report):
    times, answers = race(
        lambda: fastroc.average_precision(*rows),
        lambda: rapidstats.metrics.average_precision(*rows),
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-6)
    report(*speed_up("average_precision", times[0], "rapidstats", times[1], 7))


def test_sweep(rows, race, report):
    times, (table, (fpr, tpr, _)) = race(
        lambda: fastroc.sweep(*rows), lambda: metrics.roc_curve(*rows), rounds=2
    )
    assert table.auc() == pytest.approx(metrics.auc(fpr, tpr), abs=1e-12)
    report(*speed_up("sweep", times[0], "roc_curve", times[1], 15))


def test_hull(rows, race, report):
    def qhull():
        return ConvexHull(np.vstack([np.column_stack(metrics.roc_curve(*rows)[:2]), [1, 0]]))

    times, (ours, theirs) = race(lambda: fastroc.convex_hull(fastroc.sweep(*rows)), qhull, rounds=2)
    assert ours.auc() == pytest.approx(theirs.volume, abs=1e-12)
    report(*speed_up("sweep, then convex_hull", times[0], "roc_curve, Qhull", times[1], 15))


def test_confusion(rows, race, report):
    y, flags = rows[0], rows[1] >= 0.3
    times, (ours, theirs) = race(
        lambda: fastroc.confusion(y, flags),
        lambda: rapidstats.metrics.confusion_matrix(y, flags),
        repeats=5,
    )
    assert vars(ours) == {name: getattr(theirs, name) for name in vars(ours)}
    report(*speed_up("confusion, Boolean", times[0], "rapidstats", times[1], 40))


@pytest.mark.parametrize("kind", ["scores and a threshold", "int8", "int64"])
def test_confusion_against_a_plain_read(kind, rows, race, report):
    (y, s), threshold, limits = rows, 0.3, (0.5,)
    hits = np.count_nonzero(y & (s >= 0.3))
    if kind.startswith("int"):
        y, s, threshold, limits = y.astype(kind), (s >= 0.3).astype(kind), None, ()
    times, (ours, _) = race(
        lambda: fastroc.confusion(y, s, threshold=threshold),
        lambda: (y.max(), s.max()),
        rounds=5,
        repeats=10,
    )
    assert ours.tp == hits
    report(*speed_up(f"confusion, {kind}", times[0], "NumPy max", times[1], *limits))


def test_auc_by_group(rows, race, report, sized):
    groups = np.random.default_rng(1).integers(sized(10_000_000) // 1000, size=len(rows[0]))
    frame = pl.DataFrame({"y": rows[0], "s": rows[1], "g": groups})
    p, n = pl.col("y").sum().cast(pl.Float64), (~pl.col("y")).sum()
    auc = (pl.col("s").rank().filter("y").sum() - p * (p + 1) / 2) / (p * n)
    times, (ours, theirs) = race(
        lambda: fastroc.auc_by_group(*rows, groups), lambda: frame.group_by("g").agg(auc=auc)
    )
    np.testing.assert_allclose(ours.auc, theirs.sort("g")["auc"], atol=1e-12)
    report(*speed_up("auc_by_group, 10,000 groups", times[0], "Polars rank", times[1], 3))


def test_compare_auc(race, report, sized):
    y, a = standard(sized(1_000_000))
    b = a + np.random.default_rng(1).normal(0, 0.01, len(a))

    def ours():
        return fastroc.compare_auc(y, a, b).z

    times, answers = race(ours, lambda: plain_numpy.delong_z(y, a, b), rounds=5, repeats=2)
    assert answers[0] == pytest.approx(answers[1], rel=1e-9)
    report(*speed_up("compare_auc, 1,000,000 rows", times[0], "NumPy", times[1]))
    times, answers = race(ours, lambda: MLstatkit.Delong_test(y.astype(int), a, b)[0], rounds=2)
    assert abs(answers[0]) == pytest.approx(abs(answers[1]), rel=1e-6)
    report(*speed_up("compare_auc, against MLstatkit", times[0], "MLstatkit", times[1], 30))


def test_bootstrap(race, report, sized):
    y, s = standard(sized(100_000))
    times, (ours, (low, _, high)) = race(
        lambda: fastroc.bootstrap(y, s, fastroc.Sweep.auc, rng=0),
        lambda: rapidstats.Bootstrap(iterations=1000, seed=0).roc_auc(y, s),
        rounds=2,
    )
    assert (ours.low, ours.high) == pytest.approx((low, high), abs=ours.standard_error / 2)
    report(*speed_up("bootstrap, 100,000 rows x 1,000", times[0], "rapidstats", times[1], 5))


def test_sketch(rows, race, report):
    times, (summary, auc) = race(
        lambda: fastroc.sketch(*rows), lambda: fastroc.roc_auc(*rows), repeats=5
    )
    low, high = summary.auc_bounds()
    assert low <= auc <= high
    report(*speed_up("sketch", times[0], "roc_auc", times[1], 0.7))
