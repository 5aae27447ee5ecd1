PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/product
	$(BIN)/mpp demo

test: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
