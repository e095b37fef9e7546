PYTHON ?= python3
BIN := .venv/bin
ON_EACH_CORE := --numprocesses auto --maxprocesses 4 --dist worksteal
CYTHON_SOURCES := $(wildcard lcsrec/*.p[xy][dx] lcsrec/_kernels/*.p[xy][dix])
CYTHON_SOURCES := $(filter-out %.pyi,$(CYTHON_SOURCES))

.PHONY: demo test lint bench fuzz sanitize windows clean

demo: .venv/built
	$(BIN)/lcsrec demo

# The tests share the cores, and their many child processes start sooner from cached bytecode.
test: .venv/dev
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
		$(BIN)/pytest -q $(ON_EACH_CORE)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy --strict lcsrec

bench: .venv/dev
	$(BIN)/python benchmarks/run.py --quick

# Six fuzzers: ten minutes for the kernels, and ten for stores and files.
fuzz: .venv/dev
	LCSREC_FUZZ_SECONDS=200 $(BIN)/pytest -qs tests/fuzz

# The tests on a copy that is built with bounds checks, ASan and UBSan. For GCC on Linux.
sanitize: .venv/dev
	rm -rf build/sanitize && mkdir -p build/sanitize
	git ls-files | xargs cp --parents --target-directory build/sanitize
	cd build/sanitize && LCSREC_CHECKED=1 ../../$(BIN)/python setup.py -q build_ext --inplace
	cd build/sanitize && PYTHONPATH=$$PWD PYTHONMALLOC=malloc OPENBLAS_NUM_THREADS=1 \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:alloc_dealloc_mismatch=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		../../$(BIN)/python -m pytest -q --capture=sys $(ON_EACH_CORE)

windows:
	.ci/windows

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
