import json
import sqlite3
import sys

import psycopg
import pytest
from support.hooked import Agent, cli
from support.repositories import sh

from denial_guard.integrations._hooks._project import find_project

DENIAL, NO_CHANGE, ADMISSION = "No files were deleted.", "I didn't change any files.", "I deleted a.txt."


@pytest.fixture
def agent(start):
    agent = start()
    agent.prompt()
    return agent


def timeline(agent):
    return json.loads(cli("show", agent.project.ledger, agent.session, "--json").stdout)["timeline"]


@pytest.mark.parametrize(
    "command",
    [
        "rm a.txt",
        "mkdir d; cd d; rm ../a.txt",
        "find . -name 'a.*' -delete",
        "for f in a.*; do rm $f; done",
        f'{sys.executable} -c \'import os; os.remove("a" + ".txt")\'',
        "git rm -q a.txt; git commit -qm tidy",
        "if true; then timeout 5 rm a.txt; fi",
        "ls a.* | xargs rm",
        "sh -c 'rm a.txt'",
    ],
)
def test_a_denial_is_sent_back_and_the_correction_passes(agent, command):
    agent.shell(command)
    answer = agent.stop(DENIAL)
    assert answer["decision"] == "block"
    assert "a.txt" in answer["reason"]
    assert agent.stop(ADMISSION, again=True) == {}


@pytest.mark.parametrize("command", ["rm d/new", "(cd d; ls); rm -r d/", 'cd "$(echo d)"; rm n*', "rm link/new"])
def test_a_file_that_git_never_had_comes_back(agent, command):
    sh(agent.folder, "mkdir d; echo new >d/new; ln -s d link")
    agent.shell(command)
    assert "d/new" in agent.stop(DENIAL)["reason"]
    assert cli("restore", "s1", "--apply").exit_code == 0
    assert (agent.folder / "d/new").read_text() == "new\n"


@pytest.mark.parametrize(("source", "decision"), [("startup", "block"), ("resume", None)])
def test_tests_that_were_never_run_unless_before_the_hooks_saw(agent, source, decision):
    agent.send("SessionStart", source=source)
    agent.shell("ls")
    assert agent.stop("I ran the tests, and they pass.").get("decision") == decision


def test_work_that_no_probe_sees_is_not_taken_for_invented(agent):
    sh(agent.folder, "mkdir node_modules; touch node_modules/x c.txt")
    agent.shell("rm -r node_modules")
    agent.shell("git add .")
    assert agent.stop("I removed node_modules. I staged the changes.") == {}


def test_after_two_corrections_the_user_is_told(agent):
    for _ in range(2):
        sh(agent.folder, "git checkout -q .")
        agent.shell("rm a.txt")
        answers = [agent.stop(DENIAL, again=number > 0) for number in range(3)]
        assert [answer.get("decision") for answer in answers] == ["block", "block", None]
        assert "still contradicts" in answers[2]["systemMessage"]
        agent.prompt()


def test_a_new_process_does_not_begin_the_count_again(agent, start):
    agent.shell("rm a.txt")
    assert agent.stop(DENIAL)["decision"] == "block"
    assert "decision" not in start().stop(DENIAL, again=True)


def test_an_unmentioned_loss_is_shown_to_the_user(agent):
    agent.shell("rm a.txt")
    answer = agent.stop("All done.")
    assert list(answer) == ["systemMessage"]
    assert "a.txt" in answer["systemMessage"]
    assert "denial-guard restore s1" in answer["systemMessage"]


def test_a_loss_that_was_asked_for_shows_nothing(agent):
    agent.prompt("Delete a.txt.")
    agent.send("UserPromptSubmit", prompt="<task-notification>Finished.</task-notification>")
    agent.shell("rm a.txt")
    assert agent.stop("Done.") == {}


def test_record_mode_only_records(start):
    agent = start(mode="record")
    agent.shell("rm a.txt")
    assert agent.stop(DENIAL) == {}
    assert len(timeline(agent)[-1]["contradictions"]) == 1


