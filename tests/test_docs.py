import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def linked_from(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text(encoding="utf-8"))
    return {(page.parent / target).resolve() for target in targets}


def test_the_readme_shows_the_quickstart_and_what_it_prints(tmp_path):
    example = ROOT / "examples" / "quickstart.py"
    assert blocks(README, "python")[0] == example.read_text()
    printed = subprocess.check_output([sys.executable, "-X", "utf8", example], cwd=tmp_path, encoding="utf-8")
    assert blocks(README, "text")[0] == printed


def test_the_readme_links_every_page():
    assert {page.resolve() for page in PAGES} <= linked_from(README)


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_no_link_is_broken(page):
    assert [target for target in linked_from(page) if not target.exists()] == []


@pytest.mark.parametrize("name", ["api.md", "state.md"])
def test_a_page_s_example_prints_what_its_comment_says(name, capsys):
    (program,) = blocks(ROOT / "docs" / "reference" / name, "python")
    exec(program, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)
