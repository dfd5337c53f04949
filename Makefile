PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench bench-smoke test-bounds clean

# The virtual environment gets each set of extras once, and again when pyproject.toml changes.
EXTRAS_demo := plot
EXTRAS_test := cli,dask,plot,sklearn,test
EXTRAS_lint := cli,plot,lint
EXTRAS_bench := $(EXTRAS_test),bench

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS_$*)]"
	touch $@

demo: $(VENV)/.has-demo
	mkdir -p build
	$(BIN)/python examples/well_logs.py build/roc.png

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n 2

# The tests that reach the kernels, with every index checked.
test-bounds: $(VENV)/.has-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -q -n 2 $(patsubst %,tests/test_%.py, \
		cases confusion decisions groups inference inputs operating_points ranking summaries)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python -m pytest -q benchmarks --benchmark-quiet $(ARGS)

bench-smoke:
	$(MAKE) bench ARGS=--smoke

clean:
	rm -rf $(VENV) build
