import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

import fastroc
from fastroc import Confusion, InputError, Points, convex_hull, dominates
from tests import oracles
from tests.distributions import standard
from tests.strategies import DIRECTIONS, column, scored, scores_for

TENTHS = st.lists(
    st.tuples(*[st.integers(0, 10).map(lambda n: Fraction(n, 10))] * 2), min_size=1, max_size=6
)


def positions(hull):
    return list(zip(hull.fpr, hull.tpr, strict=True))


def floats(points):
    return [(float(x), float(y)) for x, y in points]


@st.composite
def rival_models(draw):
    labels = draw(scored(weighted=False, max_rows=30)).labels
    return labels, {name: (draw(scores_for(len(labels))), draw(DIRECTIONS)) for name in "abc"}


def hull_of(labels, models):
    return convex_hull({n: fastroc.sweep(labels, s, direction=d) for n, (s, d) in models.items()})


@given(rival_models())
def test_each_vertex_belongs_to_the_first_model_that_reaches_it(route, rivals):
    labels, models = rivals
    curves = {name: oracles.roc(labels, s, None, d) for name, (s, d) in models.items()}
    expected = oracles.hull(itertools.chain(*curves.values()))
    hull = hull_of(labels, models)
    assert positions(hull) == floats(expected)
    assert hull.auc() == float(oracles.area_between(expected, Fraction(0), Fraction(1)))
    owners = [next(name for name in curves if point in curves[name]) for point in expected[1:-1]]
    assert [vertex.source for vertex in hull.vertices] == [None, *owners, None]
    for vertex in hull.vertices:
        scores, _ = models[vertex.source or "a"]
        assert fastroc.confusion(labels, vertex.flag(scores)) == vertex.confusion
    assert hull.vertices[0].threshold is hull.vertices[-1].threshold is None


@given(
    rival_models(),
    st.integers(0, 9),
    st.integers(1, 9),
    st.sampled_from([None, 0.01, 0.5]),
    st.booleans(),
)
def test_optimum_equals_exhaustive_search(rivals, cost_fp, cost_fn, prevalence, swap):
    labels, models = rivals
    cost_fp, cost_fn = (cost_fn, cost_fp) if swap else (cost_fp, cost_fn)
    p = Fraction(str(prevalence)) if prevalence else Fraction(int(labels.sum()), len(labels))
    points = sorted(x for s, d in models.values() for x in oracles.roc(labels, s, None, d))
    best = min(points, key=lambda x: cost_fp * (1 - p) * x[0] + cost_fn * p * (1 - x[1]))
    hull = hull_of(labels, models)
    point = hull.optimum(cost_fp, cost_fn, prevalence)
    assert [(point.fpr, point.tpr)] == floats([best])
    (costs,) = (each for each in hull.cost_ranges(prevalence) if each.point == point)
    assert costs.low <= (cost_fn / cost_fp if cost_fp else np.inf) <= costs.high


@given(scored(weighted=False), st.data())
def test_weighted_hulls_are_exact_for_the_tables_own_sums(route, rows, data):
    choices = data.draw(st.sampled_from([[1.0], [0.1], [0.1, 0.3], [1e-30, 1, 1e30], [1e-200]]))
    weights = data.draw(column(choices, len(rows.labels)))
    table = fastroc.sweep(rows.labels, rows.scores, sample_weight=weights)
    curve = [
        (Fraction(fp) / Fraction(table.negatives), Fraction(tp) / Fraction(table.positives))
        for fp, tp in zip(table.fp, table.tp, strict=True)
    ]
    assert positions(convex_hull(table)) == floats(oracles.hull(curve))


@pytest.mark.parametrize("weight", [1.0, 0.1, 1e200])
def test_a_long_straight_staircase_leaves_no_collinear_vertex(weight):
    labels = np.arange(400) % 2
    table = fastroc.sweep(labels, np.arange(400), sample_weight=np.full(400, weight))
    curve = zip(*(map(Fraction, counts) for counts in (table.fp, table.tp)), strict=True)
    total = Fraction(table.positives)
    expected = oracles.hull((fp / total, tp / total) for fp, tp in curve)
    assert positions(convex_hull(table)) == floats(expected)


def test_the_hull_of_many_rows_has_qhulls_area():
    table = fastroc.sweep(*standard(400_000))
    points = np.vstack([np.column_stack(table.roc()), [1, 0]])
    assert convex_hull(table).auc() == pytest.approx(ConvexHull(points).volume, abs=1e-13)


@given(TENTHS, st.floats(0, 1))
def test_cost_curve_and_mix_follow_their_definitions(points, x):
    hull = convex_hull(Points(*np.array(points, float).T))
    vertices = oracles.hull(points)
    assert positions(hull) == floats(vertices)
    cheapest = min(x * (1 - tpr) + (1 - x) * fpr for fpr, tpr in vertices)
    assert np.interp(x, *hull.cost_curve()) == pytest.approx(cheapest, abs=1e-12)
    mix = hull.mix(x)
    assert mix.tpr == pytest.approx(np.interp(x, *np.array(list(dict(floats(vertices)).items())).T))
    assert 0 <= mix.p_lenient < 1
    assert mix.tpr == pytest.approx(
        mix.strict.tpr + mix.p_lenient * (mix.lenient.tpr - mix.strict.tpr)
    )
    spent = mix.strict.fpr + mix.p_lenient * (mix.lenient.fpr - mix.strict.fpr)
    assert spent == pytest.approx(min(x, next(float(fpr) for fpr, tpr in vertices if tpr == 1)))


