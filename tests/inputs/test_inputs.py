"""Every input gets the right number or a clear error."""

import datetime
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastroc
from fastroc import Confusion, InputError, UndefinedMetricWarning

Y, S = np.array([0, 1, 0, 1, 1, 0]), np.array([1, 4, 5, 8, 3, 2])
W = np.array([2, 4, 6, 1, 2, 4])


class Tensor:
    """What fastroc uses of a CPU tensor that requires a gradient."""

    def __init__(self, values, attached=True):
        self.values, self.attached, self.dtype = values, attached, values.dtype

    def detach(self):
        return Tensor(self.values, attached=False)

    def __array__(self, dtype=None, copy=None):
        if self.attached:
            raise RuntimeError("detach first")
        return self.values


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


CONTAINERS = {
    "list": lambda v: v.tolist(),
    "tuple": lambda v: tuple(v.tolist()),
    "strided": lambda v: np.repeat(v, 3)[::3],
    "reversed": lambda v: v[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda v: v.astype(v.dtype.newbyteorder(">")),
    "unaligned": lambda v: np.frombuffer(b"\0" + v.tobytes(), v.dtype, offset=1),
    "record field": lambda v: np.rec.fromarrays([v.astype("i1"), v])["f1"],
    "column": lambda v: v[:, None],
    "object": lambda v: v.astype(object),
    "unmasked": np.ma.array,
    "float16": lambda v: v.astype(np.float16),
    "long double": lambda v: v.astype(np.longdouble),
    "uint16": lambda v: v.astype(np.uint16),
    "uint64": lambda v: v.astype(np.uint64),
    "pandas": lambda v: pd.Series(v, index=np.arange(len(v))[::-1]),
    "pandas nullable": lambda v: pd.Series(v).convert_dtypes(),
    "pandas arrow": lambda v: pd.Series(v).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categorical": lambda v: pd.Series(v).astype("category"),
    "pandas object": lambda v: pd.Series(v, dtype=object),
    "pandas index": pd.Index,
    "pandas frame": pd.DataFrame,
    "polars": pl.Series,
    "polars frame": lambda v: pl.DataFrame({"v": v}),
    "arrow": pa.array,
    "arrow chunks": lambda v: pa.chunked_array([v[:2], v[2:]]),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
    "arrow table": lambda v: pa.table({"v": v}),
    "tensor": Tensor,
}


@pytest.mark.parametrize("repeats", [1, 25_000])
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_plain_result(container, dtype, repeats):
    y, s, w = (CONTAINERS[container](np.tile(v, repeats).astype(dtype)) for v in (Y, S, W))
    assert fastroc.roc_auc(y, s) == 7 / 9
    assert fastroc.roc_auc(y, s, sample_weight=w) == pytest.approx(4 / 7, abs=1e-14)
    assert fastroc.sweep(y, s).thresholds.tolist() == [8, 5, 4, 3, 2, 1]
    assert (fastroc.confusion(y, s, threshold=4).matrix / repeats).tolist() == [[2, 1], [1, 2]]
    assert fastroc.confusion(y, y).accuracy == 1


def test_memory_mapped_arrays_are_read_in_place(tmp_path):
    np.save(tmp_path / "scores.npy", S)
    assert fastroc.roc_auc(Y, np.load(tmp_path / "scores.npy", mmap_mode="r")) == 7 / 9


def test_the_callers_arrays_are_never_changed(route):
    arrays = Y.astype(bool), S.astype(float), W.astype(float)
    fastroc.roc_auc(*arrays[:2], sample_weight=arrays[2])
    fastroc.sweep(*arrays[:2], sample_weight=arrays[2])
    fastroc.auc_by_group(*arrays[:2], np.zeros(6))
    assert [array.tolist() for array in arrays] == [Y.tolist(), S.tolist(), W.tolist()]


TEXT = ["well", "sick", "well", "sick", "sick", "well"]


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        (np.array([0, 2, 0, 255, 7, 0], np.uint8).view(bool), None),
        (np.array([9, 0, 2, 0, 0, 1], np.uint8).view(bool), False),
        (1 - Y, 0),
        (Y, np.array(1)),
        (Y + 1, 2),
        (Y + 1.0, np.int8(2)),
        (1 - 2 * Y, -1),
        (np.where(Y, 1, -0.0), None),
        (np.where(Y, np.uint64(2**64 - 1), np.uint64(5)), 2**64 - 1),
        (TEXT, "sick"),
        (np.array(TEXT), np.str_("sick")),
        (np.array(TEXT, "S"), b"sick"),
        (pd.Series(TEXT), "sick"),
        (pd.Series(TEXT, dtype="string"), "sick"),
        (pd.Categorical(TEXT, categories=["unused", "well", "sick"]), "sick"),
        (pl.Series(TEXT), "sick"),
        (pl.Series(TEXT, dtype=pl.Categorical), "sick"),
        (pa.array(TEXT), "sick"),
        (pd.array(Y.astype(bool), "boolean"), None),
    ],
)
def test_any_two_labels_work_with_their_pos_label(labels, pos_label):
    assert fastroc.roc_auc(labels, S, pos_label=pos_label) == 7 / 9
    assert fastroc.confusion(labels, labels, pos_label=pos_label) == Confusion(
        tp=3, fp=0, fn=0, tn=3
    )


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (TEXT, {}, "'well' and 'sick'.*Pass pos_label"),
        (Y + 1, {}, "1 and 2.*Pass pos_label"),
        (2 * Y - 1, {}, "outlier detectors mark outliers with -1"),
        (np.full(6, 2), {}, "are 2, not 0 and 1"),
        (TEXT, {"pos_label": "ill"}, "'ill' is not among .* 'well' and 'sick'"),
        (Y, {"pos_label": 2}, "2 is not among .* 0 and 1"),
        (Y.astype(bool), {"pos_label": 2}, "2 is not among .* False and True"),
        (Y.astype(np.int8), {"pos_label": 257}, "257 is not among"),
        (np.ones(6), {"pos_label": "1"}, "'1' is not among"),
        (["1"] * 6, {"pos_label": 1}, "1 is not among"),
        ([0, 1, 0, 2, 1, 0], {}, "2 at row 3, a third label after 0 and 1"),
        (list("ababca"), {"pos_label": "a"}, "'c' at row 4, a third label"),
        ([0, 1, None, 2, 1, 0], {"nan_policy": "omit"}, "2 at row 3"),
        ([0, 1, 0, 0.5, 1, 0], {}, "0.5 at row 3, which is not a class label"),
        ([0.5, 1, 1, 1, 1, 0.5], {"pos_label": 1}, "0.5 at row 0"),
        ([np.inf, 1, 1, 1, 1, 1], {"pos_label": 1}, "inf at row 0"),
        ([np.nan, 1, 1, 1, 1, 1], {"pos_label": 1}, "1 missing value, at row 0"),
        (Y, {"pos_label": [1]}, "pos_label must be one class label"),
        (Y.astype("M8[D]"), {}, "holds times"),
        (Y[:5], {}, "y_true has 5 rows but y_(score|pred) has 6"),
        (1, {}, "must be one column"),
        (Y, {"direction": "up"}, 'direction must be "higher" or "lower"'),
        (Y, {"nan_policy": "drop"}, 'nan_policy must be "raise" or "omit"'),
        (Y, {"sample_weight": [1, 1, np.inf, 1, 1, 1]}, "finite .* row 2 has inf"),
        (Y, {"sample_weight": [1, 1, -np.nan, 1, 1, 1]}, "sample_weight has 1 missing value"),
        (Y, {"sample_weight": [1e308] * 6}, "Divide it by a constant"),
        (Y, {"sample_weight": list("123456")}, "sample_weight must hold numbers"),
        (Y, {"sample_weight": [1, 1]}, "sample_weight has 2"),
    ],
)
def test_bad_labels_and_options_are_explained(labels, options, message):
    with pytest.raises(InputError, match=message):
        fastroc.roc_auc(labels, S, **options)
    with pytest.raises(InputError, match=message):
        fastroc.confusion(labels, S, threshold=3, **options)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.ones((6, 2)), r"y_score\[:, 1\]"),
        (pd.DataFrame(np.ones((6, 2))), r"y_score\[:, 1\]"),
        (np.ones((6, 3)), r"shape is \(6, 3\)"),
        ([[1], [2, 3], [1], [1], [1], [1]], "cannot be read as an array"),
        ((score for score in S), "must be one column"),
        (S.astype(str), "must hold numbers, but row 0 has '1'"),
        ([1, 2, "x", 4, 5, 6], "row 2 has 'x'"),
        (S.astype(complex), "no order"),
        (S.astype("M8[D]"), "must hold numbers"),
        ([datetime.date(2020, 1, 1)] * 6, "must hold numbers"),
        ([0.5, 2**60 + 1, 1, 1, 1, 1], "at row 1 that no 64-bit type holds"),
        ([-1, 2**64 - 1, 1, 1, 1, 1], "at row 1 that no 64-bit type holds"),
        ([10**400] * 6, "no 64-bit type holds"),
        ([Decimal("0.1")] * 6, "no 64-bit type holds"),
        ([Fraction(1, 3)] * 6, "no 64-bit type holds"),
    ],
)
def test_scores_that_cannot_be_ranked_exactly_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        fastroc.roc_auc(Y, scores)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="long double is float64 here")
def test_long_doubles_that_float64_would_tie_are_refused():
    with pytest.raises(InputError, match="no 64-bit type holds"):
        fastroc.roc_auc(Y, 1 + S * np.finfo(np.longdouble).eps)


