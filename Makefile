PYTHON ?= python3
BIN := .venv/bin

.PHONY: install setup demo test lint

# What a consult needs.
install: .venv/.runs

# That, with the extras and the development tools.
setup: .venv/.installed

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Curbside needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runs: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python scripts/install.py
	touch $@

.venv/.installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.runs

demo: install
	$(BIN)/curbside demo --report curbside-demo.html

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
