"""The command, as a whole process."""

import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from benchmarks.processes import python
from benchmarks.table import speed_up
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
