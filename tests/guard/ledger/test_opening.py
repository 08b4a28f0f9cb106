import sqlite3
from contextlib import closing

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from support.ledgers import execute

from denial_guard import Guard, GuardError, LedgerConfig
from denial_guard.ledger._location import store_at
from denial_guard.probes import Files


def test_the_file_and_its_companions_are_private(path, worker):
    worker(path).delete_user(1)
    modes = {file.name: file.stat().st_mode & 0o777 for file in path.parent.iterdir()}
    assert modes == {"ledger.db": 0o600, "ledger.db-wal": 0o600, "ledger.db-shm": 0o600}


@pytest.mark.parametrize("spelling", ["ledger.db", "~/ledger.db", "sqlite:///ledger.db", "sqlite:///{}"])
def test_spellings_of_a_path(path, worker, monkeypatch, spelling):
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("HOME", str(path.parent))
    worker(spelling.format(path)).delete_user(1)
    assert execute(path, "SELECT count(*) FROM ledger.records") == [(2,)]


def test_spellings_of_a_url(postgres_dsn, worker):
    schemes = [postgres_dsn.replace("postgresql", scheme, 1) for scheme in ("postgres", "postgresql+psycopg")]
    for spelling in [*schemes, make_conninfo(**conninfo_to_dict(postgres_dsn))]:
        worker(spelling).delete_user(1)
    assert execute(postgres_dsn, "SELECT count(*) FROM ledger.sessions") == [(3,)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (7, "path or a PostgreSQL URL, not int"),
        ("", "names no file"),
        (":memory:", "names no file"),
        (".", "is not a file"),
        ("missing/ledger.db", "Make the folder"),
    ],
)
def test_a_bad_location_is_refused_at_once(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GuardError, match=message):
        Guard(ledger=given)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:hunter2@db/app",
        "postgresql://ada:hunter2@[broken/app",
        "postgresql://ada:x@hunter2@db/app",
        "postgresql://ada:hunter2/x@db/app",
    ],
)
def test_a_bad_url_is_refused_before_connecting_and_is_not_repeated(url):
    with pytest.raises(GuardError, match="postgresql://") as caught:
        store_at(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("redact", [[1], None, {"users": ["ssn"]}, ["users."], ["users.*"], "ssn, email"])
def test_bad_column_names_are_refused(redact):
    with pytest.raises(GuardError, match="redact takes"):
        LedgerConfig("ledger.db", redact=redact)


def test_a_wrong_password_is_not_repeated(postgres_dsn):
    config = LedgerConfig(make_conninfo(postgres_dsn, password="hunter2", user="nobody_here"))
    with pytest.raises(GuardError, match="nobody_here") as caught:
        Guard(ledger=config)
    assert "hunter2" not in f"{caught.value} {config!r}"


def test_another_database_or_file_is_left_alone(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE users (id)")
    for content in (path.read_bytes(), b"Dear diary, " * 50):
        path.write_bytes(content)
        with pytest.raises(GuardError, match=r"not a (ledger|database)"):
            Guard(ledger=path)
        assert path.read_bytes() == content


def test_a_newer_format_is_refused_even_in_mid_run(location, worker, caplog):
    running = worker(location)
    if "://" in location:
        execute(location, "UPDATE ledger.format SET version = 2")
    else:
        with closing(sqlite3.connect(location)) as db:
            db.execute("PRAGMA user_version = 2")
    with pytest.raises(GuardError, match=r"has format 2.*Upgrade denial-guard"):
        Guard(ledger=location)
    assert running.delete_user(1) == "Ada"
    assert "has format 2" in caplog.text
    postgres = "://" in location
    with closing(psycopg.connect(location) if postgres else sqlite3.connect(location)) as db:
        assert db.execute(f"SELECT * FROM {'denial_guard_ledger.' * postgres}records").fetchall() == []


def test_a_ledger_in_the_watched_folder_is_not_reported(path):
    with Guard(Files(path.parent), ledger=path) as guard, guard.session() as session:
        guard.tool(lambda: guard.tool((path.parent / "note.txt").touch)(), name="outer")()
    assert [[change.key for change in call.changes] for call in session.calls] == [["note.txt"]] * 2
