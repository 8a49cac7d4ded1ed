PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: install demo up test lint pins

install: .venv/installed

demo: .venv/installed
	$(BIN)/paidan demo $(ARGS)

up: .venv/installed
	$(BIN)/python -m scripts.up $(ARGS)

test: lint
	$(BIN)/python -m scripts.services install
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes down the versions now in .venv. Torch pins its own GPU libraries, which differ by platform.
pins:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip \
		| grep -viE '^(nvidia-|cuda-|triton)' > constraints.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "paidan needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
