import csv
import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastroc
from fastroc import InputError, UndefinedMetricWarning
from tests.strategies import DIRECTIONS, column, scores_for

quietly = pytest.mark.filterwarnings("ignore::fastroc.UndefinedMetricWarning")


def runs_of(marks):
    """Return the start and stop of each longest run of true values."""
    runs, start = [], 0
    for mark, members in itertools.groupby(marks):
        stop = start + len(list(members))
        if mark:
            runs.append((start, stop))
        start = stop
    return runs


def plain_events(labels, alarms, series, rows, block, tolerance):
    """Return each event, with the alarms in its reach by delay, and each quiet block's alarm."""
    found, quiet = [], []
    for key in sorted({series[row] for row in rows}):
        own = [row for row in rows if series[row] == key]
        outside = [True] * len(own)
        for start, stop in runs_of(labels[row] for row in own):
            reach = range(max(start - tolerance, 0), min(stop + tolerance, len(own)))
            for i in reach:
                outside[i] = False
            by_delay = {i - start: alarms[own[i]] for i in reach}
            found.append((own[start], own[stop - 1] + 1, key, by_delay))
        for start, stop in runs_of(outside):
            for first in range(start, stop, block):
                quiet.append(max(alarms[row] for row in own[first : min(first + block, stop)]))
    return found, quiet


def plain_vus(labels, alarms, window, n_thresholds):
    size, positives, runs = len(labels), sum(labels), runs_of(labels)
    ranked = sorted(alarms, reverse=True)
    thresholds = sorted(set(alarms), reverse=True)
    if n_thresholds:
        thresholds = [ranked[int(place)] for place in np.linspace(0, size - 1, n_thresholds)]
    areas = []
    for width in range(window + 1):
        half, credit, zones = width // 2, [0.0] * size, []
        for start, stop in runs:
            for distance in range(1, half + 1):
                for row in (start - distance, stop - 1 + distance):
                    if 0 <= row < size and not labels[row]:
                        credit[row] = min(credit[row] + math.sqrt(1 - distance / width), 1)
            widened = set(range(max(start - half, 0), min(stop + half, size)))
            zones.append(widened | zones.pop() if zones and zones[-1] & widened else widened)
        points, pr = [(0, 0)], 0
        for threshold in thresholds:
            flagged = {row for row in range(size) if alarms[row] >= threshold}
            earned = sum(credit[row] for row in flagged)
            true, due = sum(labels[row] for row in flagged) + earned, positives + earned / 2
            tpr = min(true / due, 1) * sum(bool(zone & flagged) for zone in zones) / len(zones)
            pr += (tpr - points[-1][1]) * true / len(flagged)
            points.append(((len(flagged) - true) / (size - due), tpr))
        steps = itertools.pairwise([*points, (1, 1)])
        areas.append((sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in steps), pr))
    return np.mean(areas, axis=0).tolist()


@st.composite
def logs(draw, longest_run):
    """Draw labels in runs, scores with some masked, and the rows that remain."""
    lengths = draw(st.lists(st.integers(1, longest_run), min_size=2, max_size=12))
    labels = np.repeat(np.arange(len(lengths)) % 2 == draw(st.integers(0, 1)), lengths)
    missing = draw(column(st.sampled_from([0, 0, 0, 1]), len(labels), bool)) & draw(st.booleans())
    return labels, np.ma.array(draw(scores_for(len(labels))), mask=missing), (~missing).nonzero()[0]


@st.composite
def series_for(draw, size):
    keys = draw(column(st.sampled_from([5, -1, 3]), size))
    together = keys[np.argsort(keys % 3 + keys % 5, kind="stable")]  # Neither rising nor falling.
    return draw(st.sampled_from([None, keys, together]))