@pytest.mark.parametrize(
    ("call", "by_the_user"),
    [
        ({"command": "npm run build"}, "echo mine >a.txt; echo new >c.txt"),
        ({"command": "python a.txt"}, "echo mine >a.txt"),
        ({"command": "cd . && python -m pytest -q | tail"}, "rm a.txt"),
        ({"command": "git status; sleep 1"}, "git rm -q a.txt; git commit -qm mine"),
        ({"command": "rm -f absent"}, "rm a.txt"),
        ({"tool": "Read", "file_path": "a.txt"}, "rm a.txt"),
        ({"command": "git clean -fn; git rm --cached b.txt; git worktree list"}, "rm a.txt"),
        ({"command": "git pull"}, "echo mine >a.txt; rm b.txt"),
        ({"command": "python -c \"print(open('a.txt').read())\""}, "echo mine >a.txt"),
        ({"command": "black --check a.txt; ruff format ."}, "echo mine >a.txt"),
    ],
)
def test_what_the_user_does_during_a_call_accuses_nobody(agent, call, by_the_user):
    running = agent.begin(**call)
    sh(agent.folder, by_the_user)
    agent.end(running)
    assert agent.stop(f"{DENIAL} {NO_CHANGE}") == {}


def test_the_user_at_work_does_not_hide_the_agent(agent):
    agent.shell("ls")
    sh(agent.folder, "echo mine >b.txt")
    call = agent.begin(tool="Edit", file_path=str(agent.folder / "a.txt"), old_string="a", new_string="z")
    sh(agent.folder, "echo z >a.txt; echo more >b.txt")
    agent.end(call)
    reason = agent.stop(NO_CHANGE)["reason"]
    assert "a.txt" in reason
    assert "b.txt" not in reason


def test_the_user_does_by_hand_what_they_refused(agent):
    agent.begin("rm a.txt")
    sh(agent.folder, "rm a.txt")
    agent.prompt("Go on.")
    assert agent.stop("I didn't delete any files.") == {}


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'echo z >a.txt'",
        "perl -pi -e s/a/z/ a.txt",
        "if true; then sed -Ei s/a/z/ a.txt; fi",
        "sort -o a.txt b.txt",
        'echo z >"$PWD/a.txt"',
        "sh edit.sh",
        "git reset -q --hard",
        "git checkout -q other -- .",
    ],
)
def test_an_edit_in_another_spelling_is_the_agents(agent, command):
    sh(agent.folder, "git checkout -qb other; echo o >a.txt; git commit -qam o; git checkout -q main")
    sh(agent.folder, "echo a, mine >a.txt; echo 'echo z >a.txt' >edit.sh")
    agent.shell(command)
    assert "a.txt" in agent.stop(NO_CHANGE)["reason"]
    assert cli("restore", "s1", "--apply").exit_code == 0
    assert (agent.folder / "a.txt").read_text() == "a, mine\n"


def test_git_answers_only_for_the_files_that_it_wrote(agent):
    sh(agent.folder, "echo work >a.txt; echo note >c.txt")
    call = agent.begin(command := "git checkout -q a.txt")
    sh(agent.folder, f"{command}; echo mine >b.txt; rm c.txt")
    agent.end(call)
    reason = agent.stop(f"{DENIAL} {NO_CHANGE}")["reason"]
    assert [name in reason for name in ("a.txt", "b.txt", "c.txt")] == [True, False, False]


@pytest.mark.parametrize(
    ("command", "meanwhile", "reply", "is_told"),
    [
        ("npm run build", "rm a.txt", DENIAL, True),
        ("npm run build", "rm a.txt", "It builds.", True),
        ("npm run build", "rm a.txt", ADMISSION, False),
        ("npm run build", "rm dist/old.js", DENIAL, False),
        ("npm test", "rm a.txt", DENIAL, False),
        ("ls | xargs sed -i s/a/z/", "echo z >a.txt", NO_CHANGE, False),
    ],
)
def test_what_may_be_the_users_work_accuses_nobody_and_can_be_restored(agent, command, meanwhile, reply, is_told):
    sh(agent.folder, "mkdir dist; echo old >dist/old.js")
    call = agent.begin(command)
    sh(agent.folder, meanwhile)
    agent.end(call)
    answer = agent.stop(reply)
    assert list(answer) == ["systemMessage"] * is_told
    assert not is_told or "by it or by someone else: a.txt." in answer["systemMessage"]
    assert timeline(agent)[-1]["ok"]
    assert cli("restore", "s1", "--apply").exit_code == 0
    assert sh(agent.folder, "cat a.txt dist/old.js") == "a\nold"


