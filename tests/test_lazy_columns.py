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
