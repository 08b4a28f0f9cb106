# Every target sets itself up: it needs only Python 3.11+ and make. uv is used from PATH, or installed into .tools.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: demo test lint

demo: | $(UV)
	$(UV) run --quiet --no-dev denial-guard demo

test: | $(UV)
	$(UV) run pytest -n auto

lint: | $(UV)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run mypy
	$(UV) run lint-imports

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
