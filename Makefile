PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: install demo up quick test lint services messages pins

install: .venv/installed

demo: .venv/installed
	$(BIN)/paidan demo $(ARGS)

up: .venv/installed
	$(BIN)/python -m scripts.up $(ARGS)

# The tests that need no server, browser or download.
quick: lint
	$(BIN)/pytest -m "not slow" --numprocesses logical --maxprocesses 4 $(ARGS)

# Pip and apt install side by side. Slow tests mostly wait, so four processes suit even two cores.
test:
	$(MAKE) --jobs 2 lint services
	$(BIN)/pytest --numprocesses 4 $(ARGS)

services: | $(BIN)/python
	$(BIN)/python -m scripts.services install

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Brings training/zh.po into step with the English in the source, and lists what is left to translate.
messages: .venv/installed
	$(BIN)/python -m scripts.messages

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
