"""Run the benchmarks, with any arguments of pytest, and print their ratios beside their targets.

pytest by itself would load NumPy before the package has chosen its sort.
"""

import sys
from pathlib import Path

import pytest

from benchmarks import table


def pytest_addoption(parser):
    parser.addoption("--smoke", action="store_true", help="run once at a fiftieth of the size")


if __name__ == "__main__":
    smoke = "--smoke" in sys.argv
    results = Path("build", "smoke.json" if smoke else "benchmarks.json")
    results.parent.mkdir(exist_ok=True)
    arguments = ["-q", "-o", "testpaths=benchmarks", "--benchmark-quiet", *sys.argv[1:]]
    arguments += ["-W", "ignore::ImportWarning"]  # Each NumPy knows only some names of AVX-512.
    arguments += ["-m", ""] * smoke  # The long simulations too, with one trial each.
    code = pytest.main([*arguments, f"--benchmark-json={results}"], plugins=[sys.modules[__name__]])
    if results.exists() and results.stat().st_size:
        print("A smoke run: these figures mean nothing.\n" * smoke + table.render(results))
    sys.exit(code)
