# Every target sets up what it needs, in .venv and .cache.
PYTHON ?= python3
BIN := .venv/bin
# Tests and benchmarks start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint pin

run: .venv/.app
	$(BIN)/callsheet serve $(ARGS)

test: browser
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# Faults, fuzzing, and the wheel and git URL in empty environments.
test-slow: browser
	$(BIN)/pytest -n 2 --dist worksteal -m slow $(ARGS)

# The server's tests again, faults and fuzzing included, on a PostgreSQL and a Redis of their own.
.PHONY: test-services
test-services: browser
	$(BIN)/python -m tests.services -n 2 --dist worksteal $(ARGS)

# The triage team on a real, small model. Needs micromamba, and downloads two model servers and the model.
.PHONY: test-live
test-live: browser
	$(BIN)/python -m tests.live.servers
	$(BIN)/pytest -m live tests/live $(ARGS)

# Exported programs, each run by its framework in an environment of its own.
.PHONY: test-exports
test-exports: .venv/.dev
	$(BIN)/python -m tests.frameworks.environments
	$(BIN)/pytest -n 2 -m frameworks tests/frameworks $(ARGS)

# Callsheet beside its peers, which are installed in .cache/bench. Use a quiet machine.
.PHONY: bench
bench: browser
	@$(BIN)/python -m benchmarks.engines
	@$(BIN)/python -m benchmarks.designers
	@$(BIN)/python -m benchmarks.scaling

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Moves every dependency to its newest allowed version.
pin: .venv/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet -o constraints.txt
	$(BIN)/python -m tests.frameworks.environments --pin

.PHONY: browser
browser: .venv/.dev
	$(BIN)/python -m tests.support.browser

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Callsheet needs Python 3.11 or newer. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Callsheet and its dependencies. The first time takes a minute or two."
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev,server]'
	@touch $@ .venv/.app

.PHONY: docs
docs: .venv/.dev
	$(BIN)/python -m tests.docs.reference

.PHONY: pictures
pictures: browser
	$(BIN)/python -m tests.docs.first_workflow
