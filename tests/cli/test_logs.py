"""Rows in order: events, series, and clusters that are blocks of depth or time."""

import numpy as np
import pandas as pd
import pytest

import fastroc
from tests.cli.commands import CLEAN

# With blocks of 2, host a has the events 3-4 and 9, and quiet blocks that peak at 6, 1, 2 and 1.
# Its last event would run on into host b's first, which is followed by a block that peaks at 3.
HOSTS = {
    "a": ([0, 0, 0, 1, 1, 0, 0, 0, 0, 1], [6, 1, 1, 2, 8, 2, 1, 1, 1, 4]),
    "b": ([1, 0, 0], [9, 3, 1]),
}
LOG = pd.concat(
    pd.DataFrame({"host": host, "label": labels, "score": scores})
    for host, (labels, scores) in HOSTS.items()
)
BY_HOST = "--events", 2, "--series", "host"


def entry(*values):
    names = "events quiet_blocks threshold caught false_alarms chance median_delay"
    return pytest.approx(dict(zip(names.split(), values, strict=True)))


def chance(fpr, *reaches):
    return np.mean([1 - (1 - fpr) ** (rows / 2) for rows in reaches])


@pytest.mark.parametrize(
    "rows", [LOG, LOG.sort_index(kind="stable")], ids=["joined", "interleaved"]
)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), entry(3, 5, 8, 2, 0, 0, 0.5)),
        (("--max-fpr", 0.3), entry(3, 5, 4, 3, 1, chance(0.2, 2, 1, 1), 0)),
        (("--max-fpr", 0.3, "--threshold", 2), entry(3, 5, 2, 3, 3, chance(0.6, 2, 1, 1), 0)),
        (("--threshold", 10), entry(3, 5, 10, 0, 0, 0, None)),
    ],
)
def test_events_are_counted_within_each_series(rows, options, expected, command):
    assert command.report(rows.to_csv(), *BY_HOST, *options).overall["events"] == expected


def test_a_tolerance_and_low_scores_reach_the_events(command):
    rows = LOG.assign(score=-LOG.score).to_csv()
    found = command.report(
        rows, "--events", "2:1", "--series", "host", "--threshold=-1", score="score:lower"
    )
    assert found.overall["events"] == entry(3, 3, -1, 3, 3, 1, -1)


def test_a_flag_has_events_but_no_threshold(command):
    found = command.report(LOG.to_csv(), *BY_HOST, "--flag", "score>5")
    assert found.json["results"][1]["events"] == entry(3, 5, None, 2, 1, chance(0.2, 2, 1, 1), 0.5)


def test_files_and_partitions_name_series(command):
    for host, rows in LOG.groupby("host"):
        command.write(f"logs/site={host}/rows.csv", rows.to_csv())
    expected = command.report(LOG.to_csv(), *BY_HOST).overall
    for series in ("file", "site"):
        assert command.report_on("logs", "--events", 2, "--series", series).overall == expected
    assert command.report_on("logs", "--events", 2).overall["events"]["events"] == 2


@pytest.mark.parametrize("series", [(), ("--series", "host")])
def test_each_group_has_its_own_events_and_threshold(series, command):
    rows = LOG.sort_index(kind="stable").to_csv()
    results = command.report(rows, "--events", 2, "--by", "host", *series).json["results"]
    expected = [
        entry(3, 5, 8, 2, 0, 0, 0.5),
        entry(2, 4, 8, 1, 0, 0, 1),
        entry(1, 1, 9, 1, 0, 0, 0),
    ]
    assert [result["events"] for result in results] == expected


