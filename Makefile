PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: setup demo test test-slow lint benchmark

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --upgrade pip
	$(BIN)/pip install --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/snakemake --cores all --quiet progress

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -m 'not slow' -n auto --dist loadfile --maxprocesses 8

test-slow: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow -n 2 --dist loadfile --durations 15

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

benchmark: setup
	$(BIN)/python -m benchmarks
