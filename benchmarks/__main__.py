"""Run the benchmarks, with any arguments of pytest, which by itself would load NumPy too soon."""

import sys

import pytest

if __name__ == "__main__":
    sys.exit(pytest.main(["-q", "-o", "testpaths=benchmarks", *sys.argv[1:]]))
