"""Draw AUC's time against the number of rows: python -m benchmarks.chart docs/scaling.png."""

import itertools
import math
import sys
import time

import rapidstats
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import fastroc
from benchmarks import plain_numpy
from tests.distributions import standard

CONTENDERS = {
    "scikit-learn": roc_auc_score,
    "rapidstats": rapidstats.metrics.roc_auc,
    "NumPy": plain_numpy.auc_sorting_all_rows,
    "fastroc": fastroc.roc_auc,
}


def draw(path, sizes):
    best = {name: [math.inf] * len(sizes) for name in CONTENDERS}
    for i, size in enumerate(sizes):
        rows = standard(size, 0.01)
        expected = roc_auc_score(*rows)
        for _ in range(min(max(3_000_000 // size, 2), 30)):
            for (name, auc), _ in itertools.product(CONTENDERS.items(), range(2)):
                start = time.perf_counter()
                found = auc(*rows)
                best[name][i] = min(best[name][i], time.perf_counter() - start)
                assert math.isclose(found, expected, abs_tol=1e-9)
    ax = Figure(figsize=(6.4, 4), layout="constrained").add_subplot()
    for name, seconds in best.items():
        ax.loglog(sizes, seconds, "o-", markersize=3, label=name)
    ax.set(xlabel="Rows, 1% of them positive", ylabel="Seconds for one AUC")
    ax.grid(alpha=0.3)
    ax.legend()
    ax.figure.savefig(path, dpi=110)
    return best


if __name__ == "__main__":
    draw(sys.argv[1], [round(10 ** (half / 2)) for half in range(6, 15)])
