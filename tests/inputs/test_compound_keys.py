"""Keys of several columns, wherever a key is taken."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastroc
from fastroc import InputError

TABLES = [dict, pd.DataFrame, pl.DataFrame, pa.table]
ROW = st.tuples(
    st.sampled_from(["b", "a", "é", None]),
    st.sampled_from([3, -(2**40), 7]),
    st.sampled_from([0.5, -1.0, np.nan]),
    st.sampled_from([0, 1, 2]),
)
Y, S = [0, 1, 0, 1], [1, 2, 4, 3]
KEYS = {"well": ["b", "b", "a", "a"], "run": [1, 1, 2, 2]}


@given(st.lists(ROW, min_size=1, max_size=40), st.sampled_from(TABLES))
def test_compound_groups_are_the_sorted_tuples_that_occur(rows, table):
    well, run, depth, weights = map(list, zip(*rows, strict=True))
    keys, ones = table({"well": well, "run": run, "depth": depth}), [1] * len(rows)
    result = fastroc.confusion_by_group(ones, ones, keys, sample_weight=weights, nan_policy="omit")
    kept = [row for row in rows if row[0] and not np.isnan(row[2]) and row[3]]
    expected = sorted({row[:3] for row in kept})
    assert result.keys.dtype.names == ("well", "run", "depth")
    assert result.keys.tolist() == expected
    assert result.tp.tolist() == [sum(r[3] for r in kept if r[:3] == key) for key in expected]


def test_compound_clusters_equal_clusters_numbered_by_hand():
    rng = np.random.default_rng(0)
    y, s, (well, day) = rng.random(900) < 0.5, rng.random(900), rng.integers(0, 6, (2, 900))
    compound = fastroc.auc_interval(y, s, clusters={"well": well, "day": day})
    assert compound == fastroc.auc_interval(y, s, clusters=6 * well + day)


def test_a_frame_of_one_column_is_a_plain_key_and_a_mapping_never_is():
    one = {"run": KEYS["run"]}
    assert fastroc.auc_by_group(Y, S, pd.DataFrame(one)).keys.tolist() == [1, 2]
    assert fastroc.auc_by_group(Y, S, one).keys.tolist() == [(1,), (2,)]


def test_results_with_compound_keys_compare_by_value_and_pickle():
    result = fastroc.auc_by_group(Y, S, KEYS)
    assert {pickle.loads(pickle.dumps(result))} == {fastroc.auc_by_group(Y, S, pl.DataFrame(KEYS))}
    for other in (KEYS | {"run": [1, 1, 3, 3]}, {"well": KEYS["well"]}, KEYS["well"]):
        assert result != fastroc.auc_by_group(Y, S, other)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "Pass at least one"),
        (pd.DataFrame(np.ones((4, 2)), columns=["a", "a"]), "a name of its own"),
        (KEYS | {"run": [1]}, r"groups\['well'\] has 4 rows but groups\['run'\] has 1"),
        (KEYS | {"run": [1, 1, np.nan, 2]}, r"groups\['run'\] has 1 missing value, at row 2"),
        (KEYS | {"well": ["a", None, "b", "b"]}, r"groups\['well'\] has 1 missing value"),
        (KEYS | {"run": [1, 1, "x", "x"]}, r"groups\['run'\] mixes keys"),
    ],
)
def test_a_bad_compound_key_is_explained(keys, message):
    with pytest.raises(InputError, match=message):
        fastroc.auc_by_group(Y, S, keys)
