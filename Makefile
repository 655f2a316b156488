PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: demo test lint installs benchmark

demo: .venv/base.installed
	$(BIN)/alsoliked demo

test: .venv/test.installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/lint.installed .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installs: .venv/test.installed
	$(BIN)/python .ci/check_installs.py

benchmark: .venv/peers.installed .venv/test.installed
	$(BIN)/python -m benchmarks.engine

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
