"""Speed against plain NumPy: at each size, on awkward inputs, and in reads of the input."""

import functools
import time

import numpy as np
import pytest

import fastroc
from benchmarks import plain_numpy
from benchmarks.table import duration, speed_up
from fastroc._runtime import compiler
from tests.distributions import AWKWARD, labelled_logits, standard


@pytest.fixture
def against_numpy(race):
    """Return a function that gives the times of roc_auc and of the faster form of NumPy."""

    def run(y, s, turns, repeats):
        contenders = (functools.partial(auc, y, s) for auc in (fastroc.roc_auc, *plain_numpy.AUCS))
        times, answers = race(*contenders, rounds=turns, repeats=repeats)
        assert answers[1:] == pytest.approx([answers[0]] * 2, abs=1e-12)
        return times[0], min(times[1:])

    return run


@pytest.mark.parametrize(
    ("size", "share", "scores", "target"),
    [
        (1000, 0.1, "", None),
        (10_000, 0.1, "", 3),
        (150_000, 0.1, "", 4),
        (300_000, 0.01, "", 4),
        (1_000_000, 0.1, "", 6),
        (1_000_000, 0.01, "", 5),
        (3_000_000, 0.03, "", 7),
        (10_000_000, 0.001, "", 7),
        (10_000_000, 0.01, "", 7),
        (10_000_000, 0.1, "", 8),
        (10_000_000, 0.5, "", 8),
        (10_000_000, 0.01, ", logits", 5),
        (10_000_000, 0.01, ", float32", 5),
    ],
)
def test_roc_auc(size, share, scores, target, sized, against_numpy, report):
    y, s = standard(sized(size), share)
    if scores:
        s = s.astype(np.float32) if "32" in scores else labelled_logits(len(y), share)[1] + 2
    ours, theirs = against_numpy(y, s, 50 if size < 500_000 else 6, min(10**7 // size, 10))
    work = f"roc_auc, {size:,} rows, {100 * share:g}% positive{scores}"
    report(*speed_up(work, ours, "NumPy", theirs, None, target))


@pytest.mark.parametrize(
    ("size", "turns", "target"),
    [(90_000, (6, 3), 1.5), (400_000, (3, 3), 2), (10_000_000, (2, 1), 2.5)],
)
def test_the_worst_awkward_input(size, turns, target, sized, against_numpy, report):
    times = {name: against_numpy(*make(sized(size)), *turns) for name, make in AWKWARD.items()}
    name = min(times, key=lambda name: times[name][1] / times[name][0])
    work = f"roc_auc, {size:,} rows, the worst awkward input"
    report(*speed_up(work, times[name][0], f"NumPy, {name},", times[name][1], None, target))


@pytest.fixture(scope="module")
def rare(sized):
    return standard(sized(10_000_000), 0.01)


def test_time_in_reads(rare, race, report):
    y, s = rare
    rng = np.random.default_rng(1)
    w, other, clusters = (
        rng.random(len(y)),
        s + rng.normal(0, 0.01, len(y)),
        np.arange(len(y)) // 100,
    )
    calls = {
        "average_precision": (8, lambda: fastroc.average_precision(y, s)),
        "roc_auc, weighted": (11, lambda: fastroc.roc_auc(y, s, sample_weight=w)),
        "average_precision, weighted": (
            13,
            lambda: fastroc.average_precision(y, s, sample_weight=w),
        ),
        "auc_interval": (10, lambda: fastroc.auc_interval(y, s).standard_error),
        "auc_interval, clusters of 100 rows": (
            20,
            lambda: fastroc.auc_interval(y, s, clusters=clusters).standard_error,
        ),
        "compare_auc": (30, lambda: fastroc.compare_auc(y, s, other).z),
    }
    (read, *times), (_, *answers) = race(
        lambda: (y.max(), s.max()), *(call for _, call in calls.values()), rounds=5, repeats=2
    )
    table, weighted = fastroc.sweep(y, s), fastroc.sweep(y, s, sample_weight=w)
    error = table.auc_interval().standard_error
    assert answers == [
        table.average_precision(),
        pytest.approx(weighted.auc(), rel=1e-12),
        pytest.approx(weighted.average_precision(), rel=1e-12),
        error,
        pytest.approx(error, rel=0.1),  # These clusters are independent rows.
        pytest.approx(plain_numpy.delong_z(y, s, other), rel=1e-8),
    ]
    for (name, (target, _)), seconds in zip(calls.items(), times, strict=True):
        against = f"a read {duration(read)}"
        work = f"{name}, 1% positive"
        report(work, duration(seconds), against, seconds / read, " reads", None, target, True)


def test_the_share_that_threads_cannot_split(rare, report, monkeypatch):
    """Time one thread, and take away the kernels that several threads would run side by side."""
    run_kernel, shared = compiler._Kernel.__call__, []

    def timed(kernel, *arguments):
        start = time.perf_counter()
        result = run_kernel(kernel, *arguments)
        if kernel.__name__ in ("take_class", "locate_rows"):
            shared.append(time.perf_counter() - start)
        return result

    monkeypatch.setattr(compiler._Kernel, "__call__", timed)
    calls = []
    for _ in range(10):
        shared.clear()
        with fastroc.threads(1):
            start = time.perf_counter()
            auc = fastroc.roc_auc(*rare)
            calls.append((time.perf_counter() - start, sum(shared)))
    assert auc == pytest.approx(plain_numpy.auc_sorting_all_rows(*rare), abs=1e-12)
    whole, split = min(calls)
    work, against = "roc_auc, 1% positive, serial or under the GIL", f"one thread {duration(whole)}"
    report(work, duration(whole - split), against, 100 * (1 - split / whole), "%", None, 10, True)


@pytest.mark.parametrize("name", ["standard", "logits", "crowded near 1"])
def test_the_width_of_a_sketchs_bound(name, sized, report):
    rows = AWKWARD[name](sized(10_000_000))
    low, high = fastroc.sketch(*rows).auc_bounds()
    assert low <= fastroc.roc_auc(*rows) <= high
    report(f"sketch half-width, {name}", "", "", (high - low) / 2, "", None, None, True)