@quietly
@given(logs(4) | logs(25), DIRECTIONS, st.sampled_from([1, 2, 3, 7, 40]), st.data())
def test_events_equal_a_plain_loop(route, log, direction, block, data):
    labels, scores, rows = log
    series = data.draw(series_for(len(labels)))
    tolerance = data.draw(st.sampled_from([0, 1, 2, 5, 30]))
    options = {"series": series, "direction": direction, "nan_policy": "omit"}
    found = fastroc.events(labels, scores, block=block, tolerance=tolerance, **options)
    sign = 1 if direction == "higher" else -1
    alarms = [sign * score for score in scores.data.tolist()]
    keys = [0] * len(labels) if series is None else series.tolist()
    expected, quiet = plain_events(labels, alarms, keys, rows.tolist(), block, tolerance)
    peaks = [max(reach.values()) for *_, reach in expected]
    listed = list(zip(*(own.tolist() for own in found.to_dict().values()), strict=True))
    assert listed == [(*own[:3], sign * peak) for own, peak in zip(expected, peaks, strict=True)]
    assert found.peak.dtype == scores.dtype
    table, levels = found.sweep(), sorted({*peaks, *quiet}, reverse=True)
    assert table.thresholds.tolist() == [sign * level for level in levels]
    assert table.tp.tolist() == [sum(peak >= level for peak in peaks) for level in levels]
    assert table.fp.tolist() == [sum(alarm >= level for alarm in quiet) for level in levels]
    for level in set(alarms[::3]):
        delays = [
            next((delay for delay, alarm in reach.items() if alarm >= level), math.nan)
            for *_, reach in expected
        ]
        np.testing.assert_equal(found.delays(sign * level), delays)
    if expected and quiet:
        chance = np.mean([1 - 0.9 ** (len(reach) / block) for *_, reach in expected])
        assert found.chance(0.1) == pytest.approx(chance)


@quietly
@given(
    logs(3) | logs(9), DIRECTIONS, st.integers(0, 13), st.sampled_from([None, None, 2, 5, 17, 250])
)
def test_vus_equals_a_plain_loop(route, log, direction, window, n_thresholds):
    labels, scores, rows = log
    options = {"n_thresholds": n_thresholds, "direction": direction, "nan_policy": "omit"}
    found = fastroc.vus(labels, scores, window=window, **options)
    expected = [math.nan, math.nan]
    if len(set(labels[rows])) == 2:
        alarms = [score if direction == "higher" else -score for score in scores[rows].tolist()]
        expected = plain_vus(labels[rows].tolist(), alarms, window, n_thresholds)
    assert [found.roc, found.pr] == pytest.approx(expected, abs=1e-12, nan_ok=True)


@pytest.fixture(scope="module")
def nab(data_folder):
    with open(data_folder / "nab.csv", newline="") as file:
        return {name: np.array(values) for name, *values in zip(*csv.reader(file), strict=True)}


@pytest.mark.parametrize("detector", ["numenta", "randomCutForest", "windowedGaussian"])
def test_real_series_give_the_reference_values(nab, reference, detector):
    labels, scores, series = nab["label"] == "1", nab[detector].astype(float), nab["series"]
    table = fastroc.events(labels, scores, block=12, tolerance=5, series=series).sweep()
    counts = table.at(threshold=0.5).confusion
    assert reference[f"nab.{detector}.events_block_12_tolerance_5"] == {
        "events": table.positives,
        "quiet_blocks": table.negatives,
        "caught_at_0.5": counts.tp,
        "false_alarms_at_0.5": counts.fp,
    }
    for name, expected in reference[f"nab.{detector}.vus_window_50"].items():
        volume = fastroc.vus(labels[series == name], scores[series == name], window=50)
        assert vars(volume) == pytest.approx(expected, abs=1e-12)


