import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "how-to"


def snippets(page):
    found = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)
    assert found
    return "\n".join(found)


@pytest.mark.parametrize("page", ["drill", "langchain", "mcp", "openai-agents", "own-loop", "pydantic-ai"])
def test_the_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(snippets(page), {"__name__": "__main__"})


@pytest.mark.parametrize("page", ["logging", "opentelemetry", "sentry"])
def test_the_snippets_that_set_globals_run(page, tmp_path, monkeypatch):
    monkeypatch.delenv("SENTRY_DSN", raising=False)
    subprocess.run([sys.executable, "-c", snippets(page)], cwd=tmp_path, check=True, timeout=300)


def test_the_pytest_snippet_passes(audit, tmp_path):
    module = {}
    exec(snippets("pytest"), module)
    module["test_cleanup_is_reported"](audit, tmp_path)
