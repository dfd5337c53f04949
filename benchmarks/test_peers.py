"""Speed against the fastest libraries."""

from functools import partial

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
from benchmarks import plain_numpy, plain_polars
from fastroc import compat
from tests.distributions import standard


@pytest.fixture(scope="module")
def rows(sized):
    return standard(sized(10_000_000))


def on_one_thread(y, s):
    with fastroc.threads(1):
        return fastroc.roc_auc(y, s)


@pytest.mark.parametrize(
    ("work", "auc", "target"),
    [("roc_auc", fastroc.roc_auc, 30), ("roc_auc, one thread", on_one_thread, None)],
)
def test_roc_auc(work, auc, target, rows, race):
    peer = {"rapidstats": lambda: rapidstats.metrics.roc_auc(*rows)}
    ours, theirs = race.speed(work, lambda: auc(*rows), peer, target=target, rounds=4)
    assert ours == pytest.approx(theirs, abs=1e-9)


def test_weighted_roc_auc(rows, race):
    w = np.random.default_rng(1).random(len(rows[0]))
    ours, theirs = race.speed(
        "roc_auc, weighted",
        lambda: fastroc.roc_auc(*rows, sample_weight=w),
        {"rapidstats": lambda: rapidstats.metrics.roc_auc(*rows, w)},
    )
    assert ours == pytest.approx(theirs, abs=1e-8)


def test_roc_auc_of_ties(rows, race):
    y, s = rows[0], rows[1].round(2)
    frame = pl.DataFrame({"y": y, "s": s})
    ours, theirs = race.speed(
        "roc_auc, two decimals",
        lambda: fastroc.roc_auc(y, s),
        {"polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item()},
        rounds=5,
    )
    assert ours == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("size", [100_000, 1000])
def test_roc_auc_of_few_rows(size, race):
    y, s = standard(size)
    ours, theirs = race.speed(
        f"roc_auc, {size:,} rows",
        lambda: fastroc.roc_auc(y, s),
        {"scors": lambda: scors.roc_auc(y, s)},
        rounds=10,
        repeats=20,
    )
    assert ours == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("size", [round(10 ** (half / 2)) for half in range(6, 15)])
def test_scaling(size, sized, race):
    """The chart's points."""
    y, s = standard(sized(size), 0.01)
    peers = {
        "NumPy": plain_numpy.auc_sorting_all_rows,
        "rapidstats": rapidstats.metrics.roc_auc,
        "scikit-learn": metrics.roc_auc_score,
    }
    ours, *theirs = race.speed(
        f"scaling, {size:,} rows",
        partial(fastroc.roc_auc, y, s),
        {name: partial(auc, y, s) for name, auc in peers.items()},
        rounds=2 if size > 500_000 else 5,
        repeats=1 if size > 5_000_000 else 3,
    )
    assert theirs == pytest.approx([ours] * 3, abs=1e-9)


def test_scikit_learns_roc_auc_score(rows, race):
    y, s = rows[0].astype(np.int64), rows[1]
    ours, theirs = race.speed(
        "compat.roc_auc_score, int64 labels",
        lambda: compat.roc_auc_score(y, s),
        {"scikit-learn": lambda: metrics.roc_auc_score(y, s)},
        rounds=2,
    )
    assert ours == pytest.approx(theirs, abs=1e-12)


def test_average_precision(rows, race):
    ours, theirs = race.speed(
        "average_precision",
        lambda: fastroc.average_precision(*rows),
        {"rapidstats": lambda: rapidstats.metrics.average_precision(*rows)},
    )
    assert ours == pytest.approx(theirs, abs=1e-6)


def test_sweep(rows, race):
    peer = {"roc_curve": lambda: metrics.roc_curve(*rows)}
    table, (fpr, tpr, _) = race.speed("sweep", lambda: fastroc.sweep(*rows), peer, rounds=2)
    assert table.auc() == pytest.approx(metrics.auc(fpr, tpr), abs=1e-12)


def test_hull(rows, race):
    def qhull():
        return ConvexHull(np.vstack([np.column_stack(metrics.roc_curve(*rows)[:2]), [1, 0]]))

    ours, theirs = race.speed(
        "sweep, then convex_hull",
        lambda: fastroc.convex_hull(fastroc.sweep(*rows)),
        {"roc_curve, Qhull": qhull},
        rounds=2,
    )
    assert ours.auc() == pytest.approx(theirs.volume, abs=1e-12)


def test_confusion(rows, race):
    y, flags = rows[0], rows[1] >= 0.3
    ours, theirs = race.speed(
        "confusion, Boolean",
        lambda: fastroc.confusion(y, flags),
        {"rapidstats": lambda: rapidstats.metrics.confusion_matrix(y, flags)},
        repeats=5,
    )
    assert vars(ours) == {name: getattr(theirs, name) for name in vars(ours)}


@pytest.mark.parametrize("kind", ["scores and a threshold", "int8", "int64"])
def test_confusion_against_a_plain_read(kind, rows, race):
    (y, s), threshold = rows, 0.3
    hits = np.count_nonzero(y & (s >= 0.3))
    if kind.startswith("int"):
        y, s, threshold = y.astype(kind), (s >= 0.3).astype(kind), None
    ours, _ = race.cost(
        f"confusion, {kind}",
        lambda: fastroc.confusion(y, s, threshold=threshold),
        {"a read": lambda: (y.max(), s.max())},
        rounds=5,
        repeats=10,
    )
    assert ours.tp == hits


def test_auc_by_group(rows, race):
    groups = np.random.default_rng(1).integers(len(rows[0]) // 1000, size=len(rows[0]))
    frame = pl.DataFrame({"y": rows[0], "s": rows[1], "g": groups})
    ours, theirs = race.speed(
        "auc_by_group, 10,000 groups",
        lambda: fastroc.auc_by_group(*rows, groups),
        {"Polars": lambda: frame.group_by("g").agg(plain_polars.AUC)},
    )
    np.testing.assert_allclose(ours.auc, theirs.sort("g")["auc"], atol=1e-12)


def test_compare_auc(race, sized):
    y, a = standard(sized(1_000_000))
    b = a + np.random.default_rng(1).normal(0, 0.01, len(a))
    ours, plain, library = race.speed(
        "compare_auc, 1,000,000 rows",
        lambda: fastroc.compare_auc(y, a, b).z,
        {
            "NumPy": lambda: plain_numpy.delong_z(y, a, b),
            "MLstatkit": lambda: MLstatkit.Delong_test(y.astype(int), a, b)[0],
        },
    )
    assert ours == pytest.approx(plain, rel=1e-9)
    assert abs(ours) == pytest.approx(abs(library), rel=1e-6)


def test_bootstrap(race, sized):
    y, s = standard(sized(100_000))
    ours, (low, _, high) = race.speed(
        "bootstrap, 100,000 rows x 1,000",
        lambda: fastroc.bootstrap(y, s, fastroc.Sweep.auc, rng=0),
        {"rapidstats": lambda: rapidstats.Bootstrap(iterations=1000, seed=0).roc_auc(y, s)},
        target=5,
        rounds=2,
    )
    assert (ours.low, ours.high) == pytest.approx((low, high), abs=ours.standard_error / 2)


def test_sketch(rows, race):
    exact = {"roc_auc": lambda: fastroc.roc_auc(*rows)}
    summary, auc = race.cost("sketch", lambda: fastroc.sketch(*rows), exact, repeats=5)
    low, high = summary.auc_bounds()
    assert low <= auc <= high
