# Every target sets up what it needs. Only Python 3.11 or later and make are assumed.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
UV := UV_NATIVE_TLS=1 $(BIN)/uv
BASE := $(VENV)/.base
DEV := $(VENV)/.dev
TRAIN := $(VENV)/.train
# uv compiles nothing, so without a cache every process would compile every library that it loads.
unexport PYTHONDONTWRITEBYTECODE
# The matrices are small, and idle threads of the numerical libraries spin on a core.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q

.DEFAULT_GOAL := help
.PHONY: help run install-all compile test test-install lint lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: $(BASE) ## Watch a simulated hospital being rescheduled
	@$(BIN)/slotwise demo

install-all: $(DEV) $(TRAIN) servers compile ## Install every Python package, and Kafka and Redis

compile: $(BASE) ## Compile the search now, so that no plan or test waits for it
	$(BIN)/python -m slotwise.planning.lookahead.search

test: $(DEV) compile ## Run the tests that need no server and no PyTorch
	$(PYTEST) -n auto --maxprocesses 4 --dist worksteal

test-install: $(DEV) ## Install from a wheel and from git, and use each outside the checkout
	$(PYTEST) tests/install

lint: $(DEV) $(TRAIN) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

COMPILE = $(UV) pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: $(BIN)/uv ## Bring the lock files in requirements/ in line with pyproject.toml
	$(COMPILE) --extra train --group dev -o requirements/all.txt
	$(COMPILE) --group dev -c requirements/all.txt -o requirements/dev.txt
	$(COMPILE) -c requirements/all.txt -o requirements/base.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Slotwise needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q uv==0.13.15

$(BASE): requirements/base.txt pyproject.toml | $(BIN)/uv
	$(UV) pip install -q -p $(VENV) -r $< -e .
	@touch $@

$(DEV): requirements/dev.txt $(BASE)
	$(UV) pip install -q -p $(VENV) -r $<
	@touch $@

$(TRAIN): requirements/all.txt $(BASE)
	$(UV) pip install -q -p $(VENV) -r $<
	@touch $@

include $(wildcard make/*.mk)
