import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import snippets

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]


def name(page):
    return page.relative_to(ROOT).as_posix()


def run(page, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # A snippet reads none of the developer's settings, and so reaches none of their services.
    environment = {"PATH": path, "HOME": str(folder), "PYTHONUTF8": "1", **variables}
    command = [sys.executable, "-P", snippets.__file__, page]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=300)


@pytest.mark.parametrize("page", [page for page in PAGES if snippets.blocks(page)], ids=name)
def test_a_page_s_snippets_run_and_print_what_it_says(page, tmp_path, request):
    uses_postgres = any("DATABASE_URL" in block.code for block in snippets.blocks(page))
    variables = {"DATABASE_URL": request.getfixturevalue("postgres_dsn")} if uses_postgres else {}
    done = run(page, tmp_path, **variables)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "text",
    ["```python\nprint(1)  # 2\n```", "```sh\necho 1\n```\n\n```text\n2\n```", "```sh\ntrue  # exits with 1\n```"],
)
def test_a_snippet_that_does_something_else_fails(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    assert "AssertionError: page.md:1" in run("page.md", tmp_path).stderr


def test_the_readme_shows_the_quickstart():
    assert snippets.blocks(README)[0].code == (ROOT / "examples" / "quickstart.py").read_text()


def linked_from(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text(encoding="utf-8"))
    return {(page.parent / target).resolve() for target in targets}


def test_no_link_of_the_readme_is_broken():
    assert [target for target in linked_from(README) if not target.exists()] == []
