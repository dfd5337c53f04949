"""More rows than memory holds."""

import json
import os
import time
from statistics import NormalDist
from unittest import mock

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastroc.dask
from benchmarks.processes import peak_bytes, python
from benchmarks.table import duration
from tests.distributions import standard

POPULATION_AUC = NormalDist().cdf(1.5 / 2**0.5)
STREAM = """
import json, sys, time, fastroc
from benchmarks.processes import peak_bytes
from tests.distributions import standard
start = time.perf_counter()
total = fastroc.merge(fastroc.sketch(*standard(int(sys.argv[1]), seed=i)) for i in range(200))
seconds = time.perf_counter() - start
print(json.dumps([total.positives + total.negatives, total.auc(), seconds, peak_bytes()]))
"""


def test_a_billion_rows_through_a_sketch(sized, report):
    rows, auc, seconds, peak = json.loads(python(STREAM, sized(5_000_000)))
    assert rows == 200 * sized(5_000_000)
    assert auc == pytest.approx(POPULATION_AUC, abs=3 / rows**0.5)
    report(
        "sketch of a billion generated rows, peak",
        duration(seconds),
        "",
        peak / 1e9,
        " GB",
        1,
        None,
        True,
    )


def _chunk(size, block_id=None):
    return np.rec.fromarrays(standard(size, seed=block_id[0]), names="y,s")


def test_exact_auc_of_more_rows_than_a_worker_holds(sized, report, tmp_path):
    size, count, limit = sized(2_000_000), 80, 1.2e9
    rows = da.map_blocks(_chunk, size, chunks=((size,) * count,), dtype=[("y", "?"), ("s", "f8")])
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        mock.patch.dict(os.environ),  # A cluster sets OMP_NUM_THREADS=1 here too.
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=limit, **options) as cluster,
        Client(cluster) as client,
    ):
        start = time.perf_counter()
        auc = fastroc.dask.roc_auc(rows["y"], rows["s"])
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_bytes).values())
    chunks = [standard(size, seed=i) for i in range(count)]
    assert auc == fastroc.roc_auc(*map(np.concatenate, zip(*chunks, strict=True)))
    against = f"{rows.size / 1e6:.0f} million rows, {rows.nbytes / 1e9:.2f} GB"
    report(
        "dask.roc_auc, a worker's peak",
        duration(seconds),
        against,
        peak / 1e9,
        " GB",
        limit / 1e9,
        None,
        True,
    )
