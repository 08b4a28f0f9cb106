"""Runs the code blocks of one page of the manual, in order, in the current folder: python snippets.py PAGE

docs/development.md says which blocks run, and what each is held to.
"""

import contextlib
import io
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt


class Block(NamedTuple):
    language: str
    code: str
    line: int
    output: str | None


def blocks(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [
        Block(token.info, token.content, token.map[0] + 1, after.content if after and after.info == "text" else None)
        for token, after in zip(tokens, [*tokens[1:], None], strict=False)
        if token.type == "fence" and token.info in ("python", "sh")
    ]


def run_python(page, block, names):
    with contextlib.redirect_stdout(io.StringIO()) as stream:
        exec(compile("\n" * block.line + block.code, page, "exec"), names)
    printed = stream.getvalue()
    for line in re.findall(r"print\(.*\)  # (.*)", block.code):
        assert line in printed.splitlines(), f"{page}:{block.line} should print {line!r}, and printed:\n{printed}"
    return printed


def run_tests(page, block):
    Path("test_page.py").write_text(block.code, encoding="utf-8")
    assert pytest.main(["-q", "test_page.py"]) == 0, f"{page}:{block.line} fails"
    return ""


def run_shell(page, block):
    done = subprocess.run(["sh", "-ec", block.code], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    stated = re.search(r"# exits with (\d+)", block.code)
    assert done.returncode == int(stated[1] if stated else 0), (
        f"{page}:{block.line} gave {done.returncode}:\n{done.stdout}"
    )
    return done.stdout


def run(page):
    names = {"__name__": "__main__"}
    for block in blocks(page):
        if block.language == "sh":
            printed = run_shell(page, block)
        elif re.search(r"^(async )?def test_", block.code, re.MULTILINE):
            printed = run_tests(page, block)
        else:
            printed = run_python(page, block, names)
        if block.output is not None:
            pattern = ".*".join(map(re.escape, block.output.strip().split("…")))
            assert re.fullmatch(pattern, printed.strip(), re.DOTALL), f"{page}:{block.line} printed:\n{printed}"


if __name__ == "__main__":
    run(Path(sys.argv[1]))
