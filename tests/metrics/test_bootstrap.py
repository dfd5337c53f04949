"""Sampling weights, several statistics, and the paired bootstrap."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastroc
from fastroc import InputError, Sweep, UndefinedMetricWarning
from tests.distributions import standard
from tests.strategies import DIRECTIONS, column, scored

quietly = pytest.mark.filterwarnings("ignore::fastroc.UndefinedMetricWarning")
clustered_or_not = pytest.mark.parametrize("clustered", [False, True])
SEVERAL = {"auc": Sweep.auc, "ap": Sweep.average_precision, "eer": Sweep.eer}


def two_models(size, clustered):
    labels, scores = standard(size, 0.3)
    rng = np.random.default_rng(1)
    other = scores + rng.normal(0, 0.1, size) + np.repeat(rng.normal(0, 0.1, size // 10), 10)
    return labels, scores, other, np.arange(size) // 10 if clustered else None


def resamples(labels, scores, **options):
    """Return the sweeps that a statistic is given: that of the rows, and then of each resample."""
    seen = []
    fastroc.bootstrap(labels, scores, seen.append, n_resamples=4, rng=3, **options)
    return seen


@quietly
@given(scored(weighted=True, least=2), DIRECTIONS, st.data())
def test_a_drawn_row_keeps_its_weight(route, rows, direction, data):
    labels, scores, weights = (own[rows.weights > 0] for own in rows)
    clusters = data.draw(st.none() | column(st.integers(0, 5), len(labels)))
    # With its own number as each row's score, an unweighted resample shows which rows were drawn.
    draws = resamples(labels, np.arange(len(labels)), clusters=clusters)
    options = {"clusters": clusters, "direction": direction}
    tables = resamples(labels, scores, sample_weight=weights, **options)
    for draw, table in zip(draws, tables, strict=True):
        drawn = np.repeat(draw.thresholds, np.diff(draw.tp + draw.fp, prepend=0))
        assert sorted(table.thresholds.tolist()) == sorted(set(scores[drawn].tolist()))
        for threshold, tp, fp in zip(table.thresholds, table.tp, table.fp, strict=True):
            flags = scores >= threshold if direction == "higher" else scores <= threshold
            assert tp == pytest.approx(sum(weights[i] for i in drawn if flags[i] and labels[i]))
            assert fp == pytest.approx(sum(weights[i] for i in drawn if flags[i] and not labels[i]))


def test_the_scale_of_the_weights_does_not_matter():
    labels, scores = standard(200, 0.3)
    run = functools.partial(fastroc.bootstrap, labels, scores, Sweep.auc, n_resamples=50, rng=0)
    assert vars(run(sample_weight=np.full(200, 1e-9))) == pytest.approx(vars(run()))


@clustered_or_not
def test_each_of_several_statistics_gets_the_interval_that_it_gets_alone(clustered):
    labels, a, b, clusters = two_models(400, clustered)
    options = {"clusters": clusters, "n_resamples": 30, "rng": 5, "sample_weight": 1 + 7 * ~labels}
    for run in (
        functools.partial(fastroc.bootstrap, labels, a, **options),
        functools.partial(fastroc.bootstrap_difference, labels, a, b, **options),
    ):
        assert list(run(SEVERAL).items()) == [(name, run(own)) for name, own in SEVERAL.items()]


@clustered_or_not
def test_the_paired_bootstrap_of_auc_agrees_with_delong_on_any_threads(clustered):
    labels, a, b, clusters = two_models(5000, clustered)
    results = []
    for count in (1, 3):
        with fastroc.threads(count):
            results.append(
                fastroc.bootstrap_difference(labels, a, b, Sweep.auc, clusters=clusters, rng=7)
            )
    assert results[0] == results[1]
    expected = fastroc.compare_auc(labels, a, b, clusters=clusters).difference
    assert results[0].estimate == pytest.approx(expected.estimate)
    assert results[0].standard_error == pytest.approx(expected.standard_error, rel=0.1)
    bounds = pytest.approx((expected.low, expected.high), abs=expected.standard_error / 2)
    assert (results[0].low, results[0].high) == bounds


def test_models_that_rank_alike_differ_in_no_resample():
    labels, scores = standard(200, 0.3)
    twin = np.ma.array(scores.argsort().argsort(), mask=np.arange(200) == 9)
    with pytest.warns(UndefinedMetricWarning, match="zero width, as when models rank alike"):
        found = fastroc.bootstrap_difference(labels, scores, twin, Sweep.auc, nan_policy="omit")
    assert (found.estimate, found.low, found.high, found.standard_error) == (0, 0, 0, 0)


def test_an_undefined_statistic_is_named_and_spares_the_others():
    labels, scores = standard(200, 0.3)
    values = iter([1, None, 2, 3])
    statistics = {"patchy": lambda _: next(values), "auc": Sweep.auc}
    with pytest.warns(UndefinedMetricWarning, match="'patchy' is undefined in 1 of 3"):
        found = fastroc.bootstrap(labels, scores, statistics, n_resamples=3, rng=0)
    assert [interval.n_undefined for interval in found.values()] == [1, 0]


def test_one_heavy_positive_is_too_few_for_any_interval():
    with pytest.warns(UndefinedMetricWarning, match="at least two positives") as caught:
        found = fastroc.bootstrap([0, 0, 1], [1, 2, 3], SEVERAL, sample_weight=[9, 9, 9])
    assert len(caught) == 1
    assert [interval.estimate for interval in found.values()] == [1, 1, 0]
    assert all(math.isnan(interval.low) for interval in found.values())


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        ({}, "mapping from names to functions"),
        ([Sweep.auc], "mapping from names to functions"),
        ({"ap": "ap"}, "statistic 'ap' must be a function"),
        ({"curve": Sweep.roc}, "statistic 'curve' must return one number"),
    ],
)
def test_bad_statistics_are_explained(statistic, message):
    with pytest.raises(InputError, match=message):
        fastroc.bootstrap_difference([0, 1], [1, 2], [2, 1], statistic)


def coverage(size, trials, n_resamples, *, repeat_rows=False):
    """Return how often a 95% interval holds the population's average precision.

    A trial has `size` rows, 2% of them positive, and keeps each negative with a chance of 1 in 8.
    """
    share, shift = 0.02, 2
    edges = np.linspace(10, -8, 20_001)
    recall, fpr = (
        np.array([math.erfc((edge - mean) / math.sqrt(2)) / 2 for edge in edges])
        for mean in (shift, 0)
    )
    truth = np.diff(recall) @ (share * recall / (share * recall + (1 - share) * fpr))[1:]
    rng, covered = np.random.default_rng(0), 0
    for _ in range(trials):
        labels = rng.random(size) < share
        labels = labels[labels | (rng.random(size) < 1 / 8)]
        scores, weights = rng.normal(shift * labels), np.where(labels, 1, 8)
        if repeat_rows:
            labels, scores, weights = labels.repeat(weights), scores.repeat(weights), None
        options = {"sample_weight": weights, "n_resamples": n_resamples, "rng": rng}
        interval = fastroc.bootstrap(labels, scores, Sweep.average_precision, **options)
        covered += interval.low <= truth <= interval.high
    return covered / trials


def test_intervals_of_down_sampled_rows_cover_the_true_average_precision():
    assert coverage(20_000, trials=200, n_resamples=200) >= 0.85


if __name__ == "__main__":  # The figures in docs/uncertainty.md.
    for rows in (4000, 20_000):
        weighted, repeated = (coverage(rows, 1000, 500, repeat_rows=way) for way in (False, True))
        print(f"{rows:,} rows: {weighted:.1%} with weights, {repeated:.1%} with repeated rows")
