PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-all lint install

run: install
	$(BIN)/repcause run ncinet ncc reci anm bfit --quick \
		--dataset synthetic,synthetic-long,shapes-representations@2,outfits-representations@2

test: install
	$(BIN)/pytest -n auto --dist worksteal -m "not extra and not slow"

test-all: test
	$(BIN)/pytest -n auto --dist worksteal -m "extra or slow"

lint: install
	$(BIN)/ruff check . submissions/nearest-neighbours
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[dev,pretrained,real-pairs]'
	touch $@
