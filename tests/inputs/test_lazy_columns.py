"""Dask columns that are passed to the core keep their rows side by side."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastroc
from tests import oracles

pytestmark = pytest.mark.filterwarnings("ignore:Computing mixed collections")

RNG = np.random.default_rng(0)
Y = RNG.random(2000) < 0.3
ROWS = pd.DataFrame({"id": range(2000), "y": Y, "s": RNG.normal(size=2000) + Y, "w": 1.0})
ROWS["g"] = ROWS["id"] % 2
AUC = float(oracles.large_auc(Y, ROWS["s"].to_numpy()))


def merged(**options):
    scores = ROWS.drop(columns="y").sample(frac=1, random_state=0, ignore_index=True)
    labels = dd.from_pandas(ROWS[["id", "y"]], npartitions=6)
    return labels.merge(dd.from_pandas(scores, npartitions=5), on="id", **options)


def merged_files(folder, **options):
    """Return a frame for whose `y` and `s` Dask fuses the files into different partitions."""
    scores = ROWS.drop(columns="y").sample(frac=1, random_state=0, ignore_index=True)
    labels = ROWS[["id", "y"]].assign(a=1.0, b=2.0, c=1.0, d=2.0)
    for name, rows in {"labels": labels, "scores": scores}.items():
        dd.from_pandas(rows, npartitions=8).to_parquet(folder / name, write_index=False)
    labels, scores = dd.read_parquet(folder / "labels"), dd.read_parquet(folder / "scores")
    f = labels.merge(scores, on="id", **options)
    assert f.y.values.numblocks != f.s.values.numblocks
    return f


def test_series_from_one_shuffle_give_the_result_of_their_frame():
    f = merged()
    assert fastroc.roc_auc(f.y, f.s) == AUC
    assert fastroc.roc_auc(f.y, f.s, sample_weight=f.w) == pytest.approx(AUC, abs=1e-14)
    assert fastroc.auc_by_column(f.y, f[["s", "w"]]).tolist() == [AUC, 0.5]
    by_parity = [float(oracles.large_auc(Y[g::2], ROWS["s"].to_numpy()[g::2])) for g in (0, 1)]
    for keys in (f.g, {"g": f.g, "w": np.ones(2000)}, f[["g", "w"]]):
        assert fastroc.auc_by_group(f.y, f.s, keys).auc.tolist() == by_parity


def test_arrays_that_are_shuffled_apart_are_refused():
    f, tied = merged(), merged().sort_values("g")
    for y, s in [(f.y.values, f.s.values), (f.y, f.s.values), (tied.y.values, tied.s.values)]:
        with pytest.raises(fastroc.InputError, match="Pass the frame's series"):
            fastroc.roc_auc(y, s)


def test_arrays_that_are_dealt_into_different_partitions_need_a_sort(tmp_path):
    f = merged_files(tmp_path, shuffle_method="tasks")
    assert fastroc.roc_auc(f.y, f.s) == AUC
    tied = f.sort_values("g", shuffle_method="tasks")
    recut = [own.values.compute_chunk_sizes().rechunk(500) for own in (f.y, f.s)]
    for y, s in [(f.y.values, f.s.values), (f.y, f.s.values), (tied.y.values, tied.s), recut]:
        with pytest.raises(fastroc.InputError, match="Pass the frame's series"):
            fastroc.roc_auc(y, s)
    for own in (f.set_index("id"), f.sort_values("s", shuffle_method="tasks")):
        assert fastroc.roc_auc(own.y.values, own.s.values) == AUC


def test_labels_may_be_in_any_order_among_equal_scores():
    f = merged().assign(s=lambda rows: rows.s.astype(int)).sort_values("s")
    expected = float(oracles.large_auc(Y, ROWS["s"].astype(int).to_numpy()))
    assert fastroc.roc_auc(f.y.values, f.s.values) == fastroc.roc_auc(f.y.values, f.s) == expected


def test_a_series_beside_an_array_of_the_same_plan_shares_its_shuffle():
    f = merged().map_partitions(lambda rows: rows)  # No column can be selected ahead of this.
    assert fastroc.roc_auc(f.y, f.s.values) == fastroc.roc_auc(f.y.values, f.s.values) == AUC


@pytest.mark.parametrize(
    "frame",
    [
        lambda: dd.from_pandas(ROWS, npartitions=3),
        lambda: merged().persist(),
        lambda: merged().set_index("id"),
        lambda: merged(shuffle_method="tasks"),
    ],
)
def test_arrays_whose_order_is_settled_are_accepted(frame):
    f = frame()
    assert fastroc.roc_auc(f.y.values, f.s.values) == fastroc.roc_auc(f.y, f.s.values) == AUC


def test_arrays_that_share_their_shuffle_or_have_none_are_accepted():
    both = merged()[["y", "s"]].astype(float).values
    assert fastroc.roc_auc(both[:, 0], both[:, 1]) == AUC
    assert fastroc.roc_auc(da.from_array(Y, 300), ROWS["s"]) == AUC
