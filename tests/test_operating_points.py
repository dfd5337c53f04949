from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastroc
from fastroc import InputError
from tests import oracles
from tests.strategies import DIRECTIONS, scored

RATES = st.sampled_from([0, 0.1, 0.25, 1 / 3, 0.5, 0.8, 1])


def every_point(rows, direction):
    points = [(None, Fraction(0), Fraction(0)), *oracles.table(*rows, direction)]
    return points, *points[-1][1:]


def assert_reaches(point, expected, rows):
    threshold, tp, fp = expected
    assert (point.threshold, point.confusion.tp, point.confusion.fp) == (threshold, tp, fp)
    assert fastroc.confusion(rows.labels, point.flag(rows.scores)) == point.confusion
    assert (point.fpr, point.tpr) == (point.confusion.fpr, point.confusion.recall)


@given(scored(weighted=False), DIRECTIONS, RATES)
def test_at_equals_exhaustive_search(rows, direction, bound):
    table = fastroc.sweep(*rows[:2], direction=direction)
    points, positives, negatives = every_point(rows, direction)
    within = [p for p in points if float(p[2] / negatives) <= bound]
    assert_reaches(table.at(max_fpr=bound), max(within, key=lambda p: p[1]), rows)
    reaching = [p for p in points if float(p[1] / positives) >= bound]
    assert_reaches(table.at(min_tpr=bound), min(reaching, key=lambda p: p[2]), rows)
    precise = points[:1] + [p for p in points[1:] if float(p[1] / (p[1] + p[2])) >= bound]
    assert_reaches(table.at(min_precision=bound), max(precise, key=lambda p: p[1]), rows)


@given(scored(weighted=False), DIRECTIONS)
def test_best_equals_exhaustive_search(rows, direction):
    table = fastroc.sweep(*rows[:2], direction=direction)
    points, positives, negatives = every_point(rows, direction)

    def signed_squared_mcc(tp, fp):
        fn, tn = positives - tp, negatives - fp
        margins = (tp + fp) * (tn + fn) * positives * negatives
        return margins and (tp * tn - fp * fn) * abs(tp * tn - fp * fn) / margins

    criteria = {
        "youden": lambda tp, fp: tp / positives - fp / negatives,
        "f1": lambda tp, fp: 2 * tp / (2 * tp + fp + positives - tp),
        "mcc": signed_squared_mcc,
    }
    for name, criterion in criteria.items():
        values = [criterion(tp, fp) for _, tp, fp in points]
        assert_reaches(table.best(name), points[values.index(max(values))], rows)


@given(scored(), st.lists(RATES, min_size=2, max_size=2, unique=True).map(sorted))
def test_partial_areas_equal_the_exact_integrals(rows, bounds):
    table = fastroc.sweep(*rows[:2], sample_weight=rows.weights)
    curve = oracles.roc(*rows)
    exact = list(map(Fraction, bounds))
    over_fpr = oracles.area_between(curve, *exact)
    over_tpr = oracles.area_between([(tpr, 1 - fpr) for fpr, tpr in curve], *exact)
    assert table.partial_auc(fpr=bounds) == pytest.approx(float(over_fpr), abs=1e-13)
    assert table.partial_auc(tpr=bounds) == pytest.approx(float(over_tpr), abs=1e-13)


@given(scored())
def test_the_equal_error_rate_lies_on_the_curve(rows):
    fpr, tpr = np.array(oracles.roc(*rows), float).T
    found = fastroc.sweep(*rows[:2], sample_weight=rows.weights).eer()
    assert found == pytest.approx(np.interp(1, fpr + tpr, fpr), abs=1e-13)


def test_a_threshold_between_scores_is_kept_for_new_scores():
    point = fastroc.sweep([0, 1], [0.1, 0.9]).at(threshold=0.5)
    assert point.flag([0.4, 0.5, 0.6]).tolist() == [False, True, True]


TABLE = fastroc.sweep([0, 1, 0, 1], [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (TABLE.at, "exactly one of"),
        (lambda: TABLE.at(max_fpr=0.1, min_tpr=0.5), "You gave max_fpr and min_tpr"),
        (lambda: TABLE.at(max_fpr=5), "percentage"),
        (lambda: TABLE.at(min_tpr=np.nan), "one number"),
        (lambda: TABLE.best("auc"), '"youden" or "f1" or "mcc"'),
        (lambda: TABLE.partial_auc(fpr=(0.5, 0.1)), "reversed"),
        (lambda: TABLE.partial_auc(fpr=0.1), "must be a pair"),
        (lambda: TABLE.partial_auc(fpr=(0, 1), tpr=(0, 1)), "exactly one of"),
        (lambda: fastroc.sweep([0], [1]).best("f1"), "no positives"),
        (lambda: fastroc.sweep([1], [1]).at(max_fpr=0.1), "no negatives"),
        (lambda: TABLE.best("f1").flag([1, np.nan]), "at row 1. Drop or fill"),
    ],
)
def test_bad_criteria_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
