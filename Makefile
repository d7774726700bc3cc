PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet

.PHONY: demo test lint install-dev

demo: .venv/installed
	$(BIN)/amdbot demo

test: install-dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-dev: .venv/installed-dev

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/installed
