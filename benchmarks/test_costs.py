"""Memory, scale and start-up."""

import os
import tempfile
import time

import numpy as np
import pytest

import fastroc
import fastroc.plot
from benchmarks import chart
from benchmarks.processes import python
from benchmarks.table import cost, duration, speed_up
from tests.distributions import standard

MEMORY = """
from benchmarks.processes import extra_bytes
import ctypes, sys, numpy as np, fastroc
y, s = (np.load(path) for path in sys.argv[1:3])
work = eval("lambda y, s: " + sys.argv[3])
work(y, s)  # Loads the kernels.
ctypes.CDLL(None).malloc_trim(0)  # Or the call would reuse that one's memory unseen.
answers = []
print(extra_bytes(lambda: answers.append(work(y, s))))
print(repr(answers[0]))
"""
FIRST_AUC = """
import sys, numpy as np
from {} as auc
y, s = (np.load(path) for path in sys.argv[1:])
print(auc(y, s))
"""


@pytest.mark.parametrize(
    ("name", "call", "label_type", "share", "floor", "target"),
    [
        ("roc_auc, 1% positive", "fastroc.roc_auc(y, s)", bool, 0.01, 12, 0.5),
        ("roc_auc, 10% positive", "fastroc.roc_auc(y, s)", bool, 0.1, 12, 4),
        ("confusion", "fastroc.confusion(y, s, threshold=0.3)", np.int64, 0.1, 1, None),
    ],
)
def test_memory(name, call, label_type, share, floor, target, sized, tmp_path, report):
    y, s = standard(sized(10_000_000), share)
    np.save(tmp_path / "y.npy", y.astype(label_type))
    np.save(tmp_path / "s.npy", s)
    extra, answer = python(MEMORY, tmp_path / "y.npy", tmp_path / "s.npy", call).splitlines()
    assert answer == repr(eval(call, {"fastroc": fastroc, "y": y, "s": s}))
    extra = int(extra)
    report(
        f"extra memory of {name}",
        f"{extra / 1e6:.1f} MB",
        "",
        extra / len(y),
        " bytes a row",
        floor,
        target,
        True,
    )


def test_scale(sized, race, report):
    small, large = (standard(sized(rows), 0.01) for rows in (10_000_000, 100_000_000))
    times, (auc, _) = race(
        lambda: fastroc.roc_auc(*large), lambda: fastroc.roc_auc(*small), rounds=2, repeats=5
    )
    low, high = fastroc.sketch(*large).auc_bounds()
    assert low <= auc <= high
    against = f"10 million {duration(times[1])}"
    report(
        "roc_auc, 100 million rows, 1% positive",
        duration(times[0]),
        against,
        times[0] / times[1] / 10,
        "x the time a row",
        1.6,
        1.5,
        True,
    )


@pytest.fixture
def process(tmp_path):
    """Return a function that makes a new process's first call, on rows that it loads."""

    def make(function, rows):
        paths = [tmp_path / f"{name}{len(rows[0])}.npy" for name in "ys"]
        for path, column in zip(paths, rows, strict=True):
            np.save(path, column)
        code = FIRST_AUC.format(function)
        return lambda **more: float(python(code, *paths, env=os.environ | more))

    return make


@pytest.mark.parametrize(("cache", "floor", "target"), [("warm", 1, 0.3), ("empty", 5, 1.5)])
def test_start_up(cache, floor, target, sized, process, race, report, tmp_path):
    rows = standard(sized(1_000_000))
    ours = process("fastroc import roc_auc", rows)
    times, answers = race(
        ours if cache == "warm" else lambda: ours(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=tmp_path)),
        process("sklearn.metrics import roc_auc_score", rows),
        rounds=4 if cache == "warm" else 2,
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-12)
    work = f"new process to first AUC, {cache} cache, 1,000,000 rows"
    report(*cost(work, times[0], "scikit-learn", times[1], floor, target))


@pytest.mark.parametrize("size", [3_000_000, 20_000_000, 30_000_000])
def test_one_auc_in_a_process_against_numpy(size, sized, process, race, report):
    rows = standard(sized(size), 0.01)
    times, answers = race(
        process("fastroc import roc_auc", rows),
        process("benchmarks.plain_numpy import auc_sorting_all_rows", rows),
    )
    assert answers[0] == pytest.approx(answers[1], abs=1e-12)
    work = f"new process to first AUC, warm cache, {size:,} rows, 1% positive"
    report(*speed_up(work, times[0], "NumPy", times[1]))


def test_plot(sized, tmp_path, report):
    table = fastroc.sweep(*standard(sized(10_000_000)))
    for draw in (fastroc.plot.roc, fastroc.plot.precision_recall):
        start = time.perf_counter()
        ax = draw(table)
        ax.figure.savefig(tmp_path / "curve.png")
        report(
            f"plot.{draw.__name__}, 10 million points", "", "", time.perf_counter() - start, " s"
        )
        assert len(ax.lines[0].get_xdata()) < 30_000


def test_the_chart_still_draws(tmp_path):
    assert np.isfinite(chart.draw(tmp_path / "chart.png", [1000, 3000])["fastroc"]).all()
