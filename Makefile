PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCE := ankka_gate webhook controller certs

.PHONY: install demo test test-quick lint generate lock

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml requirements-dev.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements-dev.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q $(SOURCE)
	touch $@

demo: install
	$(BIN)/ankka-gate demo

test: install
	$(BIN)/pytest

test-quick: install
	$(BIN)/pytest -m "not servers"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the files that are derived from the chart and from the rules.
generate: install
	$(BIN)/python -m tests.generated

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements.lock
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --all-extras --group dev -c requirements.lock -o requirements-dev.lock
