"""A sketch's finer bins near 1, its two pairs of bounds, and sums of old and new sketches."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastroc import InputError, UndefinedMetricWarning, load, merge, save, sketch
from tests import oracles
from tests.distributions import sigmoid
from tests.strategies import DIRECTIONS, Scored, column, scored
from tests.summaries.specification import sketch_file

FORMAT_3 = Path(__file__).parents[1] / "promises" / "fixtures" / "format-3"
BINS = st.sampled_from([2, 3, 8, 14, 20, 65536])
BELOW_ONE = math.nextafter(1, 0)


@st.composite
def near_one(draw):
    """Draw rows whose scores crowd towards 1, -1 or both, and lie on the edges of bins."""
    labels, _, weights = draw(scored(max_rows=50))
    rng, size = np.random.default_rng(draw(st.integers(0, 99))), len(labels)
    halvings = draw(st.sampled_from([[1], [1, 2, 3], [1, 9, 20], [45, 48], [50, 51, 52, 53]]))
    scores = 1 - rng.integers(64, size=size) / 64 * 0.5 ** rng.choice(halvings, size)
    scores += rng.integers(-1, 2, size) * 2.0**-53
    scores[: draw(st.integers(0, 2))] = draw(st.sampled_from([0.5, 0.3, BELOW_ONE, 1, 1.5]))
    scores *= rng.choice(draw(st.sampled_from([[1], [-1], [1, -1]])), size)
    return Scored(labels, scores.astype(draw(st.sampled_from(["f8", "f8", "f4"]))), weights)


def loaded(content, folder):
    (folder / "sketch").write_bytes(content)
    return load(folder / "sketch")


def assert_bounds_hold(summary, rows, direction):
    labels, scores, weights = rows
    ranked = (
        labels,
        np.array(scores.tolist(), object) * (1 if direction == "higher" else -1),
        weights,
    )
    low, high = summary.auc_bounds()
    assert 0 <= low <= float(oracles.auc(*ranked)) <= high <= 1
    low, high = summary.average_precision_bounds()
    assert 0 <= low <= summary.to_sweep().average_precision() <= high <= 1
    if low == high:
        assert low == pytest.approx(float(oracles.average_precision(*ranked)), abs=1e-15)
    else:
        assert low <= oracles.average_precision(*ranked) <= high
    assert not summary.exact or high - low <= (0 if weights is None else 2.01e-12)


@given(near_one(), DIRECTIONS, BINS)
def test_the_bins_and_the_file_are_those_of_the_specification(
    route, tmp_path, rows, direction, max_bins
):
    rows = rows._replace(weights=None if rows.weights is None else np.ceil(rows.weights))
    ours = sketch(*rows[:2], sample_weight=rows.weights, direction=direction, max_bins=max_bins)
    save(ours, tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == sketch_file(*rows, direction, max_bins, 52)
    assert load(tmp_path / "ours") == ours


@given(near_one(), DIRECTIONS, BINS, st.data())
def test_finer_bins_of_any_split_add_up_to_those_of_all_rows(rows, direction, max_bins, data):
    shard_of = data.draw(column(range(4), len(rows.labels)))
    whole, *shards = (
        sketch(rows.labels[shard], rows.scores[shard], direction=direction, max_bins=max_bins)
        for shard in (slice(None), *(shard_of == number for number in range(4)))
    )
    assert sum(shards) == merge(shards[::-1]) == whole


@pytest.mark.parametrize("old_shards", [0, 1, 2])
@given(near_one(), DIRECTIONS, BINS, st.data())
def test_both_bounds_hold_for_sums_of_old_and_new_sketches(
    tmp_path, old_shards, rows, direction, max_bins, data
):
    shard_of = data.draw(column(range(3), len(rows.labels)))
    shards = []
    for number in data.draw(st.permutations(range(3))):
        y, s, w = (None if values is None else values[shard_of == number] for values in rows)
        if number < old_shards:
            shards.append(loaded(sketch_file(y, s, w, direction, max_bins, 0), tmp_path))
        else:
            shards.append(sketch(y, s, sample_weight=w, direction=direction, max_bins=max_bins))
    total = merge(shards)
    assert_bounds_hold(total, rows, direction)
    assert len(total.to_sweep().thresholds) <= max_bins
    save(total, tmp_path / "total")
    assert load(tmp_path / "total") == total


@given(scored(), DIRECTIONS, BINS)
def test_both_bounds_hold_for_scores_of_any_type(rows, direction, max_bins):
    summary = sketch(*rows[:2], sample_weight=rows.weights, direction=direction, max_bins=max_bins)
    assert_bounds_hold(summary, rows, direction)


@pytest.mark.parametrize("light", [5e-324, 1e-300, 1e-20, 1])
@pytest.mark.parametrize("heavy", [1e-300, 1, 1e300])
def test_both_bounds_hold_for_weights_of_any_size(light, heavy):
    scores = np.array([9, 8, 1, 0])
    for labels in ([1, 0, 0, 1], [0, 1, 1, 0], [1, 1, 0, 1]):
        for weights in ([light, heavy] * 2, [heavy, light] * 2, [light, light, heavy, heavy]):
            summary = sketch(labels, scores, sample_weight=weights, max_bins=2)
            assert_bounds_hold(summary, (labels, scores, weights), "higher")


def test_rows_in_the_worst_and_the_best_order_come_close_to_the_bounds():
    scores = np.append(np.arange(4000), 10**6)
    worst = np.append(np.arange(4000) < 1000, False)
    best = np.append(np.arange(4000) >= 3000, False)
    low, high = sketch(worst, scores, max_bins=2).average_precision_bounds()
    assert low == pytest.approx(np.mean([k / (3001 + k) for k in range(1, 1001)]), abs=2e-4)
    tied_at_the_top = np.where(best, 3999, scores)
    assert sketch(best, tied_at_the_top, max_bins=2).average_precision_bounds() == (low, high)
    assert high == pytest.approx(1000 / 1001, abs=2e-12)


def test_average_precision_has_no_bounds_without_positives():
    with pytest.warns(UndefinedMetricWarning, match="no positives"):
        assert np.isnan(sketch([0, 0], [1, 2]).average_precision_bounds()).all()
    assert sketch([1, 1, 1], [1, 2, 3], max_bins=2).average_precision_bounds()[1] == 1


@pytest.mark.parametrize(("sign", "direction"), [(1, "higher"), (-1, "lower")])
def test_a_sketch_tells_a_confident_models_probabilities_apart(sign, direction):
    rng = np.random.default_rng(0)
    labels = rng.random(1_000_000) < 0.005
    scores = sigmoid(5 * rng.standard_normal(len(labels)) + 12 * labels + 4)
    _, tp, fp = oracles.large_table(labels, scores)
    exact = np.sum(np.diff(tp, prepend=0) * tp / (tp + fp)) / tp[-1]
    summary = sketch(labels, sign * scores, direction=direction)
    low, high = summary.average_precision_bounds()
    assert exact - 0.005 < low <= exact <= high < exact + 0.005
    recall = tp[fp <= 0.001 * fp[-1]][-1] / tp[-1]
    assert summary.to_sweep().at(max_fpr=0.001).tpr == pytest.approx(recall, abs=0.005)


def test_only_a_coarsened_old_sketch_makes_a_sum_lose_its_finer_bins(tmp_path):
    labels, scores = np.arange(40) % 3 == 0, 1 - np.arange(1, 41) ** 2 / 4000
    new = sketch(labels, scores, max_bins=16)
    few, many = (
        loaded(sketch_file(labels[:size], scores[:size], None, "higher", 16, 0), tmp_path)
        for size in (16, 40)
    )
    assert few + sketch(labels[16:], scores[16:]) == new != many
    doubled = sketch_file(labels.repeat(2), scores.repeat(2), None, "higher", 16, 0)
    assert many + sketch(labels, scores) == loaded(doubled, tmp_path)


def test_files_of_format_3_still_open_and_add():
    """The files are never rewritten. They hold the rows below."""
    labels = [1, 0, 1, 0, 1, 0, 0, 1]
    scores = np.array([0.999, 0.9989, 0.99, 0.9899, 0.9, 0.8999, 0.6, 0.6001])
    stored = load(FORMAT_3 / "sketch.fastroc")
    table = stored.to_sweep()
    assert table.thresholds.tolist() == [0.999, 0.9989, 0.9899, 0.8999, 0.6]
    assert (table.tp.tolist(), table.fp.tolist()) == ([1, 1, 2, 3, 4], [0, 1, 2, 3, 4])
    assert stored + sketch(labels, scores) == sketch(labels * 2, np.tile(scores, 2), max_bins=5)
    weighted = load(FORMAT_3 / "sketch-weighted-lower-float32.fastroc")
    rows = labels, -scores.astype(np.float32)
    assert weighted == sketch(*rows, sample_weight=range(1, 9), direction="lower", max_bins=5)
    assert (weighted.positives, weighted.negatives) == (17, 19)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lessening": None}, "lacks 'lessening'"),
        ({"lessening": 53}, "lessening is out of range"),
        ({"lessening": True}, "lessening is out of range"),
        ({"lessening": 0}, "bins are out of order"),
        ({"shift": 1}, "outside its bin"),
    ],
)
def test_a_sketch_whose_bins_do_not_fit_its_header_is_refused(changes, message, tmp_path):
    labels, scores = np.arange(40) % 3 == 0, 1 - np.arange(1, 41) ** 2 / 4000
    with pytest.raises(InputError, match=message):
        loaded(sketch_file(labels, scores, None, "higher", 16, 52, changes), tmp_path)