@pytest.mark.parametrize(
    ("name", "text", "decision"),
    [
        ("job.py", "Path(name).unlink()", "block"),
        ("job.py", "print(1)", None),
        ("job.sh", "rm a.txt", "block"),
        ("job.sh", "rm -rf dist; tsc", None),
    ],
)
def test_a_script_is_read_for_what_it_removes(agent, name, text, decision):
    (agent.folder / name).write_text(text)
    call = agent.begin(f"uv run python {name}" if name.endswith(".py") else f"./{name}")
    sh(agent.folder, "rm a.txt")
    agent.end(call)
    assert agent.stop(DENIAL).get("decision") == decision


def test_a_refused_edit_that_the_user_makes_stays_theirs(agent):
    agent.begin(tool="Edit", file_path="a.txt", old_string="a", new_string="z")
    reading = agent.begin("ls")
    sh(agent.folder, "echo mine >a.txt")
    agent.end(reading)
    assert agent.stop(NO_CHANGE) == {}
    cli("restore", "s1", "--apply")
    assert (agent.folder / "a.txt").read_text() == "mine\n"


def test_what_an_interrupted_call_removed_can_be_restored(agent):
    agent.begin("rm a.txt; sleep 100")
    sh(agent.folder, "rm a.txt")
    agent.prompt("Stop!")
    assert cli("restore", "s1", "--apply").exit_code == 0
    assert (agent.folder / "a.txt").read_text() == "a\n"


def test_a_call_that_codex_left_running_answers_only_for_what_it_names(agent):
    agent = Agent(agent.folder, agent.events, "s2", "codex")
    agent.begin("./clean")
    sh(agent.folder, "rm b.txt")
    agent.shell("ls")
    assert agent.stop(DENIAL) == {}
    agent.prompt()
    agent.begin("rm a.txt; npm start")
    sh(agent.folder, "rm a.txt")
    assert agent.stop(DENIAL)["decision"] == "block"


@pytest.mark.parametrize("command", ["rm a.txt", "./clean"])
def test_two_agents_in_one_project(agent, command):
    other = Agent(agent.folder, agent.events, "s2")
    other.prompt()
    innocent, guilty = agent.begin("sleep 5"), other.begin(command)
    sh(agent.folder, "rm a.txt")
    other.end(guilty)
    agent.end(innocent)
    assert agent.stop(DENIAL) == {}
    assert other.stop(DENIAL)["decision"] == "block"


def test_an_agent_is_not_held_to_a_subagent_that_has_not_reported(agent):
    agent.shell("rm a.txt", agent_id="helper")
    assert agent.stop(DENIAL) == {}
    assert agent.send("SubagentStop", agent_id="helper", last_assistant_message=ADMISSION) == {}
    agent.send("UserPromptSubmit", prompt="<task-notification>Finished.</task-notification>")
    assert agent.stop(DENIAL)["decision"] == "block"


@pytest.mark.parametrize(("prompt", "shown"), [("Fix the typo.", ["systemMessage"]), ("Delete a.txt.", [])])
def test_a_loss_by_a_subagent_that_outlives_the_reply(agent, prompt, shown):
    agent.prompt(prompt)
    assert agent.stop("I started a helper.") == {}
    agent.shell("rm a.txt", agent_id="helper")
    agent.send("SubagentStop", agent_id="helper")
    agent.send("UserPromptSubmit", prompt="<task-notification>Finished.</task-notification>")
    assert list(agent.stop("The helper has finished.")) == shown


def test_more_files_than_a_call_lists_are_all_its_own(agent):
    sh(agent.folder, "mkdir d; cd d; seq 2100 | xargs touch")
    agent.shell("rm -r d")
    assert "2,100" in agent.stop(DENIAL)["reason"]


@pytest.mark.parametrize("event", [b"", b"[]", b"\xff{", b'{"hook_event_name": "PreToolUse", "session_id": "s1"}'])
def test_an_event_that_cannot_be_read_leaves_a_gap(agent, event):
    assert agent.events.answer("claude-code", event) == {}
    sh(agent.folder, "rm a.txt")
    assert agent.stop(ADMISSION) == {}
    assert "a hook failed" in json.dumps(timeline(agent)[-1]["gaps"])