@pytest.mark.parametrize(
    "column",
    [
        lambda v: v,
        lambda v: pd.array(v, "Int64"),
        lambda v: pd.Series(v, dtype=object),
        lambda v: pd.Series(pd.array(v, "Int64")).astype("category"),
        lambda v: [pd.NA if item is None else item for item in v],
        lambda v: [np.nan if item is None else item for item in v],
        lambda v: np.ma.masked_equal([-9 if item is None else item for item in v], -9),
        lambda v: da.from_array(np.ma.masked_equal([-9 if i is None else i for i in v], -9)),
        pl.Series,
        lambda v: pl.Series(v, dtype=getattr(pl, "Int128", pl.Int64)),
        pa.array,
        lambda v: pa.array(v).dictionary_encode(null_encoding="encode"),
    ],
)
@pytest.mark.parametrize("name", ["y_true", "y_score", "sample_weight"])
def test_a_null_in_any_column_is_refused_or_omitted(column, name):
    # The scores pass 2**53, so that a detour through floats would tie them.
    arguments = {"y_true": Y.tolist(), "y_score": (2**60 + S).tolist(), "sample_weight": [1] * 6}
    arguments[name][1] = None
    arguments[name] = column(arguments[name])
    with pytest.raises(InputError, match=f"{name} has 1 missing value, at row 1"):
        fastroc.roc_auc(**arguments)
    assert fastroc.roc_auc(**arguments, nan_policy="omit") == pytest.approx(5 / 6)


