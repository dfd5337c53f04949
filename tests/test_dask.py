import os
import signal
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import fastroc
import fastroc.dask
from fastroc import InputError
from fastroc._runtime.threads import thread_count
from fastroc.dask import _ranges
from tests import oracles
from tests.distributions import ORDINARY, standard
from tests.strategies import DIRECTIONS, scored


@pytest.fixture
def local():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options |= {"n_workers": 2, "processes": True}
    # A cluster sets OMP_NUM_THREADS=1 here too, which would hold later tests to one thread.
    with mock.patch.dict(os.environ), LocalCluster(**options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@settings(max_examples=30)
@given(scored(max_rows=30), DIRECTIONS, st.data())
def test_any_chunks_give_the_in_memory_result(local, rows, direction, data):
    def chunked(values):
        if values is None:
            return None
        array = da.from_array(values, chunks=data.draw(st.integers(4, 30)))
        return array[da.ones_like(array, dtype=bool)] if data.draw(st.booleans()) else array

    labels, scores, weights = map(chunked, rows)
    theirs = {"sample_weight": rows.weights, "direction": direction}
    ours = {"sample_weight": weights, "direction": direction}
    auc = oracles.auc(*rows) if direction == "higher" else 1 - oracles.auc(*rows)
    tolerance = {"abs": 0 if weights is None else 1e-12}
    assert fastroc.dask.roc_auc(labels, scores, **ours) == pytest.approx(float(auc), **tolerance)
    found = fastroc.dask.confusion(labels, scores, threshold=2, **ours)
    assert found.matrix == pytest.approx(fastroc.confusion(*rows[:2], threshold=2, **theirs).matrix)
    found = fastroc.dask.sketch(labels, scores, max_bins=4, **ours).auc_bounds()
    assert found == pytest.approx(
        fastroc.sketch(*rows[:2], max_bins=4, **theirs).auc_bounds(), **tolerance
    )


@pytest.mark.parametrize("name", ["standard", "sorted", "two decimals"])
def test_a_cluster_gives_the_same_bits(name, client):
    labels, scores = ORDINARY[name](300_000)
    lazy = da.from_array(labels, chunks=70_000), da.from_array(scores, chunks=45_000)
    assert fastroc.dask.roc_auc(*lazy) == float(oracles.large_auc(labels, scores))
    assert fastroc.dask.sketch(*lazy) == fastroc.sketch(labels, scores)
    assert fastroc.dask.confusion(*lazy, threshold=0.3).tp == (labels & (scores >= 0.3)).sum()


def test_series_with_text_labels_gaps_and_empty_partitions(client):
    labels, scores = standard(5000)
    frame = pd.DataFrame({"y": np.where(labels, "bad", "ok"), "s": scores, "i": np.arange(5000)})
    frame.loc[::9, "s"] = np.nan
    lazy = dd.from_pandas(frame, npartitions=10)
    lazy = lazy[lazy.i >= 1200]
    kept = frame[frame.i >= 1200].dropna()
    expected = float(oracles.large_auc((kept.y == "bad").to_numpy(), kept.s.to_numpy()))
    options = {"pos_label": "bad", "nan_policy": "omit"}
    assert fastroc.dask.roc_auc(lazy.y, lazy.s, **options) == expected
    assert fastroc.dask.roc_auc(lazy.y, lazy.s.repartition(npartitions=3), **options) == expected
    shuffled = lazy.shuffle("i")
    assert fastroc.dask.roc_auc(shuffled.y, shuffled.s, **options) == expected


def test_the_answer_survives_the_loss_of_a_worker(client, tmp_path):
    labels, scores = standard(200_000)
    marker = tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id == (6,) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    doomed = da.from_array(scores, chunks=20_000).map_blocks(die_once, meta=scores[:0])
    found = fastroc.dask.roc_auc(da.from_array(labels, chunks=20_000), doomed)
    assert marker.exists()
    assert found == float(oracles.large_auc(labels, scores))


@pytest.mark.parametrize("name", ["standard", "sorted", "half zeros"])
def test_no_task_holds_much_more_than_its_share_or_a_second_thread(name, local, monkeypatch):
    sizes, threads = [], []
    merge, sweep = _ranges.merge, fastroc.sweep
    monkeypatch.setattr(
        _ranges, "merge", lambda p: sizes.append(sum(len(t.tp) for t in p)) or merge(p)
    )
    monkeypatch.setattr(fastroc, "sweep", lambda **k: threads.append(thread_count()) or sweep(**k))
    fastroc.dask.roc_auc(*(da.from_array(own, chunks=10_000) for own in ORDINARY[name](100_000)))
    assert len(sizes) == 10
    assert max(sizes) < 13_000
    assert threads == [1] * 10


def lazy(values):
    return da.from_array(np.array(values), chunks=2)


@pytest.mark.parametrize(
    ("labels", "scores", "options", "message"),
    [
        (lazy([1, 2, 1, 3]), lazy([1, 2, 3, 4]), {"pos_label": 1}, "include 2 and 3, besides"),
        (lazy([0, 1, 0, 1]), lazy([1, 2, 3, np.nan]), {}, "In chunk 1: y_score has 1 missing"),
        (lazy([0, 1, 0, 1]), lazy([1, 2, 3]), {}, "4 rows but y_score has 3"),
        (lazy([0, 1]), lazy([[1, 2], [3, 4]]), {}, r"y_score\[:, 1\]"),
        ([0, 1], lazy([1, 2]), {}, "Pass a Dask array"),
    ],
)
def test_bad_input_is_explained(labels, scores, options, message, local):
    with pytest.raises(InputError, match=message):
        fastroc.dask.roc_auc(labels, scores, **options)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_many_chunks_are_cut_in_several_stages(direction, local, monkeypatch):
    monkeypatch.setattr(_ranges, "FAN_OUT", 3)
    labels, scores = ORDINARY["five decimals"](23_000)
    found = fastroc.dask.roc_auc(
        *(da.from_array(own, chunks=1000) for own in (labels, scores)), direction=direction
    )
    assert found == float(oracles.large_auc(labels, scores if direction == "higher" else -scores))


@pytest.mark.parametrize("labels", [[], [0, 0, 0]])
def test_one_class_warns_on_the_client(labels, local):
    with pytest.warns(fastroc.UndefinedMetricWarning):
        assert np.isnan(fastroc.dask.roc_auc(lazy(labels), lazy(labels)))
