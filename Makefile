PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Versions to hold in a new environment, as in PINS="numba==0.60.0 numpy==1.26.4".
PINS ?=

.PHONY: demo test test-bounds lint docs bench bench-smoke freeze clean

# The virtual environment gets each set of extras once, and again when pyproject.toml changes.
EXTRAS_demo := plot
EXTRAS_test := cli,dask,lakes,plot,sklearn,test
EXTRAS_lint := cli,lakes,plot,lint
# ruff lays out the signatures in the API reference.
EXTRAS_docs := docs,lint
EXTRAS_bench := $(EXTRAS_test),bench

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS_$*)]" $(PINS:%='%')
	touch $@

demo: $(VENV)/.has-demo
	mkdir -p build
	$(BIN)/python examples/well_logs.py build/roc.png

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n 2

# The tests of the kernels, with every index checked. A new file is among them unless named here.
ABOVE_KERNELS := cli* command* compat* dask* docs* layers plot* processes* released

test-bounds: $(VENV)/.has-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -q -n 2 tests \
		$(ABOVE_KERNELS:%=--ignore-glob='*/test_%.py')

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.has-docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-smoke:
	$(MAKE) bench ARGS=--smoke

# At a release: add the new public names, flags and fields to those that the tests hold.
freeze: $(VENV)/.has-test
	$(BIN)/python -m tests.promises.released

clean:
	rm -rf $(VENV) build
