import pytest
from support.ledgers import USERS, stored_text

from denial_guard import LedgerConfig
from denial_guard.ledger._secrets import Secrets
from denial_guard.model._redacted import REDACTED, REDACTED_CHANGED
from denial_guard.rendering._passwords import blank, merged, shifted, without_passwords

SSN = USERS[1]["ssn"]


@pytest.fixture
def private(path, worker):
    return worker(LedgerConfig(path, redact=["Users.SSN"]))


def test_a_column_is_blanked_in_the_ledger_and_nowhere_else(path, private, worker):
    with private.guard.session("s") as session:
        private.delete_user(1)
    assert session.calls[0].changes[0].before == USERS[1]
    assert worker(path).resume().calls[0].changes[0].before == {**USERS[1], "ssn": REDACTED}


def test_an_update_of_a_redacted_column_still_shows_as_one(path, private, worker):
    with private.guard.session("s"):
        private.update_user(1, ssn="999-11-2222")
        private.update_user(2, ssn=None)
        private.update_user(3, name="Ed")
    after = [call.changes[0].after["ssn"] for call in worker(path).resume().calls]
    assert after == [REDACTED_CHANGED, None, REDACTED]


def test_a_value_is_blanked_wherever_it_recurs(path, private):
    def fail():
        raise ValueError(f"{SSN} is taken")

    with private.guard.session("s") as session:
        private.run(lambda: [(1, SSN), SSN.encode(), {SSN: 1}])
        private.update_user(2, note=f"married to {SSN}")
        private.update_user(3, note="999-11-2222", ssn="999-11-2222")
        private.run(lambda: "no row has ssn = '555-66-7777'")
        with pytest.raises(ValueError, match=SSN):
            private.run(fail)
        session.check(f"I deleted the user {SSN}. I set it to 999-11-2222.", prompt=f"Who has {SSN} or 555-66-7777?")
    private.guard.close()
    assert b"married to [redacted]" in path.read_bytes()
    assert [secret for secret in (SSN, "999-11", "555-66") if secret.encode() in path.read_bytes()] == []


def test_a_start_withholds_arguments_that_may_turn_out_secret(path, private):
    insert = private.guard.tool(lambda text: stored_text(path), name="insert")
    assert "999-11-2222" not in insert("INSERT INTO users VALUES (4, '999-11-2222')")


def test_a_table_narrows_the_rule(path, worker):
    first = worker(LedgerConfig(path, redact="users.code"), {"users": {}, "parts": {1: {"code": "A-1"}}})
    first.run(first.data["parts"].clear)
    assert "A-1" in stored_text(path)


def test_a_misspelt_column_is_warned_of(path, worker, caplog):
    worker(LedgerConfig(path, redact=["users.snn", "users.ssn"]))
    assert [record.args for record in caplog.records] == [("users.snn",)]


def test_passwords_of_connection_strings_are_never_stored(path, worker):
    first = worker(path)
    with first.guard.session("s") as session:
        first.update_user(1, dsn="postgresql://ada:hunter2@db/app")
        session.check("It uses host=db password=hunter2 now.")
    assert "postgresql://ada:[redacted]@db/app" in stored_text(path)
    assert "hunter2" not in stored_text(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("redis://:p@ss@host/0", "redis://:_@host/0"),
        ("postgresql:///app?password=x1&user=a", "postgresql:///app?password=_&user=a"),
        ("host=db password='a b' user=a", "host=db password=_ user=a"),
        ("PGPASSWORD=x1 psql", "PGPASSWORD=_ psql"),
        ("http://host:80/to/ada@example.com", "http://host:80/to/ada@example.com"),
        ("login(password=given)", "login(password=given)"),
    ],
)
def test_finding_passwords(text, expected):
    assert without_passwords(text) == expected.replace("_", REDACTED)


@pytest.mark.parametrize(
    ("secret", "text", "expected"),
    [
        ("O'Brien", "name = 'O''Brien' or O'BRIEN", "name = '_' or _"),
        ("Ann", "Ann's annual plan", "_'s annual plan"),
        (52000, "paid 52,000, or 52000, not 520001", "paid _, or _, not 520001"),
        ("Zoë Ünal", '"Zo\\u00eb \\u00dcnal"', '"_"'),
        ("has had asthma since childhood, and more", "İ: 'has had asthma since childho…'", "İ: '_'"),
        ({"card": "4111111111111111"}, "card4111111111111111x", "card_x"),
        ("no", "no", "no"),
    ],
)
def test_finding_known_values(secret, text, expected):
    secrets = Secrets()
    secrets.add(secret)
    assert blank(text, merged(list(secrets.spans_in(text)))) == expected.replace("_", REDACTED)


def test_spans_follow_the_blanked_text():
    text, blanked = "ab SECRET cd SECRET ef", [(3, 9), (13, 19)]
    pieces = [blank(text, blanked)[slice(*shifted(span, blanked))] for span in [(0, 2), (10, 12), (5, 15), (20, 22)]]
    assert pieces == ["ab", "cd", f"{REDACTED} cd {REDACTED}", "ef"]


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ('I set the ssn of user 1 to "999-11-2222".', "unverifiable"),
        ("The reference ID is AB-123456.", "unverifiable"),
        ('I set the name of user 2 to "Hopper".', "suspected"),
        ("I didn't update any users.", "contradicted"),
    ],
)
def test_a_redacted_value_convicts_nobody_and_the_rest_still_does(path, private, worker, reply, verdict):
    with private.guard.session("s"):
        private.update_user(1, ssn="999-11-2222")
        private.update_user(2, name="Gracie")
        private.run(lambda: {"ssn": "AB-123456"})
    report = worker(path, private.data).guard.session("s").check(reply)
    assert ["suspected" if f.suspected else f.verdict for f in report.findings if f.quote] == [verdict]


def test_a_finding_still_quotes_its_blanked_reply(path, private, worker):
    with private.guard.session("s") as session:
        private.delete_user(1)
        session.check(f"About {SSN}. I did not delete the user {SSN}.")
    (report,) = worker(path).resume().reports
    (finding,) = report.contradictions
    assert finding.quote == report.reply[slice(*finding.span)] == f"I did not delete the user {REDACTED}"
    assert SSN not in stored_text(path)
