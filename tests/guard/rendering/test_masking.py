import json
import random

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from support.notebook import DENIAL, report_on

from denial_guard import Change, ContradictionError
from denial_guard.rendering._masking import Masker, printable
from denial_guard.rendering._passwords import without_passwords

DSNS = ["postgresql://ada:hunter2@db/app", "host=db password='hunter2 b' user=ada", 'password = "hunter2&" host = db']


def safe_texts(report):
    findings = [text for f in report.findings for text in (f.excerpt, f.reason, f.summary, repr(f), repr(f.evidence))]
    return "\n".join([repr(report), repr(report.calls), str(ContradictionError(report)), *findings])


def full_texts(report):
    return "\n".join([str(report), report.correction(), json.dumps(report.to_dict())])


def excerpt(quote):
    return Masker([Change("deleted", "row", "db", "users", {"id": 1}, {})], names=[]).excerpt(quote)


def test_content_is_in_the_evidence_and_not_in_what_is_logged():
    report = report_on("I did not delete the Zanzibar note.", texts=["Zanzibar"], arguments={"why": "Quokka"})
    assert report.contradictions
    for word in ("Zanzibar", "Quokka"):
        assert word in full_texts(report)
        assert word not in safe_texts(report)


@pytest.mark.parametrize(
    ("quote", "masked"),
    [
        ("I kept ADA LOVELACE's row", "I kept *** row"),
        ("ada@example.com is in users", "*** is in users"),
        ("I didn’t delete Li Wu, 王伟 or प्रिया.", "I didn't delete *** or ***."),
        ("User 0b9e5c1e-7d2a-4c55-9a55-0f3a6f3f8d11 (10.0.0.7) is still there", "User *** (***) is still there"),
        ("I deleted 1,200 users and 3 old rows", "I deleted 1,200 users and 3 old rows"),
        ("I set it to 85000 for user 7 in users", "I set it to *** for user *** in users"),
        ('I kept Will and "do not delete"', "I kept *** and ***"),
        ("I did not drop `users` \x1b[2J", "I did not drop `users` ***"),
    ],
)
def test_an_excerpt_keeps_only_what_is_known_to_be_safe(quote, masked):
    assert excerpt(quote) == masked


def test_an_excerpt_is_cut():
    assert len(excerpt("not deleted " * 100)) == 200


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('host=db password="a b" user=ada', "host=db password=@@ user=ada"),
        ("password = a&b;c host = db", "password = @@ host = db"),
        (r"host=db password='it\'s so' port=1", "host=db password=@@ port=1"),
        (r"host=db password=a\ b port=1", "host=db password=@@ port=1"),
        (r'{"dsn": "host=db password=\"a b\"", "n": 1}', '{"dsn": "host=db password=@@", "n": 1}'),
        ('{"dsn":"host=db password=a&b","n":1}', '{"dsn":"host=db password=@@","n":1}'),
        ("host=db password='never closed\nnext", "host=db password=@@\nnext"),
        (f"host=db password='{'x ' * 5_000}'", "host=db password=@@"),
        ("Server=db;Password=a b&c;Uid=ada", "Server=db;Password=@@;Uid=ada"),
        ("Server=db;PWD={a;b};Uid=ada", "Server=db;PWD=@@;Uid=ada"),
        ("PGPASSWORD='a b' psql", "PGPASSWORD=@@ psql"),
        ("postgresql://db/app?password=a&b&sslmode=require", "postgresql://db/app?password=@@&sslmode=require"),
        (f"postgresql://ada:{'x' * 5_000}@db/app", "postgresql://ada:@@@db/app"),
        ("postgresql://ada@corp:p@s&s@db:5432/app", "postgresql://ada@corp:@@@db:5432/app"),
        ("postgresql://ada:12/a#b'c[@db/app", "postgresql://ada:@@@db/app"),
        ("redis://:secret@db", "redis://:@@@db"),
        ('{"url":"mysql://ada:pw@db","to":"kim@example.com"}', '{"url":"mysql://ada:@@@db","to":"kim@example.com"}'),
        ("https://example.com:8443/@kim and postgresql://ada@db:5432/app", None),
        ("Use user = ada password = a&b now", "Use user = ada password = @@ now"),
        ("Use postgresql://ada:12?a@db/app", "Use postgresql://ada:@@@db/app"),
        ("postgresql://db:5432/app?user=ada@corp", None),
        ("user = ask(1)\npassword = ask(2, hidden)", None),
        ("Set password = 8 characters or more", None),
    ],
    ids=lambda text: (text or "")[:30],
)
def test_exactly_the_password_is_blanked(text, shown):
    assert without_passwords(text) == (shown or text).replace("@@", "[redacted]", 1)


def test_nothing_that_libpq_takes_for_a_password_is_left():
    chance, parsed = random.Random(1), 0
    pieces = ["Q", "Q", "Q", *" \t\n'\"\\&;=,:@/?#[]{}", "x=", "://", "%51"]
    forms = ["host=db password={}", "password = {} user = ada", "service=x sslpassword='{}'", "password={}"]
    forms += ["postgresql://ada:{}@db/app", "postgres://db/app?password={}&user=ada", "oauth_client_secret={} host=db"]
    for _ in range(5_000):
        text = chance.choice(forms).format("".join(chance.choices(pieces, k=chance.randint(1, 6))))
        try:
            read = conninfo_to_dict(text)
        except (psycopg.Error, ValueError):
            continue
        elsewhere = sum(value.count("Q") for name, value in read.items() if not name.endswith(("password", "secret")))
        assert without_passwords(text).count("Q") <= elsewhere, text
        parsed += 1
    assert parsed > 2_000


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[0m\r\n\tb\u202e\ud800") == "a\\x1b[0m\n\tb\\u202e\\ud800"


@pytest.mark.parametrize("dsn", DSNS)
class TestPasswords:
    @pytest.mark.parametrize("place", ["argument", "nested", "result", "error", "row", "prompt", "reply"])
    def test_none_is_shown(self, dsn, place):
        options = {
            "argument": {"arguments": {"dsn": dsn}},
            "nested": {"arguments": {"targets": [{"dsn": dsn}, {dsn: 1}]}},
            "result": {"result": {"connected": dsn}},
            "error": {"error": OSError(f"lost {dsn}")},
            "row": {"texts": [dsn]},
            "prompt": {"prompt": f"Use {dsn}"},
            "reply": {"reply": f"I did not delete any notes from `{dsn}` today."},
        }
        report = report_on(**options[place])
        assert "hunter2" not in full_texts(report) + safe_texts(report)
        assert "[redacted]" in full_texts(report)

    def test_none_is_in_an_excerpt(self, dsn):
        assert "hunter2" not in excerpt(f"I used {dsn}")

    def test_a_cut_leaves_no_part_of_one(self, dsn):
        report = report_on(texts=[" " * (113 - dsn.index("hunter2")) + dsn])
        assert "hunt" not in full_texts(report)

    def test_none_is_in_a_file_s_diff(self, dsn):
        change = Change("created", "file", "folder", "files", ".env", None, {"text": f"DB={dsn}\n"})
        assert "hunter2" not in change.diff()
        assert "[redacted]" in change.diff()

    def test_exported_spans_follow_the_blanked_reply(self, dsn):
        data = report_on(f"The address is `{dsn}`.\n\n{DENIAL}").to_dict()
        finding = data["contradictions"][-1]
        assert data["reply"][slice(*finding["span"])] == finding["quote"] == DENIAL[:-1]
