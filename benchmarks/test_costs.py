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
from benchmarks.table import duration
from tests.distributions import standard

MEMORY = """
import sys, numpy as np, fastroc
from benchmarks.processes import extra_bytes
y, s = (np.load(path) for path in sys.argv[1:3])
work = eval("lambda y, s: " + sys.argv[3])
work(y[:200_000], s[:200_000])  # Loads the kernels.
answers = []
print(extra_bytes(lambda: answers.append(work(y, s))))
print(repr(answers[0]))
"""
FIRST_AUC = """
import sys, numpy as np
from {} as auc
i = np.arange(int(sys.argv[1]))
print(auc(i % 10 == 0, np.sin(i)))
"""


@pytest.mark.parametrize(
    ("name", "call", "label_type", "floor", "target"),
    [
        ("roc_auc", "fastroc.roc_auc(y, s)", bool, 12, 4),
        ("confusion", "fastroc.confusion(y, s, threshold=0.3)", np.int64, 1, None),
    ],
)
def test_memory(name, call, label_type, floor, target, sized, tmp_path, report):
    y, s = standard(sized(10_000_000))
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
        " B a row",
        floor,
        target,
        True,
    )


def test_scale(sized, race, report):
    small, large = standard(sized(10_000_000)), standard(sized(100_000_000))
    times, (auc, _) = race(
        lambda: fastroc.roc_auc(*large), lambda: fastroc.roc_auc(*small), rounds=2, repeats=5
    )
    low, high = fastroc.sketch(*large).auc_bounds()
    assert low <= auc <= high
    against = f"10 million {duration(times[1])}"
    report(
        "time per row, 100 million rows",
        duration(times[0]),
        against,
        times[0] / times[1] / 10,
        "x",
        1.6,
        1.25,
        True,
    )


@pytest.mark.parametrize("rows", [1000, 200_000])
@pytest.mark.parametrize(("cache", "floor", "target"), [("warm", 1, 0.6), ("empty", 5, 2.5)])
def test_start_up(cache, floor, target, rows, race, report, tmp_path):
    def ours():
        folder = tmp_path if cache == "warm" else tempfile.mkdtemp(dir=tmp_path)
        env = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
        return python(FIRST_AUC.format("fastroc import roc_auc"), rows, env=env)

    def theirs():
        return python(FIRST_AUC.format("sklearn.metrics import roc_auc_score"), rows)

    times, answers = race(ours, theirs, rounds=1, repeats=5)
    assert float(answers[0]) == pytest.approx(float(answers[1]), abs=1e-12)
    work = f"new process to first AUC, {cache} cache, {rows:,} rows"
    against = f"scikit-learn {duration(times[1])}"
    report(work, duration(times[0]), against, times[0] / times[1], "x", floor, target, True)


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
