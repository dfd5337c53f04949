import functools
import itertools
import weakref
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastroc
from fastroc import InputError, merge, sketch, sweep
from tests import oracles
from tests.distributions import ORDINARY, standard
from tests.strategies import DIRECTIONS, column, scored

BINS = st.sampled_from([2, 3, 8, 65536])


@given(scored(), DIRECTIONS, BINS, st.data())
def test_any_split_merged_in_any_order_equals_one_shot(route, rows, direction, max_bins, data):
    shard_of = data.draw(column(range(5), len(rows.labels)))
    order = data.draw(st.permutations(range(5)))
    for summarise in (
        sweep,
        functools.partial(sketch, max_bins=max_bins),
        functools.partial(fastroc.confusion, threshold=2),
    ):
        whole, *shards = (
            summarise(
                rows.labels[own],
                rows.scores[own],
                sample_weight=None if rows.weights is None else rows.weights[own],
                direction=direction,
            )
            for own in (slice(None), *(shard_of == shard for shard in order))
        )
        for total in (sum(shards), merge(iter(shards))):
            for found, expected in zip(vars(total).values(), vars(whole).values(), strict=True):
                if rows.weights is not None and np.asarray(found).dtype == np.float64:
                    np.testing.assert_allclose(found, expected, rtol=1e-12)
                else:
                    np.testing.assert_array_equal(found, expected, strict=True)


@given(scored(), DIRECTIONS, BINS)
def test_a_sketch_bounds_the_auc_with_true_points_of_the_curve(route, rows, direction, max_bins):
    summary = sketch(*rows[:2], sample_weight=rows.weights, direction=direction, max_bins=max_bins)
    auc = float(oracles.auc(*rows) if direction == "higher" else 1 - oracles.auc(*rows))
    points = {threshold: (tp, fp) for threshold, tp, fp in oracles.table(*rows, direction)}
    table, (low, high) = summary.to_sweep(), summary.auc_bounds()
    assert table.exact == summary.exact == (len(points) <= max_bins)
    assert len(table.thresholds) <= max_bins
    assert 0 <= low <= auc <= high <= 1
    if summary.exact:
        assert summary.auc() == pytest.approx(auc, abs=0 if rows.weights is None else 1e-14)
        assert high - low <= (0 if rows.weights is None else 2.01e-12)
    expected = np.array([points[threshold] for threshold in table.thresholds.tolist()], float)
    np.testing.assert_allclose(np.column_stack([table.tp, table.fp]), expected, rtol=1e-13)


def test_the_bounds_of_a_weighted_sketch_allow_for_rounding_even_if_it_is_exact():
    labels, scores, weights = [0, 1, 0, 1, 0], [1, 2, 3, 4, 5], [0.1, 0.1, 0.1, 0.1, 0.3]
    low, high = sketch(labels, scores, sample_weight=weights).auc_bounds()
    assert low <= oracles.auc(labels, scores, weights) <= high


def test_a_sketch_drops_the_fewest_bits():
    scores = np.arange(1000)
    assert np.diff(sketch(scores % 2, scores, max_bins=125).to_sweep().thresholds).max() == -8
    assert np.diff(sketch(scores % 2, scores, max_bins=124).to_sweep().thresholds).max() == -16


def test_a_bin_of_one_score_adds_nothing_to_the_bound():
    low, high = sketch([0, 1, 0, 0], [0, 0, 1000, 1001], max_bins=2).auc_bounds()
    assert low == high == 1 / 6


@pytest.mark.parametrize("name", ["standard", "sorted", "drift", "crowded near 1", "float32"])
def test_a_large_sketch_equals_the_sum_of_its_shards(name):
    labels, scores = ORDINARY[name](1_200_000)
    whole = sketch(labels, scores)
    assert whole == merge(sketch(labels[i::7], scores[i::7]) for i in range(7))
    assert whole.__sizeof__() < 2.2e6
    low, high = whole.auc_bounds()
    assert low <= oracles.large_auc(labels, scores) <= high
    assert name != "standard" or (high - low) / 2 <= 5e-5


def test_keys_made_to_collide_are_still_counted_exactly():
    inverse = pow(0x9E3779B97F4A7C15, -1, 2**64)
    scores = np.array([i * inverse % 2**64 for i in range(1000)], np.uint64).view(np.int64)
    labels = np.arange(1000) % 3 == 0
    assert sketch(labels, scores, direction="lower").to_sweep() == sweep(
        labels, scores, direction="lower"
    )


