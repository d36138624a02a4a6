PYTHON ?= python3
PARAMS ?= params/demo.yaml
BIN := .venv/bin

.PHONY: book test setup lint lab bench published refresh

book: .venv/installed
	$(BIN)/hlu run "$(PARAMS)"

published: .venv/installed
	$(BIN)/python -m tools.published build

refresh: .venv/installed
	$(BIN)/python -m tools.published refresh

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

setup: .venv/installed-dev

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Without the variable, a kernel that the user has installed as python3 would win over this one.
lab: .venv/installed
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter lab notebooks

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[dev]"
	touch .venv/installed $@
