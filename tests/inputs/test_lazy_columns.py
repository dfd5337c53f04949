"""Dask columns keep their rows side by side or are refused, in the core and in `fastroc.dask`."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastroc
import fastroc.dask
from tests import oracles

RNG = np.random.default_rng(0)
Y = RNG.random(600) < 0.3
ROWS = pd.DataFrame({"id": range(600), "y": Y, "s": RNG.normal(size=600) + Y, "w": 1.0})
ROWS["g"] = ROWS["id"] % 2
AUC = float(oracles.large_auc(Y, ROWS["s"].to_numpy()))
ADVICE = "Pass the frame's series"

in_both_modules = pytest.mark.parametrize(
    "roc_auc", [fastroc.roc_auc, fastroc.dask.roc_auc], ids=["core", "dask"]
)


@pytest.fixture(autouse=True)
def threads():
    """Only with several threads do two shuffles on disk differ."""
    with dask.config.set(scheduler="threads", num_workers=3):
        yield


def plain():
    return dd.from_pandas(ROWS, npartitions=3)


def merged(**options):
    scores = ROWS.drop(columns="y").sample(frac=1, random_state=0, ignore_index=True)
    return plain()[["id", "y"]].merge(dd.from_pandas(scores, npartitions=2), on="id", **options)


def unchanged(rows):
    return rows


REORDERED = {
    "merge": merged,
    "merge by tasks": lambda: merged(shuffle_method="tasks"),
    "broadcast merge": lambda: merged(broadcast=True),
    "shuffle": lambda: plain().shuffle("g"),
    "sort": lambda: plain().sort_values("g"),
    "index": lambda: plain().set_index("g"),
    "apply": lambda: plain().groupby("g")[["y", "s"]].apply(unchanged, meta=ROWS[["y", "s"]][:0]),
}


@in_both_modules
@pytest.mark.parametrize("name", REORDERED)
def test_series_of_one_frame_share_its_shuffle(name, roc_auc):
    f = REORDERED[name]()
    assert roc_auc(f.y, f.s) == AUC
    assert roc_auc(f.y, f.map_partitions(lambda rows: rows.s, meta=("s", float))) == AUC


@in_both_modules
@pytest.mark.parametrize("name", REORDERED)
def test_a_series_beside_an_array_of_the_same_plan_shares_its_shuffle(name, roc_auc):
    f = REORDERED[name]()
    f = f.map_partitions(unchanged, meta=f._meta)  # No column can be selected ahead of this.
    assert roc_auc(f.y, f.s.values) == AUC


@in_both_modules
@pytest.mark.parametrize("name", [name for name in REORDERED if name != "apply"])
def test_columns_that_are_shuffled_apart_are_refused(name, roc_auc):
    f = REORDERED[name]()
    labels, scores = f.y.values, f.s.values
    for y, s in [(labels, scores), (f.y, scores), (plain().y, f.s), (Y, f.s)]:
        with pytest.raises(fastroc.InputError, match=ADVICE):
            roc_auc(y, s)


@in_both_modules
def test_a_series_with_a_shuffle_of_its_own_is_refused(roc_auc):
    f = plain()
    with pytest.raises(fastroc.InputError, match=ADVICE):
        roc_auc(f.y, f.groupby("g").s.transform(unchanged, meta=("s", float)))


def test_weights_keys_and_tables_share_the_shuffle_too():
    f = merged()
    assert fastroc.roc_auc(f.y, f.s, sample_weight=f.w) == pytest.approx(AUC, abs=1e-14)
    assert fastroc.auc_by_column(f.y, f[["s", "w"]]).tolist() == [AUC, 0.5]
    by_parity = [float(oracles.large_auc(Y[g::2], ROWS["s"].to_numpy()[g::2])) for g in (0, 1)]
    for keys in (f.g, {"g": f.g, "w": f.w}, f[["g", "w"]]):
        assert fastroc.auc_by_group(f.y, f.s, keys).auc.tolist() == by_parity
    with pytest.raises(fastroc.InputError, match=r"y_true and groups\['id'\] do not"):
        fastroc.auc_by_group(f.y, f.s, {"g": f.g, "id": ROWS["id"]})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Return a frame for whose `y` and `s` Dask fuses the files into different partitions."""
    folder = tmp_path_factory.mktemp("files")
    rows = ROWS.assign(day=ROWS["id"] // 75, a=0.0, b=0.0, c=0.0, d=0.0, e=0.0)
    dd.from_pandas(rows, npartitions=8).to_parquet(folder, write_index=False)
    f = dd.read_parquet(folder)
    f = f.assign(s=f.s + f.a + f.b + f.c + f.d + f.e)
    assert f.y.values.numblocks != f.s.values.numblocks
    return f


@in_both_modules
def test_different_partitions_matter_only_if_rows_move_within_them(files, roc_auc):
    assert roc_auc(files.y.values, files.s.values) == roc_auc(files.y, files.s.values) == AUC
    names = dd.from_pandas(pd.DataFrame({"g": [1, 0], "name": [7, 8]}), npartitions=1)
    for f in (names.merge(files, on="g"), files.sort_values("day"), files.set_index("day")):
        assert roc_auc(f.y, f.s) == AUC
        with pytest.raises(fastroc.InputError, match=ADVICE):
            roc_auc(f.y.values, f.s.values)


@in_both_modules
@pytest.mark.parametrize("frame", [plain, lambda: plain().shuffle("g").persist()])
def test_any_pairing_is_accepted_without_a_shuffle_to_come(frame, roc_auc):
    f = frame()
    assert roc_auc(f.y.values, f.s.values) == roc_auc(f.y, f.s.values) == AUC
    assert roc_auc(da.from_array(f.y.compute().to_numpy(), 250), f.s) == AUC
    assert fastroc.roc_auc(f.y.compute(), f.s) == AUC


@in_both_modules
def test_the_columns_of_one_array_share_its_shuffle(roc_auc):
    both = merged()[["y", "s"]].astype(float).values
    assert roc_auc(both[:, 0], both[:, 1]) == AUC
