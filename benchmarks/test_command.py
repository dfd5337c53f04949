"""The command, as a whole process."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

from benchmarks.processes import python
from benchmarks.table import cost, speed_up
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


def write(path, rows, times, prevalence=0.1):
    with parquet.ParquetWriter(path, pa.schema({"y": pa.bool_(), "s": pa.float64()})) as file:
        for seed in range(times):
            file.write_table(pa.table(standard(rows, prevalence, seed), names=["y", "s"]))
    return path


def run_report(*arguments):
    document, peak = python(REPORT, *arguments).splitlines()
    return json.loads(document)["results"][0], int(peak)


def test_report(sized, tmp_path, race, report):
    path = write(tmp_path / "rows.parquet", sized(10_000_000), 1)
    times, ((ours, _), theirs) = race(
        lambda: run_report(path), lambda: python(SCRIPT, path), rounds=1, repeats=2
    )
    expected = pytest.approx(list(map(float, theirs.split())), abs=1e-6)
    assert [ours["auc"], ours["average_precision"]] == expected
    report(*speed_up("report on Parquet", times[0], "Polars, rapidstats", times[1], 1.2, 2))


def log_rows(rows):
    labels, scores = standard(rows)
    hosts = np.random.default_rng(1).integers(0, rows // 100, rows)
    columns = {"y": labels.astype(int), "s": scores, "host": hosts}
    return pl.DataFrame(columns).with_columns(host=pl.format("host{}", "host"))


def megabytes(size):
    return f"{size / 1e6:.0f} MB"


@pytest.mark.parametrize("gap", [" ", "   "], ids=["one space", "runs of spaces"])
def test_spaces_cost_little_more_than_commas(gap, request, sized, tmp_path, race, report):
    commas, spaces = tmp_path / "rows.csv", tmp_path / "rows.txt"
    log_rows(sized(2_000_000)).write_csv(commas)
    spaces.write_text(commas.read_text().replace(",", gap))
    times, ((ours, _), (theirs, _)) = race(
        lambda: run_report(spaces), lambda: run_report(commas), rounds=1, repeats=2
    )
    assert ours == theirs
    work = f"report, 2 million rows of text with {request.node.callspec.id}"
    report(*cost(work, times[0], "commas", times[1], target=2))


def test_many_groups_cost_little_more_than_none(sized, tmp_path, race, report):
    path, rows = tmp_path / "rows.csv", log_rows(sized(2_000_000))
    rows.write_csv(path)
    times, (grouped, plain) = race(
        lambda: python(REPORT, path, "--by", "host"),
        lambda: python(REPORT, path),
        rounds=1,
        repeats=2,
    )
    overall, *groups = json.loads(grouped.splitlines()[0])["results"]
    assert [overall] == json.loads(plain.splitlines()[0])["results"]
    assert len(groups) == rows["host"].n_unique()
    own = rows.filter(host=groups[-1]["group"]["host"])
    assert groups[-1]["auc"] == pytest.approx(roc_auc_score(own["y"], own["s"]))
    report(*cost("report, 2 million rows by 20,000 groups", times[0], "none", times[1], target=2))


def test_large_files_take_little_memory(sized, tmp_path, race, report):
    rows, path = sized(10_000_000), tmp_path / "rows.parquet"
    _, tenth_peak = run_report(write(path, rows, 1, prevalence=0.01), "--sketch")
    write(path, rows, 10, prevalence=0.01)
    times, ((exact, exact_peak), (sketched, sketch_peak)) = race(
        lambda: run_report(path), lambda: run_report(path, "--sketch"), rounds=2
    )
    path.unlink()
    for result in (exact, sketched):
        assert result["positives"] + result["negatives"] == 10 * rows
    assert sketched["auc_bounds"][0] <= exact["auc"] <= sketched["auc_bounds"][1]

    work = "report, 100 million rows, 1% positive"
    report(*cost(work, times[0], "--sketch", times[1], target=1.5))
    peaks = megabytes(exact_peak), f"--sketch {megabytes(sketch_peak)}"
    report(f"{work}, peak", *peaks, exact_peak / 1e9, " GB", 0.6, None, True)
    peaks = megabytes(sketch_peak), f"10 million {megabytes(tenth_peak)}"
    work = "report --sketch, peak at 100 million rows"
    report(work, *peaks, sketch_peak / tenth_peak, "x the memory", 1.25, None, True)


def test_options_that_need_every_row_hold_little_of_it(sized, tmp_path, report):
    sizes = sized(3_000_000), sized(9_000_000)
    for size in sizes:
        labels, scores = standard(size, 0.01)
        row = np.arange(size)
        columns = {"y": labels, "s": scores, "well": row % 20, "block": row // 1000}
        pl.DataFrame(columns).write_parquet(tmp_path / f"{size}.parquet", compression="lz4")
    for option in (("--by", "well"), ("--cluster", "block"), ("--save", tmp_path / "all.fastroc")):
        # The difference between two sizes leaves out what Python and the libraries take.
        (_, low), (result, high) = (run_report(tmp_path / f"{n}.parquet", *option) for n in sizes)
        assert result["positives"] == np.count_nonzero(labels)
        per_row = (high - low) / (sizes[1] - sizes[0])
        work = f"report {option[0]}, 1% positive, memory"
        report(work, "", "", per_row, " bytes a row", 45, None, True)
