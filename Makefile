# Needs only make, and the Python that .python-version names. Everything is installed into .venv.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo ui test lint constraints

demo: .venv/installed  ## Run the bundled example, into out/ames
	$(BIN)/synth-assets run configs/ames.yaml

ui: .venv/installed  ## Dagster's UI, on http://127.0.0.1:3000
	$(BIN)/synth-assets ui

test: lint  ## All checks and tests. The browser tests use chromium from PATH, or else Playwright's own
	command -v chromium || $(BIN)/playwright install chromium
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

constraints: $(BIN)/python  ## Pin the latest release of each dependency
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version $(VERSION) --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@ .venv/installed