@given(scored(weighted=False, max_rows=12), scored(weighted=False, max_rows=12), TENTHS)
def test_dominance_follows_its_definition(first, second, points):
    table = fastroc.sweep(*first[:2])
    halves = np.full(len(second.labels), 0.5)
    models = [
        (table, oracles.roc(*first)),
        (convex_hull(table), oracles.hull(oracles.roc(*first))),
        (fastroc.sweep(*second[:2], sample_weight=halves), oracles.roc(*second)),
        (Points(*np.array(points, float).T), [(0, 0), *sorted(points), (1, 1)]),
        (Confusion(tp=2, fp=1, fn=1, tn=4), [(0, 0), (Fraction(1, 5), Fraction(2, 3)), (1, 1)]),
    ]
    for (a, curve_a), (b, curve_b) in itertools.product(models, repeat=2):
        assert dominates(a, b) == oracles.dominates(curve_a, curve_b)


def test_one_swapped_pair_in_many_rows_decides_dominance():
    labels, scores = standard(300_000)
    labels = labels[np.argsort(scores)]
    worse = labels.copy()
    row = np.flatnonzero(labels[1:] > labels[:-1])[1000]
    worse[row : row + 2] = True, False
    a, b = (fastroc.sweep(y, np.arange(len(y))) for y in (labels, worse))
    assert (dominates(a, b), dominates(b, a)) == (True, False)


def test_a_corner_survives_a_weight_that_rounding_absorbs():
    perfect = fastroc.sweep([1, 1, 0], [3, 2, 1], sample_weight=[1, 1e-17, 1])
    assert dominates(perfect, Points([0.4], [0.6]))


def test_points_average_rates_over_folds_and_keep_their_settings():
    single = Confusion(tp=9, fp=6, fn=1, tn=14)
    folds = [Confusion(tp=1, fp=0, fn=1, tn=10), Confusion(tp=6, fp=2, fn=2, tn=8)]
    points = Points.from_confusions({400: single, 100: folds})
    assert (points.fpr.tolist(), points.tpr.tolist()) == ([0.3, 0.1], [0.9, 0.625])
    assert points.auc() == pytest.approx(np.sum(np.diff([0, 0.1, 0.3, 1]) * [0.3125, 0.7625, 0.95]))
    assert points.auc() - points.auc(from_origin=False) == pytest.approx(0.1 * 0.625 / 2)
    _, averaged, alone, _ = convex_hull({"smote": points}).vertices
    assert (averaged.source, averaged.threshold, averaged.confusion) == ("smote", 100, None)
    assert (alone.threshold, alone.confusion) == (400, single)
    assert convex_hull(points).optimum() == convex_hull(points).optimum(prevalence=1 / 3)


def test_a_decimal_rate_is_the_fraction_that_it_means():
    models = {"points": Points([0.1], [0.7]), "counts": Confusion(tp=7, fp=1, fn=3, tn=9)}
    assert [vertex.source for vertex in convex_hull(models).vertices] == [None, "points", None]


HULL = convex_hull(Points([0.1], [0.8]))
RARE, COMMON = Confusion(tp=1, fp=1, fn=1, tn=97), Confusion(tp=4, fp=1, fn=1, tn=4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Points([3.8, 16], [71, 88]), r"fpr\[0\] .* looks like a percentage"),
        (lambda: Points([0.1], [-0.2]), "from 0 to 1"),
        (lambda: Points([0.1, np.nan], [0.5, 0.6]), r"fpr\[1\] is NaN"),
        (lambda: Points([0.1, 0.2], [0.5]), "one per point"),
        (lambda: Points([0.1], [0.5], settings="ab"), "settings has 2"),
        (lambda: Points([], []), "at least one point"),
        (lambda: Points.from_confusions({"x": []}), "must have a Confusion"),
        (lambda: Points.from_confusions({"x": Confusion(tp=0, fp=1, fn=0, tn=1)}), "no positives"),
        (lambda: convex_hull({}), "no models"),
        (lambda: convex_hull([RARE]), "is a list"),
        (lambda: convex_hull({"m": fastroc.sweep([1], [1])}), "Model 'm' .* no negatives"),
        (HULL.optimum, "Pass prevalence="),
        (lambda: convex_hull({"a": RARE, "b": COMMON}).cost_ranges(), "disagree"),
        (lambda: HULL.optimum(prevalence=1), "ends excluded"),
        (lambda: HULL.optimum(-1, 1, 0.5), "cost_fp must be finite and not negative"),
        (lambda: HULL.optimum(0, 0, 0.5), "both 0"),
        (lambda: HULL.mix(10), "percentage"),
        (lambda: HULL.vertices[1].flag([0.5]), "no score threshold"),
        (lambda: dominates(HULL, 3), "b is a int"),
    ],
)
def test_bad_models_and_costs_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
