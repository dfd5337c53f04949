"""A threshold is rounded to the scores' type, even where NumPy lacks that type."""

import pickle

import dask.array as da
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastroc
import fastroc.dask

Y = [1, 0]
BFLOAT16 = np.array([0.9, 0.1], ml_dtypes.bfloat16)  # 0.9 becomes 0.8984375.


class Tensor:
    """What fastroc uses of a torch tensor of bfloat16, which NumPy cannot read."""

    dtype = "torch.bfloat16"

    def detach(self):
        return self

    def float(self):
        return BFLOAT16.astype(np.float32)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"])
@given(
    st.floats(-200, 200, width=32) | st.integers(-512, 512).map(lambda i: i / 512),
    st.sampled_from([1, 2**-9, 2**-130]),
)
def test_a_threshold_is_rounded_as_ml_dtypes_rounds_it(name, value, scale):
    threshold = np.float32(value * scale)
    rounded = np.array([threshold]).astype(getattr(ml_dtypes, name))
    point = fastroc.sweep(Y, rounded.repeat(2)).at(threshold=threshold)
    assert point.threshold == rounded.astype(np.float32)[0]
    for direction in ("higher", "lower"):
        assert fastroc.confusion([1], rounded, threshold=threshold, direction=direction).tp == 1


@pytest.mark.parametrize(
    "scores", [BFLOAT16, Tensor(), np.ma.array(BFLOAT16), list(BFLOAT16), da.from_array(BFLOAT16)]
)
def test_a_bfloat16_score_meets_the_threshold_that_it_was_made_from(scores):
    assert fastroc.confusion(Y, scores, threshold=0.9).tp == 1
    assert fastroc.confusion(Y, scores, threshold=0.9, sample_weight=[1, 0]).tp == 1
    assert fastroc.confusion_by_group(Y, scores, [0, 0], threshold=0.9).tp.tolist() == [1]
    assert fastroc.sweep(Y, scores).at(threshold=0.9).recall == 1
    point = fastroc.sweep(Y, [1.0, 0.0]).at(threshold=0.9)
    assert point.flag(scores).tolist() == [True, False]


def test_dask_rounds_a_threshold_to_bfloat16_too():
    assert fastroc.dask.confusion(da.from_array(Y), da.from_array(BFLOAT16), threshold=0.9).tp == 1


@pytest.mark.parametrize("summarise", [fastroc.sweep, fastroc.sketch])
def test_sums_and_pickles_keep_the_precision_until_it_meets_another(summarise, tmp_path):
    def hits(summary):
        table = summary if isinstance(summary, fastroc.Sweep) else summary.to_sweep()
        assert (table.thresholds.dtype, table.thresholds.dtype.metadata) == (np.float32, None)
        return table.at(threshold=0.9).confusion.tp

    narrow, wide = summarise(Y, BFLOAT16), summarise(Y, BFLOAT16.astype(np.float32))
    assert hits(pickle.loads(pickle.dumps(narrow))) == 1
    assert hits(summarise([], []) + narrow + narrow) == 2
    assert hits(narrow + wide) == hits(wide + narrow) == 0
    fastroc.save(narrow, tmp_path / "saved")
    assert fastroc.load(tmp_path / "saved") == narrow
    assert hits(fastroc.load(tmp_path / "saved")) == 0
