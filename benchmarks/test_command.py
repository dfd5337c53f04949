"""The command, as a whole process."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

from benchmarks.processes import python
from benchmarks.table import duration, speed_up
from tests.distributions import standard

REPORT = """
import sys, fastroc.cli
from benchmarks.processes import peak_bytes
assert fastroc.cli.main(["report", *sys.argv[1:], "--label", "y", "--score", "s", "--json"]) == 0
print(peak_bytes())
"""
SCRIPT = """
import sys, polars, rapidstats.metrics as metrics
rows = polars.read_parquet(sys.argv[1], columns=["y", "s"])
print(metrics.roc_auc(rows["y"], rows["s"]), metrics.average_precision(rows["y"], rows["s"]))
"""


def write(path, rows, times):
    with parquet.ParquetWriter(path, pa.schema({"y": pa.bool_(), "s": pa.float64()})) as file:
        for seed in range(times):
            file.write_table(pa.table(standard(rows, seed=seed), names=["y", "s"]))
    return path


def run_report(*arguments):
    document, peak = python(REPORT, *arguments).splitlines()
    return json.loads(document)["results"][0], int(peak)


def test_report(sized, tmp_path, race, report):
    path = write(tmp_path / "rows.parquet", sized(10_000_000), 1)
    times, ((ours, _), theirs) = race(
        lambda: run_report(path), lambda: python(SCRIPT, path), rounds=1, repeats=5
    )
    expected = pytest.approx(list(map(float, theirs.split())), abs=1e-6)
    assert [ours["auc"], ours["average_precision"]] == expected
    report(*speed_up("fastroc report on Parquet", times[0], "Polars, rapidstats", times[1], 1.2, 2))


def log_rows(rows):
    labels, scores = standard(rows)
    hosts = np.random.default_rng(1).integers(0, rows // 100, rows)
    columns = {"y": labels.astype(int), "s": scores, "host": hosts}
    return pl.DataFrame(columns).with_columns(host=pl.format("host{}", "host"))


def slow_down(work, times, other):
    against = f"{other} {duration(times[1])}"
    return work, duration(times[0]), against, times[0] / times[1], "x", 2, None, True


@pytest.mark.parametrize("gap", [" ", "   "], ids=["one space", "runs of spaces"])
def test_spaces_cost_little_more_than_commas(gap, request, sized, tmp_path, race, report):
    commas, spaces = tmp_path / "rows.csv", tmp_path / "rows.txt"
    log_rows(sized(2_000_000)).write_csv(commas)
    spaces.write_text(commas.read_text().replace(",", gap))
    times, ((ours, _), (theirs, _)) = race(
        lambda: run_report(spaces), lambda: run_report(commas), rounds=1, repeats=5
    )
    assert ours == theirs
    report(*slow_down(f"report on text with {request.node.callspec.id}", times, "commas"))


def test_many_groups_cost_little_more_than_none(sized, tmp_path, race, report):
    path, rows = tmp_path / "rows.csv", log_rows(sized(2_000_000))
    rows.write_csv(path)
    times, (grouped, plain) = race(
        lambda: python(REPORT, path, "--by", "host"),
        lambda: python(REPORT, path),
        rounds=1,
        repeats=5,
    )
    overall, *groups = json.loads(grouped.splitlines()[0])["results"]
    assert [overall] == json.loads(plain.splitlines()[0])["results"]
    assert len(groups) == rows["host"].n_unique()
    own = rows.filter(host=groups[-1]["group"]["host"])
    assert groups[-1]["auc"] == pytest.approx(roc_auc_score(own["y"], own["s"]))
    report(*slow_down("report by 20,000 groups", times, "none"))


def test_a_sketch_takes_constant_memory(sized, tmp_path, report):
    peaks = []
    for times in (1, 1, 10):  # The first run may compile.
        path = write(tmp_path / "rows.parquet", sized(10_000_000), times)
        result, peak = run_report(path, "--sketch")
        assert result["positives"] + result["negatives"] == times * sized(10_000_000)
        peaks.append(peak)
    path.unlink()
    ours, against = f"{peaks[2] / 1e6:.0f} MB", f"10 million {peaks[1] / 1e6:.0f} MB"
    report(
        "report --sketch, peak at 100 million rows",
        ours,
        against,
        peaks[2] / peaks[1],
        "x",
        1.25,
        None,
        True,
    )