@pytest.mark.parametrize("null", [None, np.nan, pd.NA])
@pytest.mark.parametrize("column", [list, pd.Series, pd.Categorical])
def test_a_null_among_text_labels_is_no_label(null, column):
    labels = column([TEXT[0], null, *TEXT[2:]])
    assert fastroc.roc_auc(labels, S, pos_label="sick", nan_policy="omit") == 5 / 6


@pytest.mark.parametrize("row", [0, 65_535, 400_001, 999_999])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_bad_row_in_a_million_is_found(row, dtype):
    labels, scores = np.arange(10**6) % 7 == 0, np.arange(10**6).astype(dtype)
    stray = labels.astype(np.int64)
    stray[row] = 2**32
    with pytest.raises(InputError, match=f"at row {row},|after .*4294967296"):
        fastroc.confusion(stray, labels)
    scores[row] = -np.nan
    for metric in (fastroc.roc_auc, fastroc.average_precision, fastroc.sweep, fastroc.sketch):
        with pytest.raises(InputError, match=f"1 missing value, at row {row}"):
            metric(labels, scores)
    with pytest.raises(InputError, match=f"y_pred has 1 missing value, at row {row}"):
        fastroc.confusion(labels, scores, threshold=1)


def test_nan_is_an_error_even_where_it_could_not_matter():
    with pytest.raises(InputError, match="missing"):
        fastroc.roc_auc([0, 0], [1, np.nan])
    with pytest.raises(InputError, match="missing"):
        fastroc.sweep([0, 1, 1], [1, 2, np.nan], sample_weight=[1, 1, 0])


def test_a_row_of_zero_weight_makes_no_threshold():
    assert fastroc.sweep([0, 1, 1], [1, 2, 3], sample_weight=[1, -0.0, 1]).thresholds.tolist() == [
        3,
        1,
    ]


@pytest.mark.parametrize(
    ("labels", "reason"), [([], "no rows"), ([0, 0], "no positives"), ([1, 1], "no negatives")]
)
def test_one_class_gives_nan_and_a_warning_at_the_callers_line(labels, reason):
    table = fastroc.sweep(labels, labels)
    for metric in (
        lambda: fastroc.roc_auc(labels, labels),
        table.auc,
        table.eer,
        lambda: table.partial_auc(fpr=(0, 1)),
        fastroc.sketch(labels, labels).auc,
        lambda: fastroc.sketch(labels, labels).auc_bounds()[1],
    ):
        with pytest.warns(UndefinedMetricWarning, match=reason) as caught:
            assert np.isnan(metric())
        assert [warning.filename for warning in caught] == [__file__]


def test_average_precision_needs_positives_alone():
    assert fastroc.average_precision([1, 1], [1, 2]) == 1
    with pytest.warns(UndefinedMetricWarning, match="no positives"):
        assert np.isnan(fastroc.average_precision([0, 0], [1, 2]))


def test_a_shard_may_hold_only_the_other_label():
    assert fastroc.sweep(["well"] * 2, [1, 2], pos_label="sick").negatives == 2
    assert fastroc.sweep(["sick"] * 2, [1, 2], pos_label="sick").positives == 2
    assert fastroc.sweep([], [], pos_label="sick").negatives == 0


@pytest.mark.parametrize("metric", [fastroc.sweep, fastroc.roc_auc, fastroc.average_precision])
def test_too_many_rows_for_one_call_are_refused(metric, monkeypatch):
    # Enough rows to leave the cache, since only the routes of large inputs can meet the real limit.
    monkeypatch.setattr("fastroc._algorithms.sorting.partition.MAX_ROWS", 599_999)
    rows = np.arange(600_000)
    with pytest.raises(InputError, match="in shards"):
        metric(rows % 100 == 0, rows)