def test_groups_may_not_split_a_series(command):
    rows = LOG.assign(shift=LOG.index // 4).to_csv()
    assert "adding --series shift" in command.report(rows, *BY_HOST, "--by", "shift").refusal
    cut = command.report(rows, *BY_HOST, "--by", "shift", "--series", "shift")
    assert [result["events"]["events"] for result in cut.json["results"]] == [4, 2, 1, 1]


@pytest.mark.parametrize("gap", ["a,0,", "a,,5", ",0,5"])
def test_omitted_rows_are_dropped_so_that_their_neighbours_meet(gap, command):
    content = f"host,label,score\na,1,1\n{gap}\na,1,2\na,0,0\n"
    result = command.report(content, *BY_HOST, "--missing", "omit").overall
    assert (result["events"], sum(result["omitted"].values())) == (entry(1, 1, 2, 1, 0, 0, 1), 1)


def test_without_events_or_quiet_rows_only_a_given_threshold_is_counted(command):
    quiet = "label,score\n0,1\n0,2\n0,3\n"
    assert command.report(quiet, "--events", 2).overall["events"] == entry(0, 2, *[None] * 5)
    found = command.report(quiet, "--events", 2, "--threshold", 3)
    assert found.overall["events"] == entry(0, 2, 3, 0, 1, None, None)
    assert "shows no events" in command.report(CLEAN, "--events", "2:9", "--plot", "a.png").err


def test_the_table_of_events_says_why_it_has_no_threshold(command):
    for labels, reason in (("000", "there are no positives"), ("010", "there are no quiet rows")):
        command.write("data.csv", "label,score\n" + "".join(f"{y},1\n" for y in labels))
        found = command("report", "data.csv", "--label=label", "--score=score", "--events=2:1")
        assert found.out.split("\n\n")[1].rstrip().endswith(reason)


def test_the_table_and_the_picture_show_chance_beside_the_events(command, tmp_path):
    command.write("data.csv", LOG.to_csv())
    options = "--label", "label", "--score", "score", "--max-fpr", 0.3, "--plot", "events.svg"
    lines = command("report", "data.csv", *options, *BY_HOST).out.splitlines()
    row = lines[lines.index("Events, with blocks of 2 rows and a tolerance of 0") + 2]
    assert row == (
        "score           4.0       3       3  1.0000     0.1370             0             1"
        "             5"
    )
    assert "Share of events caught" in (tmp_path / "events.svg").read_text()


@pytest.mark.parametrize("detector", ["numenta", "randomCutForest", "windowedGaussian"])
def test_real_incidents_match_the_reference(detector, data_folder, reference, command):
    options = "--events", "12:5", "--series", "series", "--threshold", 0.5
    found = command.report_on(data_folder / "nab.csv", *options, score=detector).overall["events"]
    expected = reference[f"nab.{detector}.events_block_12_tolerance_5"]
    assert {name: found[name.removesuffix("_at_0.5")] for name in expected} == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--events 0", "at least 1"),
        ("--events 2:-1", "as in 12:5"),
        ("--events 1h", "as in 12:5"),
        ("--events 2 --weight score", "Drop --weight"),
        ("--events 2 --sketch", "Drop --sketch"),
        ("--events 2 --series absent", "no column 'absent'"),
        ("--cluster score:1w", "add s, min, h or d"),
        ("--cluster score:1e9d", "from 0.001s to 100000d"),
    ],
)
def test_bad_usage_is_refused(options, message, command):
    assert message in command.report(CLEAN, *options.split()).refusal


def test_a_series_that_nothing_uses_brings_a_warning(command):
    assert "--series has no effect" in command.report(CLEAN, "--series", "label").err


@pytest.fixture
def hours():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"label": rng.random(900) < 0.4, "well": rng.choice(["p", "q"], 900)})
    rows["score"], rows["other"] = rng.normal(size=(2, 900)) + rows.label.to_numpy()
    rows["t"] = pd.date_range("2024-03-10 00:30", periods=900, freq="h")
    return rows


def interval(rows, clusters):
    found = fastroc.auc_interval(rows.label, rows.score, clusters=clusters)
    return pytest.approx([found.low, found.high], rel=1e-12)


@pytest.mark.parametrize("block", ["depth:10", "t:10h"])
def test_blocks_never_cross_series(block, hours, command):
    hours["depth"] = (hours.t - pd.Timestamp(0)) / pd.Timedelta("1h")
    clusters, options = {"well": hours.well, "block": hours.depth // 10}, ("--cluster", block)
    found = command.report(hours.to_csv(), *options, "--series", "well")
    assert found.overall["auc_interval"] == interval(hours, clusters)
    pair = "--label", "label", "--baseline", "score", "--candidate", "other", "--json"
    test = fastroc.compare_auc(hours.label, hours.score, hours.other, clusters=clusters)
    found = command("compare", "data.csv", *pair, *options, "--series", "well")
    assert found.json["z"] == pytest.approx(test.z, rel=1e-12)
