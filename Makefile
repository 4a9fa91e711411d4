# Every target installs what it needs into .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile
# Container images often set it. Each of the tests' processes would compile the product again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow live lint format docs bench

demo: .venv/.runs  ## In the sandbox: bring the dev stack up, run a job, and break its slice
	$(BIN)/slicefleet up dev --sandbox --yes
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/stdlib/demo.sh
	@printf '%s\n' '' 'Try next:' \
	  '  . .venv/bin/activate' \
	  '  slicefleet status dev --sandbox' \
	  '  # change `count: 4` to `count: 64` in stacks/Pulumi.dev.yaml' \
	  '  slicefleet plan dev --from HEAD' \
	  '  slicefleet up dev --sandbox --latency 10 --fault stockout:dev-np-53' \
	  '  slicefleet down dev --sandbox'

test: .venv/.develops  ## Unit tests, and the real Pulumi engine in the sandbox
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: .venv/.develops  ## Guards, failures, kills, installs and the manual, with the real engine
	$(PYTEST) -m slow $(ARGS)

live: .venv/.develops  ## Real providers and a real Kubernetes (Linux; builds them the first time)
	$(BIN)/python -m tests.live $(ARGS)

lint: .venv/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/mypy --no-explicit-package-bases examples/platform/training.py examples/platform/test_training.py
	$(BIN)/python .ci/lint_workflows.py
	$(BIN)/mkdocs build --strict

format: .venv/.develops
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: .venv/.develops  ## Write the three references and the picture again, from the code
	$(BIN)/python -m slicefleet.scaffold.reference > docs/stack-reference.md
	$(BIN)/python -m slicefleet.commands.reference > docs/command-reference.md
	$(BIN)/python -m slicefleet.scaffold.api_reference > docs/api-reference.md
	$(BIN)/python -m tests.picture

bench: .venv/.develops  ## slicefleet, OpenTofu and gcloud side by side; docs/benchmarks.md has the rest
	$(BIN)/python -m benchmarks.peers $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.runs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.develops: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.runs
