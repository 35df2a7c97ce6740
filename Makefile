# Each target makes the environment that it needs; only Python 3.11+ and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
ONE_THREAD = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
INSTALL = $(BIN)/uv pip install --quiet --compile-bytecode

.PHONY: demo test lint calibration benchmark packaging

demo: $(VENV)/.has-package
	$(BIN)/cosmoconcord demo

test: $(VENV)/.has-test
	$(ONE_THREAD) $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

calibration: $(VENV)/.has-test
	$(ONE_THREAD) $(BIN)/python benchmarks/study_calibration.py

benchmark: $(VENV)/.has-test .venv-peers/.ready .venv-harmonic/.ready
	$(BIN)/python -m compileall -q src
	$(BIN)/python benchmarks/run.py

packaging: $(BIN)/uv
	UV=$(BIN)/uv bash .ci/packaging

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.has-package: pyproject.toml $(BIN)/uv
	$(INSTALL) --python $(VENV) --editable .
	touch $@

$(VENV)/.has-test $(VENV)/.has-lint: $(VENV)/.has-%: pyproject.toml $(BIN)/uv
	$(INSTALL) --python $(VENV) --editable '.[$*]'
	touch $@

.venv-peers/.ready .venv-harmonic/.ready: .venv-%/.ready: benchmarks/requirements-%.txt $(BIN)/uv
	$(PYTHON) -m venv .venv-$*
	$(INSTALL) --python .venv-$* -r $<
	touch $@
