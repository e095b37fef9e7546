PYTHON ?= python3
BIN := .venv/bin
CYTHON_SOURCES := $(wildcard lcsrec/*.p[xy][dx] lcsrec/_kernels/*.p[xy][dix])
CYTHON_SOURCES := $(filter-out %.pyi,$(CYTHON_SOURCES))

.PHONY: demo test lint bench clean

demo: .venv/built
	$(BIN)/lcsrec demo

test: .venv/dev
	$(BIN)/pytest -q

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy --strict lcsrec

bench: .venv/dev
	$(BIN)/python benchmarks/run.py --quick

clean:
	rm -rf .venv build lcsrec.egg-info lcsrec/*.so lcsrec/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(CYTHON_SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml setup.py $(CYTHON_SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch .venv/built $@
