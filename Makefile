PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint screenshots docs bench fuzz

.venv/runnable: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The app needs no test tools, but an environment that has them will do.
run: $(or $(wildcard .venv/installed),.venv/runnable)
	$(BIN)/inspector

test: .venv/installed
	$(BIN)/pytest -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

screenshots: .venv/installed
	$(BIN)/python -m scripts.screenshots

docs: .venv/installed
	$(BIN)/python -m scripts.generate
	$(BIN)/python -m scripts.api_words
	$(BIN)/python -m scripts.doc_examples

bench: .venv/installed
	$(BIN)/python -m scripts.bench
	$(BIN)/python -m scripts.bench_app
	$(BIN)/python -m scripts.bench_keys
	$(BIN)/python -m scripts.bench_proxy
	$(BIN)/python -m scripts.bench_why

fuzz: .venv/installed
	$(BIN)/python -m scripts.fuzz
