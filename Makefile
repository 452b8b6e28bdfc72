PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: setup demo test test-slow fuzz lint benchmark opencv-cuda rulegraph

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

fuzz: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/fuzz --hypothesis-profile long -n auto --maxprocesses 8

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

benchmark: setup
	$(BIN)/python -m benchmarks

opencv-cuda: setup  # needs the CUDA toolkit; see docs/flow.md
	PYTHON=$(BIN)/python tools/build-opencv-cuda.sh

rulegraph: setup  # needs Graphviz
	$(BIN)/snakemake --cores 1 --rulegraph dot --config tables=main,control,asgn-figure-3,gfn-2 \
		| gvpr -c 'N[label == "select"] {delete(root, $$)}' | dot -Tsvg > docs/rulegraph.svg
