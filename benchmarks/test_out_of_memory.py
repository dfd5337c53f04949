"""More rows than memory holds."""

import json
import os
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import fastroc
from benchmarks.processes import peak_bytes, python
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
    print(json.dumps([fastroc.sweep_batches(lambda: shuffled_ranks(size)).auc(), peak_bytes()]))


def test_exact_auc_of_a_billion_rows(sized, race):
    size, work = sized(2_000_000), "sweep_batches of a billion generated rows, 0.1% positive"
    code = f"from {__name__} import sweep_shuffled_ranks; sweep_shuffled_ranks({size})"
    auc, peak = json.loads(race.alone(work, lambda: python(code)))
    ranks = np.concatenate([scores[labels] for labels, scores in shuffled_ranks(size)]).astype(int)
    positives, negatives = len(ranks), BATCHES * size - len(ranks)
    pairs = int(ranks.sum()) - positives * (positives - 1) // 2  # Mann and Whitney's U.
    assert auc == float(Fraction(pairs, positives * negatives))
    race.note(f"{work}, peak", peak / 1e9, " GB", at_most=0.5)


def sweep_in_batches(y, s, size):
    starts = range(0, len(y), size)
    return fastroc.sweep_batches(lambda: ((y[i : i + size], s[i : i + size]) for i in starts))


def sweep_in_chunks(y, s, size):
    import dask.array as da

    import fastroc.dask

    return fastroc.dask.sweep(*(da.from_array(column, size, name=False) for column in (y, s)))


@pytest.mark.parametrize(
    ("name", "sweep"), [("sweep_batches", sweep_in_batches), ("dask.sweep", sweep_in_chunks)]
)
def test_two_passes_grow_as_their_input(name, sweep, sized, race):
    large, size = standard(sized(100_000_000), 0.01), sized(500_000)
    small = [column[: len(column) // 10] for column in large]
    tables = race.cost(
        f"{name}, ten times the rows in batches of 500,000",
        lambda: sweep(*large, size),
        {"10 million": lambda: sweep(*small, size)},
        target=13,
    )
    assert [table.auc() for table in tables] == [fastroc.roc_auc(*large), fastroc.roc_auc(*small)]


@pytest.fixture
def client(tmp_path):
    from distributed import Client, LocalCluster  # Here, so that the peak above is without Dask.

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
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


def test_dasks_exact_auc_against_one_pass(parquet, client, race):
    import fastroc.dask

    (rows, sketch), work = parquet, "dask.roc_auc, 100 million rows of Parquet, 1% positive"
    auc, counts = race.cost(
        work,
        lambda: fastroc.dask.roc_auc(rows.y, rows.s),
        {"dask.confusion": lambda: fastroc.dask.confusion(rows.y, rows.s, threshold=0.5)},
        target=4,
        rounds=2,
    )
    low, high = sketch.auc_bounds()
    assert low <= auc <= high
    assert counts.tp + counts.fn == sketch.positives
    peak = max(client.run(peak_bytes).values())
    race.note("dask.roc_auc, a worker's peak", peak / 1e9, " GB", at_most=1.2)
