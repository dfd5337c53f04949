"""Columns as people have them: text, categories, objects and dates, in several libraries."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import roc_auc_score

import fastroc
from benchmarks import plain_polars
from tests.distributions import standard

pytestmark = pytest.mark.filterwarnings("ignore::fastroc.UndefinedMetricWarning")

LABELS = {
    "Polars text": lambda text: text,
    "Polars Enum": lambda text: text.cast(pl.Enum(["normal", "anomaly"])),
    "Arrow text": lambda text: text.to_arrow(),
    "Arrow dictionary": lambda text: text.to_arrow().dictionary_encode(),
    "pandas text": lambda text: text.to_pandas(),
    "pandas categorical": lambda text: text.to_pandas().astype("category"),
    "NumPy text": lambda text: np.where(text == "anomaly", "anomaly", "normal"),
    "NumPy objects": lambda text: text.to_numpy(),
}
CODED_KEYS = {
    "Polars Categorical": lambda text: text.cast(pl.Categorical),
    "Polars Enum": lambda text: text.cast(pl.Enum(text.unique())),
    "Arrow dictionary": lambda text: text.to_arrow().dictionary_encode(),
}


@pytest.fixture(scope="module")
def rows(sized):
    return standard(sized(5_000_000))


def hosts(size, count):
    """Return each row's host as a number, and as a name that sorts as the number does."""
    codes = np.random.default_rng(1).integers(0, count, size)
    return codes, pl.Series([f"host-{code:06}.example" for code in range(count)])[codes]


@pytest.mark.parametrize("name", LABELS)
def test_text_labels(name, rows, race):
    y, s = rows
    labels = LABELS[name](pl.Series(["normal", "anomaly"])[y.astype(np.uint32)])
    equal = pc.equal if isinstance(labels, pa.Array) else type(labels).__eq__
    ours, plain = race.cost(
        f"roc_auc, labels as {name}",
        lambda: fastroc.roc_auc(labels, s, pos_label="anomaly"),
        {"compared first": lambda: fastroc.roc_auc(equal(labels, "anomaly"), s)},
        target=3,
        repeats=2,
    )
    assert ours == plain


@pytest.mark.parametrize("name", [*CODED_KEYS, "dates"])
def test_keys_against_integers(name, rows, race):
    codes, text = hosts(len(rows[0]), 10_000)
    keys = codes.astype("M8[D]").astype("M8[us]") if name == "dates" else CODED_KEYS[name](text)
    ours, plain = race.cost(
        f"auc_by_group, 10,000 keys as {name}",
        lambda: fastroc.auc_by_group(*rows, keys),
        {"integers": lambda: fastroc.auc_by_group(*rows, codes)},
        target=None if name == "dates" else 1.5,
        repeats=2,
    )
    np.testing.assert_array_equal(ours.auc, plain.auc)


@pytest.mark.parametrize(("count", "target"), [(10_000, 1.5), (500_000, 1)])
def test_text_keys(count, target, rows, sized, race):
    frame = pl.DataFrame({"y": rows[0], "s": rows[1], "host": hosts(len(rows[0]), sized(count))[1]})
    ours, theirs = race.speed(
        f"auc_by_group, {count:,} text keys",
        lambda: fastroc.auc_by_group(frame["y"], frame["s"], frame["host"]),
        {"Polars": lambda: frame.group_by("host").agg(plain_polars.AUC)},
        target=target,
    )
    np.testing.assert_allclose(ours.auc, theirs.sort("host")["auc"], atol=1e-12)


def test_floats_as_objects(sized, race):
    y, s = standard(sized(1_000_000))
    s = s.astype(object)
    ours, theirs = race.speed(
        "roc_auc, 1,000,000 floats as objects",
        lambda: fastroc.roc_auc(y, s),
        {"scikit-learn": lambda: roc_auc_score(y, s)},
        target=2,
    )
    assert ours == pytest.approx(theirs, abs=1e-12)


def test_weights_with_many_zeros(rows, race):
    weights = np.random.default_rng(1).random(len(rows[0]))
    counted = weights > 0.5
    halved = weights * counted
    ours, _ = race.cost(
        "roc_auc, half of the weights zero",
        lambda: fastroc.roc_auc(*rows, sample_weight=halved),
        {"none zero": lambda: fastroc.roc_auc(*rows, sample_weight=weights)},
        repeats=2,
    )
    assert ours == fastroc.roc_auc(*(v[counted] for v in rows), sample_weight=weights[counted])


@pytest.mark.parametrize("name", ["weighted", "pandas"])
def test_many_short_columns(name, sized, race):
    rng = np.random.default_rng(0)
    y, scores = rng.random(1000) < 0.1, rng.random((sized(10_000), 1000)).T
    table, weights = (pd.DataFrame(scores), None) if name == "pandas" else (scores, np.ones(1000))
    ours, plain = race.cost(
        f"auc_by_column, 10,000 columns of 1,000 rows, {name}",
        lambda: fastroc.auc_by_column(y, table, sample_weight=weights),
        {"plain": lambda: fastroc.auc_by_column(y, scores)},
    )
    np.testing.assert_allclose(ours, plain, atol=1e-12)
