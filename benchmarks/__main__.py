"""Run the benchmarks, with any arguments of pytest, which by itself would load NumPy too soon."""

import sys
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--smoke", action="store_true", help="run once at a fiftieth of the size")
    parser.addoption("--figures", type=Path, help="also write the table's rows to this JSON file")


if __name__ == "__main__":
    arguments = ["-q", "-o", "testpaths=benchmarks", *sys.argv[1:]]
    sys.exit(pytest.main(arguments, plugins=[sys.modules[__name__]]))
