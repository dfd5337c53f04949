"""Draw AUC's time against the number of rows: python -m benchmarks.chart docs/scaling.png."""

import math
import sys
import time

import rapidstats
import scors
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import fastroc
from tests.distributions import standard

CONTENDERS = {
    "scikit-learn": roc_auc_score,
    "scors": scors.roc_auc,
    "rapidstats": rapidstats.metrics.roc_auc,
    "fastroc": fastroc.roc_auc,
}


def draw(path, sizes):
    best = {name: [math.inf] * len(sizes) for name in CONTENDERS}
    for i, size in enumerate(sizes):
        rows = standard(size)
        expected = roc_auc_score(*rows)
        for _ in range(min(max(3_000_000 // size, 3), 30)):
            for name, auc in CONTENDERS.items():
                start = time.perf_counter()
                found = auc(*rows)
                best[name][i] = min(best[name][i], time.perf_counter() - start)
                assert math.isclose(found, expected, abs_tol=1e-9)
    ax = Figure(figsize=(6.4, 4), layout="constrained").add_subplot()
    for name, seconds in best.items():
        ax.loglog(sizes, seconds, "o-", markersize=3, label=name)
    ax.set(xlabel="Rows", ylabel="Seconds for one AUC")
    ax.grid(alpha=0.3)
    ax.legend()
    ax.figure.savefig(path, dpi=110)
    return best


if __name__ == "__main__":
    draw(sys.argv[1], [round(10 ** (half / 2)) for half in range(6, 15)])