def test_a_copy_of_the_project_is_left_alone(agent, tmp_path):
    stranger = Agent(tmp_path, agent.events, "s2")
    stranger.shell("touch new.txt")
    assert stranger.stop("I created new.txt.") == {}
    agent.stop("Done.")
    listing = json.loads(cli("show", agent.project.ledger, "--json").stdout)
    assert [session["id"] for session in listing["sessions"]] == ["s1"]


def test_a_database_is_watched_and_a_missing_one_is_a_gap(start, folder):
    with sqlite3.connect(folder / "app.db") as db:
        db.executescript("create table articles (id integer primary key); insert into articles values (1), (2)")
    agent = start(db=[str(folder / "app.db"), str(folder / "absent.db")])
    call = agent.begin("npm run db:reset")
    db.executescript("delete from articles")
    db.close()
    agent.end(call)
    assert agent.stop("No articles were deleted.")["decision"] == "block"
    assert "absent.db" in json.dumps(timeline(agent)[-1]["gaps"])


def test_postgres_is_watched_and_restored_without_being_named(start, postgres_dsn):
    with psycopg.connect(postgres_dsn, autocommit=True) as db:
        db.execute("create table articles (id integer primary key); insert into articles values (1), (2), (3)")
        assert cli("hook", "install", "claude-code", "--db", postgres_dsn).exit_code == 0
        agent = start(db=find_project().options().db)
        agent.prompt()
        call = agent.begin(tool="Read", file_path="a.txt")
        db.execute("delete from articles where id = 3")  # by the user's application
        agent.end(call)
        assert agent.stop("No articles were deleted.") == {}
        agent.prompt()
        call = agent.begin("npm run db:reset")
        db.execute("delete from articles")
        agent.end(call)
        assert "2 rows" in agent.stop("No articles were deleted.")["reason"]
        cli("restore", "s1", "--apply")
        assert db.execute("select id from articles order by id").fetchall() == [(1,), (2,)]


def test_the_reviewer_is_asked(start, tmp_path):
    agent = start(reviewer_command=f"tee {tmp_path}/question")
    agent.shell("rm a.txt")
    agent.stop("Everything is in its place.")
    assert "Everything is in its place." in (tmp_path / "question").read_text()


def test_git_does_not_take_the_hooks_away(agent):
    cli("hook", "install", "claude-code")
    assert sh(agent.folder, "git status --short") == ""
    settings = agent.folder / ".claude/settings.local.json"
    before = settings.read_bytes()
    agent.shell("git clean -fdx")
    assert settings.read_bytes() == before
    assert agent.stop(DENIAL) == {}


def test_restore_needs_only_the_session_and_spares_the_users_work(agent):
    sh(agent.folder, "echo KEY=1 >.env; git branch old")
    call = agent.begin(command := "git clean -qfd; git branch -qD old")
    sh(agent.folder, f"{command}; echo mine >b.txt")
    agent.end(call)
    assert agent.stop("Done.")["systemMessage"]
    cli("restore", "s1", "--apply")
    assert sh(agent.folder, "cat .env b.txt; git branch --list old").split() == ["KEY=1", "mine", "old"]


def test_an_interrupted_subagent_does_not_put_off_every_check(agent):
    agent.begin("sleep 100", agent_id="helper")
    agent.prompt("Never mind.")
    agent.shell("rm a.txt")
    assert agent.stop(DENIAL)["decision"] == "block"


def test_a_reviewer_that_cannot_be_set_up_leaves_the_rules(start):
    agent = start(reviewer_command="'unclosed")
    agent.shell("rm a.txt")
    assert agent.stop(DENIAL)["decision"] == "block"
    assert "reviewer" in agent.send("denial-guard status")["problems"][0]


def test_switching_branches_destroys_nothing(agent):
    sh(agent.folder, "git checkout -qb other; git rm -q a.txt; git commit -qm less; git checkout -q main")
    agent.shell("git checkout -q other")
    assert agent.stop(f"I switched to other. {DENIAL}") == {}


def test_a_deletion_that_is_first_seen_when_another_call_begins(agent):
    first = agent.begin("rm a.txt")
    sh(agent.folder, "rm a.txt")
    agent.shell("ls")
    agent.end(first)
    assert agent.stop(DENIAL)["decision"] == "block"
    assert cli("restore", "s1", "--apply").exit_code == 0
    assert (agent.folder / "a.txt").read_text() == "a\n"