def long_log(size):
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.random(size // 20) < 0.02, 20)
    return labels, rng.normal(size=size) + labels


def test_a_long_log_gives_the_same_on_any_threads():
    labels, scores = long_log(1_600_000)
    results = []
    for count in (1, 3):
        with fastroc.threads(count):
            found = fastroc.events(labels, scores, block=70, tolerance=300)
            results.append((found, fastroc.vus(labels, scores, window=200)))
    assert results[0] == results[1]
    reaches = [slice(max(start - 300, 0), stop + 300) for start, stop in runs_of(labels.tolist())]
    assert found.peak.tolist() == [scores[reach].max() for reach in reaches]
    outside = np.ones(len(labels), bool)
    for reach in reaches:
        outside[reach] = False
    quiet = [
        scores[first : min(first + 70, stop)].max()
        for start, stop in runs_of(outside.tolist())
        for first in range(start, stop, 70)
    ]
    table = found.sweep()
    assert np.repeat(table.thresholds, np.diff(table.fp, prepend=0)).tolist() == sorted(quiet)[::-1]


def test_random_scores_catch_what_chance_says():
    labels, _ = long_log(2_000_000)
    noise = np.random.default_rng(1).random(len(labels))
    found = fastroc.events(labels, noise, block=5, tolerance=4)
    point = found.sweep().at(max_fpr=0.1)
    assert point.tpr == pytest.approx(found.chance(point.fpr), abs=0.03)
    assert point.tpr > 4 * point.fpr
    assert (found.chance(0), found.chance(1)) == (0, 1)


def test_a_block_or_a_tolerance_may_exceed_the_log():
    labels, scores = [0, 0, 1, 0, 1, 0], [1, 9, 2, 3, 4, 5]
    assert fastroc.events(labels, scores, block=10**30).sweep().negatives == 3
    assert fastroc.events(labels, scores, block=1, tolerance=10**30).delays(9).tolist() == [-1, -3]


def test_a_threshold_beyond_the_scores_type_flags_all_or_nothing():
    found = fastroc.events([0, 1], np.array([1, 2], np.uint8), block=1)
    np.testing.assert_equal([found.delays(300), found.delays(-1)], [[np.nan], [0]])


def test_events_outlive_their_input_and_a_pickle():
    scores = np.array([1.0, 2, 9, 3])
    found = fastroc.events([0, 1, 1, 0], scores, block=2, series=list("aaab"))
    scores[:] = 9
    assert pickle.loads(pickle.dumps(found)) == found
    assert found.delays(5).tolist() == [1]


@pytest.mark.parametrize("row", range(6))
@pytest.mark.parametrize("series", [None, [1, 0] * 3])
def test_a_missing_score_is_refused_wherever_it_lies(row, series):
    labels, scores = [0, 0, 0, 1, 0, 0], np.where(np.arange(6) == row, np.nan, 1)
    with pytest.raises(InputError, match=f"1 missing value, at row {row}"):
        fastroc.events(labels, scores, block=2, tolerance=1, series=series)
    with pytest.raises(InputError, match=f"1 missing value, at row {row}"):
        fastroc.vus(labels, scores, window=2)


@pytest.mark.parametrize(
    ("labels", "absent"), [([], "events"), ([0, 0], "events"), ([1, 1], "quiet rows")]
)
def test_no_events_or_no_quiet_rows_give_nan_with_a_warning(labels, absent):
    found = fastroc.events(labels, labels, block=1, series=labels)
    assert len(found.delays(1)) == len(found.start) == any(labels)
    with pytest.warns(UndefinedMetricWarning, match=f"there are no {absent}"):
        assert math.isnan(found.chance(0.1))
    with pytest.warns(UndefinedMetricWarning, match="VUS is undefined") as caught:
        volume = fastroc.vus(labels, labels, window=3)
    assert np.isnan([volume.roc, volume.pr]).all()
    assert len(caught) == 1


def test_thresholds_too_coarse_for_the_positives_warn():
    scores = np.arange(2491)  # Ten rows lie between two of 250 thresholds.
    with pytest.warns(UndefinedMetricWarning, match="10 rows lie between two, and only 9"):
        assert fastroc.vus(scores < 9, -scores, window=0).pr < 0.9
    assert fastroc.vus(scores < 10, -scores, window=0).pr < 1
    for every_score in (None, 10**30):
        assert fastroc.vus(scores < 9, -scores, window=0, n_thresholds=every_score).pr == 1


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (fastroc.events, {"block": 0}, "block must be a whole number of at least 1"),
        (fastroc.events, {"block": 2.5}, "block must be a whole number"),
        (fastroc.events, {"block": 1, "tolerance": -1}, "tolerance must be .* at least 0"),
        (fastroc.events, {"block": 1, "series": [1]}, "series has 1"),
        (fastroc.vus, {"window": -1}, "window must be .* at least 0"),
        (fastroc.vus, {"window": 10_001}, "window must be at most 10,000"),
        (fastroc.vus, {"window": 1, "n_thresholds": 1}, "n_thresholds must be .* at least 2"),
    ],
)
def test_bad_requests_are_explained(metric, options, message):
    with pytest.raises(InputError, match=message):
        metric([0, 1], [1, 2], **options)