@pytest.fixture(scope="module")
def area_and_hull_of_a_trillion_rows():
    labels, scores = standard(1000, 0.3)
    rows = zip([*scores, 0.05, 0.2], [*labels, 1, 0], [2**30] * 1000 + [1, 1], strict=True)
    counts = [(0, 0)]
    for _, label, copies in sorted(rows, reverse=True):  # No two scores tie.
        counts.append(
            (counts[-1][0] + (0 if label else copies), counts[-1][1] + int(label) * copies)
        )
    curve = [(Fraction(fp, counts[-1][0]), Fraction(tp, counts[-1][1])) for fp, tp in counts]
    area = sum((right - left) * y for (left, y), (right, _) in itertools.pairwise(curve))
    return float(area), np.array(oracles.hull(curve), float).T


@pytest.mark.parametrize("summarise", [sweep, lambda *rows: sketch(*rows, max_bins=10**6)])
def test_a_trillion_rows_stay_exact(summarise, area_and_hull_of_a_trillion_rows):
    labels, scores = standard(1000, 0.3)
    total = summarise(labels, scores)
    for _ in range(30):
        total += total
    total += summarise([1, 0], [0.05, 0.2])
    table = total if isinstance(total, fastroc.Sweep) else total.to_sweep()
    assert table.positives + table.negatives > 10**12
    area, expected = area_and_hull_of_a_trillion_rows
    assert total.auc() == area
    hull = fastroc.convex_hull(table)
    assert np.array_equal([hull.fpr, hull.tpr], expected)


def test_counts_that_would_overflow_are_refused():
    total = sweep([0, 1], [1, 2])
    for _ in range(61):
        total += total
    assert total.auc() == 1
    with pytest.raises(InputError, match="counts up to"):
        total + total


@pytest.mark.parametrize("summarise", [sweep, sketch])
@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        (np.float32([0.1, 2]), np.float64([0.1, 2]), [np.float32(0.1).item(), 2, 0.1, 2]),
        (np.int64([1, 2]), np.float64([1.5, 2]), [1, 2, 1.5, 2]),
        (np.int64([2**60 + 1, 2]), np.float64([2**60, 2]), [2**60 + 1, 2, 2**60, 2]),
        (np.int64([0, 2]), np.uint64([2**64 - 1, 2]), np.uint64([0, 2, 2**64 - 1, 2])),
        (np.array([True, False]), np.int8([-1, 1]), [1, 0, -1, 1]),
    ],
)
def test_score_types_merge_where_that_is_exact(summarise, first, second, together):
    assert summarise([0, 1], first) + summarise([0, 1], second) == summarise([0, 1] * 2, together)


def test_coarsened_sketches_of_narrow_and_wide_floats_share_their_bins():
    labels, scores = ORDINARY["float32"](2000)
    narrow = sketch(labels[:900], scores[:900], max_bins=64)
    wide = sketch(labels[900:], scores[900:].astype(float), max_bins=16)
    assert narrow + wide + sketch([], []) == sketch(labels, scores, max_bins=16)


def test_weighted_and_unweighted_shards_add():
    total = sweep([0, 1], [1, 2]) + sweep([0], [3], sample_weight=[0.5])
    assert total.fp.tolist() == [0.5, 0.5, 1.5]


def test_merge_holds_few_summaries_and_adds_each_row_few_times(monkeypatch):
    alive, most, added = weakref.WeakSet(), [], []
    plus = fastroc.Sweep._plus
    monkeypatch.setattr(
        fastroc.Sweep, "_plus", lambda a, b: added.append(len(a.tp) + len(b.tp)) or plus(a, b)
    )

    def shards():
        for i in range(256):
            most.append(len(alive))
            alive.add(shard := sweep([i % 2], [i]))
            yield shard

    assert len(merge(shards()).thresholds) == 256
    assert max(most) <= 2
    assert sum(added) == 256 * 8


Y, S = [0, 1, 0, 1], [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sweep(Y, S) + sweep(Y, S, direction="lower"), "same direction"),
        (lambda: sketch(Y, S) + sketch(Y, S, direction="lower"), "same direction"),
        (lambda: sweep(Y, S) + sketch(Y, S), "A Sweep and a Sketch cannot be added"),
        (lambda: merge([fastroc.confusion(Y, Y), sweep(Y, S)]), "cannot be added"),
        (lambda: sweep(Y, S) + sketch(Y, S, max_bins=2).to_sweep(), "Add the sketches"),
        (lambda: sweep([1], [2**60 + 1]) + sweep([1], [0.5]), "No type holds"),
        (lambda: sweep([1], [-1]) + sweep([1], [2**64 - 1]), "No type holds"),
        (lambda: sketch(Y, S, max_bins=2) + sketch([1], [0.5]), "other bins"),
        (lambda: merge([]), "nothing to merge"),
        (lambda: merge([0.5]), "Item 0 is a float"),
        (lambda: merge(sweep(Y, S)), "takes an iterable"),
        (lambda: sketch(Y, S, max_bins=1), "at least 2"),
    ],
)
def test_what_cannot_add_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
