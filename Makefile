PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench lint format constraints

run: .venv/installed  ## Serve; the first time, fetch English, German and French.
	$(BIN)/dragoman serve $(ARGS)

test: lint  ## Every check and test.
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

bench: .venv/installed-dev  ## Time everything beside its peers. ARGS=--help lists the sections.
	$(BIN)/python -m loadtest.bench $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

format: .venv/installed-dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

constraints:  ## Pin what is installed, but for what depends on the build of torch.
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//' | grep -viE '^(nvidia|cuda|triton)' > constraints.txt

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
