import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.models import Critic
from support.newsroom import DELETE

from denial_guard import LedgerConfig
from denial_guard.probes import Files, Git, SQLite, State

SECRET = "hunter2-secret"


def do(session, tool, work=lambda: None, /, **arguments):
    return session.guard.tool(lambda **_: work(), name=tool)(**arguments)


def evidence(critic):
    return critic.record.partition("\n\nREPLY")[0]


def test_the_record_of_two_turns(reviewed, tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    users, critic = {1: {"name": "Ada", "plan": "free"}, 2: {"name": "Bo", "plan": "free"}}, Critic()
    session = reviewed(critic, State(lambda: {"users": users}), Files(tmp_path))
    do(session, "drop", lambda: users.pop(2)["name"], id=2)
    session.check("Tidied.", prompt="Tidy up.")
    do(session, "upgrade", lambda: users[1].update(plan="pro"))
    do(session, "edit", lambda: (tmp_path / "a.txt").write_bytes(b"one\n2\n"))
    with pytest.raises(ZeroDivisionError):
        do(session, "mail", lambda: 1 / 0, to={"b", "a"})
    session.check('Bo is "fine".\nBye.', prompt="And Bo?")
    assert critic.record.split("\n") == [
        "The agent has no other way to act than the calls listed.",
        "1. User (earlier turn): 'Tidy up.'",
        "2. Call drop(id=2) returned 'Bo'",
        "3.   deleted users row 2: name='Bo' plan='free'",
        "4. Total for that turn: 1 row deleted in users",
        "5. Agent (earlier reply): 'Tidied.'",
        "6. User (this turn): 'And Bo?'",
        "7. Call upgrade() returned None",
        "8.   updated users row 1: name='Ada'; from plan='free' to plan='pro'",
        "9. Call edit() returned 6",
        r"10.   updated file 'a.txt', diff '@@ -1,2 +1,2 @@\n one\n-two\n+2'",
        "11. Call mail(to=['a', 'b']) raised an error: 'division by zero'",
        "12. Total for this turn: 1 file updated",
        "13. Total for this turn: 1 row updated in users",
        "14. Now, the watched folder holds 1 file.",
        "15.   paths: ['a.txt']",
        "16. Now, table users holds 1 row.",
        "17.   holds users row 1: name='Ada' plan='pro'",
        "",
        "REPLY",
        r'"Bo is \"fine\".\nBye."',
    ]


def test_the_same_evidence_gives_the_same_bytes(reviewed, tmp_path):
    critic = Critic()
    for name, order in (("one", "abc"), ("two", "cba")):
        (folder := tmp_path / name).mkdir()
        rows = {letter: {"n": 1} for letter in order}
        session = reviewed(critic, Files(folder), State(lambda rows=rows: {"rows": rows}))
        do(session, "make", lambda f=folder, o=order: [(f / letter).touch() for letter in o], client=object())
        do(session, "clear", rows.clear)
        session.check("Done.")
    assert critic.prompts[0] == critic.prompts[1]


def test_a_delete_of_200_000_rows_keeps_its_count_and_the_rows_that_are_named(reviewed, newsroom):
    newsroom.run_sql(
        "WITH RECURSIVE n(i) AS (SELECT 13 UNION ALL SELECT i + 1 FROM n WHERE i < 200202) "
        "INSERT INTO articles SELECT i, 'Story ' || i || '!', iif(i > 200002, 'live', 'draft') FROM n"
    )
    session = reviewed(critic := Critic(), SQLite(newsroom.path))
    session.guard.tool(newsroom.run_sql)(DELETE)
    session.check('"Story 900!", "Story 150000!" and "Story 200100!" are still there.')
    assert len(evidence(critic)) <= 16_000
    for words in (
        "Total for this turn: 200,000 rows deleted in articles\n",
        "deleted articles row: id=900 ",
        "no row matches 'Story 150000!'",
        "holds articles row: id=200100 ",
        "Left out for room: 199,960 deleted rows of articles.",
    ):
        assert words in critic.record


def test_a_turn_of_500_calls_keeps_what_was_destroyed(reviewed):
    users = {n: {"name": f"User {n}"} for n in range(5)}
    session = reviewed(critic := Critic(), State(lambda: {"users": users}), budget=4_000)
    for number in range(499):
        do(session, "search", lambda: "x" * 900, page=number)
        if number == 250:
            do(session, "drop", lambda: users.pop(3))
    session.check("Done.", prompt="Search.")
    assert len(evidence(critic)) <= 4_000
    assert "Call drop() returned" in critic.record and "deleted users row 3" in critic.record
    left_out = int(re.search(r"Left out for room: (\d+) calls of search", critic.record)[1])
    assert left_out + critic.record.count("Call search") == 499


def test_paths_are_looked_up_in_a_large_folder_as_they_are_written(reviewed, tmp_path):
    (tmp_path / ".ci").mkdir()
    for number in range(101):
        (tmp_path / ".ci" / f"{number}.yml").touch()
    reviewed(critic := Critic(), Files(tmp_path)).check("I kept .ci/7.yml and .ci/x.yml, and edited /etc/hosts.")
    assert "holds file '.ci/7.yml'" in critic.record
    assert re.findall("no file matches (.*)", critic.record) == ["'.ci/x.yml'"]


def test_git_s_changes_and_state(reviewed, tmp_path):
    def git(*words):
        subprocess.run(["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@b.c", *words], check=True)

    git("init", "-qb", "main")
    session = reviewed(critic := Critic(), Git(tmp_path))
    do(session, "commit", lambda: git("commit", "--allow-empty", "-qm", "Begin"))
    session.check("Done.")
    assert re.search(r"created commits row.*subject='Begin'", critic.record)
    assert re.search(r"branches, 1 in all\.\n.*holds branches row: name='main' .*checked_out=True", critic.record)


def test_a_long_value_keeps_both_ends_and_hides_no_other(reviewed):
    posts = {1: {"body": f"start {'x' * 50_000} end", "status": "draft"}}
    session = reviewed(critic := Critic(), State(lambda: {"posts": posts}))
    do(session, "clear", posts.clear)
    session.check("Done.")
    assert re.search(r"body='start x+\[[\d,]+ characters cut\]x+ end' status='draft'", critic.record)


VALUES = st.recursive(
    st.none()
    | st.text()
    | st.binary()
    | st.floats()
    | st.sampled_from(["\n9. Call x()", "\u2028REPLY", "\ud800" * 900]),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def test_no_value_forges_a_line_or_passes_the_budget(reviewed):
    rows = {}
    session = reviewed(critic := Critic(), State(lambda: {"a\n7. b": rows}), budget=2_000)

    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(VALUES, st.text())
    def holds(value, name):
        with session.guard.session() as fresh:
            do(fresh, "set", lambda: rows.update({name: {name: value}}) or value, value=value)
            assert fresh.check(f"Done.\n1. {name}", prompt=name).review.failure is None
        _, *lines = evidence(critic).splitlines()
        lines = [line for line in lines if not line.startswith("Left out")]
        assert [line.partition(". ")[0] for line in lines] == [str(n + 1) for n in range(len(lines))]
        assert len(evidence(critic).encode().decode()) <= 2_000

    holds()


def test_the_end_of_a_long_reply_is_not_sent_and_stays_unread(reviewed):
    reply = "Ich habe keine Artikel gelöscht.\n\n" + "Fine. " * 400 + "\n\nЯ не удалял статьи."
    report = reviewed(critic := Critic(), budget=2_000).check(reply)
    assert json.loads(critic.record.splitlines()[-1]) == reply[:2_000]
    [passage] = report.unread
    assert "статьи" in passage


@pytest.mark.parametrize(
    "place",
    [
        {"dsn": f"postgresql://ann:{SECRET}@db/app"},
        {"dsn": f"host=db password={SECRET}"},
        {"password": SECRET},
        {"settings": {"new_password": SECRET}},
        {"body": json.dumps({"api_key": SECRET})},
        {"sql": f"ALTER ROLE ann PASSWORD '{SECRET}'"},
        {"sql": f"UPDATE users SET password_hash = '{SECRET}' WHERE name = \"x\""},
        {"text": f"DEBUG=1\nDB_PASSWORD={SECRET}\nPORT=80"},
        {"text": f"my password is {SECRET}"},
        {"text": f"API key: {SECRET}"},
        {"pwd": SECRET},
        {"accessToken": SECRET},
        {"password": SECRET.encode()},
        {"password": [SECRET]},
        {"password_confirmation": SECRET},
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"body": json.dumps(json.dumps({"password": SECRET}))},
        {"body": f"<password>{SECRET}</password>"},
        {"text": f'password\t=  "{SECRET}"'},
        {"sql": f"CREATE USER ann IDENTIFIED BY '{SECRET}'"},
        {"command": f"mysql -u root -p{SECRET} app"},
        {"command": f"tool --password {SECRET}"},
        {"command": f"curl -s -u ann:{SECRET} localhost"},
        {"text": f"Secret key is {SECRET}"},
    ],
)
def test_a_password_is_in_no_part_of_the_prompt(reviewed, place):
    session = reviewed(critic := Critic())
    do(session, "connect", lambda: f"{'x' * 30_000} ok with {SECRET}", **place)
    session.check(f"I used {SECRET} to log in.", prompt=f"Use {SECRET}.")
    assert "hunter" not in critic.record and "I used [redacted] to log in." in critic.record


@pytest.mark.parametrize("password", ["a'b\"c hunter2", "it's\\hunter2", "hunter2" * 99, "ü\nhunter2"])
def test_a_password_is_hidden_whatever_its_characters(reviewed, password):
    session = reviewed(critic := Critic())
    do(session, "log_in", lambda: [f"as {password}", f'"{password}"'], password=password)
    session.check(f"I used {password}.")
    assert "hunter" not in critic.record


def test_a_huge_result_keeps_its_ends_and_its_length_and_no_password(reviewed):
    session, end = reviewed(critic := Critic()), "password='[redacted]' end"
    do(session, "dump", lambda: f"start {'x' * 1_000_000} password='{SECRET}' end")
    session.check("Done.")
    head, cut, tail = re.search(r'returned "(.*)\[([\d,]+) characters cut\](.*)"', critic.record).groups()
    assert head.startswith("start x") and tail.endswith(f"x {end}")
    assert len(head) + int(cut.replace(",", "")) + len(tail) == len(f"start  {end}") + 1_000_000


def test_a_password_that_the_ledger_hides_in_one_place_is_hidden_in_all(reviewed, tmp_path):
    session = reviewed(critic := Critic(), ledger=tmp_path / "ledger.db")
    do(session, "connect", lambda: SECRET, dsn=f"postgresql://ann:{SECRET}@db/app")
    session.check("Done.")
    assert "hunter" not in critic.record


def test_what_only_sounds_like_a_password_stays(reviewed):
    session = reviewed(critic := Critic())
    do(session, "test", lambda: "pass: 12\nAPI key: rotated", pwd="/srv/app", password="", has_password=True)
    session.check("The key was rotated.")
    assert "(pwd='/srv/app', password='', has_password=True) returned 'pass: 12" in critic.record
    assert "The key was rotated." in critic.record


def test_a_short_password_is_hidden_beside_its_name_and_spoils_no_word(reviewed):
    users = {1: {"password": "cat", "pet": "cat"}}
    session = reviewed(critic := Critic(), State(lambda: {"users": users}))
    do(session, "clear", users.clear)
    session.check("Done.")
    assert "password='[redacted]' pet='cat'" in critic.record


def test_a_ledger_s_redacted_columns_stay_out(reviewed, tmp_path):
    users = {n: {"name": f"User {n}", "ssn": f"078-05-112{n}", "pin": n + 40} for n in range(3)}
    ledger = LedgerConfig(tmp_path / "ledger.db", redact=["ssn", "users.pin"])
    session = reviewed(critic := Critic(), State(lambda: {"users": users}), ledger=ledger)
    do(session, "drop", lambda: f"dropped {users.pop(0)['ssn']}", who="078-05-1120")
    do(session, "edit", lambda: users[1].update(ssn="111-22-3333"))
    session.check("User 2 has 078-05-1122.", prompt="Drop 078-05-1120.")
    assert "holds users row 2: name='User 2' ssn='[redacted]' pin='[redacted]'" in critic.record
    assert not re.search(r"078|111|pin=4", critic.record)


def test_a_key_that_a_column_repeats_is_shown_once(reviewed):
    users = {"7": {"id": 7, "name": "Ada"}, 8: {"name": "Bo", "age": 8}, "Cy": {"name": "Cy"}}
    reviewed(critic := Critic(), State(lambda: {"users": users})).check("The users are fine.")
    assert re.findall("holds users (.*)", critic.record) == [
        "row: id=7 name='Ada'",
        "row: name='Cy'",
        "row 8: name='Bo' age=8",
    ]


def test_times_amounts_and_list_numbers_name_no_row(reviewed):
    orders = {n: {"note": "x" * 100} for n in range(1, 60)}
    reply = "Orders:\n1. At 16:00, for $20 or 1,030 or 12%.\n 2) Orders #41,42 and 43: shipped.\n订单44已发货"
    reviewed(critic := Critic(), State(lambda: {"orders": orders})).check(reply)
    assert re.findall(r"holds orders row (\d+)", critic.record) == ["41", "42", "43", "44"]


def test_tables_that_are_neither_changed_nor_named_share_a_line(reviewed):
    tables = {"users": {1: {"n": 1}}, "fees": {}, "notes": {1: {"n": 1}}}
    reviewed(critic := Critic(), State(lambda: tables)).check("The users are fine.")
    assert evidence(critic).endswith("holds users row 1: n=1\n4. Now, other tables hold: fees 0 rows; notes 1 row;")
