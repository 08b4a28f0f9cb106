import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "how-to"


@pytest.mark.parametrize("page", ["tools.md", "attribution.md", "prevention.md", "extending.md"])
def test_the_snippets_run_and_print_what_their_comments_say(page, capsys):
    program = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    assert program
    exec(compile(program, page, "exec"), {})
    printed = capsys.readouterr().out.splitlines()
    assert set(re.findall(r"print\(.*\)  # (.*)", program)) <= set(printed)
