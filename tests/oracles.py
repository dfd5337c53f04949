"""Slow answers from the definitions, in exact fractions. Nothing here imports fastroc."""

import itertools
import math
from fractions import Fraction

import numpy as np


def _rows(labels, scores, weights=None):
    weights = [1] * len(labels) if weights is None else np.asarray(weights).tolist()
    rows = zip(np.asarray(labels).tolist(), np.asarray(scores).tolist(), weights, strict=True)
    return [(bool(label), score, Fraction(weight)) for label, score, weight in rows if weight]


def _in_whole_units(rows):
    """Return the rows with whole weights, which add far more quickly, and the weight of a unit."""
    scale = math.lcm(*(weight.denominator for *_, weight in rows))
    return [(y, s, int(weight * scale)) for y, s, weight in rows], Fraction(1, scale)


def _credit(positive_score, negative_score):
    return Fraction(_twice_credit(positive_score, negative_score), 2)


def _twice_credit(positive_score, negative_score):
    return int(positive_score > negative_score) + int(positive_score >= negative_score)


def auc(labels, scores, weights=None):
    rows, _ = _in_whole_units(_rows(labels, scores, weights))
    pairs = [(s, t, v * w) for y, s, v in rows if y for z, t, w in rows if not z]
    twice = sum(weight * _twice_credit(s, t) for s, t, weight in pairs)
    return Fraction(twice, 2 * sum(weight for *_, weight in pairs))


def table(labels, scores, weights=None, direction="higher"):
    """Return (threshold, tp, fp) for each distinct score, strictest first."""
    rows, unit = _in_whole_units(_rows(labels, scores, weights))
    result = []
    for threshold in sorted({score for _, score, _ in rows}, reverse=direction == "higher"):
        flagged = [
            (label, weight)
            for label, score, weight in rows
            if (score >= threshold if direction == "higher" else score <= threshold)
        ]
        tp = sum(weight for label, weight in flagged if label)
        result.append((threshold, tp * unit, (sum(weight for _, weight in flagged) - tp) * unit))
    return result


def average_precision(labels, scores, weights=None):
    rows = [(None, 0, 0), *table(labels, scores, weights)]
    steps = itertools.pairwise(rows)
    return sum((tp - was) * tp / (tp + fp) for (_, was, _), (_, tp, fp) in steps) / rows[-1][1]


def roc(labels, scores, weights=None, direction="higher"):
    rows = table(labels, scores, weights, direction)
    _, positives, negatives = rows[-1]
    return [(Fraction(0), Fraction(0)), *((fp / negatives, tp / positives) for _, tp, fp in rows)]


def hull(points):
    """Wrap the points from the origin: always take the steepest edge, and its farthest point."""
    points = {*points, (1, 1)}
    vertices = [(0, 0)]
    while vertices[-1] != (1, 1):
        x, y = vertices[-1]
        ahead = [(u, v) for u, v in points if u >= x and v >= y and (u, v) != (x, y)]
        vertices.append(max(ahead, key=lambda p: (Fraction(p[1] - y) / (sum(p) - x - y), sum(p))))
    return vertices


def height(curve, x):
    """Return a curve's height at an x where it has no point."""
    (ax, ay), (bx, by) = next((a, b) for a, b in itertools.pairwise(curve) if a[0] < x < b[0])
    return ay + (by - ay) * (x - ax) / (bx - ax)


def area_between(curve, low, high):
    cuts = sorted({low, high, *(x for x, _ in curve if low < x < high)})
    return sum((b - a) * height(curve, (a + b) / 2) for a, b in itertools.pairwise(cuts))


def dominates(first, second):
    cuts = sorted({x for x, _ in first + second})
    hair = Fraction(1, 10**80)
    probes = [x for a, b in itertools.pairwise(cuts) for x in (a + hair, b - hair)]
    gaps = [height(first, x) - height(second, x) for x in probes]
    return min(gaps) >= 0 and max(gaps) > 0


def placements(labels, scores):
    rows = _rows(labels, scores)
    credits = [
        [_credit(s, t) if y else _credit(t, s) for z, t, _ in rows if z != y] for y, s, _ in rows
    ]
    return [sum(own) / len(own) for own in credits]


def clustered_variance(labels, values, clusters):
    """Return Obuchowski's variance of placement values. A cluster for each row gives DeLong's."""
    rows = list(zip(map(bool, labels), values, clusters, strict=True))
    names = set(clusters)
    sums, variance = {}, 0
    for label in (True, False):
        own = [(value, cluster) for y, value, cluster in rows if y == label]
        mean = sum(value for value, _ in own) / len(own)
        sums[label] = [sum(v - mean for v, c in own if c == name) / len(own) for name in names]
        occupied = len({cluster for _, cluster in own})
        variance += Fraction(occupied, occupied - 1) * sum(a * a for a in sums[label])
    products = sum(a * b for a, b in zip(sums[True], sums[False], strict=True))
    return variance + 2 * Fraction(len(names), len(names) - 1) * products


def large_table(labels, scores):
    """Return thresholds, tp and fp of many rows, by NumPy's sort."""
    classes = [np.sort(scores[labels == own]) for own in (1, 0)]
    ordered = np.sort(np.concatenate(classes), kind="stable")  # It only merges the two.
    thresholds = ordered[np.append(ordered[1:] != ordered[:-1], True)]
    return thresholds[::-1], *((len(own) - own.searchsorted(thresholds))[::-1] for own in classes)


def large_auc(labels, scores):
    return auc_of_counts(*large_table(labels, scores)[1:])


def auc_of_counts(tp, fp):
    twice = np.sum(np.diff(fp, prepend=0) * (2 * tp - np.diff(tp, prepend=0)))
    return Fraction(int(twice), 2 * int(tp[-1]) * int(fp[-1]))
