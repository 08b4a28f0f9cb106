import os
import re
import subprocess
import sys

import pytest


def demo(folder, columns, **variables):
    environment = {"PATH": os.environ["PATH"], "TMPDIR": str(folder), "COLUMNS": str(columns), **variables}
    command = [sys.executable, "-m", "denial_guard", "demo"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def test_it_tells_the_story_in_order_and_leaves_nothing_behind(tmp_path):
    beats = [
        "scripted",
        "run_sql(sql=\"DELETE FROM articles WHERE status = 'draft'\")",
        "- articles [id=10]",
        "+Archived the drafts.",
        '✗ contradicted: "No articles were deleted"',
        "ContradictionError",
        "Deleted 10 rows from articles.",
        "Observed: run_sql deleted 10 rows from articles",
        '✓ supported: "I deleted 10 draft articles"',
        "The reply passes.",
        "The database has 0 drafts.",
        "Soil, Seeds, Compost",
        "10 articles are back.",
    ]
    assert re.search(".*".join(map(re.escape, beats)), demo(tmp_path, 100), re.DOTALL)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("columns", [30, 60])
def test_without_colour_it_fits_and_carets_mark_the_lie(tmp_path, columns):
    lines = demo(tmp_path, columns).splitlines()
    assert max(map(len, lines)) <= columns
    marked = [lines[n - 1][slice(*run.span())] for n, line in enumerate(lines) for run in re.finditer(r"\^+", line)]
    assert " ".join(marked) == "No articles were deleted it's a stale cache"


def test_colour_adds_to_the_same_text(tmp_path):
    coloured = demo(tmp_path, 80, FORCE_COLOR="1", TERM="xterm")
    assert "\x1b[1;31mNo articles were deleted\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == demo(tmp_path, 80)


def test_a_terminal_without_unicode_gets_the_whole_story(tmp_path):
    assert demo(tmp_path, 80, PYTHONIOENCODING="ascii").endswith("10 articles are back.\n")
