name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  newest:
    name: Everything, with the newest Numba
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: .ci/run

  oldest:
    name: Tests, with the oldest Numba, NumPy and Python
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # From 26 on, pyarrow needs NumPy 2 when imported, but does not tell pip.
      - run: make test-bounds test PINS="numba==0.60.0 numpy==1.26.4 pyarrow<26"
