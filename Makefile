# Every target sets itself up: it needs only Python 3.11+ and make. uv is used from PATH, or installed into .tools.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: demo test test-sentry2 lint bench check-package

demo: | $(UV)
	$(UV) run --quiet --no-dev denial-guard demo

test: | $(UV)
	$(UV) run pytest -n auto

# The main environment has sentry-sdk 3. This lays version 2 over it for one run.
test-sentry2: | $(UV)
	$(UV) run --with 'sentry-sdk>=2.75,<3' python -m pytest tests/integrations/test_sentry.py

lint: | $(UV)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run mypy
	$(UV) run lint-imports

# One benchmark of benchmarks/, by name: make bench BENCH=sqlite
BENCH ?= accuracy
bench: | $(UV)
	$(UV) run --group bench python benchmarks/$(BENCH).py

check-package: | $(UV)
	UV=$(UV) .ci/check-package

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
