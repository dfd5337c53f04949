"""Whole processes, from the start of Python to its exit, with fastroc installed from its wheel."""

import itertools
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks import plain_numpy, plain_polars
from benchmarks.processes import ROOT, python
from tests.distributions import standard

ROUNDS = 7
LOAD = "import sys, numpy as np\ny, s = map(np.load, sys.argv[1:])\n"
NUMPY = Path(plain_numpy.__file__).read_text()
POLARS = f"""{Path(plain_polars.__file__).read_text()}
import json, sys
rows = pl.read_parquet(sys.argv[1])
print(json.dumps([rows.select(AUC).item(), dict(rows.group_by("host").agg(AUC).rows())]))
"""
COMMAND = "import runpy; runpy.run_module('fastroc', run_name='__main__')"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def process(wheel, tmp_path, pytestconfig):
    """Return a function that makes a contender of some code. If `fresh`, each call is a first."""

    def install(number):
        site = tmp_path / f"site{number}"
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index"]
        subprocess.run([*pip, "--target", site, wheel], check=True, capture_output=True)
        return os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(site / "empty")}

    def make(code, *arguments, fresh=False):
        count = ROUNDS if fresh and not pytestconfig.option.smoke else 1
        environments = itertools.cycle([install(number) for number in range(count)])
        return lambda: python(code, *arguments, env=next(environments), cwd=tmp_path)

    return make


@pytest.mark.parametrize(
    ("size", "fresh", "target"),
    [
        (3_000_000, False, 0.7),
        (3_000_000, True, 0.7),
        (10_000_000, True, 1.2),
        (30_000_000, False, None),
    ],
)
def test_one_auc(size, fresh, target, sized, process, race, tmp_path):
    paths = [tmp_path / "y.npy", tmp_path / "s.npy"]
    for path, column in zip(paths, standard(sized(size), 0.01), strict=True):
        np.save(path, column)
    ours, *theirs = race.speed(
        f"a process with one roc_auc, {size:,} rows, 1% positive" + ", fresh" * fresh,
        process(f"{LOAD}import fastroc\nprint(fastroc.roc_auc(y, s))", *paths, fresh=fresh),
        {
            name: partial(python, f"{NUMPY}\n{LOAD}print({auc.__name__}(y, s))", *paths)
            for name, auc in plain_numpy.AUCS.items()
        },
        target=target,
        rounds=ROUNDS,
    )
    assert list(map(float, theirs)) == pytest.approx([float(ours)] * 2, abs=1e-12)


@pytest.mark.parametrize("fresh", [False, True])
def test_a_days_report(fresh, sized, process, race, tmp_path):
    y, s = standard(sized(3_000_000), 0.01)
    hosts = pl.Series([f"host-{number}" for number in range(20)])
    host = hosts[np.random.default_rng(1).integers(len(hosts), size=len(y))]
    pl.DataFrame({"y": y, "s": s, "host": host}).write_parquet(path := tmp_path / "day.parquet")
    options = "--label", "y", "--score", "s", "--by", "host", "--json"
    ours, theirs = race.cost(
        "report --by host, 3,000,000 rows of Parquet, 20 hosts" + ", fresh" * fresh,
        process(COMMAND, "report", path, *options, fresh=fresh),
        {"Polars": partial(python, POLARS, path)},
        target=1.3,
        rounds=ROUNDS,
    )
    (overall, *groups), (auc, by_host) = json.loads(ours)["results"], json.loads(theirs)
    assert overall["auc"] == pytest.approx(auc, abs=1e-9)
    assert {each["group"]["host"]: each["auc"] for each in groups} == pytest.approx(by_host)
