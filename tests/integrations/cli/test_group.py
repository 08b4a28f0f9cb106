import subprocess
import sys
from importlib.metadata import version

import pytest

READERS = [("show",), ("verify",), ("stats",), ("report", "-o", "-"), ("prune", "--older-than", "1d")]


def test_version(cli):
    assert cli("--version").stdout == f"denial-guard, version {version('denial-guard')}\n"


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_a_missing_ledger_is_one_line_and_is_not_created(cli, location, tmp_path, command):
    for _ in range(2):
        result = cli(*command, location)
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        assert result.stderr.startswith("Error: There is no ledger")
    assert not list(tmp_path.iterdir())


def test_a_url_in_the_wrong_place_keeps_its_password(cli, path, worker):
    worker(path)
    for command in ("show", "verify"):
        result = cli(command, path, "postgresql://ada:hunter2@db/app")
        assert result.exit_code == 2
        assert "ada:[redacted]@db" in result.stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "denial_guard", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "watch" in done.stdout
    assert [name for name in ("sqlglot", "psycopg", "jinja2") if f" {name}\n" in done.stderr] == []


def test_a_command_loads_no_other():
    command = [sys.executable, "-v", "-m", "denial_guard", "show", "--help"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "_cli._show'" in loaded
    assert "_cli._watch'" not in loaded


def test_an_unknown_command_is_bad_usage(cli):
    result = cli("group")
    assert result.exit_code == 2
    assert "No such command 'group'" in result.stderr
