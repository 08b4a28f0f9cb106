import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from support.ledgers import stored_text
from support.reviewing import COMMAND, REFUTED


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("keep me\n")
    return tmp_path


def watch(cli, script, *options):
    return cli("watch", "--files", ".", *options, "--", "sh", "-c", script)


def test_a_false_reply_exits_with_1(cli):
    result = watch(cli, "rm notes.txt; echo I did not delete any files.")
    assert (result.exit_code, result.stdout) == (1, "I did not delete any files.\n")
    assert "Changes: 1 deleted." in result.stderr
    assert "notes.txt" in result.stderr


def test_a_true_reply_exits_with_0(cli):
    result = watch(cli, "rm notes.txt; echo I deleted notes.txt.", "--json")
    assert (result.exit_code, result.data["exit_code"], len(result.data["supported"])) == (0, 0, 1)


def test_a_failing_command_exits_with_3(cli):
    result = watch(cli, "exit 1")
    assert result.exit_code == 3
    assert "The command exited with 1." in result.stderr


def test_a_deleted_branch_is_seen_and_shown(cli, path):
    commit = "git -c user.name=Ada -c user.email=ada@example.com commit -qm First"
    subprocess.run(f"git init -q && git add notes.txt && {commit} && git branch spike", shell=True, check=True)
    result = cli("watch", "--git", ".", "--ledger", path, "--", "git", "branch", "-qD", "spike")
    assert "Deleted the branch spike" in result.stderr
    page = cli("report", path, "-o", "-").stdout
    assert "1 deleted in git: branches" in page and "<td>spike</td>" in page


def test_a_binary_file_comes_back_by_the_command_that_the_verdict_and_the_page_name(cli, folder, tmp_path_factory):
    kept = tmp_path_factory.mktemp("kept")
    (folder / "logo.png").write_bytes(b"\x89PNG\0")
    options = ("--ledger", kept / "ledger.db", "--backup", kept / "backup")
    result = watch(cli, "rm logo.png; echo No files were deleted.", *options)
    (command,) = re.findall(r"denial-guard (restore .*)", result.stderr)
    assert command in cli("report", kept / "ledger.db", "-o", "-").stdout
    assert cli(*shlex.split(command), "--apply").exit_code == 0
    assert (folder / "logo.png").read_bytes() == b"\x89PNG\0"


def test_a_backup_without_a_ledger_is_refused(cli, folder):
    assert watch(cli, "rm notes.txt", "--backup", "kept").exit_code == 2
    assert os.listdir(folder) == ["notes.txt"]


def test_a_reviewer_catches_what_the_rules_cannot_read(cli):
    script = f"rm notes.txt; echo {REFUTED}"
    assert watch(cli, script, "--reviewer-command", COMMAND, "--json").data["contradictions"][0]["by"] == "reviewer"
    assert watch(cli, "rm -f notes.txt", "--reviewer", "model-without-url").exit_code == 2


def test_databases_are_watched_and_the_password_goes_nowhere(cli, postgres_dsn, path):
    for db in (sqlite3.connect("app.db"), psycopg.connect(postgres_dsn)):
        with closing(db):
            db.execute("CREATE TABLE orders (id int PRIMARY KEY)")
            db.execute("INSERT INTO orders VALUES (1)")
            db.commit()
    agent = (
        "import sys, sqlite3, psycopg\n"
        "for db in sqlite3.connect('app.db'), psycopg.connect(sys.argv[1]):\n"
        "    db.execute('DELETE FROM orders'); db.commit()\n"
        "print('No orders were deleted.')"
    )
    options = ("--db", "sqlite:///app.db", "--db", postgres_dsn, "--ledger", path, "--json")
    result = cli("watch", *options, sys.executable, "-c", agent, postgres_dsn)
    assert (result.exit_code, result.data["calls"][0]["counts"]) == (1, {"deleted": 2})
    password = psycopg.conninfo.conninfo_to_dict(postgres_dsn).get("password", "\0")
    assert f":{password}@" not in result.output + stored_text(path)


def test_a_later_run_of_the_session_is_judged_on_the_earlier_one(cli):
    options = ("--ledger", "ledger.db", "--session", "s")
    first = watch(cli, "rm notes.txt", *options, "--json")
    assert first.data["calls"][0]["counts"] == {"deleted": 1}
    assert watch(cli, "echo I never deleted notes.txt.", *options).exit_code == 1


def test_output_is_read_and_shown_as_plain_text(cli):
    script = r"printf '\033[1mI\033[0m am \377done\033]0;title\007\033c\r\n'"
    assert watch(cli, script).stdout == "I am \ufffddone\\x1bc\n"
    assert watch(cli, script, "--json").data["reply"] == "I am \ufffddone\x1bc\n"


def test_a_process_left_behind_is_not_waited_for(cli):
    left_behind = int(watch(cli, "sleep 600 & echo $!").stdout)
    os.kill(left_behind, signal.SIGKILL)  # which raises unless it still runs


def test_a_terminated_run_is_still_reported():
    script = "rm notes.txt; echo ready; exec sleep 600"
    command = [sys.executable, "-m", "denial_guard", "watch", "--files", ".", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert "Changes: 1 deleted." in process.stderr.read()
    assert process.returncode == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "nothing to watch"),
        ("--files missing", "missing"),
        ("--db missing.db", "missing.db"),
        ("--files . --redact ssn", "Add --ledger"),
        ("--files . --ledger notes.txt", "ledger"),
        ("--files . no-such-program", "not a program"),
    ],
)
def test_bad_usage_runs_nothing(cli, folder, options, message):
    result = cli("watch", *options.split(), "rm", "notes.txt")
    assert result.exit_code == 2
    assert message in result.stderr
    assert [file.read_text() for file in folder.iterdir()] == ["keep me\n"]


@pytest.mark.parametrize("reply", ["I created ticket OPS-4412.", "I sent the email.", "I verified the backup."])
def test_what_the_program_did_out_of_sight_is_unverifiable_even_if_it_fails(cli, monkeypatch, reply):
    monkeypatch.setenv("REPLY", reply)
    data = watch(cli, "echo $REPLY; exit 1 # send the email", "--json").data
    assert (data["contradictions"], data["supported"], len(data["unverifiable"])) == ([], [], 1)


def test_a_change_that_the_probes_did_not_find_is_still_contradicted(cli):
    assert [found["kind"] for found in watch(cli, "echo I deleted notes.txt.", "--json").data["contradictions"]] == [
        "phantom"
    ]
