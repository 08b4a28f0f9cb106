import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "reference" / page).read_text(), re.DOTALL)


def test_the_ledger_page_runs(tmp_path):
    subprocess.run([sys.executable, "-c", "\n".join(snippets("ledger.md", "python"))], cwd=tmp_path, check=True)
    assert (tmp_path / "ledger.db").exists()


def test_the_command_line_page_runs(tmp_path):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    watched, *rest = (
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment).returncode
        for script in snippets("cli.md", "sh")
    )
    assert (watched, set(rest)) == (1, {0})


def test_the_example_writes_its_page(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / "html_report.py", tmp_path], check=True)
    assert "2 of 3 replies said something false" in (tmp_path / "report.html").read_text()
