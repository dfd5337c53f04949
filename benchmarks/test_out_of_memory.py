"""More rows than memory holds."""

import json
import os
import time
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import fastroc
from benchmarks.processes import peak_bytes, python
from benchmarks.table import cost, duration
from tests.distributions import standard

BATCHES, FILES = 500, 50


def shuffled_ranks(size):
    """Yield batches whose scores together are 0, 1, 2 and so on, so that each is its own rank."""
    rng = np.random.default_rng(0)
    order = rng.permutation(size)
    row_of, first_scores = np.argsort(order), order * float(BATCHES)
    for batch in range(BATCHES):
        labels, high = np.zeros(size, bool), rng.choice(size // 3, size // 1000, replace=False)
        labels[row_of[size - 1 - high]] = True
        yield labels, first_scores + batch


def sweep_shuffled_ranks(size):
    start = time.perf_counter()
    auc = fastroc.sweep_batches(lambda: shuffled_ranks(size)).auc()
    print(json.dumps([auc, time.perf_counter() - start, peak_bytes()]))


def test_exact_auc_of_a_billion_rows(sized, report):
    size = sized(2_000_000)
    code = f"from {__name__} import sweep_shuffled_ranks; sweep_shuffled_ranks({size})"
    auc, seconds, peak = json.loads(python(code))
    ranks = np.concatenate([scores[labels] for labels, scores in shuffled_ranks(size)]).astype(int)
    positives, negatives = len(ranks), BATCHES * size - len(ranks)
    pairs = int(ranks.sum()) - positives * (positives - 1) // 2  # Mann and Whitney's U.
    assert auc == float(Fraction(pairs, positives * negatives))
    work = "sweep_batches of a billion generated rows, 0.1% positive, peak"
    report(work, duration(seconds), "", peak / 1e9, " GB", target=0.5, lower_is_better=True)


@pytest.fixture
def client(tmp_path):
    from distributed import Client, LocalCluster  # Here, so that the peak above is without Dask.

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        mock.patch.dict(os.environ),  # A cluster sets OMP_NUM_THREADS=1 here too.
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=1.2e9, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def parquet(sized, tmp_path):
    """Write 100 million rows, and return them as a Dask frame, with the sketch of them."""
    import dask.dataframe as dd
    import pandas as pd

    paths = [tmp_path / f"{i}.parquet" for i in range(FILES)]

    def write(seed):
        labels, scores = standard(sized(2_000_000), 0.01, seed)
        pd.DataFrame({"y": labels, "s": scores}).to_parquet(paths[seed], use_dictionary=False)
        return fastroc.sketch(labels, scores)

    sketch = fastroc.merge(map(write, range(FILES)))
    yield dd.read_parquet(paths), sketch
    for path in paths:
        path.unlink()


def test_dasks_exact_auc_against_one_pass(parquet, client, race, report):
    import fastroc.dask

    rows, sketch = parquet
    (ours, one_pass), (auc, counts) = race(
        lambda: fastroc.dask.roc_auc(rows.y, rows.s),
        lambda: fastroc.dask.confusion(rows.y, rows.s, threshold=0.5),
        rounds=2,
    )
    low, high = sketch.auc_bounds()
    assert low <= auc <= high
    assert counts.tp + counts.fn == sketch.positives
    work = "dask.roc_auc, 100 million rows of Parquet, 1% positive"
    report(*cost(work, ours, "dask.confusion", one_pass, target=4))
    peak = max(client.run(peak_bytes).values())
    report(f"{work}, a worker's peak", "", "", peak / 1e9, " GB", floor=1.2, lower_is_better=True)
