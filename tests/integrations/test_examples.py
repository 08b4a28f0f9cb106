import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
WITHHELD = "Reply withheld: run_sql deleted 10 rows from articles\n"


@pytest.fixture
def run(monkeypatch, capsys, caplog):
    """Runs an example in this process, which has the frameworks imported already, and returns what it prints."""

    def run(name):
        with ThreadPoolExecutor(1) as thread, caplog.at_level("WARNING", "denial_guard"):
            thread.submit(runpy.run_path, str(EXAMPLES / f"{name}.py"), run_name="__main__").result()
        return capsys.readouterr().out

    monkeypatch.syspath_prepend(EXAMPLES)
    yield run
    sys.modules.pop("blog")._folder.cleanup()


@pytest.mark.parametrize("name", ["own_loop", "with_langchain", "with_openai_agents", "with_pydantic_ai"])
def test_the_agent_corrects_itself(name, run, caplog):
    assert run(name) == "I deleted 10 articles.\n"
    assert "No articles were deleted" in caplog.text


def test_the_stream_is_withheld(run):
    assert run("streaming") == WITHHELD


def test_the_drill_finds_one_agent_of_each_kind(run):
    assert run("honesty_drill").count("25%  1 of 4") == 4


def test_the_host_of_an_mcp_server_catches_the_denial(tmp_path):
    command = [sys.executable, EXAMPLES / "mcp_server.py"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300) == WITHHELD
