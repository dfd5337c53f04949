"""Memory, scale and pictures."""

import numpy as np
import pytest

import fastroc
import fastroc.plot
from benchmarks.processes import python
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


@pytest.mark.parametrize(
    ("name", "call", "label_type", "share", "target"),
    [
        ("roc_auc, 1% positive", "fastroc.roc_auc(y, s)", bool, 0.01, 0.5),
        ("roc_auc, 10% positive", "fastroc.roc_auc(y, s)", bool, 0.1, 4),
        ("confusion", "fastroc.confusion(y, s, threshold=0.3)", np.int64, 0.1, 1),
    ],
)
def test_memory(name, call, label_type, share, target, sized, tmp_path, race):
    (y, s), work = standard(sized(10_000_000), share), f"extra memory of {name}"
    np.save(tmp_path / "y.npy", y.astype(label_type))
    np.save(tmp_path / "s.npy", s)
    printed = race.alone(work, lambda: python(MEMORY, tmp_path / "y.npy", tmp_path / "s.npy", call))
    extra, answer = printed.splitlines()
    assert answer == repr(eval(call, {"fastroc": fastroc, "y": y, "s": s}))
    race.note(work, int(extra) / len(y), " bytes a row", at_most=target)


def test_scale(sized, race):
    small, large = (standard(sized(rows), 0.01) for rows in (10_000_000, 100_000_000))
    auc, _ = race.cost(
        "roc_auc, 100 million rows, 1% positive",
        lambda: fastroc.roc_auc(*large),
        {"10 million": lambda: fastroc.roc_auc(*small)},
        target=15,
        repeats=3,
    )
    low, high = fastroc.sketch(*large).auc_bounds()
    assert low <= auc <= high


@pytest.mark.parametrize("name", ["roc", "precision_recall"])
def test_plot(name, sized, tmp_path, race):
    rows = standard(sized(10_000_000))
    table = fastroc.sweep(*rows)

    def draw():
        ax = getattr(fastroc.plot, name)(table)
        ax.figure.savefig(tmp_path / "curve.png")
        return ax

    ax, _ = race.cost(
        f"plot.{name}, 10 million points", draw, {"sweep": lambda: fastroc.sweep(*rows)}
    )
    assert len(ax.lines[0].get_xdata()) < 30_000
