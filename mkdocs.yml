site_name: denial-guard
site_description: Catch an AI agent whose reply contradicts what its tools really changed.

theme:
  name: readthedocs
  highlightjs: false # it would come from a CDN

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - tutorial.md
  - Guard an agent:
      - how-to/coding-agents.md
      - how-to/tools.md
      - how-to/own-loop.md
      - how-to/openai-agents.md
      - how-to/langchain.md
      - how-to/pydantic-ai.md
      - how-to/mcp.md
      - how-to/reviewer.md
      - how-to/prevention.md
      - how-to/extending.md
  - Run in production:
      - how-to/web-service.md
      - how-to/undo.md
      - how-to/attribution.md
      - how-to/doctor.md
      - how-to/logging.md
      - how-to/opentelemetry.md
      - how-to/sentry.md
  - Test an agent:
      - how-to/pytest.md
      - how-to/drill.md
  - Reference:
      - reference/api.md
      - reference/cli.md
      - reference/judging.md
      - reference/sqlite.md
      - reference/postgres.md
      - reference/journal.md
      - reference/files.md
      - reference/git.md
      - reference/state.md
      - reference/ledger.md
      - reference/restore.md
  - About:
      - design.md
      - accuracy.md
      - performance.md
      - upgrading.md
      - development.md
