# Every target sets itself up: it needs only Python 3.11+ and make. uv is used from PATH, or installed into .tools.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: demo test test-lowest test-postgres18 test-clients lint docs bench check-package

demo: | $(UV)
	$(UV) run --quiet --no-dev denial-guard demo

test: | $(UV)
	$(UV) run pytest -n auto

# The tests that touch a dependency, at the lowest version of each that pyproject.toml allows. Sentry is then at 2.
LOWEST ?= tests/integrations tests/guard/calls tests/probes/postgres --ignore tests/integrations/html/test_browser.py
test-lowest: | $(UV)
	$(UV) venv --quiet --clear .tools/lowest
	$(UV) pip install --quiet --python .tools/lowest --resolution lowest-direct --editable . -r pyproject.toml --all-extras --group test
	.tools/lowest/bin/python -m pytest -n auto $(LOWEST)

# Not under the checkout: as root, the server runs as the user postgres, who must be able to read its programs.
POSTGRES18 ?= /tmp/denial-guard-postgres18
test-postgres18: | $(UV)
	test -d $(POSTGRES18) || micromamba create --yes --quiet --prefix $(POSTGRES18) --channel conda-forge postgresql=18
	DENIAL_GUARD_TEST_BINDIR=$(POSTGRES18)/bin $(UV) run pytest -n auto tests/probes/postgres

# The real Claude Code, Codex and Gemini clients against a scripted model, in a network namespace with only loopback.
# Needs Linux, Node 20 and iproute2.
CLIENTS ?= @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
test-clients: | $(UV)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/clients $(CLIENTS)
	$(UV) sync --quiet
	CODING_CLIENTS=$(CURDIR)/.tools/clients/node_modules \
		unshare -rn sh -c 'ip link set lo up && .venv/bin/pytest tests/integrations/hooks/real_clients.py'

docs: | $(UV)
	$(UV) run mkdocs build --strict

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
